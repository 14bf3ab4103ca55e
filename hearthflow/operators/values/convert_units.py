"""The operator `convert_units`."""

from typing import Annotated

import numpy as np
from pydantic import AfterValidator

from hearthflow.arrays import Array, grown, sealed
from hearthflow.engine.batch import Batch, looked_up
from hearthflow.engine.context import Context
from hearthflow.engine.parameters import Name
from hearthflow.engine.sensors import Sensors
from hearthflow.engine.units import UNITS, conversion, converted, quantity_of, standard_spelling
from hearthflow.errors import SettingError, suggest
from hearthflow.operators.shared.transform import Readings, Transform


def _known(unit: str) -> str:
    if spelling := standard_spelling(unit):
        return spelling
    raise ValueError(f"unknown unit {unit!r}. {suggest(unit, UNITS)}".removesuffix("."))


Unit = Annotated[str, AfterValidator(_known)]


class ConvertUnits(Transform):
    """Replace a sensor by `SENSOR/unit`, which has its readings in another unit, and its kind and room.

    `to` is the unit wanted, and `suffix` the new name's end if that is not the unit. `assume` is the unit of sensors
    for which the log gives none. It acts on the sensors whose unit fits, and with `assume` on those whose kind does.

    >>> from hearthflow.testing import feed
    >>> feed(ConvertUnits(assume="F", to="C"), [("10:00", "hall_temperature", 68), ("10:01", "hall_co2", 600)])
    [('10:00:00', 'hall_temperature/C', 20.0), ('10:01:00', 'hall_co2', 600.0)]
    """

    to: Unit
    assume: Unit | None = None
    suffix: Name | None = None  # Other branches know the old name by the old unit.

    def setup(self) -> None:
        super().setup()
        if self.assume and not conversion(self.assume, self.to):
            raise SettingError(f"{self.assume} cannot be converted to {self.to}.")
        self._scales, self._shifts = np.zeros(0), np.zeros(0)

    def on_batch(self, batch: Batch, ctx: Context) -> Batch:
        if not len(batch):
            return batch
        targets = sealed(self.targets(batch, ctx))
        return self._with_figures_in_place(batch, ctx).replace(sensor=targets)

    def figures(self, readings: Readings, ctx: Context) -> Array:
        return converted(readings.value, *(looked_up(own, readings.sensor) for own in (self._scales, self._shifts)))

    def by_default(self, sensors: Sensors, code: int) -> bool:
        if sensors.kinds[code] in ("feature", "result"):
            return False
        if unit := sensors.units[code]:
            return conversion(unit, self.to) is not None
        quantity = quantity_of(self.to)
        return self.assume is not None and sensors.kinds[code] == {"concentration": "co2"}.get(str(quantity), quantity)

    def default_suffix(self) -> str:
        return self.to

    def derived_kind(self, kind: str) -> str:
        return kind

    def derived_unit(self, unit: str | None) -> str | None:
        return self.to

    def register(self, ctx: Context, source: int) -> int:
        sensors = ctx.home.sensors
        name, unit = sensors.names[source], sensors.units[source] or self.assume
        if unit is None:
            raise SettingError(f"the unit of {name!r} is not known. Give it as assume, or in the home file.")
        if (line := conversion(unit, self.to)) is None:
            raise SettingError(f"{name!r} is in {unit}, which cannot be converted to {self.to}.")
        self._scales, self._shifts = grown(self._scales, source + 1), grown(self._shifts, source + 1)
        self._scales[source], self._shifts[source] = line
        return super().register(ctx, source)
