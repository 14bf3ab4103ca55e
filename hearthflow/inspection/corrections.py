"""What the user has written in a home file, comments included."""

import re
import tomllib
from collections import defaultdict
from pathlib import Path
from typing import Any

from hearthflow.engine.parameters import read_toml
from hearthflow.replay.replay import PathName

Table = tuple[str, ...]  # Such as ("sensors", "light.hall"). The top of the file is ().

_CODE_AND_COMMENT = re.compile(r"""((?:"(?:\\.|[^"\\])*"|'[^']*'|[^#])*)(#.*)?""")
_PROPOSED = re.compile(r'#:( .*)?|# \w+ = (".*"|\[.*\]|[\d.]+)')


class Corrections:
    """The content of a valid home file, or of none."""

    def __init__(self, file: PathName | None) -> None:
        self.settings = {} if file is None else read_toml(Path(file))
        self.rooms: dict[str, dict[str, Any]] = self.settings.pop("rooms", {})
        self.sensors: dict[str, dict[str, Any]] = self.settings.pop("sensors", {})
        self.comments = _comments("" if file is None else Path(file).read_text(encoding="utf-8-sig"))

    def stated_kinds(self) -> set[str]:
        return {name for name, given in self.sensors.items() if "kind" in given}


def _comments(text: str) -> defaultdict[Table, list[str]]:
    """The user's own comments by table. Those directly above a header belong to its table."""
    comments: defaultdict[Table, list[str]] = defaultdict(list)
    table: Table = ()
    waiting: list[str] = []
    for line in [*text.split("\n"), ""]:
        code, comment = _CODE_AND_COMMENT.findall(line.strip())[0]
        if comment and not _PROPOSED.fullmatch(comment):
            waiting.append(comment)
        if code or not comment:
            table = _table_of(code) or table
            comments[table] += waiting
            waiting = []
    return comments


def _table_of(line: str) -> Table | None:
    try:
        sections = tomllib.loads(line) if line.startswith("[") else {}
    except tomllib.TOMLDecodeError:  # A line inside a long string or list.
        return None
    return next(((section, *names) for section, names in sections.items()), None)
