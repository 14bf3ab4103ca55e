"""The copy of the home file that a state folder keeps, so that no later command goes without its corrections."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from hearthflow.replay.archive.segments import segments_of

FILE = "home.toml"  # Beside the archive's segments.


def kept_home_file(logs: Iterable[str | PathLike[str]]) -> Path | None:
    """That of the first state folder among the logs that has one."""
    kept = (first.with_name(FILE) for log in logs for first in segments_of(Path(log).expanduser())[:1])
    return next(filter(Path.is_file, kept), None)
