"""Finds in a run's input what each light did, and the instants at which lights could be asked about."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import kernel
from hearthflow.engine.changes import CHANGE, ON, REPEAT, observe
from hearthflow.engine.engine import Step
from hearthflow.engine.home import Home
from hearthflow.engine.sensors import IS_ACTIVITY, IS_LIGHT
from hearthflow.engine.times import NEVER
from hearthflow.evaluation.series import Series
from hearthflow.spool import Spool

_UPDATE = np.dtype(
    [("time", "i8"), ("sensor", "i4"), ("state", "u1"), ("changed", "?"), ("light", "?"), ("origin", "u1")], align=True
)
_ROWS_PER_BLOCK = 1 << 16
_NOBODY, _SEVERAL = -1, -2


class History(NamedTuple):
    """The messages that altered what is known of a light."""

    time: Array
    state: Array
    changed: Array
    origin: Array

    @property
    def turned_on(self) -> Array:
        rows: Array = self.changed & (self.state == ON)
        return rows


class Instants:
    """Watches a run's input. An instant is a time at which an activity sensor changed."""

    def __init__(self, home: Home, spool: Spool) -> None:
        self._sensors, self._spool = home.sensors, spool
        self._histories = Series(spool)
        self._blocks: list[tuple[int, int]] = []  # Of instants: the last time, and the number in the spool.
        self._states = np.zeros(0, np.uint8)
        self._seen_as_light = np.zeros(0, np.bool_)
        # An instant is stored once the clock has left it, so what it holds waits until then.
        self._updates = [np.zeros(0, _UPDATE)]
        self._waiting = 0
        self._wanted = False

    def watch(self, step: Step, wanted: bool = True) -> None:
        """Until they are `wanted`, the instants may be dropped, which spares a run that predicts nothing."""
        inputs, sensors, self._wanted = step.inputs, self._sensors, wanted
        self._states, self._seen_as_light = grown(self._states, len(sensors)), grown(self._seen_as_light, len(sensors))
        updates = _updates(
            inputs.time, inputs.sensor, inputs.value, inputs.origin, sensors.roles, self._states, self._seen_as_light
        )
        self._updates.append(updates)
        self._waiting += 1 + len(updates)
        if self._waiting >= _ROWS_PER_BLOCK:
            self._store(step.clock)

    def close(self) -> None:
        """Call it before reading."""
        self._store(NEVER)

    def lights(self) -> dict[str, int]:
        """By name, the lights that have sent a message, less any that turned out to be something else."""
        seen, sensors = self._seen_as_light.nonzero()[0].tolist(), self._sensors
        return dict(sorted((sensors.names[code], code) for code in seen if sensors.roles[code] & IS_LIGHT))

    def notes(self) -> list[str]:
        sensors = self._sensors
        return [
            f"{sensors.names[code]!r} looked like a light until its readings made it {sensors.kinds[code]}. "
            "If it is a dimmer, give it the kind 'light' in a home file (--home)."
            for code in self._seen_as_light.nonzero()[0].tolist()
            if not sensors.roles[code] & IS_LIGHT and self.history(code).turned_on.any()
        ]

    def history(self, light: int) -> History:
        nothing = [np.zeros(0, _UPDATE[field]) for field in History._fields]
        return History(*map(np.concatenate, zip(nothing, *self._histories.read(light), strict=True)))

    def after(self, moment: int) -> Iterator[tuple[Array, Array]]:
        """Blocks of instants, each with the sensor that changed, or a negative number if several did."""
        for last, block in self._blocks:
            if last > moment:
                time, changed = self._spool.read(block)
                first = time.searchsorted(moment, "right")
                yield time[first:], changed[first:]

    def _store(self, clock: int) -> None:
        updates = np.concatenate([part.view(np.uint8) for part in self._updates]).view(_UPDATE)  # As bytes is faster.
        done = updates["time"].searchsorted(clock)
        self._updates, self._waiting, updates = [updates[done:]], 0, updates[:done]
        of_lights = updates.take(updates["light"].nonzero()[0])
        self._histories.add(of_lights["sensor"].copy(), *(of_lights[field] for field in History._fields))
        if self._wanted:
            time, changed = _instants(updates)
            if len(time):
                self._blocks.append((int(time[-1]), self._spool.write([time, changed])))


@kernel
def _updates(
    time: Array, sensor: Array, value: Array, origin: Array, roles: Array, states: Array, seen_as_light: Array
) -> Array:
    """The rows that alter what is known of an activity sensor."""
    updates, count = np.empty(len(time) + 1, _UPDATE), 0
    for row in range(len(time)):
        code, own = sensor[row], updates[count]
        what = observe(states, code, value[row], origin[row])
        own["time"], own["sensor"], own["state"], own["origin"] = time[row], code, states[code], origin[row]
        own["changed"], own["light"] = what == CHANGE, roles[code] & IS_LIGHT != 0
        seen_as_light[code] |= own["light"]
        count += (what != REPEAT) & (roles[code] & IS_ACTIVITY != 0)
    return updates[:count]


@kernel
def _instants(updates: Array) -> tuple[Array, Array]:
    time, sensor = np.empty(len(updates), np.int64), np.empty(len(updates), np.int32)
    count, changed = 0, _NOBODY
    for row in range(len(updates)):
        own = updates[row]
        if own["changed"]:
            changed = own["sensor"] if (changed == _NOBODY) | (changed == own["sensor"]) else _SEVERAL
        if changed != _NOBODY and (row + 1 == len(updates) or updates[row + 1]["time"] > own["time"]):
            time[count], sensor[count] = own["time"], changed
            count, changed = count + 1, _NOBODY
    return time[:count], sensor[:count]
