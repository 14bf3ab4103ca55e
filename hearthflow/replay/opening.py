"""Opens a text log: works out its layout, and finds where its data starts."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from hearthflow.errors import LogError
from hearthflow.replay import formats
from hearthflow.replay.date_order import settle_date_order
from hearthflow.replay.layout import Layout

_SAMPLE_BYTES, _SAMPLE_LINES = 1 << 16, 200


class NotALogError(LogError):
    """A file's content is in no known format."""


class Opened(NamedTuple):
    name: str
    layout: Layout
    blocks: Iterator[bytearray]  # From the first line of data.
    notes: list[str]


def open_text(name: str, blocks: Iterator[bytearray], date_order: int | None) -> Opened:
    first = next(blocks, bytearray())
    raw = first[:_SAMPLE_BYTES].splitlines(keepends=True)[:_SAMPLE_LINES]
    sample = [line.decode(errors="replace").rstrip("\r\n") for line in raw]
    layout = _recognise(name, sample)
    titles = enumerate(sample[: layout.first_line - (layout.header is not None)], 1)
    notes = [
        f"Skipped {name}:{number}, above the data: {line[:80]!r}" for number, line in titles if line.strip(" \t,;")
    ]
    del first[: sum(map(len, raw[: layout.first_line]))]
    blocks = chain([first], blocks)
    if date_order is not None:
        return Opened(name, replace(layout, date_order=date_order), blocks, notes)
    return Opened(name, *settle_date_order(name, layout, sample[layout.first_line :], blocks), notes)


def _recognise(name: str, sample: list[str]) -> Layout:
    first = next(filter(str.strip, sample), None)
    if first is None:
        raise NotALogError(f"{name} is empty.")
    if 2 * sum("\0" in line for line in sample) > len(sample):
        raise NotALogError(
            f"{name} is not UTF-8 text. Save it as that; if compressed, it must end in .gz, .bz2 or .xz."
        )
    try:
        layout = formats.recognise(sample)
    except LogError as error:
        raise LogError(f"{name}: {error}") from error
    if layout is None:
        raise NotALogError(
            f"{name} is neither a CASAS log nor a table whose header names a time, a sensor and a state or value. "
            f"It starts: {first[:80]!r}"
        )
    return layout
