"""Checks the paths that users give."""

from os import PathLike
from pathlib import Path

from hearthflow.errors import SettingError


def as_path(name: str, given: object) -> Path:
    if not isinstance(given, str | PathLike):
        raise SettingError(f"{name} must be a path, not a {type(given).__name__}.")
    return Path(given).expanduser()
