"""When each sensor was heard, and for how long it was unavailable."""

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.batch import Batch
from hearthflow.engine.messages import Messages

# `first` and `last` are event times; the rest of the times are on the log's running clock.
HEARD = np.dtype([(name, "i8") for name in ("code", "events", "first", "last", "watched", "unavailable")])
_LATEST = np.dtype([("running", "i8"), ("unavailable", "?")], align=True)


class Presence:
    def __init__(self) -> None:
        self._heard, self._latest = np.zeros(0, HEARD), np.zeros(0, _LATEST)

    def add(self, batch: Batch, running: Array, sensors: int, messages: Messages) -> None:
        self._heard, self._latest = grown(self._heard, sensors), grown(self._latest, sensors)
        _hear(batch.time, running, batch.sensor, batch.value, batch.message, messages.sorts, self._heard, self._latest)

    def close(self, running: int) -> Array:
        """A HEARD record for each sensor that has spoken since the last call."""
        codes = self._heard["events"].nonzero()[0]
        heard, latest = self._heard[codes], self._latest[codes]
        heard["code"] = codes
        heard["watched"] += running - latest["running"]
        heard["unavailable"] += (running - latest["running"]) * latest["unavailable"]
        self._heard[codes] = 0
        return heard


@inlined
def is_unavailable(value: float, sort: int) -> bool:
    """A word such as `cloudy` has no value either, but it has a sort."""
    return (value != value) & (sort == 0)


@kernel
def _hear(
    time: Array, running: Array, sensor: Array, value: Array, message: Array, sorts: Array, heard: Array, latest: Array
) -> None:
    for row in range(len(time)):
        own, before = heard[sensor[row]], latest[sensor[row]]
        if own["events"]:
            elapsed = running[row] - before["running"]
            own["watched"] += elapsed
            own["unavailable"] += elapsed * before["unavailable"]
        else:
            own["first"] = time[row]
        own["events"] += 1
        own["last"] = time[row]
        before["running"], before["unavailable"] = running[row], is_unavailable(value[row], sorts[message[row]])
