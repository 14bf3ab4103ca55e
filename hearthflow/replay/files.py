"""Finds the files of a log, and reads them in blocks of whole lines."""

import bz2
import codecs
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import IO, Any

from hearthflow.errors import LogError, suggest

BLOCK_BYTES = 2 << 20
MAX_LINE_BYTES = 1 << 20
_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@dataclass(frozen=True)
class LogFile:
    """A file, or standard input if it has no path. One that was found in a folder need not be a log."""

    path: Path | None
    in_folder: bool = False

    def __str__(self) -> str:
        return "standard input" if self.path is None else str(self.path)

    @property
    def stored(self) -> Path:
        """Standard input may be a file too, which an output must not replace."""
        return self.path or Path("/dev/stdin")

    @property
    def size(self) -> int:
        return 0 if self.path is None else self.path.stat().st_size

    def blocks(self, advance: Callable[[int], None]) -> Generator[bytearray]:
        """Blocks that end in a line break. `advance` is told how many bytes of the file each one took."""
        try:
            with nullcontext(sys.stdin.buffer) if self.path is None else self.path.open("rb") as stored:
                decompress = _DECOMPRESSORS.get(self.path.suffix.lower() if self.path else "", nullcontext)
                with decompress(stored) as text:
                    done = 0
                    for block in self._whole_lines(text):
                        position = stored.tell() if stored.seekable() else done + len(block)
                        advance(position - done)
                        done = position
                        yield block
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise LogError(f"Cannot read {self}: {getattr(error, 'strerror', None) or error}.") from error

    def _whole_lines(self, text: io.BufferedIOBase) -> Iterator[bytearray]:
        rest = text.read(len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8)
        while True:
            block = bytearray(len(rest) + BLOCK_BYTES)
            block[: len(rest)] = rest
            size = len(rest) + text.readinto(memoryview(block)[len(rest) :])
            if size == len(rest):
                break
            end = block.rfind(b"\n", 0, size) + 1 or block.rfind(b"\r", 0, size) + 1
            rest = bytes(block[end:size])
            if len(rest) > MAX_LINE_BYTES:
                raise LogError(f"{self} has a line of more than {MAX_LINE_BYTES:,} bytes, which is the limit.")
            del block[end:]
            if block:
                yield block
        if rest:
            yield bytearray(rest + b"\n")


def find_files(logs: Iterable[str | PathLike[str]]) -> list[LogFile]:
    """The files that the arguments name: each once, and a folder's in the order of their names."""
    found: dict[Path | None, LogFile] = {}
    for log in logs:
        for file in _files_of(log):
            found.setdefault(file.path and file.path.resolve(), file)
    return list(found.values())


def _files_of(log: str | PathLike[str]) -> list[LogFile]:
    path = Path(log).expanduser()
    if log == "-":
        return [LogFile(None)]
    if not path.exists():
        beside = [str(other) for other in path.parent.glob("*")]
        raise LogError(f"There is no file or folder {path}. {suggest(str(path), beside, '')}".strip())
    if not path.is_dir():
        return [LogFile(path)]
    return [
        LogFile(inner, in_folder=True)
        for inner in sorted(path.rglob("*"))
        if inner.is_file() and not any(part.startswith(".") for part in inner.relative_to(path).parts)
    ]
