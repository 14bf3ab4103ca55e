"""How an operator chooses the sensors that it acts on, and names the ones that it derives."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Annotated, Literal

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.engine.batch import Batch
from hearthflow.engine.context import Context
from hearthflow.engine.kinds import KINDS
from hearthflow.engine.operator import Operator
from hearthflow.engine.parameters import ONE_OR_MANY, Names
from hearthflow.engine.sensors import Sensors
from hearthflow.engine.state import Stateful

Kinds = Annotated[list[Literal[KINDS]], ONE_OR_MANY]  # type: ignore[valid-type]


class Selective(Operator):
    """An operator that acts on some sensors: those that fit `sensors`, `kinds` and `rooms`, where each is given.

    `sensors` are names, or patterns with * and ?. Labels are chosen only by their exact name or their kind.
    """

    sensors: Names = []
    kinds: Kinds = []
    rooms: Names = []

    def setup(self) -> None:
        self._chosen = np.zeros(0, np.bool_)
        self._revisions_seen = 0

    def by_default(self, sensors: Sensors, code: int) -> bool:
        """Whether it acts on this sensor when neither `sensors` nor `kinds` is given."""
        return sensors.kinds[code] != "label"

    def chosen(self, ctx: Context) -> Array:
        """For each sensor's code, whether it is chosen now. That can change between batches, as kinds do."""
        sensors = ctx.home.sensors
        if self._revisions_seen < len(sensors.revisions):
            self._chosen = grown(self._chosen, len(sensors))
            for code in set(sensors.revisions[self._revisions_seen :]):
                self._chosen[code] = self._fits(sensors, code)
            self._revisions_seen = len(sensors.revisions)
        return self._chosen

    def _fits(self, sensors: Sensors, code: int) -> bool:
        name, kind = sensors.names[code], sensors.kinds[code]
        if self.rooms and sensors.rooms[code] not in self.rooms:
            return False
        if not (self.sensors or self.kinds):
            return self.by_default(sensors, code)
        if self.kinds and kind not in self.kinds:
            return False
        if not self.sensors or name in self.sensors:
            return True
        return (kind != "label" or bool(self.kinds)) and any(fnmatchcase(name, own) for own in self.sensors)


class Derived(Stateful):
    """For each sensor, the one that an operator emits for it. That is registered when it is first needed."""

    def __init__(self) -> None:
        self._codes = np.zeros(0, np.int32)

    def codes(self, batch: Batch, ctx: Context, register: Callable[[int], int]) -> Array:
        """The derived sensor of each row. `register` takes a sensor's code, and returns the derived one's."""
        self._codes = grown(self._codes, len(ctx.home.sensors), -1)
        codes: Array = self._codes.take(batch.sensor)
        if codes.min(initial=0) < 0:
            for code in np.unique(batch.sensor[codes < 0]).tolist():
                self._codes[code] = register(code)
            codes = self._codes.take(batch.sensor)
        return codes
