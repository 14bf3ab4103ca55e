"""The operator `rename`."""

import re
from typing import Annotated

from pydantic import AfterValidator

from hearthflow.arrays import sealed
from hearthflow.engine.batch import Batch
from hearthflow.engine.context import Context
from hearthflow.engine.parameters import Name
from hearthflow.engine.sensors import Sensors
from hearthflow.errors import SettingError
from hearthflow.operators.selection import unheard
from hearthflow.operators.shared.deriving import Deriving


def _compilable(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    return pattern


class Rename(Deriving):
    """Emit sensors under other names, with their kind, room and unit.

    `names` is a table of old names to new ones. In any other name, the regular expression `pattern` is replaced by
    `replacement`. A name that the home has already keeps its own description, and gets these events as well.

    >>> from hearthflow.testing import feed
    >>> readings = [("10:00", "T001", 21.5), ("10:01", "sensor.co2", 600)]
    >>> feed(Rename(names={"T001": "hall_temperature"}, pattern="^sensor[.]"), readings)
    [('10:00:00', 'hall_temperature', 21.5), ('10:01:00', 'co2', 600.0)]
    """

    TAKES_LABELS = True
    MAY_MERGE = True

    names: dict[str, Name] = {}
    pattern: Annotated[str, AfterValidator(_compilable)] | None = None
    replacement: str = ""

    def setup(self) -> None:
        super().setup()
        if not self.names and self.pattern is None:
            raise SettingError("give names, a table of old names to new ones, or a pattern to replace.")
        try:
            re.sub(self.pattern or "", self.replacement, "")
        except (re.error, IndexError) as error:
            raise SettingError(f"the replacement {self.replacement!r} does not fit the pattern: {error}.") from None

    def on_batch(self, batch: Batch, ctx: Context) -> Batch:
        return batch.replace(sensor=sealed(self.targets(batch, ctx))) if len(batch) else batch

    def end_notes(self, ctx: Context) -> list[str]:
        heard = {ctx.home.sensors.names[code] for code in ctx.heard.codes()}
        notes = [unheard("sensor", name, heard) for name in self.names if name not in heard]
        if self.pattern is not None and not any(re.search(self.pattern, name) for name in heard):
            notes.append(f"the pattern {self.pattern!r} is in no sensor's name.")
        return super().end_notes(ctx) + notes if heard else []

    def by_default(self, sensors: Sensors, code: int) -> bool:
        return True

    def derived_name(self, name: str) -> str:
        if name in self.names or self.pattern is None:
            return self.names.get(name, name)
        if renamed := re.sub(self.pattern, self.replacement, name):
            return renamed
        raise SettingError(f"the pattern {self.pattern!r} leaves nothing of the name {name!r}.")

    def derived_kind(self, kind: str) -> str:
        return kind

    def derived_unit(self, unit: str | None) -> str | None:
        return unit

    def register(self, ctx: Context, source: int) -> int:
        sensors = ctx.home.sensors
        old = sensors.names[source]
        if self.derived_name(old) == old:
            return source
        code = super().register(ctx, source)
        refusal = f"{old!r} cannot become {sensors.names[code]!r}, which exists"
        if (sensors.kinds[source] == "label") != (sensors.kinds[code] == "label"):
            raise SettingError(f"{refusal}: only one of the two is a label.")
        if sensors.units[source] and sensors.units[code] not in (None, sensors.units[source]):
            raise SettingError(f"{refusal} with the unit {sensors.units[code]}, not {sensors.units[source]}.")
        return code
