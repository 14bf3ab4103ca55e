"""What occupancy models learn from."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hearthflow.arrays import Array


class Samples(NamedTuple):
    """Rows in time order. Each stands alone: a model of sequences has its whole window in a row's `features`."""

    features: Array  # [row, column] of float32.
    time: Array
    occupied: Array  # 1 or 0.
    people: Array  # The head count, or NaN.
    rate: Array  # The same as a share of the room's capacity.
    weight: Array

    @classmethod
    def to_predict(cls, features: Array) -> "Samples":
        unknown = np.full(len(features), np.nan, np.float32)
        return cls(features, np.zeros(len(features), np.int64), unknown, unknown, unknown, unknown)

    @classmethod
    def pooled(cls, parts: list["Samples"]) -> "Samples":
        joined = cls(*map(np.concatenate, zip(*parts, strict=True)))
        return joined.take(joined.time.argsort(kind="stable"))

    def take(self, rows: slice | ArrayLike) -> "Samples":
        places = rows if isinstance(rows, slice) else np.asarray(rows)
        return Samples(*(column[places] for column in self))
