"""Says which guesses at a kind may be wrong."""

import math

from hearthflow.decoders.sound import PEAKS
from hearthflow.engine.kinds import MEASURES, TWO_STATE, guess_kind
from hearthflow.engine.messages import Sent
from hearthflow.inspection.findings import Doubt
from hearthflow.inspection.readings import Figures

# Where a sensor's mean lies, in any common unit.
_PLAUSIBLE = {
    "temperature": (-60, 400),
    "humidity": (0, 100),
    "co2": (250, 20_000),
    "illuminance": (0, math.inf),
    "light": (0, 255),
}
_ENOUGH_READINGS = 10
_HAVE_LEVELS = ("light", "cover")
_VAGUE = {
    "binary": Doubt("nothing says what is on or off", "motion"),
    "number": Doubt("nothing says what it measures", "power"),
    "unknown": Doubt("nothing says what it is", "device"),
}


def doubt_of(name: str, kind: str, figures: Figures, turn_ons: int) -> Doubt | None:
    if kind == "label" or (kind == "number" and name.rpartition("/")[2] in PEAKS):
        return None
    return _misfit(kind, figures) or _VAGUE.get(kind) or (_no_lamp(name, turn_ons) if kind == "light" else None)


def _misfit(kind: str, sent: Figures) -> Doubt | None:
    only_zero_one = sent.numbers >= _ENOUGH_READINGS and sent.highest == 1 and not sent.beyond_binary
    if kind in MEASURES and (only_zero_one or sent.states > sent.numbers + sent.texts):
        return Doubt("it sends only two states", "binary")
    if kind in (*MEASURES, *TWO_STATE) and sent.texts > 2 * (sent.numbers + sent.states):
        return Doubt("it mostly sends other words", "text")
    zero_or_full = sent.lowest == 0 and math.isclose(sent.total, sent.highest * sent.beyond_binary)
    if kind in TWO_STATE and kind not in _HAVE_LEVELS and sent.beyond_binary > sent.states and not zero_or_full:
        return Doubt("it sends a range of numbers", "number")
    low, high = _PLAUSIBLE.get(kind, (-math.inf, math.inf))
    if sent.numbers and not low <= sent.total / sent.numbers <= high:
        return Doubt("its numbers are out of range", "number")
    return None


def _no_lamp(name: str, turn_ons: int) -> Doubt | None:
    domain, _, own_name = name.partition(".")
    if domain.lower() == "switch" and guess_kind(own_name, "", Sent.ON_OFF) != "light":
        return Doubt("a switch may feed something else", "device")
    return None if turn_ons else Doubt("it is never turned on", "device")
