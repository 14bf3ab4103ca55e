"""Puts one file's stamps on the event clock."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import kernel
from hearthflow.engine.times import BEFORE_ALL, MINUTE
from hearthflow.engine.zone import Zone, local_to_utc
from hearthflow.replay.text.stamps import AS_WRITTEN, SINCE_EPOCH


class LocalTimes:
    """With a named zone, every stamp becomes UTC. Without one, a file's stamps must all be of one sort.

    `as_written` is then whether they lack an offset, and `changes` holds (time, offset) where the offset changes.
    """

    def __init__(self, zone: Zone) -> None:
        self.as_written: bool | None = None
        self.changes: list[tuple[int, int]] = []
        self._zone = zone
        self._previous = BEFORE_ALL
        self._newest_first: bool | None = None

    def comparable(self, offsets: Array, good: Array) -> Array | bool:
        """Which stamps are of the file's sort: that of most lines in its first block."""
        if self._zone.name is not None or not good.any():
            return True
        as_written: Array = offsets == AS_WRITTEN
        if self.as_written is None:
            self.as_written = bool(as_written[good].mean() > 0.5)
        return as_written if self.as_written else ~as_written

    def place(self, times: Array, offsets: Array) -> None:
        """Convert `times` in place, or note their offsets."""
        zone = self._zone
        if not len(times) or self.as_written:
            return
        if zone.name is not None:
            if self._newest_first is None:
                self._newest_first = bool(np.sign(np.diff(times)).sum() < 0)
            self._previous = _to_utc(times, offsets, zone.starts, zone.offsets, self._previous, self._newest_first)
            return
        order = times.argsort(kind="stable")
        times, offsets = times[order], np.where(offsets == SINCE_EPOCH, 0, offsets)[order].astype(np.int64) * MINUTE
        differs = np.r_[True, offsets[1:] != offsets[:-1]]
        self.changes += zip(times[differs].tolist(), offsets[differs].tolist(), strict=True)


@kernel
def _to_utc(
    times: Array, offsets: Array, zone_starts: Array, zone_offsets: Array, previous: int, newest_first: bool
) -> int:
    for row in range(len(times)):
        if offsets[row] == AS_WRITTEN:
            times[row] = local_to_utc(zone_starts, zone_offsets, times[row], previous, newest_first)
        previous = times[row]
    return previous
