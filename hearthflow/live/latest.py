"""The latest output of each sensor, for a sink that has missed it. Many results are emitted only when they change."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hearthflow.engine.batch import EMPTY, Batch


class Latest:
    """Its codes are those of one engine's home, so it is saved and restored with that. Vectors are left out."""

    def __init__(self, saved: Sequence[Sequence[Any]] = ()) -> None:
        self._rows = {row[1]: row for row in saved}  # By sensor.

    def saved(self) -> list[Sequence[Any]]:
        return sorted(self._rows.values(), key=lambda row: row[0])

    def note(self, outputs: Batch) -> None:
        if outputs.width is not None:
            outputs = outputs.take(outputs.width == 0)
        if len(outputs):
            last = np.full(outputs.sensor.max() + 1, -1)
            last[outputs.sensor] = np.arange(len(outputs))
            last = last[last >= 0]
            rows = zip(*(column[last].tolist() for column in outputs.columns), strict=True)
            self._rows.update((row[1], row) for row in rows)

    def batch(self) -> Batch:
        return Batch(*map(np.array, zip(*self.saved(), strict=True))) if self._rows else EMPTY
