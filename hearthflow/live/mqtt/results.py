"""The latest value of each result, as Home Assistant should show it."""

import json
from typing import NamedTuple

from hearthflow.engine.event import Event
from hearthflow.engine.messages import Sent, meaning
from hearthflow.live.mqtt.decoding import LONGEST_WORD
from hearthflow.operators.lights import SUGGEST, TURN_ON
from hearthflow.operators.occupancy import CHANCE, OCCUPIED, PEOPLE, RATE, REASON

UNKNOWN = "None"
_BY_SUFFIX = {OCCUPIED: "occupancy", "/stuck": "problem", PEOPLE: "people", REASON: "reason", SUGGEST: "suggestion"}
_BY_SUFFIX |= dict.fromkeys((CHANCE, RATE, TURN_ON), "share")
_TWO_STATE = Sent.ON_OFF | Sent.OPEN_CLOSED | Sent.HOME_AWAY


class Result(NamedTuple):
    """`look` is a key of `LOOKS`."""

    look: str
    payload: str = UNKNOWN
    value: float | None = None
    unit: str | None = None


def look_by_name(name: str) -> str | None:
    return _BY_SUFFIX.get(name[name.rfind("/") :])


def result_of(event: Event, before: Result | None) -> Result | None:
    """None for a user's result that has not had a value yet, as its sort is unknown."""
    value = event.value if event.has_value else None
    sort = meaning(event.word)[2]
    look = before.look if before else look_by_name(event.sensor)
    if value is None and not sort:
        return Result(look, UNKNOWN, None, event.unit) if look and look != "suggestion" else None
    look = look or ("binary" if sort & _TWO_STATE else "number")
    if value is None and look in ("number", "share", "people"):
        look = "text"  # Home Assistant takes no word from a sensor that measures.
    if look == "share" and not 0 <= event.value <= 1:
        look = "number"  # A user's own /rate.
    return Result(look, _payload(look, event), value, event.unit)


def _payload(look: str, event: Event) -> str:
    if look == "suggestion":
        chance = round(100 * event.value) if event.has_value else None
        return json.dumps({"event_type": "suggest", "chance": chance, "reason": event.word})
    if look in ("reason", "text"):
        return event.message[:LONGEST_WORD].encode(errors="replace").decode()
    if look in ("occupancy", "problem", "binary"):
        return ("ON" if event.value else "OFF") if event.has_value else UNKNOWN
    if look == "share":
        return f"{100 * event.value:.0f}"
    return f"{round(event.value, 1):g}" if look == "people" else f"{event.value:.15g}"
