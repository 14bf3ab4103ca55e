"""CASAS logs. After the date and time, a line has one of these, and perhaps an annotation:

sensor message
area sensor message
sensor room place message [type]
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from hearthflow.arrays import Array
from hearthflow.decoders.readings import Sender
from hearthflow.engine.kinds import CASAS, CASAS_ID, KINDS, allows_text
from hearthflow.engine.messages import Sent, meaning, number_in
from hearthflow.engine.units import UNITS
from hearthflow.replay.formats.head import Head, TextFormat
from hearthflow.replay.options import ReadOptions
from hearthflow.replay.parsed import Events, interleaved
from hearthflow.replay.tables.annotations import annotations
from hearthflow.replay.tables.cells import Cells
from hearthflow.replay.tables.identity import paired
from hearthflow.replay.tables.layout import Layout, rows_of
from hearthflow.replay.tables.lines import Lines
from hearthflow.replay.tables.sample import CLOCK
from hearthflow.replay.tables.time_columns import MERIDIEMS, TimeColumns
from hearthflow.replay.text.split import BLANKS
from hearthflow.replay.text.stamps import Stamps
from hearthflow.replay.text.texts import Texts

_DATE = re.compile(r"\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}")
# Any other line above the data is a title.
_MEANT_AS_DATA = re.compile(r"\W*\d|.*\d:\d\d:\d\d.*\b(ON|OFF|OPEN|CLOSE)\b")
_DAMAGED = re.compile(r"(?!ONLINE|OFFLINE)(ON|OFF|OPEN|CLOSE).+|.(ON|OFF)|(O|OF|OPE?|CL|CLOS?)?", re.IGNORECASE)
_HEADER = re.compile(r"\W*date\W+time\W+sensor\W+message(\W+(activity|annotation|label))?\W*$", re.IGNORECASE)
_ENDS_IN_A_UNIT = re.compile(rf".*\d[\s,;]+({'|'.join(map(re.escape, UNITS))})\s*$")
_TYPE_PREFIXES = ("control4-", "simulated-")
# By the place of the message after the time: the places of the sensor and the room.
_DIALECTS = {1: (0, None), 2: (1, 0), 3: (0, 1)}


@dataclass(frozen=True, kw_only=True)
class Casas(Layout):
    format = "CASAS"

    sensor: int
    message: int
    room: int | None
    type: int | None
    separator: str

    def damage_in(self, word: str) -> str | None:
        is_damaged = _DAMAGED.fullmatch(word) and not _is_reading(word)
        return f"{word!r} is not a message of this sensor" if is_damaged else super().damage_in(word)

    def events(self, cells: Cells, good: Array, stamps: Stamps) -> Events:
        assert isinstance(cells, Lines)
        annotation = 1 + (self.message if self.type is None else self.type)
        annotated = (good & (cells.filled > annotation)).nonzero()[0]
        faults = self._false_annotations(annotated, cells.rest_of_line(annotation, annotated)) if len(annotated) else {}
        good[list(faults)] = False
        annotated = annotated[good[annotated]]
        codes, firsts = cells.codes(self.sensor, good)
        if self.room is not None and any(name in KINDS for name in cells.strings(self.sensor, firsts)):
            rooms, room_firsts = cells.codes(self.room, good)  # Each room may have its own `light`.
            codes, firsts = paired(codes, rooms, len(room_firsts), good)
        senders = list(map(_sender, *(cells.strings(column, firsts) for column in (self.sensor, self.room, self.type))))
        rows = rows_of(good)
        said = cells.messages(rows, self.message, self.decimal_mark or ".")
        messages = Events(rows, codes if len(rows) == len(codes) else codes[rows], senders, said)
        labels = annotations(annotated, cells.rest_of_line(annotation, annotated)) if len(annotated) else []
        return interleaved([messages, *labels])._replace(faults=faults)

    def _false_annotations(self, rows: Array, texts: Texts) -> dict[int, str]:
        codes, firsts = texts.codes(np.ones(len(rows), np.bool_))
        causes = [self._cause(text) for text in texts.take(firsts).strings()]
        is_false = np.array([cause is not None for cause in causes])[codes]
        return {row: str(causes[code]) for row, code in zip(rows[is_false].tolist(), codes[is_false], strict=True)}

    def _cause(self, annotation: str) -> str | None:
        if re.search(r"\d:\d\d:\d\d", annotation):
            return "two lines have run together"
        if self.separator in ",;" and _is_reading(annotation.partition(self.separator)[0]) and annotation[-1].isdigit():
            return "a second number follows the message; it may be a decimal comma, or a table that needs a header"
        return None


def with_header(name: str, head: Head, room: str, options: ReadOptions) -> TextFormat | None:
    """The header of the CSV release may lack a heading for the annotations."""
    number = next((number for number, line in enumerate(head.lines) if _HEADER.match(line)), None)
    found = None if number is None or options.label else recognise(name, head, room, options)
    if found is None or not isinstance(found.layout, Casas) or not any(map(_is_casas_line, head.lines)):
        return None
    return _format(head, found.layout.separator, 2, 1, number)


def recognise(name: str, head: Head, room: str, options: ReadOptions) -> TextFormat | None:
    """The dialect that most lines fit. On a tie the more exact separator wins."""
    if options.names_columns and not options.format:
        return None
    votes = Counter(
        (separator, *places)
        for separator in ("\t", ",", ";", BLANKS)
        if separator in head.separators
        for row in head.split(separator, breaks_in_quotes=False).rows
        if (places := _places(row, numbered_sensors=options.format == "casas"))
    )
    if not votes or (not options.format and head.share_matching(_ENDS_IN_A_UNIT) > 0.1):
        return None
    best = max(votes, key=votes.__getitem__)
    separator, stamp_fields, message = best
    numbered = any(CASAS_ID.fullmatch(cell) for line in head.lines for cell in line.split()[2:3])
    if separator == "\t" and message == 1 and numbered and votes[BLANKS, 2, 1] == votes[best]:
        separator, stamp_fields = BLANKS, 2  # The oldest logs switch between tabs and spaces as they go.
    return _format(head, separator, stamp_fields, message, None)


def _format(head: Head, separator: str, stamp_fields: int, message: int, header: int | None) -> TextFormat:
    split, (sensor, room) = head.split(separator, breaks_in_quotes=False), _DIALECTS[message]
    message += stamp_fields
    # Types are spelt like Control4-Motion. In some annotated logs the activity stands in their place.
    typed = any(cell.lower().startswith(_TYPE_PREFIXES) for row in split.rows for cell in row[message + 1 :][:1])
    layout = Casas(
        separator=separator,
        time=TimeColumns(0, 1 if stamp_fields > 1 else None, meridiem=2 if stamp_fields > 2 else None),
        sensor=stamp_fields + sensor,
        message=message,
        fewest=message + 1,
        room=None if room is None else stamp_fields + room,
        type=message + 1 if typed else None,
        header=None if header is None else head.lines[header],
        decimal_mark="," if separator == ";" and re.search(rb";-?\d+,\d+\s*[;\r\n]", head.text) else None,
    )
    first = next(number for number, line in enumerate(head.lines) if _MEANT_AS_DATA.match(line))
    title, start = (first, first) if header is None else (header, header + 1)
    cut = partial(Lines, separator=separator, breaks_in_quotes=False)
    return TextFormat(layout, cut, int(split.lines.starts[title]), int(split.lines.starts[start]))


def _places(fields: list[str], numbered_sensors: bool) -> tuple[int, int] | None:
    """How many fields the time takes, and where the message stands after it."""
    if len(fields) < 3 or not _DATE.match(fields[0]):
        return None
    stamp_fields = 1 if CLOCK.search(fields[0]) else 2
    stamp_fields += stamp_fields == 2 and fields[2].upper() in MERIDIEMS and len(fields) > 4
    rest = fields[stamp_fields:]
    if (stamp_fields > 1 and not CLOCK.match(fields[1])) or (_is_reading(rest[0]) and not numbered_sensors):
        return None
    return next(((stamp_fields, place) for place in _DIALECTS if place < len(rest) and _is_reading(rest[place])), None)


def _is_casas_line(line: str) -> bool:
    return re.search(r"\b(ON|OFF|OPEN|CLOSE)\b", line, re.IGNORECASE) is not None


@lru_cache(1024)
def _is_reading(text: str) -> bool:
    return meaning(text)[2] not in (Sent.TEXT, Sent(0)) or number_in(text.replace(",", ".")) is not None


@lru_cache(1 << 16)
def _sender(name: str, room: str, sensor_type: str) -> Sender:
    sensor_type = sensor_type if sensor_type.lower().startswith(_TYPE_PREFIXES) else CASAS
    known_room = None if room.lower() in ("", "ignore") else room
    return Sender(
        name, sensor_type, known_room, place=room * (name in KINDS), allows_text=allows_text(name, sensor_type)
    )
