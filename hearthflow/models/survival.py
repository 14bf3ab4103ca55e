"""Waits of which some had not ended when observation did."""

import numpy as np

from hearthflow.arrays import Array


def completed(wait: Array, ended: Array, weight: Array, cap: float) -> Array:
    """The waits up to `cap`. An open one becomes the mean of those that lasted longer, by Kaplan and Meier's estimate.

    So the weighted mean of the result is the restricted mean wait.

    >>> completed(np.array([2.0, 3.0, 4.0, 50.0]), np.array([True, False, True, True]), np.ones(4), cap=10)
    array([ 2.,  7.,  4., 10.])
    """
    wait = np.minimum(wait, cap)
    times, place = np.unique(wait, return_inverse=True)
    at_risk = np.bincount(place, weight)[::-1].cumsum()[::-1]
    survival = (1 - np.bincount(place, weight * ended) / at_risk).cumprod()
    area_beyond = (survival * np.diff(times, append=cap))[::-1].cumsum()[::-1]
    return np.where(ended, wait, wait + (area_beyond / np.maximum(survival, 1e-300))[place])
