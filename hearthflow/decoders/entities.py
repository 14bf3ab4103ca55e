"""ESPHome and Home Assistant's statestream, which both publish on PREFIX/DOMAIN/OBJECT/state."""

from dataclasses import dataclass
from typing import Any

from hearthflow.decoders.devices import Devices, Handler, fields_in, fields_required
from hearthflow.decoders.memory import remembered
from hearthflow.decoders.readings import Readings, Sender, parse_json

_DOMAINS = """alarm_control_panel automation binary_sensor button calendar camera climate counter cover device_tracker
event fan group humidifier input_boolean input_button input_datetime input_number input_select input_text light lock
media_player number person remote scene script select sensor siren sun switch text timer update vacuum valve
water_heater weather zone""".split()  # noqa: SIM905
_DESCRIBING = {"unit_of_measurement": "unit", "device_class": "type"}
_ATTRIBUTES = (
    *_DESCRIBING,
    "last_changed",
    "last_updated",
    "friendly_name",
    "state_class",
    "supported_features",
    "icon",
)
_ABBREVIATED = {"unit_of_meas": "unit", "dev_cla": "type"}


@dataclass
class _Entity:
    sender: Sender
    latest: tuple[Readings, int] | None = None


class Entities:
    """A sensor is named as in Home Assistant, `light.hall`, so that it merges with a History export."""

    def __init__(self, devices: Devices) -> None:
        self._devices = devices
        self._entities: dict[str, _Entity] = {}

    def route(self, parts: list[str]) -> Handler | None:
        """Only for topics that it `owns`."""
        entity, subject = self._entity(parts), parts[-1]
        if subject == "state":
            return lambda payload, out: self._state(entity, payload, out)
        if subject in _DESCRIBING:
            return lambda payload, out: self._attribute(entity, _DESCRIBING[subject], payload)
        return None

    def owns(self, parts: list[str]) -> bool:
        """`home/sensor/hall/lux` is a reading, unless that entity is known to have a state or attributes."""
        if len(parts) < 4 or parts[-3] not in _DOMAINS:
            return False
        return parts[-1] in ("state", *_ATTRIBUTES) or "/".join(parts[:-1]) in self._entities

    def discovery(self, payload: Any, _: Readings) -> None:
        """A discovery config gives an entity's unit and device class."""
        config = fields_required(payload)
        parts = str(config.get("state_topic", config.get("stat_t"))).replace("~", str(config.get("~"))).split("/")
        if self.owns(parts):
            for key, part in (_DESCRIBING | _ABBREVIATED).items():
                self._describe(self._entity(parts), part, config.get(key))

    def _entity(self, parts: list[str]) -> _Entity:
        *prefix, domain, name, _ = parts
        topic, sender = "/".join(parts[:-1]), Sender(f"{domain}.{name}", device="/".join(prefix))
        return self._entities.get(topic) or remembered(self._entities, topic, _Entity(sender))

    def _state(self, entity: _Entity, payload: Any, out: Readings) -> None:
        is_light = entity.sender.name.startswith("light.")
        fields = fields_in(payload) if is_light else None
        if entity.latest is None:
            self._devices.add(entity.sender.device, entity.sender)
        entity.latest = out, len(out.senders)
        out.add(entity.sender, payload if fields is None else fields.get("state"))

    def _attribute(self, entity: _Entity, part: str, payload: Any) -> None:
        self._describe(entity, part, parse_json(payload) if str(payload).startswith('"') else payload)
        if entity.latest is not None:  # statestream sends a state first, and then the unit that it is in.
            readings, index = entity.latest
            readings.senders[index] = entity.sender

    def _describe(self, entity: _Entity, part: str, value: Any) -> None:
        if isinstance(value, str) and value not in ("null", getattr(entity.sender, part)):
            entity.sender = entity.sender._replace(**{part: value})  # type: ignore[arg-type]
