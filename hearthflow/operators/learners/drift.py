"""Runs a copy of a drift detector on each sensor."""

import copy
from typing import Any

import numpy as np

from hearthflow.arrays import Array
from hearthflow.engine.batch import Batch
from hearthflow.engine.context import Context
from hearthflow.errors import SettingError
from hearthflow.operators.learners.river_models import is_binary


class Drift:
    def __init__(self, detector: Any, suffix: str) -> None:
        self._detector, self._suffix = detector, suffix
        self._binary = is_binary(detector)
        self._detectors: dict[int, Any] = {}
        self._drifting: set[int] = set()

    def flags(self, batch: Batch, chosen: Array, ctx: Context) -> tuple[Batch, Array]:
        """The flags that change, and the rows at which they do."""
        own, sensors = (chosen & ~np.isnan(batch.value)).nonzero()[0], ctx.home.sensors
        if self._binary and len(wrong := own[~np.isin(batch.value[own], (0, 1))]):
            name, value = sensors.names[batch.sensor[wrong[0]]], batch.value[wrong[0]]
            raise SettingError(f"this detector takes only 0 and 1, and {name!r} is {value:g}. Choose other sensors.")
        detectors, drifting = self._detectors, self._drifting
        rows, codes, flags = [], [], []
        for row, code, value in zip(own.tolist(), batch.sensor[own].tolist(), batch.value[own].tolist(), strict=True):
            if (detector := detectors.get(code)) is None:
                detector = detectors[code] = copy.deepcopy(self._detector)
            detector.update(value)
            if detector.drift_detected != (code in drifting):
                drifting ^= {code}
                rows.append(row)
                codes.append(ctx.claim(f"{sensors.names[code]}/{self._suffix}", "result", sensors.rooms[code]))
                flags.append(code in drifting)
        places = np.array(rows, np.intp)
        return Batch(batch.time[places], codes, flags), places
