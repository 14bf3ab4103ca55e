"""Chooses the features that a room has, caps them and standardises them, by the rows of a fit."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.models.model import Weights
from hearthflow.models.occupancy.papers.learner import are_numbers

_FURTHEST = 10.0  # Standard deviations.


def fitted_scaling(steps: Array, start: Weights, cap: float = 0) -> Weights:
    """`steps` are [row, step, feature], and `cap` is the share to cut off at each end.

    The `columns` stay those of `start` while they cover the rows, so that a network can be fine-tuned.
    """
    columns = np.flatnonzero(~np.isnan(steps[:, -1]).all(axis=0))
    if start and np.isin(columns, start["columns"]).all():
        columns = start["columns"].copy()
    table = np.zeros((4, len(columns)))
    for place, column in enumerate(columns):
        values = steps[:, -1, column].astype(np.float64)
        if len(values := values[~np.isnan(values)]):
            low, high = np.quantile(values, [cap, 1 - cap])
            values = values.clip(low, high)
            mean, spread = values.mean(), values.std()
            low, high = (low, high) if cap else (mean - _FURTHEST * spread, mean + _FURTHEST * spread)
            # What never varied has taught nothing, so it must not count when it does.
            table[:, place] = low, high, mean, 1 / spread if values.min() < values.max() else 0
    return {"columns": columns.astype(np.int64), "scaling": table}


def standardised(scaling: Weights, steps: Array) -> Array:
    low, high, mean, factor = scaling["scaling"]
    return ((steps[:, :, scaling["columns"]].clip(low, high) - mean) * factor).astype(np.float32)  # type: ignore[no-any-return]


def has_readings(inputs: Array) -> Array:
    return ~np.isnan(inputs[:, -1]).all(axis=1)  # type: ignore[return-value]


def same_columns(scaling: Weights, start: Weights) -> Weights:
    """`start`, if it can be fine-tuned on rows that are scaled so."""
    return start if start and np.array_equal(start["columns"], scaling["columns"]) else {}


def is_sound_scaling(weights: Weights, features: int) -> bool:
    columns = weights.get("columns", np.zeros(0))
    return (
        are_numbers(weights, {"columns": (columns.size,)}, np.int64)
        and are_numbers(weights, {"scaling": (4, columns.size)})
        and 0 < columns.size <= features
        and bool(((columns >= 0) & (columns < features)).all())
    )
