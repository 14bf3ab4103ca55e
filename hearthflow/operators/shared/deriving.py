"""How an operator registers the sensors that it emits for others."""

from typing import ClassVar

from hearthflow.arrays import Array
from hearthflow.engine.batch import Batch
from hearthflow.engine.context import Context
from hearthflow.operators.selection import Derived, Selective


class Deriving(Selective):
    """An operator that can emit a new sensor for each chosen one, in the same room.

    A label is never an input, unless the operator only restates it. What comes of a label is then a label.
    """

    TAKES_LABELS = False
    MAY_MERGE: ClassVar[bool] = False  # Whether it may add events to a sensor that has others.

    def derived_name(self, name: str) -> str:
        raise NotImplementedError

    def derived_kind(self, kind: str) -> str:
        return "feature"

    def derived_unit(self, unit: str | None) -> str | None:
        return None

    def setup(self) -> None:
        super().setup()
        self._derived = Derived()
        self._derived_at_revision = 0
        self._made: dict[int, int] = {}  # The sensors that this operator added, each with its source.

    def targets(self, batch: Batch, ctx: Context) -> Array:
        """For each row the derived sensor, or the row's own if that is not chosen."""
        sensors, chosen = ctx.home.sensors, self.chosen(ctx)
        if self._derived_at_revision < len(sensors.revisions):  # Who is chosen may have changed, or a kind.
            self._derived = Derived()
        targets = self._derived.codes(batch, ctx, lambda code: self.register(ctx, code) if chosen[code] else code)
        self._derived_at_revision = len(sensors.revisions)
        return targets

    def register(self, ctx: Context, source: int) -> int:
        """The code of a sensor's derived one. It is asked again after the source's kind is revised."""
        sensors = ctx.home.sensors
        name, known = self.derived_name(sensors.names[source]), len(sensors)
        kind = "label" if sensors.kinds[source] == "label" else self.derived_kind(sensors.kinds[source])
        add = sensors.code if self.MAY_MERGE else ctx.claim
        code = add(name, kind, sensors.rooms[source], self.derived_unit(sensors.units[source]))
        if code == known:
            self._made[code] = source
        elif self._made.get(code) == source and sensors.kinds[code] != kind:
            # The source's kind was a guess from its first messages, and the copy must not be stuck with that.
            sensors.set_kind(code, kind)
        return code
