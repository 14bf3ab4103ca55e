"""An entity's state, in the one form that history and live events share."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from hearthflow.engine.batch import Origin
from hearthflow.engine.times import UTC_EPOCH, micros
from hearthflow.live.hass.connection import Json


class State(NamedTuple):
    """`value` is None for an entity that was removed."""

    time: int
    entity: str
    value: str | None
    device_class: str = ""
    unit: str | None = None
    origin: Origin = Origin.DEVICE


def state_of(time: int, entity: str, value: str | None, attributes: Json, origin: Origin = Origin.DEVICE) -> State:
    device_class, unit = attributes.get("device_class"), attributes.get("unit_of_measurement")
    return State(time, entity, value or None, str(device_class or ""), str(unit) if unit else None, origin)


def state_in(fields: Json, origin: Origin) -> State:
    return state_of(
        from_iso(fields["last_changed"]), fields["entity_id"], fields["state"], fields["attributes"], origin
    )


def from_iso(text: str) -> int:
    return micros(datetime.fromisoformat(text) - UTC_EPOCH)


def from_seconds(seconds: float) -> int:
    """Rounded as Home Assistant does, so that a recorded state has the stamp that it had live."""
    return micros(datetime.fromtimestamp(seconds, UTC) - UTC_EPOCH)


def iso(time: int) -> str:
    return (UTC_EPOCH + timedelta(microseconds=time)).isoformat()
