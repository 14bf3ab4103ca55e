"""Which sensors act shortly before each light is turned on."""

import math

import numpy as np

from hearthflow.arrays import Array, grown, padded
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.batch import Batch, Origin
from hearthflow.engine.changes import CHANGE, ON, by_machine, observe
from hearthflow.engine.kinds import TWO_STATE
from hearthflow.engine.messages import Messages
from hearthflow.engine.times import SECOND
from hearthflow.inspection.findings import Predecessor
from hearthflow.inspection.presence import is_unavailable
from hearthflow.operators.lights import HORIZON

MAX_PAIRS = 1_000_000  # Of a light and a sensor. Each takes 80 bytes.
_LEAST_SHARE, _LEAST_TIMES, _MOST_LISTED = 0.1, 2, 3

_NEVER_ACTS, _ON_RISE, _ON_CHANGE, _ON_MESSAGE = range(4)
# Motion ends when a timer runs out, which nobody does on the way to a switch.
_ACTS = dict.fromkeys(TWO_STATE, _ON_CHANGE) | {"motion": _ON_RISE, "button": _ON_MESSAGE}
_SNAPSHOT = int(Origin.SNAPSHOT)

# `acted` is its latest act on the running clock, and `covered` the time within HORIZON after an earlier one.
_SENSOR = np.dtype(
    [(name, "i8") for name in ("acted", "covered", "slot", "turn_ons", "by_machine", "acts")]
    + [(name, "?") for name in ("is_light", "has_acted", "is_recent")],
    align=True,
)
_LEAD_BINS, _FIRST_BIN = 10, SECOND // 4  # Each bin is twice as wide as the last.
_BIN = np.dtype([("count", "u4"), ("seconds", "f4")])


class Precedence:
    def __init__(self) -> None:
        self._sensors, self._states = np.zeros(0, _SENSOR), np.zeros(0, np.uint8)
        self._recent, self._recent_count = np.zeros(0, np.int32), 0
        self._leads = np.zeros((1, 0, _LEAD_BINS), _BIN)  # By a light's slot and a sensor. Slot 0 stays empty.
        self._slots = 1

    def describe(self, code: int, kind: str, sensors: int) -> None:
        self._sensors, self._states, self._recent = (
            grown(column, sensors) for column in (self._sensors, self._states, self._recent)
        )
        own, width = self._sensors[code], len(self._sensors)
        own["acts"], own["is_light"] = _ACTS.get(kind, _NEVER_ACTS), kind == "light"
        if kind == "light" and not own["slot"] and self._slots * width <= MAX_PAIRS:
            own["slot"], self._slots = self._slots, self._slots + 1
        self._leads = grown(padded(self._leads, (len(self._leads), width, _LEAD_BINS)), self._slots)

    def add(self, batch: Batch, running: Array, messages: Messages) -> None:
        events = running, batch.sensor, batch.value, batch.message, batch.origin
        self._recent_count = _watch(
            events, messages.sorts, self._states, self._sensors, self._recent, self._recent_count, self._leads
        )

    def close(self, running: int) -> None:
        """Nothing before this moment precedes anything after it."""
        sensors = self._sensors
        sensors["covered"] += np.minimum(running - sensors["acted"], HORIZON) * sensors["has_acted"]
        sensors["has_acted"] = sensors["is_recent"] = False
        self._recent_count = 0

    def by_machine(self, light: int) -> int:
        return int(self._sensors["by_machine"][light])

    def predecessors(self, light: int, names: list[str], running: int) -> list[Predecessor] | None:
        """Ranked by how far their share exceeds chance, so that talking all day wins nothing. None past MAX_PAIRS."""
        own = self._sensors[light]
        if not own["slot"]:
            return None
        leads = self._leads[own["slot"]]
        times = leads["count"].sum(axis=1)
        share, chance = times / max(own["turn_ons"], 1), np.maximum(self._sensors["covered"], 1) / max(running, 1)
        frequent = ((times >= _LEAST_TIMES) & (share >= _LEAST_SHARE)).nonzero()[0].tolist()
        frequent.sort(key=lambda code: (chance[code] - share[code], names[code]))
        return [
            Predecessor(names[code], float(share[code]), float(share[code] / chance[code]), _median(leads[code]))
            for code in frequent[:_MOST_LISTED]
        ]


def _median(bins: Array) -> float:
    """The mean of the bin that holds it."""
    counts = bins["count"].cumsum()
    middle = bins[counts.searchsorted(counts[-1] / 2)]
    return round(float(middle["seconds"] / middle["count"]), 2)


@inlined
def _credit(light: int, now: int, sensors: Array, recent: Array, count: int, leads: Array) -> int:
    """Count a turn-on for the sensors that are still recent, and forget the others. Returns how many stay."""
    staying = 0
    for place in range(count):
        code = recent[place]
        lead = now - sensors[code]["acted"]
        sensors[code]["is_recent"] = lead <= HORIZON
        if lead <= HORIZON:
            recent[staying] = code
            staying += 1
            if code != light:
                octave = min(math.frexp(float(lead // _FIRST_BIN))[1], _LEAD_BINS - 1)
                cell = leads[sensors[light]["slot"], code, octave]
                cell["count"] += 1
                cell["seconds"] += lead / SECOND
    return staying


@kernel
def _watch(
    events: tuple[Array, ...], sorts: Array, states: Array, sensors: Array, recent: Array, count: int, leads: Array
) -> int:
    running, sensor, value, message, origin = events
    for row in range(len(sensor)):
        code, now = sensor[row], running[row]
        own = sensors[code]
        acts = observe(states, code, value[row], origin[row]) == CHANGE
        if own["acts"] == _ON_MESSAGE:
            acts = origin[row] != _SNAPSHOT and not is_unavailable(value[row], sorts[message[row]])
        if not acts or own["acts"] == _NEVER_ACTS or (own["acts"] == _ON_RISE and states[code] != ON):
            continue
        if own["is_light"] and states[code] == ON:
            own["turn_ons"] += 1
            own["by_machine"] += by_machine(origin[row])
            if own["slot"]:
                count = _credit(code, now, sensors, recent, count, leads)
        own["covered"] += min(now - own["acted"], HORIZON) * own["has_acted"]
        own["acted"], own["has_acted"] = now, True
        if not own["is_recent"]:
            own["is_recent"], recent[count] = True, code
            count += 1
    return count
