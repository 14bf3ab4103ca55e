"""Zigbee2MQTT, and any other device that publishes a value or a JSON object on a topic of its own."""

from collections.abc import Iterator
from typing import Any

from hearthflow.decoders.devices import Devices, Handler, fields_in, fields_required, type_of_key
from hearthflow.decoders.memory import remembered
from hearthflow.decoders.readings import Readings, Sender, UndecodableError, parse_json

MOST_BRIDGES = 100
_NO_READINGS = ("last_seen", "elapsed", "update", "device", "time", "timestamp", "ts", "unit")
_OWN_VALUE = ("", "value", "val", "state")
# `contact` is true when a door is shut.
_CONTACT = {"true": "closed", "1": "closed", "false": "open", "0": "open"}


class Zigbee2Mqtt:
    """A sensor is named by its topic, and its key if it has one: `zigbee2mqtt/front_door/contact`."""

    def __init__(self, devices: Devices) -> None:
        self._devices = devices
        self._bases: tuple[str, ...] = ()
        self._exposed: dict[str, tuple[str, str | None]] = {}  # A type and a unit, by sensor.
        self._names: dict[str, str] = {}  # By the address, which outlasts a rename.
        self._senders: dict[str, dict[str, Sender | None]] = {}

    def owns(self, topic: str) -> bool:
        return topic.startswith(("zigbee2mqtt", *self._bases))

    def bridge(self, base: str, subject: str) -> Handler | None:
        if f"{base}/" not in self._bases and len(self._bases) < MOST_BRIDGES:
            self._bases += (f"{base}/",)
            self._describe_anew()  # Devices that spoke first were taken for strangers.
        if subject == "state":
            return self._devices.availability(base, is_hub=True)
        if subject == "devices":
            return lambda payload, out: self._learn_devices(base, payload, out)
        if subject == "response/device/rename":
            return lambda payload, out: self._rename(base, fields_required(payload), out)
        return None

    def availability(self, device: str) -> Handler:
        """Any other publisher may keep its readings at any depth below its topic."""
        return lambda payload, out: self._devices.availability(device, is_hub=not self.owns(device))(payload, out)

    def device(self, topic: str) -> Handler:
        senders = remembered(self._senders, topic, self._senders.get(topic, {}))

        def handle(payload: Any, out: Readings) -> None:
            fields = fields_in(payload)
            for key, value in ({"": payload} if fields is None else fields).items():
                if key in senders:
                    sender = senders[key]
                elif value is None:  # Its kind is not known yet, and there is nothing to make unavailable.
                    continue
                else:
                    sender = remembered(senders, key, self._sender(topic, key, value, fields or {}))
                if (
                    sender is None
                    or type(value) is list
                    or (not key and str(value).startswith("["))
                    or (sender.type == "button" and not value)
                ):
                    continue
                out.senders.append(sender)
                out.messages.append(_CONTACT.get(str(value).lower(), value) if sender.type == "contact" else value)

        return handle

    def _sender(self, topic: str, key: str, value: Any, fields: dict[str, Any]) -> Sender | None:
        name = f"{topic}/{key}" if key else topic
        zigbee, last = self.owns(topic), name.rpartition("/")[2]
        if key.partition("/")[0].lower() in _NO_READINGS or last == "last_seen":
            return None
        sensor_type, unit = self._exposed.get(name, ("", fields.get("unit") if key in _OWN_VALUE else None))
        if zigbee and last.partition("_")[0] == "state":
            sensor_type = sensor_type or {"on": "light", "off": "light", "open": "cover", "close": "cover"}.get(
                str(value).lower(), ""
            )
        elif key not in _OWN_VALUE or (zigbee and not key):
            sensor_type = type_of_key(key or last, value if key else _typed(value))
        if sensor_type == "contact" and not (zigbee or type(value) is bool):
            sensor_type = "opening"  # Elsewhere, 1 may well mean open.
        # A bare value's topic may be a key's. Zigbee2MQTT's always is.
        sender = Sender(name, sensor_type, unit=unit if isinstance(unit, str) else None, device=topic if key else "")
        return self._devices.add(topic.rpartition("/")[0] if zigbee and not key else topic, sender)

    def _learn_devices(self, base: str, payload: Any, out: Readings) -> None:
        try:
            for device in parse_json(payload) if type(payload) is str else payload:
                topic = f"{base}/{device['friendly_name']}"
                if (old := self._names.get(device["ieee_address"], topic)) != topic:
                    self._move(old, topic, out)
                remembered(self._names, device["ieee_address"], topic)
                for key, sensor_type, unit in _exposed((device.get("definition") or {}).get("exposes", [])):
                    remembered(self._exposed, f"{topic}/{key}", (sensor_type, unit))
                self._senders.get(topic, {}).clear()
        except (TypeError, KeyError, AttributeError):
            raise UndecodableError("this is not Zigbee2MQTT's list of devices") from None

    def _rename(self, base: str, fields: dict[str, Any], out: Readings) -> None:
        if fields.get("status", "ok") == "ok" and fields.get("data/from") and fields.get("data/to"):
            self._move(f"{base}/{fields['data/from']}", f"{base}/{fields['data/to']}", out)

    def _move(self, old: str, new: str, out: Readings) -> None:
        out.renames.append((old, new))
        self._devices.remove(old)  # Or the old name would go offline with the bridge, and seem to be in use again.
        self._describe_anew()

    def _describe_anew(self) -> None:
        for senders in self._senders.values():
            senders.clear()


def _exposed(items: list[dict[str, Any]]) -> Iterator[tuple[str, str, str | None]]:
    for item in items:
        sensor_type = {"light": "light", "switch": "light", "cover": "cover", "fan": "device"}.get(item["type"], "")
        for feature in item.get("features", [item]):
            if "property" in feature:
                yield feature["property"], sensor_type, feature.get("unit")


def _typed(text: Any) -> Any:
    try:
        return parse_json(text) if type(text) is str else text
    except UndecodableError:
        return text
