"""A table's headings and first rows, and what sort of thing each column holds."""

import re
from collections.abc import Sequence
from typing import Literal

from hearthflow.engine.messages import Sent, meaning
from hearthflow.engine.units import standard_spelling
from hearthflow.replay.numbers import read_quantity
from hearthflow.replay.text.dates import DAY_FIRST, MONTH_FIRST
from hearthflow.replay.text.stamps import UNREADABLE
from hearthflow.replay.text.texts import Texts

Holds = Literal["nothing", "dates", "counts", "clocks", "readings", "units", "text"]
CLOCK = re.compile(r"\d\d?:\d\d")
_TIME_OF_DAY = re.compile(r"\d:\d|\d{9}|T\d|\d \d\d?\.\d\d")
_MIDNIGHT = re.compile(r"(?<![\d:])00?:00(:00(\.0*)?)?(?![\d:.])")
_SMALL_NUMBERS = re.compile(r"(?:-?\d{1,7}(?:\.\d*)?\n)*")


class Sample:
    """`columns` hold text, and leave out blank cells."""

    def __init__(self, headings: Sequence[str], columns: Sequence[Sequence[str]]) -> None:
        self.headings = tuple(headings)
        self.columns = [list(filter(None, map(str.strip, column))) for column in columns]
        self._holds: dict[int, Holds] = {}

    def holds(self, column: int) -> Holds:
        """By most of its cells. `counts` may be times since 1970, or large readings."""
        if column not in self._holds:
            self._holds[column] = _holds(self.columns[column])
        return self._holds[column]

    def repeats(self, column: int) -> bool:
        return len(set(self.columns[column])) < len(self.columns[column])

    def has_only_integers(self, column: int) -> bool:
        return all(map(str.isdecimal, self.columns[column]))

    def has_times_of_day(self, column: int) -> bool:
        """A spreadsheet may give a bare date the time 00:00."""
        return any(_TIME_OF_DAY.search(_MIDNIGHT.sub("", cell)) for cell in self.columns[column])


def are_stamps(texts: Texts) -> list[bool]:
    readable = (texts.stamps(DAY_FIRST).offset != UNREADABLE) | (texts.stamps(MONTH_FIRST).offset != UNREADABLE)
    return list(readable.tolist())


def is_reading(text: str) -> bool:
    return meaning(text)[2] != Sent.TEXT or read_quantity(text, ".") is not None


def _holds(cells: list[str]) -> Holds:
    if not cells:
        return "nothing"
    if _SMALL_NUMBERS.fullmatch("\n".join([*cells, ""])):
        return "readings"
    if 2 * sum(are_stamps(Texts.of(cells))) > len(cells):
        return "counts" if re.fullmatch(r"\d+([.,]\d+)?([eE].*)?", cells[0]) else "dates"
    if 2 * sum(map(is_reading, cells)) >= len(cells):
        return "readings"
    if 2 * sum(CLOCK.match(cell) is not None for cell in cells) > len(cells):
        return "clocks"
    return "units" if all(map(standard_spelling, cells)) and max(map(len, cells)) > 1 else "text"
