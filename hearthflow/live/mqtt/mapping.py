"""A user's own account of topics that no decoder reads rightly."""

import re
from pathlib import Path
from typing import Any

from hearthflow.decoders.devices import fields_required
from hearthflow.decoders.readings import Readings, Sender
from hearthflow.engine.kinds import KINDS
from hearthflow.engine.parameters import read_toml, validated
from hearthflow.errors import SettingError, suggest
from hearthflow.live.mqtt.topics import pattern_of

_WILDCARD = re.compile(r"\{(\d+)\}")


class _File:
    topic: list[dict[str, Any]]


class _Table:
    match: str
    sensor: str = ""
    key: str = ""
    kind: str = ""
    room: str = ""
    unit: str = ""
    values: dict[str, str | float] = {}
    ignore: bool = False


class Rule:
    """One `[[topic]]` table. In `sensor` and `room`, {1} is what the first wildcard matched."""

    def __init__(self, table: dict[str, Any], label: str) -> None:
        self._table = own = _Table()
        vars(own).update(validated(_Table, table, label))
        self.ignores = own.ignore
        try:
            self.pattern = pattern_of(own.match)
        except SettingError as error:
            raise SettingError(f"{label}: {error}") from None
        if own.kind and own.kind not in KINDS:
            raise SettingError(f"{label}: unknown kind {own.kind!r}. {suggest(own.kind, KINDS)}")
        for number in _WILDCARD.findall(f"{own.sensor} {own.room}"):
            if not 1 <= int(number) <= self.pattern.groups:
                raise SettingError(f"{label}: {own.match!r} has no wildcard {{{number}}}.")

    def read(self, found: re.Match[str], payload: str, out: Readings) -> None:
        own = self._table
        if not payload:
            return
        fields = fields_required(payload) if own.key else {"": payload}
        if own.key not in fields:
            return
        value = fields[own.key]
        name, room = (_WILDCARD.sub(lambda place: found[int(place[1])] or "", text) for text in (own.sensor, own.room))
        name = name or "/".join(filter(None, (found.string, own.key)))
        spelling = str(value).lower() if type(value) is bool else str(value)
        out.add(Sender(name, own.kind, room or None, own.unit or None), own.values.get(spelling, value))


def read_mapping(file: str | Path) -> list[Rule]:
    tables = validated(_File, read_toml(Path(file).expanduser()), str(file))["topic"]
    return [Rule(table, f"{file}, topic {number}") for number, table in enumerate(tables, 1)]
