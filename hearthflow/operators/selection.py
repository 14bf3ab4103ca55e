"""How an operator chooses the sensors that it acts on, and names the ones that it derives."""

from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from typing import Annotated, ClassVar, Literal

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.engine.batch import Batch, looked_up
from hearthflow.engine.context import Context
from hearthflow.engine.kinds import KINDS, MEASURES, TWO_STATE
from hearthflow.engine.operator import Operator
from hearthflow.engine.parameters import ONE_OR_MANY, Names
from hearthflow.engine.sensors import Sensors
from hearthflow.engine.state import Stateful
from hearthflow.errors import suggest

Kinds = Annotated[list[Literal[KINDS]], ONE_OR_MANY]  # type: ignore[valid-type]
_NUMERIC = frozenset((*TWO_STATE, *MEASURES, "feature"))


class Selective(Operator):
    """An operator that acts on some sensors: those that fit `sensors`, `kinds` and `rooms`, where each is given.

    `sensors` are names, or patterns with * and ?. Labels are chosen only by their exact name or their kind.
    """

    TAKES_LABELS: ClassVar[bool] = True  # If not, a label is never chosen, however it is named.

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
                self._chosen[code] = self.fits(sensors, code)
            self._revisions_seen = len(sensors.revisions)
        return self._chosen

    def fits(self, sensors: Sensors, code: int) -> bool:
        """Whether a sensor is chosen, as it is described now."""
        name, kind = sensors.names[code], sensors.kinds[code]
        if (self.rooms and sensors.rooms[code] not in self.rooms) or (kind == "label" and not self.TAKES_LABELS):
            return False
        if not (self.sensors or self.kinds):
            return self.by_default(sensors, code)
        if self.kinds and kind not in self.kinds:
            return False
        if not self.sensors or name in self.sensors:
            return True
        return (kind != "label" or bool(self.kinds)) and any(fnmatchcase(name, own) for own in self.sensors)

    def end_notes(self, ctx: Context) -> list[str]:
        sensors, heard = ctx.home.sensors, ctx.heard.codes()
        if not heard:
            return []
        names = {sensors.names[code]: code for code in heard}
        rooms = {room for code in heard if (room := sensors.rooms[code])}
        notes = [unheard("room", room, rooms) for room in self.rooms if room not in rooms]
        for own in self.sensors:
            if own not in names and not any(fnmatchcase(name, own) for name in names):
                notes.append(unheard("sensor", own, names))
            elif own in names and sensors.kinds[names[own]] == "label" and not self.TAKES_LABELS:
                notes.append(f"{own!r} was left out, since it is a label.")
        if not notes and not self.chosen(ctx)[heard].any():
            kinds = ", ".join(sorted({sensors.kinds[code] for code in heard}))
            notes.append(f"no sensor was chosen. Those that came are of the kinds {kinds}; see sensors and kinds.")
        return notes


class Extractor(Selective):
    """An operator that feeds features or a model. By default it takes what has numbers, and it never takes a label."""

    TAKES_LABELS = False

    def by_default(self, sensors: Sensors, code: int) -> bool:
        return sensors.kinds[code] in _NUMERIC


def unheard(what: str, name: str, heard: Iterable[str]) -> str:
    return f"no event of the {what} {name!r} came. {suggest(name, sorted(heard), '')}".rstrip()


class Derived(Stateful):
    """For each sensor, the one that an operator emits for it. That is registered when it is first needed."""

    def __init__(self) -> None:
        self._codes = np.zeros(0, np.int32)

    def codes(self, batch: Batch, ctx: Context, register: Callable[[int], int]) -> Array:
        """The derived sensor of each row. `register` takes a sensor's code, and returns the derived one's."""
        self._codes = grown(self._codes, len(ctx.home.sensors), -1)
        codes = looked_up(self._codes, batch.sensor)
        if codes.min(initial=0) < 0:
            for code in np.flatnonzero(np.bincount(batch.sensor[codes < 0])).tolist():
                self._codes[code] = register(code)
            codes = looked_up(self._codes, batch.sensor)
        return codes
