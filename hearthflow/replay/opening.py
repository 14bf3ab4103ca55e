"""Opens a file by its content: unpacks it, and hands it to its format."""

import bz2
import io
import lzma
import re
import shutil
import sqlite3
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from zlib_ng import gzip_ng, zlib_ng

from hearthflow.decoders.audio import is_wav
from hearthflow.engine.zone import Zone
from hearthflow.errors import LogError
from hearthflow.replay.files import is_hidden, rooms_of
from hearthflow.replay.formats.sound import TEXT, Recordings
from hearthflow.replay.formats.text import open_text
from hearthflow.replay.options import ReadOptions
from hearthflow.replay.parsed import NotALogError, Source
from hearthflow.replay.recording_names import AUDIO_ENDING
from hearthflow.replay.text.blocks import read_blocks

MAX_NESTING = 4
_WORKBOOK_PARTS = ("xl/workbook.xml", "xl/workbook.bin", "content.xml")
_READ_FROM_DISK = (b"PAR1", b"SQLite format 3", b"\xd0\xcf\x11\xe0")
_ARCHIVE_ENDING = re.compile(r"\.(zip|tar|tgz|tbz2?|txz)(\.(gz|bz2|xz|zst))*$", re.IGNORECASE)
_DAMAGE: tuple[type[Exception], ...] = (
    OSError,
    EOFError,
    UnicodeError,
    NotImplementedError,
    zlib.error,
    zlib_ng.error,  # type: ignore[assignment]
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
    sqlite3.Error,
)


def _unzstd(stream: IO[bytes]) -> Any:
    import pyarrow as pa

    return pa.CompressedInputStream(stream, "zstd")


_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip_ng.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": _unzstd,
}


class Opener:
    """`notes` gets a line for each member of an archive that is no log. Audio is never copied to disk."""

    def __init__(self, options: ReadOptions, notes: list[str], zone: Zone) -> None:
        self._options, self._notes = options, notes
        self._recordings = Recordings(options, zone)

    def sources(self, name: str, stream: IO[bytes], path: Path | None, room: str, depth: int = 0) -> Generator[Source]:
        """`path` is where these very bytes lie, if they do. A source can be read until the next is asked for."""
        if depth > MAX_NESTING:
            raise LogError(f"{name} is packed more than {MAX_NESTING} times over, which is the limit.")
        buffered = io.BufferedReader(_Unclosed(stream))
        start = buffered.peek(512)
        path = path if path is not None and path.is_file() else None  # A named pipe cannot be read twice.
        if self._options.format == "recorder" and not start.startswith((b"SQLite format 3", *_DECOMPRESSORS)):
            raise NotALogError(f"{name} is not an SQLite database.")
        if unpack := next((unpack for magic, unpack in _DECOMPRESSORS.items() if start.startswith(magic)), None):
            with unpack(buffered) as unpacked:
                yield from self.sources(name, unpacked, None, room, depth + 1)
        elif start[257:262] == b"ustar":
            yield from self._stored_tar(name, path, depth) if path else self._streamed_tar(name, buffered, depth)
        elif start.startswith(b"PK\x03\x04"):
            yield from self._zip(name, buffered, path, room, depth)
        elif start.startswith(_READ_FROM_DISK):
            with _on_disk(buffered, path) as stored:
                yield from self._stored_sources(name, start, stored, room)
        elif self._recordings.recognises(name, start):
            yield self._recordings.source(name, start, buffered, room)
        else:
            yield open_text(name, read_blocks(name, buffered, self._options.encoding), room, self._options)

    def _stored_tar(self, name: str, path: Path, depth: int) -> Iterator[Source]:
        with tarfile.open(path) as tar:
            yield from self._members(name, [own.name for own in tar if own.isfile()], tar.extractfile, depth)

    def _streamed_tar(self, name: str, stream: IO[bytes], depth: int) -> Iterator[Source]:
        """Rooms depend on all the members' names, so the members wait: on disk only if they cannot hold audio."""
        waiting: dict[str, Callable[[], IO[bytes]]] = {}
        with ExitStack() as copies, tarfile.open(fileobj=stream, mode="r|") as tar:
            for member in filter(tarfile.TarInfo.isfile, tar):
                content: Any = tar.extractfile(member)
                start = content.peek(512)
                if _ARCHIVE_ENDING.search(member.name):
                    yield from self._members(name, [member.name], {member.name: content}.get, depth)
                elif AUDIO_ENDING.search(member.name) or is_wav(start):
                    self._notes.append(
                        f"Skipped: {name}/{member.name} is audio, which is not read from a compressed or piped tar "
                        "archive, since that would copy it to disk. Unpack the archive first."
                    )
                elif TEXT.fullmatch(start) or start.startswith(_READ_FROM_DISK):
                    waiting[member.name] = partial(io.FileIO, copies.enter_context(_on_disk(content, None)))
                else:
                    waiting[member.name] = partial(io.BytesIO, content.read())
            while stream.read(1 << 16):  # A compressed file's checksum is at its very end.
                pass
            yield from self._members(name, list(waiting), lambda member: waiting[member](), depth)

    def _zip(self, name: str, stream: IO[bytes], path: Path | None, room: str, depth: int) -> Iterator[Source]:
        """Only its end says whether it holds audio, so one that is no file waits in memory."""
        held = io.BytesIO(b"" if path else stream.read())
        with zipfile.ZipFile(path or held) as archive:
            members = [own.filename for own in archive.infolist() if not own.is_dir()]
            if not any(part in members for part in _WORKBOOK_PARTS):
                yield from self._members(name, members, archive.open, depth)
                return
        held.seek(0)
        with _on_disk(held, path) as stored:
            yield from self._stored_sources(name, b"PK", stored, room)

    def _stored_sources(self, name: str, start: bytes, path: Path, room: str) -> Iterator[Source]:
        if start.startswith(b"PAR1"):
            from hearthflow.replay.formats.typed import parquet_sources

            yield from parquet_sources(name, path, room, self._options)
        elif start.startswith(b"SQLite"):
            from hearthflow.replay.formats.recorder import recorder_sources

            yield from recorder_sources(name, path)
        else:
            from hearthflow.replay.formats.workbook import workbook_sources

            yield from workbook_sources(name, path, room, self._options)

    def _members(self, archive: str, members: list[str], unpack: Callable[[str], Any], depth: int) -> Iterator[Source]:
        rooms = rooms_of(list(map(Path, members)))
        for member in sorted(members):
            try:
                stream = unpack(member)
            except RuntimeError as error:  # It has a password, or an unknown compression.
                raise LogError(f"Cannot read {archive}: {error}.") from error
            with stream:
                if member.endswith(".db-wal") and stream.read(1):
                    raise LogError(f"{archive} holds a database whose latest rows are in {member}. Unpack it first.")
                try:
                    if not is_hidden(Path(member)):
                        yield from self.sources(f"{archive}/{member}", stream, None, rooms[Path(member)], depth + 1)
                except NotALogError as error:
                    self._notes.append(f"Skipped: {error}")


@contextmanager
def reading(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise LogError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from error


class _Unclosed(io.RawIOBase):
    """Lets any stream be peeked at, and leaves closing it to its owner."""

    def __init__(self, stream: Any) -> None:
        self.readinto = stream.readinto  # type: ignore[method-assign]

    def readable(self) -> bool:
        return True


@contextmanager
def _on_disk(stream: IO[bytes], path: Path | None) -> Iterator[Path]:
    if path is not None:
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "log").open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        yield Path(folder, "log")
