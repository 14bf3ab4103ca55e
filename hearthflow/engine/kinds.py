"""A sensor's kind and room, from its type, its name and the messages that it has sent so far."""

import re
from functools import lru_cache
from itertools import pairwise

from hearthflow.engine.messages import Sent
from hearthflow.engine.units import quantity_of

# What people trigger in a room. Predictions are scored at the changes of these.
ACTIVITY = ("light", "motion", "door", "window", "binary")
TWO_STATE = (*ACTIVITY, "cover", "person", "sun", "device", "automation")
MEASURES = ("illuminance", "temperature", "humidity", "co2", "sound", "power", "battery", "number")
KINDS = (*TWO_STATE, *MEASURES, "button", "text", "label", "feature", "result", "unknown")

CASAS = "casas"  # The type of a CASAS sensor whose line gives none.
ANNOTATION = "annotation"  # The type of a label that was made from an activity annotation.
ENTITY_ID = re.compile(r"[a-z_]+\.[a-z0-9_]+")
CASAS_ID = re.compile(r"([A-Za-z]+)\d{2,3}")


def _table(spellings: dict[str, str]) -> dict[str, str]:
    return {word: kind for kind, words in spellings.items() for word in words.split()}


_TYPES = {kind: kind for kind in (*TWO_STATE, *MEASURES, "button", "text", "label")} | _table({
    "light": "switch outlet dimmer lamp",
    "motion": "motionarea occupancy presence",
    "door": "garage_door opening contact",
    "illuminance": "lightsensor lux",
    "temperature": "thermostat",
    "battery": "batterypercent batteryvoltage",
    "power": "energy",
    "co2": "carbon_dioxide",
    "sound": "sound_pressure",
})  # fmt: skip
_CASAS_PREFIXES = _table({
    "light": "L LL",
    "motion": "M MA",
    "door": "D",
    "binary": "I",
    "illuminance": "LS",
    "temperature": "T",
    "power": "P",
    "battery": "BATP BATV",
    "button": "BUTTON",
})  # fmt: skip
_DOMAINS = _table({
    "light": "light switch",
    "cover": "cover",
    "person": "person device_tracker",
    "sun": "sun",
    "automation": "automation script",
    "device": "camera media_player remote update fan humidifier siren",
    "button": "button event scene",
})  # fmt: skip
# These domains of Home Assistant only observe or set up a lamp, and a "light" there is a brightness.
_NO_LAMPS = (
    "sensor.",
    "binary_sensor.",
    "number.",
    "select.",
    "input_",
    "schedule.",
    "calendar.",
    "climate.",
    "timer.",
    "counter.",
    "lock.",
    "valve.",
)
# Device classes of binary sensors that say how a device is, and nothing of people.
_STATUS_CLASSES = """battery battery_charging carbon_monoxide cold connectivity gas heat moisture plug power problem
running safety smoke tamper update""".split()  # noqa: SIM905
# In both tables an earlier kind wins: "door_light_motion" is a motion sensor.
_TWO_STATE_WORDS = _table({
    "device": "phone charging battery connection connectivity tamper update online offline reachable available",
    "motion": "motion occupancy presence pir movement",
    "light": "lamp lamps bulb dimmer light lights",
    "cover": "cover blind blinds shade shutter curtain position",
    "window": "window",
    "door": "door contact gate",
    "sun": "sun",
})  # fmt: skip
_MEASURE_WORDS = _table({
    "battery": "battery",
    "illuminance": "illuminance illumination lux lightlevel lightsensor",
    "temperature": "temperature temp",
    "humidity": "humidity",
    "co2": "co2",
    "sound": "sound noise",
    "power": "power energy watts",
})  # fmt: skip
_RESULTS = "/turn_on", "/suggest", "/next_state", "/next_switch", "/next_turn_on", "/time_to_on", "/chance", "/occupied"
_SETTINGS = {"setpoint", "target", "threshold", "offset", "calibration", "color", "colour"}
_ROOMS = re.compile(
    r"\b((?:(?:master|main|guest|spare|kids?|childrens?|second|third|upstairs|downstairs) )?"
    r"(?:(?:bath|bed) ?room(?: \d\b(?= ))?|office|hall ?way|hall|toilet)|kitchen|living ?room|dining ?room|lounge|"
    r"corridor|study|work ?area|entry|entrance|garage|laundry|closet|basement|attic|porch|"
    r"garden|driveway|patio|terrace|balcony)\b"
)


@lru_cache(1 << 14)
def guess_kind(name: str, sensor_type: str, sent: Sent) -> str:
    """The kind of a sensor.

    >>> guess_kind("KitchenLight", "", Sent.ON_OFF), guess_kind("KitchenLight", "", Sent.NUMBER)
    ('light', 'illuminance')
    """
    return _stated_kind(name, sensor_type) or _kind_by_words(name, sensor_type == CASAS, sent)


def with_unit(sensor_type: str, unit: str | None) -> str:
    """The type that a unit shows, where the given one says less. A `light` in lux is no lamp."""
    quantity = quantity_of(unit) if unit else None
    if quantity == "illuminance" or (sensor_type in ("", "number") and quantity in ("temperature", "power", "energy")):
        return str(quantity)
    return sensor_type


def allows_text(name: str, sensor_type: str) -> bool:
    """Whether a CASAS sensor may say a word that is no known state. For any other, such a word is damage."""
    kind = guess_kind(name, sensor_type, Sent(0))
    return kind in ("button", "binary") or (kind == "unknown" and guess_room(name) is None)


@lru_cache(1 << 14)
def guess_room(name: str) -> str | None:
    """The room that a name mentions.

    >>> guess_room("binary_sensor.living_room_pir"), guess_room("guest_bedroom_lamp"), guess_room("Bedroom2Motion")
    ('living_room', 'guest_bedroom', 'bedroom_2')
    """
    found = _ROOMS.search(" ".join(words_of(name, with_numbers=True)))
    return found[1].replace(" ", "_") if found else None


def _stated_kind(name: str, sensor_type: str) -> str | None:
    if sensor_type in ("label", ANNOTATION):
        return "label"
    if name.endswith(_RESULTS):
        return "result"
    path, name = name, name.rpartition("/")[2]  # What stands before it only tells namesakes apart.
    casas_id = CASAS_ID.fullmatch(name)
    domain, dot, _ = name.lower().partition(".")
    typed = _TYPES.get(sensor_type.lower().rpartition("-")[2])
    if domain == "binary_sensor" and sensor_type in _STATUS_CLASSES:
        return "device"
    if sensor_type in ("contact", "opening") and "window" in words_of(path):
        return "window"
    return (
        (None if typed == "light" and name.lower().startswith(_NO_LAMPS) else typed)
        or (_CASAS_PREFIXES.get(casas_id[1].upper()) if casas_id else None)
        or (_DOMAINS.get(domain) if dot else None)
    )


def _kind_by_words(name: str, casas: bool, sent: Sent) -> str:
    own = name.rpartition("/")[2]
    if own != name and any(word in _TWO_STATE_WORDS or word in _MEASURE_WORDS for word in words_of(own)):
        return _kind_by_words(own, casas, sent)
    words = words_of(name)
    last_word = words[-1] if words else ""
    words += [first + second for first, second in pairwise(words)]
    two_state = next((kind for word, kind in _TWO_STATE_WORDS.items() if word in words), None)
    measure = next((kind for word, kind in _MEASURE_WORDS.items() if word in words), None)
    if two_state == "light" and (name.lower().startswith(_NO_LAMPS) or measure == "illuminance"):
        two_state, measure = None, measure or ("illuminance" if last_word == "light" else None)

    if sent & Sent.ON_OFF:
        if casas:  # CASAS doors say OPEN and CLOSE, so "BedroomDoor ON" is motion in the doorway.
            return "light" if two_state == "light" else "motion"
        return two_state or "binary"
    if sent & Sent.OPEN_CLOSED:
        return two_state if two_state in ("cover", "window") else "door"
    if sent & Sent.HOME_AWAY:
        return "person"
    if measure and sent != Sent.TEXT:
        return "number" if _SETTINGS.intersection(words) else measure
    if two_state == "light" and sent & Sent.NUMBER:  # A dimmer, a light sensor, or some reading about a lamp.
        return (
            "illuminance"
            if last_word == "light"
            else "light"
            if _TWO_STATE_WORDS.get(last_word) == "light"
            else "number"
        )
    if two_state == "light" and sent != Sent.TEXT:
        return "light"
    if sent & (Sent.NUMBER | Sent.HUNDRED):
        return "number"
    if sent & Sent.ZERO_ONE:
        return two_state or ("number" if name.lower().startswith(("sensor.", "number.")) else "binary")
    return "text" if sent else two_state or "unknown"


def words_of(name: str, with_numbers: bool = False) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name).lower()
    return re.findall(r"co2|[^\W\d_]+" + r"|\d+" * with_numbers, spaced)
