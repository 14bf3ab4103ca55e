"""A table's headings and first rows, and what sort of thing each column holds."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from hearthflow.engine.messages import Sent, meaning
from hearthflow.engine.units import standard_spelling
from hearthflow.replay.numbers import read_quantity
from hearthflow.replay.text.dates import DAY_FIRST, MONTH_FIRST
from hearthflow.replay.text.stamps import UNREADABLE
from hearthflow.replay.text.texts import Texts

Holds = Literal["nothing", "dates", "counts", "clocks", "readings", "units", "text"]
CLOCK = re.compile(r"\d\d?:\d\d")


class Sample:
    """`columns` hold text, and leave out blank cells."""

    def __init__(self, headings: Sequence[str], columns: Sequence[Sequence[str]]) -> None:
        self.headings = tuple(headings)
        self.columns = [[cell for cell in map(str.strip, column) if cell] for column in columns]

    @cached_property
    def holds(self) -> list[Holds]:
        """By most of its cells. `counts` may be times since 1970, or large readings."""
        is_stamp = iter(are_stamps(Texts.of([cell for column in self.columns for cell in column])))
        return [_holds(column, sum(next(is_stamp) for _ in column)) for column in self.columns]

    def repeats(self, column: int) -> bool:
        return len(set(self.columns[column])) < len(self.columns[column])

    def has_times_of_day(self, column: int) -> bool:
        """A spreadsheet may give a bare date the time 00:00."""
        return any(
            re.search(r"\d:\d|\d{9}|T\d", re.sub(r"\b00?:00(:00(\.0*)?)?\b", "", cell)) for cell in self.columns[column]
        )


def are_stamps(texts: Texts) -> list[bool]:
    readable = (texts.stamps(DAY_FIRST).offset != UNREADABLE) | (texts.stamps(MONTH_FIRST).offset != UNREADABLE)
    return list(readable.tolist())


def is_reading(text: str) -> bool:
    return _is_number(text) or meaning(text)[2] != Sent.TEXT or read_quantity(text, ".") is not None


def _is_number(text: str) -> bool:
    return text.lstrip("-").replace(".", "", 1).isdecimal()


def _holds(cells: list[str], stamps: int) -> Holds:
    if not cells:
        return "nothing"
    if 2 * stamps > len(cells):
        return "counts" if re.fullmatch(r"\d+([.,]\d+)?([eE].*)?", cells[0]) else "dates"
    if 2 * sum(map(is_reading, cells)) >= len(cells):
        return "readings"
    if 2 * sum(CLOCK.match(cell) is not None for cell in cells) > len(cells):
        return "clocks"
    return "units" if all(map(standard_spelling, cells)) and max(map(len, cells)) > 1 else "text"
