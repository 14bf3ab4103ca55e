"""What every format makes of a block of its file. Nothing here is shared, so blocks can be parsed in parallel."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array
from hearthflow.decoders.readings import Sender
from hearthflow.errors import LogError
from hearthflow.replay.text.stamps import Stamps
from hearthflow.replay.text.texts import Said


class NotALogError(LogError):
    """A file's content is in no known format."""


class Events(NamedTuple):
    """A row can hold any number of events. `sender` indexes `senders`."""

    row: Array
    sender: Array
    senders: list[Sender]
    said: Said
    origin: Array | None = None
    renames: Sequence[tuple[int, str, str]] = ()  # A row, an old name and a new one.
    faults: dict[int, str] | None = None  # Rows that turned out to be bad, with the cause.


class Parsed(NamedTuple):
    """`stamps` are by row. `locate` gives a row's line, counted from the block's first, and its text."""

    stamps: Stamps
    events: Events
    lines: int
    locate: Callable[[int], tuple[int, str]]
    rejected: Sequence[int] = ()
    cause: Callable[[int], str] = str


class Source(NamedTuple):
    """One log in one format: a file, a member of an archive, a sheet or a DataFrame."""

    name: str
    format: str
    blocks: Iterator[Parsed]
    notes: Sequence[str] = ()
    first_line: int = 1
    decimal_mark: str | None = None
    damage_in: Callable[[str], str | None] = lambda word: None


def interleaved(parts: list[Events]) -> Events:
    """By row, and within a row in the order of the parts."""
    parts = [part for part in parts if len(part.row)] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    order = np.concatenate([part.row for part in parts]).argsort(kind="stable")
    senders_before = accumulate((len(part.senders) for part in parts), initial=0)
    words_before = accumulate((len(part.said.words) for part in parts), initial=0)
    columns = [
        (
            part.row,
            part.sender + np.int32(senders),
            part.said.value,
            part.said.word + np.int32(words) * (part.said.word >= 0),
            np.zeros(len(part.row), np.uint8) if part.origin is None else part.origin,
        )
        for part, senders, words in zip(parts, senders_before, words_before, strict=False)
    ]
    row, sender, value, word, origin = (np.concatenate(own).take(order) for own in zip(*columns, strict=True))
    said = Said(value, word, [word for part in parts for word in part.said.words])
    return Events(row, sender, [sender for part in parts for sender in part.senders], said, origin)
