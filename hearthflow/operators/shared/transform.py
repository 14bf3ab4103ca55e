"""What the operators that give a figure for each reading have in common."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from hearthflow.arrays import Array, sealed
from hearthflow.compiled import kernel
from hearthflow.engine.batch import Batch, looked_up
from hearthflow.engine.context import Context
from hearthflow.engine.messages import NUMBER, UNAVAILABLE
from hearthflow.engine.sensors import Sensors
from hearthflow.operators.shared.deriving import Deriving
from hearthflow.operators.shared.merging import figures, inserted


class Readings:
    """Some rows of a batch. A column is gathered only when it is asked for. `sensors` is above every sensor's code."""

    def __init__(self, batch: Batch, rows: Array, sensors: int) -> None:
        self.batch, self.rows, self.sensors = batch, rows, sensors

    def pieces(self, most: int) -> list["Readings"]:
        """At least one, of no more than `most` rows each."""
        starts = range(0, len(self.rows) or 1, most)
        return [Readings(self.batch, self.rows[start : start + most], self.sensors) for start in starts]

    @cached_property
    def time(self) -> Array:
        return looked_up(self.batch.time, self.rows)

    @cached_property
    def sensor(self) -> Array:
        return looked_up(self.batch.sensor, self.rows)

    @cached_property
    def value(self) -> Array:
        return looked_up(self.batch.value, self.rows)


class Transform(Deriving):
    """An operator that gives a figure for each reading of the chosen sensors, by default the numeric ones.

    With an empty `suffix` the figure replaces the reading. Otherwise it follows it, as `SENSOR/suffix`.
    A subclass writes `figures`, which never sees an unavailable reading: that stays unavailable.
    """

    SUFFIX: ClassVar[str] = ""
    READS_WORDS: ClassVar[bool] = False  # Whether `figures` gets the messages without a number after all.

    suffix: str | None = None

    def figures(self, readings: Readings, ctx: Context) -> Array:
        """A number for each reading. One that is not finite comes out as unavailable."""
        raise NotImplementedError

    def default_suffix(self) -> str:
        return self.SUFFIX

    def by_default(self, sensors: Sensors, code: int) -> bool:
        return sensors.is_numeric(code)

    def derived_name(self, name: str) -> str:
        return f"{name}/{self._suffix}"

    def setup(self) -> None:
        super().setup()
        self._suffix = self.default_suffix() if self.suffix is None else self.suffix

    def on_batch(self, batch: Batch, ctx: Context) -> Batch:
        if not len(batch):
            return batch
        with np.errstate(all="ignore"):  # What is not finite becomes unavailable.
            return self._with_figures_added(batch, ctx) if self._suffix else self._with_figures_in_place(batch, ctx)

    def _with_figures_in_place(self, batch: Batch, ctx: Context) -> Batch:
        readings = self._readings(batch, ctx, self.READS_WORDS)
        if not len(readings.rows):
            return batch
        value, message = batch.value.copy(), batch.message.copy()
        _overwrite(value, message, readings.rows, self.figures(readings, ctx))
        return batch.replace(value=sealed(value), message=sealed(message))

    def _with_figures_added(self, batch: Batch, ctx: Context) -> Batch:
        events = self._readings(batch, ctx, True)
        if not len(events.rows):
            return batch
        missing = np.isnan(events.value)
        if self.READS_WORDS or not missing.any():
            values = self.figures(events, ctx)
        else:
            values = np.full(len(missing), np.nan)
            values[~missing] = self.figures(Readings(batch, events.rows[~missing], events.sensors), ctx)
        sensor, origin = (looked_up(own, events.rows) for own in (self.targets(batch, ctx), batch.origin))
        return inserted(figures(events.time, sensor, values, origin), batch, events.rows + 1)

    def _readings(self, batch: Batch, ctx: Context, also_missing: bool) -> Readings:
        rows = chosen_rows(batch.sensor, batch.value, self.chosen(ctx), also_missing)
        return Readings(batch, rows, len(ctx.home.sensors))


@kernel
def chosen_rows(sensor: Array, value: Array, chosen: Array, also_missing: bool) -> Array:
    rows, count = np.empty(len(sensor), np.intp), 0
    if also_missing:  # Then the values need not be read.
        for row in range(len(sensor)):
            rows[np.uint32(count)] = row
            count += chosen[np.uint32(sensor[row])]
        return rows[:count]
    for row in range(len(sensor)):
        rows[np.uint32(count)] = row
        count += chosen[np.uint32(sensor[row])] & (value[row] == value[row])
    return rows[:count]


@kernel
def _overwrite(value: Array, message: Array, rows: Array, results: Array) -> None:
    """A reading that stays as it was keeps its word."""
    for index in range(len(rows)):
        row, figure = np.uint32(rows[index]), results[index]
        if np.isfinite(figure):
            if message[row] != NUMBER and figure != value[row]:
                message[row] = NUMBER
            value[row] = figure
        elif value[row] == value[row]:
            value[row], message[row] = np.nan, UNAVAILABLE
