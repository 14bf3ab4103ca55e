"""Tells an export, which is sorted by sensor or backwards, from a log that grows in time order."""

from typing import IO

import numpy as np

from hearthflow.errors import LogError
from hearthflow.live.lines import CHUNK_BYTES, LineReader, whole_lines
from hearthflow.live.rotation import read_at
from hearthflow.live.stamps import LEAP

_TOO_MANY = 20  # Fewer may be stragglers, which take the clock's time.


def refuse_an_export(name: str, file: IO[bytes], reader: LineReader) -> None:
    """Most of its lines would count as late, and be archived at the wrong times for good."""
    if _is_an_export(file, reader):
        raise LogError(f"{name} is not in time order, so it cannot be followed. Learn from it with replay --state.")


def _is_an_export(file: IO[bytes], reader: LineReader) -> bool:
    """In a log a sensor soon comes back after another, which ends the search."""
    ended, sensor, latest, passed, late = set[int](), -1, 0, 0, 0
    offset = file.tell()
    while block := whole_lines(read_at(file, offset, CHUNK_BYTES)):
        offset += len(block)
        if (rows := reader.skip(block)) is None or not len(rows.time):
            continue
        steps = np.diff(rows.time)
        if (steps < 0).sum() >= max(_TOO_MANY, 10 * (steps > 0).sum()):
            return True
        for own, time in zip(rows.sensor.tolist(), rows.time.tolist(), strict=True):
            if own in ended:
                return False
            if own != sensor:
                ended.add(sensor)
                sensor, passed = own, max(passed, latest)
            latest, late = time, late + (time < passed - LEAP)
            if late >= _TOO_MANY:
                return True
    return False
