"""How to switch a light, as learned from the topics that its device publishes on."""

import json
import re

from hearthflow.decoders.memory import remembered
from hearthflow.decoders.tasmota import PREFIXES
from hearthflow.decoders.zigbee2mqtt import MOST_BRIDGES

_ZIGBEE_BASE = re.compile(r"(.+)/bridge/(?:state|devices)|(zigbee2mqtt[^/]*)/.+")
_ZIGBEE_LIGHT = re.compile(r"(.+)/(state(?:_\w+)?)")
_TASMOTA_SUBJECT = re.compile(r"LWT|STATE|RESULT|POWER\d*")
_ESPHOME = re.compile(r"(.+)/(light|switch)/([^/]+)/state")


class Commands:
    """A light need not have spoken since the start: its bridge's or its device's retained status is enough."""

    def __init__(self) -> None:
        self._bases: tuple[str, ...] = ()
        self._tasmota: dict[str, str] = {}  # Where a device takes commands.
        self._esphome: dict[str, str | None] = {}  # None if several nodes have a light of that name.

    def hear(self, topic: str, payload: str) -> None:
        *path, subject = topic.split("/")
        if _TASMOTA_SUBJECT.fullmatch(subject) and any(part in PREFIXES for part in path):
            device = "/".join(part for part in path if part not in PREFIXES)
            remembered(self._tasmota, device, "/".join("cmnd" if part in PREFIXES else part for part in path))
        elif found := _ZIGBEE_BASE.fullmatch(topic):
            if (base := f"{found[1] or found[2]}/") not in self._bases and len(self._bases) < MOST_BRIDGES:
                self._bases += (base,)
        # statestream has the same topics, but says "on" and takes no commands.
        elif (found := _ESPHOME.fullmatch(topic)) and payload.startswith(("ON", "OFF", "{")):
            node, domain, name = found.groups()
            command = f"{node}/{domain}/{name}/command"
            light = f"{domain}.{name}"
            remembered(self._esphome, f"{node}/{light}", command)
            remembered(self._esphome, light, command if self._esphome.get(light, command) == command else None)

    def command(self, light: str, on: bool) -> tuple[str, str] | None:
        """A topic and a payload."""
        state, (device, _, key) = "ON" if on else "OFF", light.rpartition("/")
        if "+" in light or "#" in light:
            return None
        if topic := self._esphome.get(light):
            return topic, json.dumps({"state": state}) if key.startswith("light.") else state
        if device in self._tasmota and re.fullmatch(r"POWER\d*", key):
            return f"{self._tasmota[device]}/{key}", state
        if light.startswith(self._bases) and _ZIGBEE_LIGHT.fullmatch(light):
            return f"{device}/set", json.dumps({key: state})
        return None
