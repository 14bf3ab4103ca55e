"""Puts one file's stamps on the event clock."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import kernel
from hearthflow.engine.times import BEFORE_ALL, HOUR, MINUTE
from hearthflow.engine.zone import Zone, local_to_utc
from hearthflow.replay.text.stamps import AS_WRITTEN, SINCE_EPOCH, UNREADABLE


class LocalTimes:
    """With a named zone, every stamp becomes UTC. Without one, a file's stamps must all be of one sort.

    `as_written` is then whether they lack an offset, and `changes` holds (time, offset) where the offset changes.
    """

    def __init__(self, zone: Zone) -> None:
        self.as_written: bool | None = None
        self.changes: list[tuple[int, int]] = []
        self._zone = zone
        self._previous = BEFORE_ALL, BEFORE_ALL, -1
        self._newest_first: bool | None = None

    def odd_ones(self, offsets: Array) -> Array:
        """Which stamps are not of the file's sort: that of most in its first block."""
        if self._zone.name is not None:
            return np.zeros(0, np.bool_)
        as_written, absolute = offsets == AS_WRITTEN, (offsets != AS_WRITTEN) & (offsets != UNREADABLE)
        if self.as_written is None and (as_written.any() or absolute.any()):
            self.as_written = bool(np.count_nonzero(as_written) > np.count_nonzero(absolute))
        odd: Array = absolute if self.as_written else as_written
        return odd

    def place(self, times: Array, offsets: Array, senders: Array) -> None:
        """Convert `times` in place, or note their offsets."""
        zone = self._zone
        if not len(times):
            return
        if zone.name is not None:
            if self._newest_first is None:
                self._newest_first = bool(np.sign(np.diff(times)).sum() < 0)
            clock = zone.starts, zone.offsets
            self._previous = _to_utc(times, offsets, senders, clock, self._previous, self._newest_first)
            return
        order = times.argsort(kind="stable") if offsets.min() < offsets.max() else [times.argmin()]
        times, offsets = times[order], offsets[order].astype(np.int64)
        offsets = np.where(offsets == SINCE_EPOCH, 0, offsets) * MINUTE
        differs = np.diff(offsets, prepend=1) != 0
        self.changes += zip(times[differs].tolist(), offsets[differs].tolist(), strict=True)

    def alone(self, time: int, offset: int) -> int:
        """The event time of a stamp that is no event's."""
        zone = self._zone
        is_local = zone.name is not None and offset == AS_WRITTEN
        return local_to_utc(zone.starts, zone.offsets, time, BEFORE_ALL, False) if is_local else time


@kernel
def _to_utc(
    times: Array,
    offsets: Array,
    senders: Array,
    clock: tuple[Array, Array],
    last: tuple[int, int, int],
    backwards: bool,
) -> tuple[int, int, int]:
    """Hourly rows never step back in the repeated hour. There, the `opener` of a full hour speaking again shows it."""
    previous, written, opener = last
    for row in range(len(times)):
        if offsets[row] != AS_WRITTEN:
            previous, written = times[row], BEFORE_ALL
        elif times[row] != written:
            is_hourly = times[row] % HOUR == 0 and (written == BEFORE_ALL or abs(times[row] - written) >= HOUR)
            written, opener = times[row], senders[row] if is_hourly else -1
            previous = local_to_utc(clock[0], clock[1], written, previous, backwards)
        elif senders[row] == opener:
            further = previous + (-2 if backwards else 2) * MINUTE
            previous, opener = local_to_utc(clock[0], clock[1], written, further, backwards), -1
        times[row] = previous
    return previous, written, opener
