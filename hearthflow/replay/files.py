"""Finds the files of a log."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from hearthflow.errors import LogError, suggest

_BESIDE_A_DATABASE = ("-wal", "-shm", "-journal")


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


def find_files(logs: Iterable[str | PathLike[str]]) -> list[LogFile]:
    """The files that the arguments name: each once, and a folder's in the order of their names."""
    found: dict[Path | None, LogFile] = {}
    for log in logs:
        for file in _files_of(log):
            found.setdefault(file.path and file.path.resolve(), file)
    return list(found.values())


def is_hidden(inner: Path) -> bool:
    """Also what archivers, office programs and SQLite leave beside a file."""
    return any(part.startswith((".", "~$", "__MACOSX")) for part in inner.parts) or inner.name.endswith(
        _BESIDE_A_DATABASE
    )


def _files_of(log: str | PathLike[str]) -> list[LogFile]:
    path = Path(log).expanduser()
    if log == "-":
        return [LogFile(None)]
    if not path.exists():
        beside = [str(other) for other in path.parent.glob("*")]
        raise LogError(f"There is no file or folder {path}. {suggest(str(path), beside, '')}".strip())
    if not path.is_dir():
        return [LogFile(path)]
    inner = sorted(path.rglob("*"))
    return [LogFile(own, in_folder=True) for own in inner if own.is_file() and not is_hidden(own.relative_to(path))]
