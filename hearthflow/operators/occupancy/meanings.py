"""What the names of rooms and sensors say about occupancy."""

from typing import Literal, get_args

from hearthflow.engine.kinds import ANNOTATION, words_of
from hearthflow.engine.sensors import Sensors
from hearthflow.operators.occupancy.columns import ROLES, SLOTS

RoomKind = Literal["outdoors", "bedroom", "living", "kitchen", "classroom", "work", "bathroom", "passage", "other"]
ROOM_KINDS: tuple[RoomKind, ...] = get_args(RoomKind)

# An earlier kind wins: a "kitchen_livingroom" is lived in.
_ROOM_WORDS: dict[RoomKind, str] = {
    "outdoors": "garden garage porch yard backyard patio terrace balcony driveway shed outside outdoor outdoors",
    "bathroom": "bathroom bath toilet wc shower ensuite restroom",
    "bedroom": "bedroom bed nursery dorm",
    "living": "living livingroom lounge family sitting den flat apartment studio",
    "kitchen": "kitchen dining diningroom",
    "classroom": "classroom class lecture seminar meeting conference auditorium",
    "work": "office study workarea work lab laboratory library workshop",
    "passage": "hall hallway corridor entry entrance foyer landing stairs staircase closet pantry laundry utility",
}
_OUTDOOR = {"outdoor", "outside", "exterior", "weather", "wind", "rain", "rainfall"}
_MAY_BE_OUTER = {"front", "back", "main"}  # But not in "main bedroom door".
_OUTER_DOOR = {"entry", "entrance", "exit", "outside", "outer", "exterior", "frontdoor"}
_OUTER_DOOR |= {"patio", "balcony", "terrace", "garden", "garage"}
_NO_WAY_IN = {
    "fridge",
    "freezer",
    "oven",
    "cabinet",
    "cupboard",
    "closet",
    "wardrobe",
    "drawer",
    "dishwasher",
    "washer",
}
_HOLDS = {"presence", "radar", "mmwave", "bed", "seat", "chair", "sofa", "couch"}
_HEAD_COUNT = {"count", "people", "persons", "occupants", "headcount"}
_WHEREABOUTS = {"area", "room", "location", "espresense", "bermuda", "ble", "bluetooth"}
_MEDIA = {"tv", "television", "speaker"}
_NO_READING = {"rssi", "linkquality", "lqi", "voltage", "uptime", "signal", "setpoint", "target", "threshold"}
_NOT_CONSUMED = {"solar", "pv", "inverter", "export", "production", "battery"}
_MOVES = {"pir", "motion", "movement", "movements"}
PLAYING = {"playing": 1.0, "buffering": 1.0, "paused": 0.0, "idle": 0.0, "standby": 0.0}

# What a sensor can be to its room, beside the sorts of reading.
USES = (*ROLES, "button", "outer_door", "tracker", "person", "occupied", "count", "reading", "nothing")


def room_kind(name: str) -> RoomKind:
    """The kind that a room's name suggests.

    >>> room_kind("MasterBedroom"), room_kind("kitchen_livingroom"), room_kind("605")
    ('bedroom', 'living', 'other')
    """
    words = words_of(name)
    spelt = {*words, "".join(words)}
    return next((kind for kind, own in _ROOM_WORDS.items() if spelt.intersection(own.split())), "other")


def use_of(sensors: Sensors, code: int) -> str:
    """One of `USES`, or the sort of slot that it fills."""
    name, kind, given_type = sensors.names[code], sensors.kinds[code], sensors.type_of(code)
    last = name.rpartition("/")[2]
    words = {*words_of(last), given_type}
    if kind == "label":
        return "nothing" if given_type == ANNOTATION else "count" if words & _HEAD_COUNT else "occupied"
    if kind in ("text", "person") and words & _WHEREABOUTS and not name.startswith(("person.", "device_tracker.")):
        return "tracker"
    if kind == "person":  # A device tracker may be a printer's.
        return "nothing" if name.startswith("device_tracker.") else "person"
    if kind in ("motion", "binary") and words & _HOLDS:
        return "presence"
    if name.startswith("media_player.") or (kind in ("binary", "light", "text") and words & _MEDIA):
        return "media" if kind != "light" or name.startswith("switch.") else "light"
    if kind == "number" and words & _MOVES and words <= {*_MOVES, "count", "counts", "events", given_type}:
        return "motion"
    if kind == "door":
        return _use_of_door(name, sensors.rooms[code] or "")
    if kind == "power" and _NOT_CONSUMED.intersection(words_of(name)):
        return "nothing"
    if kind in (*ROLES, "button"):
        return kind
    if last.startswith("peaks_") and last in SLOTS:
        return last
    is_other = kind in ("number", "binary", "feature") and sensors.rooms[code] and not words & _NO_READING
    sort = kind if kind in SLOTS else "other" if is_other else "nothing"
    if sort != "nothing" and words & _OUTDOOR:
        return f"outdoor_{sort}" if f"outdoor_{sort}" in SLOTS else "outdoor_other"
    return sort


def _use_of_door(name: str, room: str) -> str:
    words = {*words_of(name), *words_of(room)}
    if words & _NO_WAY_IN:
        return "button"
    is_inner = room_kind(name) in ("bedroom", "bathroom", "work") or room_kind(room) in ("bedroom", "bathroom")
    return "outer_door" if words & _OUTER_DOOR or (words & _MAY_BE_OUTER and not is_inner) else "door"
