"""Metrics over more predictions than fit in memory."""

import numpy as np

from hearthflow.arrays import Array

# Chances are counted in bins about a two-thousandth of their size wide, down to 2**-30.
_DROPPED_BITS = 12
_LOWEST, _HIGHEST = (np.array([2**-30, 1], np.float32).view(np.int32) >> _DROPPED_BITS).tolist()
CHANCE_BINS = _HIGHEST - _LOWEST + 1


def chance_bins(chances: Array) -> Array:
    """The leading bits of a positive float rank it as the float does."""
    bits = chances.astype(np.float32).view(np.int32) >> _DROPPED_BITS
    bins: Array = bits.clip(_LOWEST, _HIGHEST) - _LOWEST
    return bins


def average_precision(counts: Array) -> float | None:
    """AP from `counts[bin, label]`, or None if no label is positive.

    >>> average_precision(np.array([[2, 0], [1, 1], [0, 1]]))
    0.8333333333333333
    """
    positives = counts[::-1, 1]
    if not positives.any():
        return None
    precision = positives.cumsum() / np.maximum(counts[::-1].sum(axis=1).cumsum(), 1)
    return float(precision @ positives / positives.sum())
