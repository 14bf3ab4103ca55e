"""The sensors that each device has shown so far, and what their keys say of their kinds."""

from collections.abc import Callable
from typing import Any

from hearthflow.decoders.memory import remembered
from hearthflow.decoders.readings import Readings, Sender, UndecodableError, flattened, parse_json
from hearthflow.engine.kinds import MEASURES, guess_kind
from hearthflow.engine.messages import Sent, meaning

# Takes a topic's payload: its text, or its JSON already parsed.
Handler = Callable[[Any, Readings], None]

_STATE_KEYS = {"occupancy": "motion", "presence": "motion", "motion": "motion", "contact": "contact"}


class Devices:
    """A device is known by its topic. The device `a/b` is no part of the device `a`, unless `a` is a hub."""

    def __init__(self) -> None:
        self._senders: dict[str, dict[str, Sender]] = {}

    def add(self, device: str, sender: Sender) -> Sender:
        senders = self._senders.get(device) or remembered(self._senders, device, {})
        return remembered(senders, sender.name, sender)

    def remove(self, device: str) -> None:
        for name in self._senders.pop(device, ()):
            self._senders.pop(name, None)  # Its key may have been taken for a device, before the bridge spoke.

    def availability(self, device: str, is_hub: bool) -> Handler:
        def handle(payload: Any, out: Readings) -> None:
            if is_offline(payload):
                below = [own for own in self._senders if own.startswith(f"{device}/")] if is_hub else []
                for sender in (sender for own in (device, *below) for sender in self._senders.get(own, {}).values()):
                    out.add(sender, None)

        return handle


def is_offline(payload: Any) -> bool:
    fields = fields_in(payload)
    return str(payload if fields is None else fields.get("state")).lower() == "offline"


def fields_in(payload: Any) -> dict[str, Any] | None:
    """The keys of a payload that is a JSON object."""
    if type(payload) is str and payload.startswith("{"):
        payload = parse_json(payload)
    return flattened(payload) if type(payload) is dict else None


def fields_required(payload: Any) -> dict[str, Any]:
    if (fields := fields_in(payload)) is None:
        raise UndecodableError("this topic's payload must be a JSON object")
    return fields


def type_of_key(key: str, value: Any) -> str:
    """From the key alone: the link quality of `hall_lamp` is no lamp."""
    last = key.rpartition("/")[2].lower()
    if last in _STATE_KEYS:
        return _STATE_KEYS[last]
    if last.startswith(("action", "click")) and type(value) is str:
        return "button"
    if type(value) is bool or (type(value) is str and meaning(value)[2] & Sent.ON_OFF):
        return "binary" if last.startswith(("vibration", "switch")) else "device"
    if type(value) is str:
        return "text"
    kind = guess_kind(key.rpartition("/")[2], "", Sent.NUMBER)
    return kind if kind in MEASURES else "number"
