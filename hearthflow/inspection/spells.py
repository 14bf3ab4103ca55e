"""Each sensor's longest spells: of one value, and of silence."""

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.batch import Batch

KEPT = 32

_SPELL = np.dtype([("start", "i8"), ("end", "i8"), ("length", "i8"), ("value", "f8")])
# The spell that is going on. `began` is on the running clock, and `to_beat` is the shortest length that is kept.
_OPEN = np.dtype(
    [("start", "i8"), ("began", "i8"), ("value", "f8"), ("count", "i8"), ("to_beat", "i8"), ("going", "?")], align=True
)


class Spells:
    def __init__(self) -> None:
        self._open, self._longest = np.zeros(0, _OPEN), np.zeros((0, KEPT), _SPELL)

    def count(self, code: int) -> int:
        return int(self._open["count"][code])

    def longest(self, code: int) -> Array:
        spells: Array = self._longest[code]
        return spells[spells["length"] > 0]

    def _grow(self, sensors: int) -> None:
        self._open, self._longest = grown(self._open, sensors), grown(self._longest, sensors)


class Holds(Spells):
    """Spells of one value. For a two-state sensor only being on counts, as being off is its rest."""

    def add(self, batch: Batch, running: Array, two_state: Array) -> None:
        self._grow(len(two_state))
        _hold(batch.time, running, batch.sensor, batch.value, two_state, self._open, self._longest)

    def close(self, time: int, running: int) -> None:
        _end_all(time, running, self._open, self._longest)


class Silences(Spells):
    """Spells between one message and the next."""

    def add(self, batch: Batch, running: Array, sensors: int) -> None:
        self._grow(sensors)
        _break_silence(batch.time, running, batch.sensor, self._open, self._longest)

    def close(self) -> None:
        self._open["going"] = False  # The last silence is what the others are there to judge.


@inlined
def _end(code: int, time: int, running: int, spells: Array, longest: Array) -> None:
    own = spells[code]
    if not own["going"]:
        return
    own["going"] = False
    own["count"] += 1
    length = running - own["began"]
    if length > own["to_beat"]:
        place = KEPT - 1
        while place and longest[code, place - 1]["length"] < length:
            longest[code, place] = longest[code, place - 1]
            place -= 1
        kept = longest[code, place]
        kept["start"], kept["end"], kept["length"], kept["value"] = own["start"], time, length, own["value"]
        own["to_beat"] = longest[code, KEPT - 1]["length"]


@inlined
def _begin(code: int, time: int, running: int, value: float, spells: Array) -> None:
    own = spells[code]
    own["start"], own["began"], own["value"], own["going"] = time, running, value, True


@kernel
def _hold(
    time: Array, running: Array, sensor: Array, value: Array, two_state: Array, spells: Array, longest: Array
) -> None:
    for row in range(len(time)):
        code, held = sensor[row], value[row]
        if two_state[code]:
            held = 1.0 if held > 0 else np.nan
        if not (spells[code]["going"] and held == spells[code]["value"]):
            _end(code, time[row], running[row], spells, longest)
            if held == held:
                _begin(code, time[row], running[row], held, spells)


@kernel
def _break_silence(time: Array, running: Array, sensor: Array, spells: Array, longest: Array) -> None:
    for row in range(len(time)):
        _end(sensor[row], time[row], running[row], spells, longest)
        _begin(sensor[row], time[row], running[row], np.nan, spells)


@kernel
def _end_all(time: int, running: int, spells: Array, longest: Array) -> None:
    for code in range(len(spells)):
        _end(code, time, running, spells, longest)
