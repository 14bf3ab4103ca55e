"""What a pipeline predicted, kept until the truth is known."""

from collections.abc import Iterator

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import kernel
from hearthflow.engine.batch import BATCH_ROWS, Batch, looked_up
from hearthflow.engine.engine import Step
from hearthflow.engine.home import Home
from hearthflow.engine.times import BEFORE_ALL, NEVER
from hearthflow.evaluation.series import Series
from hearthflow.spool import Spool

_ROWS_PER_BLOCK = 2 * BATCH_ROWS


class Latest:
    """A result's latest value at each of some times, which never go back. NaN and silence are `otherwise`."""

    def __init__(self, parts: Iterator[list[Array]], otherwise: float) -> None:
        self._parts, self._otherwise = parts, otherwise
        self._time, self._values = np.zeros(0, np.int64), np.zeros(0, np.float32)
        self._value = otherwise

    def __call__(self, times: Array) -> Array:
        found, done = np.empty(len(times), np.float32), 0
        while done < len(times):
            if not len(self._time):
                self._time, self._values = next(self._parts, [np.array([NEVER]), self._values])
            filled, used, self._value = _fill(found[done:], times[done:], self._time, self._values, self._value)
            done, self._time, self._values = done + filled, self._time[used:], self._values[used:]
        found[np.isnan(found)] = self._otherwise
        return found


class Predictions:
    """Watches a run, and keeps the outputs whose names end in one of the `suffixes`. `first` is the earliest's time."""

    def __init__(self, home: Home, spool: Spool, suffixes: tuple[str, ...]) -> None:
        self.first = NEVER
        self._sensors, self._series, self._suffixes = home.sensors, Series(spool), suffixes
        self._keys = np.zeros(0, np.int32)  # By sensor: its own code if it is kept, or else -1.
        self._named = 0
        self._any_named = False
        self._waiting: list[tuple[Array, Array, Array]] = []
        self._rows = 0

    def watch(self, step: Step) -> None:
        if len(step.outputs):
            self._register_new_sensors()
            if self._any_named:
                self._keep(step.outputs)

    def close(self) -> None:
        """Call it before reading."""
        if self._waiting:
            self._series.add(*map(np.concatenate, zip(*self._waiting, strict=True)))
        self._waiting, self._rows = [], 0

    def has(self, name: str) -> bool:
        return self._sensors.find(name, -1) in self._series

    def may_have(self, name: str) -> bool:
        """Whether the pipeline has named this result, even if it had no cause to emit it."""
        return self._sensors.find(name, -1) >= 0

    def subjects(self, suffix: str) -> list[str]:
        """What it emitted this result for. A label of such a name, which was only passed on, is no result."""
        sensors = self._sensors
        codes = (code for code in np.flatnonzero(self._keys >= 0).tolist() if code in self._series)
        names = (sensors.names[code] for code in codes if sensors.kinds[code] != "label")
        return sorted(name.removesuffix(suffix) for name in names if name.endswith(suffix))

    def rows(self, name: str) -> Iterator[list[Array]]:
        """Its times and values, in parts."""
        return self._series.read(self._sensors.find(name, -1))

    def times(self, name: str, after: int) -> Iterator[Array]:
        return (time[time > after] for time, _ in self._series.read(self._sensors.find(name, -1), after))

    def latest(self, name: str, since: int = BEFORE_ALL, otherwise: float = 0.0) -> Latest:
        return Latest(self._series.read(self._sensors.find(name, -1), since), otherwise)

    def _register_new_sensors(self) -> None:
        self._keys = grown(self._keys, len(self._sensors), -1)
        for code, name in enumerate(self._sensors.names[self._named :], self._named):
            if name.endswith(self._suffixes):
                self._keys[code], self._any_named = code, True
        self._named = len(self._sensors)

    def _keep(self, outputs: Batch) -> None:
        keys = looked_up(self._keys, outputs.sensor)
        if self.first == NEVER:
            self.first = int(outputs.time[keys >= 0].min(initial=NEVER))
        with np.errstate(over="ignore"):
            self._waiting.append((keys, outputs.time, outputs.value.astype(np.float32)))
        self._rows += len(keys)
        if self._rows >= _ROWS_PER_BLOCK:
            self.close()


@kernel
def _fill(found: Array, asked: Array, time: Array, values: Array, value: float) -> tuple[int, int, float]:
    """How many answers are certain without the next part, how many rows they used, and the last value."""
    used = 0
    for row in range(len(asked)):
        while time[used] <= asked[row]:
            value = values[used]
            used += 1
            if used == len(time):
                return row, used, value
        found[row] = value
    return len(asked), used, value
