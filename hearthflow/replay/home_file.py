"""The home file, which corrects what hearthflow guesses about sensors."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt

from hearthflow.engine.home import Home
from hearthflow.engine.kinds import KINDS
from hearthflow.engine.parameters import read_toml, validated
from hearthflow.errors import SettingError, suggest


class _File:
    latitude: Annotated[float, Field(ge=-90, le=90)] | None = None
    longitude: Annotated[float, Field(ge=-180, le=180)] | None = None
    rooms: dict[str, dict[str, Any]] = {}
    sensors: dict[str, dict[str, Any]] = {}


class _Room:
    capacity: PositiveInt | None = None


class _Sensor:
    kind: Literal[KINDS] | None = None  # type: ignore[valid-type]
    room: str | None = None
    unit: str | None = None
    aliases: list[str] = []


def apply_home_file(path: Path, home: Home) -> list[str]:
    """State the file's facts before any log is read. Returns the names of its sensors."""
    file = validated(_File, read_toml(path), str(path))
    if (file["latitude"] is None) != (file["longitude"] is None):
        raise SettingError(f"{path}: give both latitude and longitude, or neither.")
    if file["latitude"] is not None:
        home.position = file["latitude"], file["longitude"]
    for room, given in file["rooms"].items():
        if capacity := validated(_Room, given, f"{path}, room {room!r}")["capacity"]:
            home.capacities[room] = capacity
    sensors = {name: given for name, given in file["sensors"].items() if given}  # `inspect` proposes empty ones.
    owners = {name: name for name in sensors}
    for name, given in sensors.items():
        if not name:
            raise SettingError(f"{path}: a sensor's name is empty.")
        nested = any(isinstance(value, dict) for value in given.values())
        label = f"{path}, sensor {name!r}" + ' (put a name with a dot in quotes: [sensors."light.hall"])' * nested
        own = validated(_Sensor, given, label)
        home.sensors.code(name, own["kind"], own["room"], own["unit"])
        for alias in own["aliases"]:
            if owners.setdefault(alias, name) != name:
                raise SettingError(f"{label}: the alias {alias!r} already names the sensor {owners[alias]!r}.")
            home.sensors.alias(alias, name)
    return list(sensors)


def unused_entries(names: list[str], in_log: set[str]) -> list[str]:
    """A note for each sensor of the home file that the log lacks, as its name may be misspelt."""
    return [
        f"The home file's sensor {name!r} is not in the log. {suggest(name, sorted(in_log), '')}".strip()
        for name in names
        if name not in in_log
    ]
