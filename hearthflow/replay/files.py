"""Finds the files of a log."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from hearthflow.errors import LogError, suggest
from hearthflow.replay.archive.segments import segments_of
from hearthflow.replay.recording_names import AUDIO_ENDING, room_in

_ENDINGS = re.compile(
    r"(\.(csv|tsv|txt|log|dat|jsonl?|ndjson|parquet|pq|xls[xmb]?|ods|gz|bz2|xz|zst))+$", re.IGNORECASE
)
_BY_DATE = re.compile(r"(19|20)\d\d[\d_.-]*|[0-3]\d|(year|month|day|date|dt)=.*")
_BESIDE_A_DATABASE = ("-wal", "-shm", "-journal")


@dataclass(frozen=True)
class LogFile:
    """A file, or standard input if it has no path. One that was found in a folder need not be a log."""

    path: Path | None
    in_folder: bool = False
    room: str = "room"  # Of a wide table or a recording.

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
    rooms = rooms_of([file.path.absolute() for file in found.values() if file.path])
    return [replace(file, room=rooms[file.path.absolute()]) if file.path else file for file in found.values()]


def rooms_of(paths: list[Path]) -> dict[Path, str]:
    """A file's name or, where that is not enough, its folder's too. Folders that are named by date tell no room."""
    folders = {path: [part for part in path.parent.parts if not _BY_DATE.fullmatch(part)] or [""] for path in paths}
    stems = {path: _stem(path.name, folders[path][-1]) for path in paths}
    namesakes = defaultdict(set)
    for path in paths:
        namesakes[stems[path]].add(folders[path][-1])
    rooms = {}
    for path, stem in stems.items():
        folder = folders[path][-1]
        if "=" in path.parent.name:  # A part of a data set, as in room=hall/part-0.parquet.
            rooms[path] = folder.rpartition("=")[2] or stem
        else:
            rooms[path] = f"{folder}/{stem}" if folder and len(namesakes[stem]) > 1 else stem
    return rooms


def is_hidden(inner: Path) -> bool:
    """Also what archivers, office programs and SQLite leave beside a file."""
    return any(part.startswith((".", "~$", "__MACOSX")) for part in inner.parts) or inner.name.endswith(
        _BESIDE_A_DATABASE
    )


def _stem(name: str, folder: str) -> str:
    if AUDIO_ENDING.search(name):
        return room_in(name) or folder or LogFile.room
    return _ENDINGS.sub("", name) or name


def _files_of(log: str | PathLike[str]) -> list[LogFile]:
    path = Path(log).expanduser()
    if log == "-":
        return [LogFile(None)]
    if not path.exists():
        beside = [str(other) for other in path.parent.glob("*")]
        raise LogError(f"There is no file or folder {path}. {suggest(str(path), beside, '')}".strip())
    if not path.is_dir() or segments_of(path):
        return [LogFile(path)]
    inner = sorted(path.rglob("*"))
    return [LogFile(own, in_folder=True) for own in inner if own.is_file() and not is_hidden(own.relative_to(path))]
