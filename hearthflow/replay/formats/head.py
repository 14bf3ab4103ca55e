"""The first lines of a text, from which its format is recognised."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from hearthflow.engine.sensors import MAX_SENSORS
from hearthflow.replay.tables.cells import Cells
from hearthflow.replay.tables.layout import Layout
from hearthflow.replay.tables.lines import Lines
from hearthflow.replay.tables.sample import are_stamps
from hearthflow.replay.text.split import BLANKS, Block

SEPARATORS = (",", ";", "\t", "|", BLANKS)


class Split:
    """The lines, cut at one separator."""

    def __init__(self, text: Block, separator: str, breaks_in_quotes: bool) -> None:
        self.separator = separator
        self.lines = Lines(text, separator, breaks_in_quotes)
        self.rows: list[list[str]] = self.lines.by_row(self.lines.every_cell().strings())

    @cached_property
    def is_stamp(self) -> list[list[bool]]:
        return self.lines.by_row(are_stamps(self.lines.every_cell()))


class Head:
    def __init__(self, block: Block, lines: int) -> None:
        found = re.match(rb"(?:[\r\n]*+[^\r\n]++(?:\r\n?|\n)){0,%d}" % lines, block)
        self.text = found[0] if found else b""
        self.block = block
        self.lines = [line.decode(errors="replace") for line in self.text.splitlines()]
        present = [own for own in SEPARATORS if own == BLANKS or own.encode() in self.text]
        long_lines = [line for line in self.lines if len(line) > MAX_SENSORS]
        self.separators = [own for own in present if all(line.count(own) <= MAX_SENSORS for line in long_lines)]
        self.is_too_wide = self.separators != present
        self._splits: dict[tuple[str, bool], Split] = {}

    def split(self, separator: str, breaks_in_quotes: bool) -> Split:
        key = separator, breaks_in_quotes and b'"' in self.text
        if key not in self._splits:
            self._splits[key] = Split(self.text, *key)
        return self._splits[key]

    def share_matching(self, pattern: re.Pattern[str]) -> float:
        lines = [line for line in self.lines if line.strip()]
        return sum(pattern.match(line) is not None for line in lines) / max(1, len(lines))


class TextFormat(NamedTuple):
    """How to read a text. Its `title` ends, and its data starts, at these bytes of its first block."""

    layout: Layout
    cut: Callable[[Block], Cells]
    title: int = 0
    start: int = 0
    regroup: Callable[[Iterator[Block]], Iterator[Block]] = iter
    fit: Callable[[Layout, Cells], Layout] | None = None
