"""Knows a log by its content, so as to find it again after a rotation."""

import gzip
import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple, cast

_CHECKED_BYTES = 1024


class Bookmark(NamedTuple):
    """How far a log has been read, and checksums of the first and the last bytes up to there."""

    offset: int = 0
    first: int = 0
    last: int = 0

    @classmethod
    def at(cls, file: IO[bytes], offset: int) -> "Bookmark":
        size = min(offset, _CHECKED_BYTES)
        return cls(offset, zlib.crc32(read_at(file, 0, size)), zlib.crc32(read_at(file, offset - size, size)))

    def fits(self, file: IO[bytes]) -> bool:
        return self == Bookmark.at(file, self.offset)


def read_at(file: IO[bytes], offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size)


def opened(path: Path) -> IO[bytes]:
    """Unbuffered, since a buffer would hide a truncation."""
    return cast(IO[bytes], gzip.open(path)) if path.suffix == ".gz" else path.open("rb", 0)


def rotated_from(path: Path, bookmark: Bookmark) -> list[Path]:
    """The file beside `path` that the bookmark fits, and those that were rotated after it, in order."""
    others = [own for own in path.parent.iterdir() if own != path and own.name.startswith(path.stem) and own.is_file()]
    others.sort(key=lambda own: own.stat().st_size, reverse=True)  # A backup may hold only the log's beginning.
    for other in others:
        with suppress(OSError, EOFError, zlib.error), opened(other) as file:
            if bookmark.fits(file):
                return [other, *rotated_after(path, other)]
    return []


def rotated_after(path: Path, earlier: Path) -> list[Path]:
    name, stem, suffix = map(re.escape, (path.name, path.stem, path.suffix))
    pattern = re.compile(rf"({name}[-._]\d[-._\d]*|{stem}[-._]\d[-._\d]*{suffix})(\.gz)?")
    rotated = [own for own in path.parent.iterdir() if pattern.fullmatch(own.name)]
    return sorted((own for own in rotated if _age(own) > _age(earlier)), key=_age)


def _age(path: Path) -> tuple[int, int]:
    """Later files come last. A small number in the name counts back, as in home.log.2, and a date forward."""
    number = int("".join(re.findall(r"\d", path.name)) or 0)
    return path.stat().st_mtime_ns, number if number > 10**7 else -number
