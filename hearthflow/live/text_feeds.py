"""The feed for a file's name, or for `-`."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from os import PathLike
from pathlib import Path

from hearthflow.engine.home import Home
from hearthflow.errors import LogError, SettingError, suggest
from hearthflow.live.folder import log
from hearthflow.live.lines import LineReader
from hearthflow.live.ports import Feed
from hearthflow.live.standard_input import InputFeed
from hearthflow.live.tail import FileFeed
from hearthflow.replay.files import LogFile, rooms_of
from hearthflow.replay.options import ReadOptions
from hearthflow.replay.replay import PathName


def as_feeds(
    given: Sequence[Feed | PathName], options: ReadOptions, lateness: timedelta, home: Callable[[], Home]
) -> list[Feed]:
    """`home` is asked when the first line comes."""
    if wrong := [own for own in given if not (isinstance(own, str | PathLike) or hasattr(own, "read"))]:
        raise SettingError(f"A feed is a file's name, or has a name and a method read. {wrong[0]!r} is neither.")
    texts = [_path(own) for own in given if isinstance(own, str | PathLike)]
    rooms = rooms_of(texts)

    def reader(name: str, room: str) -> Callable[[], LineReader]:
        return lambda: LineReader(name, room, options, home(), is_alone=len(texts) == 1)

    def feed(name: PathName) -> Feed:
        if name == "-":
            return InputFeed(reader(InputFeed.name, LogFile.room), lateness)
        path = _followable(name)
        return FileFeed(path, reader(str(name), rooms[path]), lateness)

    return [feed(own) if isinstance(own, str | PathLike) else own for own in given]


def _followable(name: PathName) -> Path:
    path = _path(name)
    if "://" in str(name):
        raise SettingError(f"There is no feed for addresses that begin with {str(name).partition('://')[0]}://.")
    if path.exists() and not path.is_file():
        raise LogError(f"{name} is not a plain file. Give a pipe as -, and a folder to replay --state.")
    if not path.exists():
        hint = suggest(path.name, [own.name for own in path.parent.glob("*")], "")
        if not path.parent.is_dir():
            raise LogError(f"There is no folder {path.parent}.")
        log.warning(f"There is no file {name} yet, so it is waited for. {hint}".strip())
    return path


def _path(name: PathName) -> Path:
    return Path(name).expanduser().absolute()
