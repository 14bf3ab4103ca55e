"""What is known of one home: the registries that give a batch's numbers their meaning."""

from collections.abc import Iterator
from datetime import datetime
from itertools import repeat

import numpy as np

from hearthflow.arrays import Array
from hearthflow.engine.batch import Batch, Origin
from hearthflow.engine.event import NO_VALUE, Event
from hearthflow.engine.messages import Messages
from hearthflow.engine.sensors import Sensors
from hearthflow.engine.state import Stateful
from hearthflow.engine.zone import Zone, epoch_at

_ORIGINS = list(Origin)


class Home(Stateful):
    """A home's sensors, their words and its local clock. The home file gives `position` and `capacities`."""

    def __init__(self, tz: str | None = None) -> None:
        self.sensors = Sensors()
        self.messages = Messages()
        self.zone = Zone(tz)
        self.position: tuple[float, float] | None = None  # Degrees north and east.
        self.capacities: dict[str, int] = {}  # People, by room.
        self.refits_beside = False  # Whether the stream is live, and cannot wait for a refit.
        self.late_refits: dict[int, int] = {}  # When each of those took over, by when it began.

    def batch(
        self, time: datetime | str, sensor: str, message: float | str | None, origin: Origin = Origin.DEVICE
    ) -> Batch:
        """One message as a batch of one."""
        micros = self.zone.stamp(datetime.fromisoformat(time) if isinstance(time, str) else time)
        code, value = self.messages.read(message)
        return Batch(micros, self.sensors.describe(sensor), value, code, origin)

    def events(self, batch: Batch) -> Iterator[Event]:
        sensors, codes, values = self.sensors, batch.sensor.tolist(), batch.value.tolist()
        for row in np.isnan(batch.value).nonzero()[0].tolist():
            values[row] = NO_VALUE
        offsets = self.zone.offsets_at(batch.time).tolist() if self.zone.aware else None
        # Built from C-level iterators alone: this is most of what an `on_event` operator costs.
        fields = zip(
            batch.time.tolist(),
            map(sensors.names.__getitem__, codes),
            values,
            map(sensors.kinds.__getitem__, codes),
            map(sensors.rooms.__getitem__, codes),
            map(sensors.units.__getitem__, codes),
            map(self.messages.texts.__getitem__, batch.message.tolist()),
            map(_ORIGINS.__getitem__, batch.origin.tolist()),
            repeat(None) if batch.vector is None or batch.width is None else map(_own_part, batch.vector, batch.width),
            repeat(epoch_at(None)) if offsets is None else map(epoch_at, offsets),
            strict=False,
        )
        return map(tuple.__new__, repeat(Event), fields)


def _own_part(vector: Array, width: int) -> Array | None:
    return vector[:width] if width else None
