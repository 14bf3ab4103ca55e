"""Tasmota. Its own `Time` is left aside: it has no zone, and is in 1970 until the device's clock is set."""

import re
from typing import Any, Literal

from hearthflow.decoders.devices import Devices, Handler, fields_in, fields_required, type_of_key
from hearthflow.decoders.memory import remembered
from hearthflow.decoders.readings import Readings, Sender

PREFIXES = ("stat", "tele", "cmnd")
_RELAY = re.compile(r"POWER\d*")
_IN_A_STATUS = re.compile(r"POWER\d*|Dimmer\d*|(Switch|Button)\d+(/Action)?")
_NO_READING = re.compile(r"(.*/)?(Time|\w*Unit|Id|TotalStartTime)")
_UNITS = {"Humidity": "%", "Illuminance": "lx", "Power": "W", "Voltage": "V", "Current": "A", "CarbonDioxide": "ppm"}
_UNITS |= dict.fromkeys(("Total", "Today", "Yesterday"), "kWh")


class Tasmota:
    """A sensor is named by the topic without its prefix, and its key: `hall_plug/POWER`."""

    def __init__(self, devices: Devices) -> None:
        self._devices = devices
        self._senders: dict[tuple[str, str, str], Sender | Literal[False]] = {}

    def route(self, parts: list[str]) -> Handler | None:
        *path, subject = parts
        device = "/".join(part for part in path if part not in PREFIXES)
        if "cmnd" in path:
            return None
        if subject == "LWT":
            return self._devices.availability(device, is_hub=False)
        if _RELAY.fullmatch(subject):
            return lambda payload, out: self._read(device, fields_in(payload) or {subject: payload}, False, out)
        if subject in ("SENSOR", "STATE", "RESULT"):
            return lambda payload, out: self._read(device, fields_required(payload), subject == "SENSOR", out)
        return None

    def _read(self, device: str, fields: dict[str, Any], all_keys: bool, out: Readings) -> None:
        degrees = str(fields.get("TempUnit", "C"))
        for key, value in fields.items():
            if not (all_keys or _IN_A_STATUS.fullmatch(key)):
                continue
            if type(value) is list:  # One value for each phase or channel.
                self._read(device, {f"{key}{number}": own for number, own in enumerate(value, 1)}, True, out)
                continue
            if (sender := self._senders.get((device, key, degrees))) is None:
                sender = self._sender(device, key.removesuffix("/Action"), value, degrees)
                remembered(self._senders, (device, key, degrees), sender)
            if sender:
                out.add(sender, value)

    def _sender(self, device: str, key: str, value: Any, degrees: str) -> Sender | Literal[False]:
        if _NO_READING.fullmatch(key):
            return False
        last = key.rpartition("/")[2]
        unit = f"°{degrees}" if last in ("Temperature", "DewPoint") else _UNITS.get(last.rstrip("123"))
        sensor_type = "light" if _RELAY.fullmatch(key) else "button" if key.startswith("Button") else ""
        return self._devices.add(device, Sender(f"{device}/{key}", sensor_type or type_of_key(key, value), unit=unit))
