"""The archive's files. Each is a row of checksummed frames, which together are one deflate stream of JSON records."""

import json
import struct
import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from hearthflow.decoders.readings import Sender
from hearthflow.errors import StateError

FOLDER, ENDING = "archive", ".events"
_NAME, _FORMAT = b"hearthflow archive ", b"1\n"
MAGIC = _NAME + _FORMAT
_FRAME = struct.Struct("<II")  # The length and the checksum.
_RAW_DEFLATE = -15

Facts = dict[str, Any]


class Entry(NamedTuple):
    """An event, at the time that the stream gave it."""

    time: int
    sender: Sender
    message: float | str
    origin: int


class Record(NamedTuple):
    """What is archived in one piece. No later record has an event before `clock`. The `Ledger` explains the facts."""

    clock: int
    entries: Sequence[Entry]
    facts: Facts


class Encoder:
    """Makes the frames of one segment."""

    def __init__(self) -> None:
        self._deflate = zlib.compressobj(4, wbits=_RAW_DEFLATE)
        self._codes: dict[Sender, int] = {}
        self._clock = 0

    def frame(self, record: Record) -> bytes:
        step, self._clock = record.clock - self._clock, record.clock
        columns: list[Any] = []
        if record.entries:
            times, senders, messages, origins = zip(*record.entries, strict=True)
            new = [sender for sender in dict.fromkeys(senders) if sender not in self._codes]
            self._codes |= {sender: code for code, sender in enumerate(new, len(self._codes))}
            gaps = [later - earlier for earlier, later in pairwise((record.clock, *times))]
            columns = [[sender[:4] for sender in new], gaps, [*map(self._codes.get, senders)], messages, origins]
        text = json.dumps([step, record.facts, *columns], separators=(",", ":"))
        packed = self._deflate.compress(text.encode()) + self._deflate.flush(zlib.Z_SYNC_FLUSH)
        return _FRAME.pack(len(packed), zlib.crc32(packed)) + packed


def read_segment(path: Path, warn: Callable[[str], None]) -> Iterator[Record]:
    """The first record holds only the ledger as it stood. A frame that a crash has cut short was never acknowledged."""
    content = path.read_bytes()
    if content.startswith(_NAME) and len(content) > len(MAGIC) and not content.startswith(MAGIC):
        raise StateError(f"{path} was written by a later release of hearthflow.")
    inflate, senders, clock, start = zlib.decompressobj(_RAW_DEFLATE), list[Sender](), 0, len(MAGIC)
    while start + _FRAME.size <= len(content):
        length, checksum = _FRAME.unpack_from(content, start)
        packed = content[start + _FRAME.size : start + _FRAME.size + length]
        if len(packed) < length and content.startswith(MAGIC):
            return
        if not length or zlib.crc32(packed) != checksum:
            warn(f"{path} is damaged at byte {start:,} of {len(content):,}. The rest of that file is left out.")
            return
        start += _FRAME.size + length
        step, facts, *columns = json.loads(inflate.decompress(packed))
        clock, entries = clock + step, []
        if columns:
            new, gaps, codes, messages, origins = columns
            senders += [Sender(*own) for own in new]
            times = accumulate([clock + gaps[0], *gaps[1:]])
            entries = [*map(Entry, times, map(senders.__getitem__, codes), messages, origins)]
        yield Record(clock, entries, facts)


def segment_path(folder: Path, first: int) -> Path:
    """A segment is named by the number of its first record."""
    return folder / f"{first:012}{ENDING}"


def segments_in(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"{'[0-9]' * 12}{ENDING}"))


def segments_of(log: Path) -> list[Path]:
    """Those that a path names, if it is a state folder, its archive or one segment."""
    if log.is_dir():
        return segments_in(log / FOLDER) or segments_in(log)
    if log.suffix != ENDING or not log.is_file():
        return []
    with log.open("rb") as file:
        return [log] if file.read(len(_NAME)) == _NAME else []
