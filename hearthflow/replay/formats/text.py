"""Recognises a text's format."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

from hearthflow.engine.sensors import MAX_SENSORS
from hearthflow.replay.formats import casas, json_lines, mosquitto, openhab, separated
from hearthflow.replay.formats.head import Head, TextFormat
from hearthflow.replay.options import ReadOptions
from hearthflow.replay.parsed import NotALogError, Source
from hearthflow.replay.tables.source import table_source
from hearthflow.replay.text.split import Block

_SAMPLE_LINES = (32, 250)  # The longer sample is for files with a long title.
_TABLES = (None, "history", "long", "wide", "mqtt")


class _Recogniser(NamedTuple):
    recognise: Callable[[str, Head, str, ReadOptions], TextFormat | None]
    formats: tuple[str | None, ...]


_RECOGNISERS = [
    _Recogniser(json_lines.recognise, _TABLES),
    _Recogniser(openhab.recognise, (None, "openhab")),
    _Recogniser(casas.with_header, (None,)),
    _Recogniser(separated.with_header, _TABLES),
    _Recogniser(mosquitto.recognise, (None, "mqtt")),
    _Recogniser(casas.recognise, (None, "casas")),
    _Recogniser(separated.without_header, _TABLES),
]


def open_text(name: str, blocks: Iterator[Block], room: str, options: ReadOptions) -> Source:
    first = next(blocks, b"")
    found = recognise_text(name, first, room, options)
    skipped = first[: found.start].splitlines()
    titles = [line.decode(errors="replace") for line in first[: found.title].splitlines()]
    notes = [
        f"Skipped {name}:{number}, above the data: {line[:80]!r}"
        for number, line in enumerate(titles, 1)
        if line.strip(' \t,;|"')
    ]
    blocks = found.regroup(chain([first[found.start :] if found.start else first], blocks))
    cells = found.cut(next(blocks))
    return table_source(name, found.layout, cells, blocks, found.cut, options, notes, len(skipped) + 1, found.fit)


def recognise_text(name: str, block: Block, room: str, options: ReadOptions) -> TextFormat:
    if not block.strip():
        raise NotALogError(f"{name} is empty.")
    for lines in _SAMPLE_LINES:
        head = Head(block, lines)
        if 2 * sum("\0" in line for line in head.lines) > len(head.lines):
            raise NotALogError(
                f"{name} is not text, nor a Parquet file, a workbook, a recorder database or a WAV file. "
                "If it is raw PCM, give --pcm-rate."
            )
        for recognise, formats in _RECOGNISERS:
            if options.format in formats and (found := recognise(name, head, room, options)):
                return found
    if head.is_too_wide:
        raise NotALogError(f"{name} has a line of more than {MAX_SENSORS:,} fields, which is the limit.")
    wanted = f"not in the format {options.format!r}" if options.format else "no log that hearthflow knows"
    raise NotALogError(
        f"{name} is {wanted}: it needs a time on each line, such as 2024-01-31 18:30:00. "
        f"It starts: {next(filter(str.strip, head.lines), '')[:80]!r}"
    )
