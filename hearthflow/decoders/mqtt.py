"""Tells from its topic what an MQTT message is."""

from typing import Any

from hearthflow.decoders.devices import Devices, Handler
from hearthflow.decoders.entities import Entities
from hearthflow.decoders.memory import remembered
from hearthflow.decoders.readings import Readings
from hearthflow.decoders.tasmota import PREFIXES, Tasmota
from hearthflow.decoders.zigbee2mqtt import Zigbee2Mqtt

_COMMANDS = ("set", "get", "command")


class MqttDecoder:
    """Decodes one broker's messages, in the order of their arrival. Commands and housekeeping give no readings.

    >>> readings = Readings()
    >>> MqttDecoder().decode("zigbee2mqtt/front_door", '{"contact": false}', readings)
    >>> readings.senders[0].name, readings.messages
    ('zigbee2mqtt/front_door/contact', ['open'])
    """

    def __init__(self) -> None:
        devices = Devices()
        self._zigbee, self._tasmota, self._entities = Zigbee2Mqtt(devices), Tasmota(devices), Entities(devices)
        self._handlers: dict[str, Handler | None] = {}

    def decode(self, topic: str, payload: Any, out: Readings) -> None:
        """Add the message's readings to `out`, or raise UndecodableError. The payload is text or parsed JSON."""
        known = self._handlers
        handle = known[topic] if topic in known else remembered(known, topic, self._route(topic))
        payload = payload.strip() if type(payload) is str else payload
        # An empty payload deletes a retained message.
        if handle and payload is not None and payload != "":
            handle(payload, out)

    def _route(self, topic: str) -> Handler | None:
        parts = topic.split("/")
        base, bridge, subject = topic.partition("/bridge/")
        if bridge and (self._zigbee.owns(topic) or subject in ("state", "devices", "info", "response/device/rename")):
            return self._zigbee.bridge(base, subject)
        if topic.startswith(("$", "tasmota/discovery/", "esphome/discover", "esphome/ping")):
            return None
        if parts[-1] in (*_COMMANDS, "debug") or any(part in _COMMANDS for part in parts[1:][-2:]):
            return None
        if parts[-1] == "config" and len(parts) >= 4:
            return self._entities.discovery
        if parts[-1] == "availability":
            return self._zigbee.availability("/".join(parts[:-1]))
        if self._zigbee.owns(topic):
            return self._zigbee.device(topic)
        if "cmnd" in parts[:-1] or (parts[-1].isupper() and any(part in PREFIXES for part in parts[:-1])):
            return self._tasmota.route(parts)
        if self._entities.owns(parts):
            return self._entities.route(parts)
        return self._status(topic) if parts[-1] == "status" else self._zigbee.device(topic)

    def _status(self, topic: str) -> Handler:
        """Usually a last will, but some devices put their state here."""
        will, state = self._zigbee.availability(topic.rpartition("/")[0]), self._zigbee.device(topic)
        return lambda payload, out: (will if str(payload).lower() in ("online", "offline") else state)(payload, out)
