"""The operator `home_features`."""

import math
from collections.abc import Iterator

import numpy as np

from hearthflow.arrays import Array, grown, sealed
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.batch import Batch
from hearthflow.engine.changes import CHANGE, REPEAT, observe
from hearthflow.engine.context import Context
from hearthflow.engine.operator import Operator
from hearthflow.engine.sensors import IS_ILLUMINANCE, IS_TWO_STATE, Sensors
from hearthflow.engine.state import Stateful
from hearthflow.engine.times import BEFORE_ALL, DAY, FIRST_MONDAY, SECOND, WEEK
from hearthflow.engine.zone import offset_at

# Sensors past these numbers still cause predictions, but have no columns of their own.
MAX_SWITCHES, MAX_LIGHT_SENSORS = 128, 32

# Where each group of columns starts. Most are ramps: a quantity shared between its two nearest knots, which
# lets a linear model fit any curve in it.
_HALF_HOUR, _PART_OF_DAY, _WEEKEND, _GAP, _BUSY, _DARKNESS, _SWITCHES = np.cumsum(
    [0, 48, 6, 1, 8, 2 * 6, MAX_LIGHT_SENSORS]
).tolist()
_STATE, _WENT_OFF, _WENT_ON, _ACTIVITY, _AGE, _PER_SWITCH = np.cumsum([0, 1, 1, 1, 2, 8]).tolist()

_ACTIVITY_SECONDS = (120.0, 900.0)
_HALF_ACTIVE = (4.0, 10.0)  # The decayed counts of changes at which a sensor's activity columns reach 0.5.
_ROWS_AT_ONCE = 1024
_NO_SLOT = -1

_TRACE = np.dtype([("changed", "i8"), ("counts", "f8", 2), ("on", "?")], align=True)
_SELECTED = np.dtype(
    [("row", "i8"), ("slot", "i4"), ("switches", "i4"), ("is_switch", "?"), ("changed", "?")], align=True
)


class HomeFeatures(Operator, Stateful):
    """Pass on the news of two-state sensors, each with a vector that describes the whole home at that moment.

    The vector holds the local time of day, the weekend, the gap since the last change, how busy the home is,
    and how dark each light sensor reads. Each two-state sensor adds columns at its first change: its state,
    whether it has just changed, its recent activity and the time since it changed. All lie between 0 and 1.

    >>> from hearthflow.testing import events_from
    >>> before, after = events_from(HomeFeatures(), [("10:00", "pir", "off"), ("10:01", "pir", "on")])
    >>> len(after.vector) - len(before.vector)
    13
    """

    def setup(self) -> None:
        self._states = np.zeros(0, np.uint8)
        self._slots = np.zeros((0, 2), np.int32)  # By sensor: its slot as a light sensor, and as a switch.
        self._slots_used = np.zeros(2, np.int32)
        self._darkness = np.zeros(MAX_LIGHT_SENSORS, np.float32)
        self._traces = np.zeros(MAX_SWITCHES + 1, _TRACE)  # The last is that of the whole home.
        self._traces["changed"] = BEFORE_ALL

    def on_batch(self, batch: Batch, ctx: Context) -> Iterator[Batch]:
        sensors, zone = ctx.home.sensors, ctx.home.zone
        self._states, self._slots = grown(self._states, len(sensors)), grown(self._slots, len(sensors), _NO_SLOT)
        news = _select(
            batch.sensor, batch.value, batch.origin, sensors.roles, self._states, self._slots, self._slots_used
        )
        while len(news):
            rows, vectors, used = _describe(
                news[:_ROWS_AT_ONCE], batch.time, batch.value, zone.starts, zone.offsets, self._traces, self._darkness
            )
            yield batch.take(rows).replace(vector=sealed(vectors))
            news = news[used:]

    def slotted(self, sensors: Sensors) -> list[list[str]]:
        """The light sensors and the two-state sensors that have columns, in the order of those."""
        orders = (
            slots.argsort()[len(slots) - used :] for slots, used in zip(self._slots.T, self._slots_used, strict=True)
        )
        return [[sensors.names[code] for code in order] for order in orders]

    def expect(self, slotted: list[list[str]], sensors: Sensors) -> int:
        """Give these sensors the columns that they had in an earlier run, and return the vector's width."""
        for group, most in enumerate((MAX_LIGHT_SENSORS, MAX_SWITCHES)):
            codes = [sensors.code(name) for name in slotted[group][:most]]
            self._slots = grown(self._slots, len(sensors), _NO_SLOT)
            self._slots[codes, group], self._slots_used[group] = range(len(codes)), len(codes)
        return int(_SWITCHES + self._slots_used[1] * _PER_SWITCH)


@kernel
def _select(
    sensor: Array, value: Array, origin: Array, roles: Array, states: Array, slots: Array, used: Array
) -> Array:
    """The rows that matter, with their sensors' slots. Slots go out in the order of the stream."""
    news, count = np.empty(len(sensor), _SELECTED), 0
    for row in range(len(sensor)):
        code = sensor[row]
        if roles[code] & IS_TWO_STATE:
            group, most, what = 1, MAX_SWITCHES, observe(states, code, value[row], origin[row])
        elif roles[code] & IS_ILLUMINANCE and value[row] >= 0:
            group, most, what = 0, MAX_LIGHT_SENSORS, CHANGE
        else:
            continue
        if what == REPEAT:
            continue
        if what == CHANGE and slots[code, group] == _NO_SLOT and used[group] < most:
            slots[code, group] = used[group]
            used[group] += 1
        own = news[count]
        own["row"], own["slot"], own["switches"] = row, slots[code, group], used[1]
        own["is_switch"], own["changed"] = group == 1, what == CHANGE
        count += 1
    return news[:count]


@kernel
def _describe(
    news: Array, time: Array, value: Array, starts: Array, offsets: Array, traces: Array, darkness: Array
) -> tuple[Array, Array, int]:
    """Rows and their vectors, and how much of `news` they cover: it stops where the vectors would widen."""
    switches = news[0]["switches"]
    rows = np.empty(len(news), np.intp)
    vectors = np.empty((len(news), _SWITCHES + switches * _PER_SWITCH), np.float32)
    count = used = 0
    while used < len(news) and news[used]["switches"] == switches:
        row, slot, changed = news[used]["row"], news[used]["slot"], news[used]["changed"]
        used += 1
        if not news[used - 1]["is_switch"]:
            if slot != _NO_SLOT:
                darkness[slot] = 1 / (1 + math.sqrt(value[row] / 10))
            continue
        now, vector, on = time[row], vectors[count], value[row] > 0
        rows[count] = row
        count += 1
        vector[:] = 0
        if slot != _NO_SLOT:
            traces[slot]["on"] = on
        if not changed:  # Nothing is predicted here, and it is no activity.
            continue
        _ramp(vector, _GAP, 8, _age(now - traces[-1]["changed"]))
        _count_change(traces, switches, slot, now)
        if slot != _NO_SLOT:
            vector[_SWITCHES + slot * _PER_SWITCH + (_WENT_ON if on else _WENT_OFF)] = 1
        _clock_columns(vector, now + offset_at(starts, offsets, now))
        _home_columns(vector, traces[-1], darkness)
        for other in range(switches):
            _switch_columns(vector, _SWITCHES + other * _PER_SWITCH, traces[other], now)
    return rows[:count], vectors[:count], used


@inlined
def _count_change(traces: Array, switches: int, slot: int, now: int) -> None:
    home = traces[-1]
    for scale in range(2):
        decay = math.exp((home["changed"] - now) / (_ACTIVITY_SECONDS[scale] * SECOND))
        home["counts"][scale] = home["counts"][scale] * decay + 1
        for other in range(switches):
            count = traces[other]["counts"][scale] * decay
            traces[other]["counts"][scale] = (count if count > 1e-6 else 0.0) + (other == slot)
    home["changed"] = now
    if slot != _NO_SLOT:
        traces[slot]["changed"] = now


@inlined
def _clock_columns(vector: Array, local: int) -> None:
    _circular_ramp(vector, _HALF_HOUR, 48, local % DAY / DAY)
    _circular_ramp(vector, _PART_OF_DAY, 6, local % DAY / DAY)
    vector[_WEEKEND] = (local - FIRST_MONDAY) % WEEK >= 5 * DAY


@inlined
def _home_columns(vector: Array, home: np.void, darkness: Array) -> None:
    for scale in range(2):
        _ramp(vector, _BUSY + 6 * scale, 6, math.log(home["counts"][scale]))
    for slot in range(MAX_LIGHT_SENSORS):
        vector[_DARKNESS + slot] = darkness[slot]


@inlined
def _switch_columns(vector: Array, first: int, trace: np.void, now: int) -> None:
    vector[first + _STATE] = trace["on"]
    for scale in range(2):
        count = trace["counts"][scale]
        vector[first + _ACTIVITY + scale] = count / (count + _HALF_ACTIVE[scale])
    _ramp(vector, first + _AGE, 8, _age(now - trace["changed"]))


@inlined
def _age(elapsed: int) -> float:
    """Knots at 0, 3, 15 and 63 seconds, and so on by fours: a float's bits are a logarithm that costs nothing."""
    return float(np.float32(1 + elapsed * (1 / SECOND)).view(np.int32) * 2.0**-24 - 63.5)


@inlined
def _ramp(vector: Array, first: int, knots: int, position: float) -> None:
    """Past the last knot it fades to nothing."""
    below = int(position)
    if below < knots:
        vector[first + below] = below + 1 - position
    if below + 1 < knots:
        vector[first + below + 1] = position - below


@inlined
def _circular_ramp(vector: Array, first: int, knots: int, turn: float) -> None:
    below = int(turn * knots)
    vector[first + below] = below + 1 - turn * knots
    vector[first + (below + 1) % knots] = turn * knots - below
