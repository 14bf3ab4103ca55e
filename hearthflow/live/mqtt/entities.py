"""How results look in Home Assistant: their topics, ids and discovery configs."""

import hashlib
import json
import re
import unicodedata
from typing import Any, NamedTuple
from urllib.parse import quote

from hearthflow.decoders.own import OWN
from hearthflow.errors import SettingError

_LONGEST_NAME = 150
_RESERVED = ("results", "status", "pause")


class Look(NamedTuple):
    """A sort of entity. A change by `leap` or more is worth sending at once, and one under `slight` is in no hurry."""

    component: str
    config: dict[str, Any]
    leap: float = float("inf")
    slight: float = 0


_MEASURED = {"state_class": "measurement"}
LOOKS = {
    "occupancy": Look("binary_sensor", {"device_class": "occupancy"}),
    "problem": Look("binary_sensor", {"device_class": "problem", "entity_category": "diagnostic"}),
    "binary": Look("binary_sensor", {}),
    "share": Look("sensor", _MEASURED | {"unit_of_measurement": "%"}, leap=0.2, slight=0.05),
    "people": Look("sensor", _MEASURED | {"icon": "mdi:account-multiple"}, leap=1),
    "number": Look("sensor", _MEASURED),
    "reason": Look("sensor", {"icon": "mdi:comment-question-outline"}, leap=1),  # Its value is the room's state.
    "text": Look("sensor", {}),
    "suggestion": Look("event", {"event_types": ["suggest"], "icon": "mdi:lightbulb-auto"}),
}


class Entities:
    """No name is ever put into a template, and in a topic it is percent-encoded.

    >>> Entities("", "homeassistant").topic("Bath #2/occupied")
    'hearthflow/results/Bath%20%232/occupied'
    """

    def __init__(self, instance: str, prefix: str) -> None:
        if not re.fullmatch(r"[a-z0-9]{0,32}", instance) or instance in _RESERVED:
            raise SettingError(
                f"The address to publish to may end in a name of small letters and digits, but not in {instance!r}."
            )
        if not re.fullmatch(r"[\w.-]+(/[\w.-]+)*", prefix):
            raise SettingError(f"{prefix!r} is no discovery prefix. Home Assistant's default is 'homeassistant'.")
        self._base, self._node = (joint.join(filter(None, (OWN, instance))) for joint in "/_")
        self._prefix = prefix
        self.status, self.birth = f"{self._base}/status", f"{prefix}/status"
        self.pause, self.pause_command = f"{self._base}/pause", f"{self._base}/pause/set"

    def topic(self, name: str) -> str:
        path = quote(name, errors="surrogatepass")
        # Brokers hang up on very long or deep topics. No encoded name has an equals sign.
        return f"{self._base}/results/{path if len(path) <= _LONGEST_NAME else f'{path[:_LONGEST_NAME]}={_hash(name)}'}"

    def config(self, name: str, look: str, unit: str | None) -> tuple[str, str]:
        """A topic and its payload."""
        component, config, *_ = LOOKS[look]
        plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
        slug = "_".join(re.findall("[a-z0-9]+", plain[:_LONGEST_NAME])) or "result"
        title = " ".join(re.split("[/_]", name.removeprefix("zigbee2mqtt/")))[:_LONGEST_NAME]
        config = config | {"name": title, "state_topic": self.topic(name)}
        if unit and look == "number":
            config["unit_of_measurement"] = unit
        return self._config(component, slug, f"{slug}_{_hash(name)}", config)

    def pause_config(self) -> tuple[str, str]:
        config = {"name": "Pause", "icon": "mdi:pause", "state_topic": self.pause, "command_topic": self.pause_command}
        return self._config("switch", "pause", "pause", config)

    def _config(self, component: str, slug: str, key: str, config: dict[str, Any]) -> tuple[str, str]:
        # A release that knows no default_entity_id begins the id with the device's name, to the same effect.
        shared = {
            "unique_id": f"{self._node}-{key}",
            "default_entity_id": f"{component}.{self._node}_{slug}",
            "availability_topic": self.status,
            "device": {"identifiers": [self._node], "name": self._node.replace("_", " ")},
            "origin": {"name": OWN},
        }
        return f"{self._prefix}/{component}/{self._node}/{key}/config", json.dumps(config | shared)


def _hash(name: str) -> str:
    return hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:12]
