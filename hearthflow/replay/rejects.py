"""The lines that could not be read, and why."""

import re
from dataclasses import dataclass, field

from hearthflow.engine.times import FIRST_YEAR, LAST_YEAR
from hearthflow.replay.layout import Layout
from hearthflow.replay.lines import Lines
from hearthflow.replay.text.split import UNCLOSED_QUOTE
from hearthflow.replay.text.stamps import UNREADABLE

MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
SHOWN = 100
_SHOWN_CHARACTERS = 160


@dataclass(frozen=True)
class Rejected:
    file: str
    line: int
    cause: str
    text: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}: {self.text!r}"


@dataclass
class Rejects:
    """Counts every rejected line, and keeps the first ones."""

    count: int = 0
    first: list[Rejected] = field(default_factory=list)

    @property
    def room(self) -> int:
        return SHOWN - len(self.first)

    def keep(self, file: str, line: int, cause: str, text: str) -> None:
        self.first.append(Rejected(file, line, cause, text[:_SHOWN_CHARACTERS]))


def cause_of(lines: Lines, line: int, layout: Layout, good_sensor: bool, good_message: bool) -> str:
    fields = int(lines.fields[line])
    message = lines.field(line, layout.message)
    if fields == UNCLOSED_QUOTE:
        return "a quote is not closed"
    if not lines.well_formed[line]:
        expected = f"at least {layout.fewest}" if fields < layout.fewest else f"at most {layout.most}"
        return f"{fields} field{'s' * (fields != 1)}, where {expected} are expected"
    if lines.offset[line] == UNREADABLE:
        return _time_cause(f"{lines.field(line, layout.date)} {lines.field(line, layout.clock)}".strip())
    if not lines.has_sensor[line]:
        return "the sensor's name is empty"
    if not good_sensor or "\ufffd" in message or "\0" in message:
        return "not UTF-8 text"
    if good_message:
        return "only some of the file's times have a UTC offset; give --tz"
    if MAYBE_THOUSANDS.fullmatch(message):
        return f"the comma in {message!r} may mark decimals or thousands; write the number without it"
    return f"{message!r} is not a message of this sensor"


def _time_cause(text: str) -> str:
    if re.match(r"\d\d?[-/.]\d\d?[-/.]\d\d(?!\d)", text):
        return f"{text!r} is ambiguous; write the year with four digits"
    return f"{text!r} is not a time like 2024-01-31 18:30:00, from {FIRST_YEAR} to {LAST_YEAR}"
