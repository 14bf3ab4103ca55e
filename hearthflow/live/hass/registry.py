"""What Home Assistant's registries say of each entity: its room, its purpose and its earlier name."""

import json
from pathlib import Path

from hearthflow.decoders.own import OWN, is_own
from hearthflow.decoders.readings import Sender
from hearthflow.errors import StateError
from hearthflow.live.hass.connection import Connection, Json
from hearthflow.live.hass.states import State

LAMPS = ("light.", "switch.")


class Registry:
    """`names_file` keeps each entry's first and latest name between runs, which shows what was renamed meanwhile."""

    def __init__(self, names_file: Path | None) -> None:
        self._names_file = names_file
        self._names: dict[str, list[str]] | None = None
        self._entries: dict[str, Json] = {}
        self._devices: dict[str, Json] = {}

    def __contains__(self, entity: object) -> bool:
        return entity in self._entries

    def refresh(self, connection: Connection) -> dict[str, str]:
        """The old and new names of what was renamed since `remember`."""
        self._devices = {device["id"]: device for device in connection.ask("config/device_registry/list")}
        self._entries = {entry["entity_id"]: entry for entry in connection.ask("config/entity_registry/list")}
        if self._names is None:
            self._names = self._stored_names()
        earlier = ((self._names.get(entry["id"], [name])[-1], name) for name, entry in self._entries.items())
        return {old: new for old, new in earlier if old != new and not self.is_own(new)}

    def remember(self) -> None:
        before = self._names or {}
        names = {entry["id"]: [before.get(entry["id"], [name])[0], name] for name, entry in self._entries.items()}
        if self._names_file and names != self._names:
            draft = self._names_file.with_suffix(".new")
            try:
                draft.write_text(json.dumps(names))
                draft.replace(self._names_file)
            except OSError as error:
                raise StateError(f"Cannot write {self._names_file}: {error.strerror}.") from None
        self._names = names

    def is_own(self, entity: str) -> bool:
        """Also under a name that a user has given it."""
        entry = self._entries.get(entity, {})
        return is_own(entity) or (entry.get("platform") == "mqtt" and str(entry.get("unique_id")).startswith(OWN))

    def sender(self, state: State) -> Sender:
        entry = self._entries.get(state.entity, {})
        device = self._devices.get(entry.get("device_id", ""), {})
        parent = self._devices.get(device.get("parent_device_id", ""), {})
        room = entry.get("area_id") or device.get("area_id") or parent.get("area_id")
        # A child lock or a status LED is no lamp.
        is_setting = entry.get("entity_category") and state.entity.startswith(LAMPS)
        return Sender(state.entity, "device" if is_setting else state.device_class, room, state.unit)

    def _stored_names(self) -> dict[str, list[str]]:
        try:
            stored = json.loads(self._names_file.read_bytes()) if self._names_file else {}
            return {entry: [first, now] for entry, (first, now) in stored.items()}
        except (OSError, ValueError, TypeError, AttributeError):  # Only the renames since the last run depend on it.
            return {}
