"""Metrics over more predictions than fit in memory. They know nothing of what is predicted."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hearthflow.arrays import Array
from hearthflow.compiled import kernel

EVEN_CHANCE = 0.5

# Chances are counted in bins about a two-thousandth of their size wide, down to 2**-30.
_DROPPED_BITS = 12
_LOWEST, _HIGHEST = (np.array([2**-30, 1], np.float32).view(np.int32) >> _DROPPED_BITS).tolist()
CHANCE_BINS = _HIGHEST - _LOWEST + 1


class Cases(NamedTuple):
    """A block of predictions in time order, and whether each came true."""

    time: Array
    chance: Array
    label: Array

    def take(self, rows: Array) -> "Cases":
        return Cases(*(column[rows] for column in self))


def chance_bins(chances: ArrayLike) -> Array:
    """The leading bits of a positive float rank it as the float does."""
    bits = np.asarray(chances, np.float32).view(np.int32) >> _DROPPED_BITS
    bins: Array = bits.clip(_LOWEST, _HIGHEST) - _LOWEST
    return bins


def counted(blocks: Iterable[Cases], counts: Array | None = None) -> Array:
    """The cases as `counts[bin, label]`, added to any that are given."""
    counts = np.zeros((CHANCE_BINS, 2), np.int64) if counts is None else counts
    for cases in blocks:
        _count(chance_bins(cases.chance), cases.label, counts)
    return counts


def ratio(above: ArrayLike, below: ArrayLike) -> Array:
    """NaN where there is nothing to divide by."""
    return np.divide(above, np.where(np.equal(below, 0), np.nan, below))


def defined(figure: ArrayLike) -> float | None:
    number = float(np.asarray(figure))
    return number if math.isfinite(number) else None


def average_precisions(counts: Array) -> Array:
    """AP from `counts[..., bin, label]`, or NaN if no label is positive."""
    each = np.ascontiguousarray(counts, float).reshape(-1, *counts.shape[-2:])
    return _average_precisions(each).reshape(counts.shape[:-2])


def average_precision(counts: Array) -> float | None:
    """AP from `counts[bin, label]`, or None if no label is positive.

    >>> average_precision(np.array([[2, 0], [1, 1], [0, 1]]))
    0.8333333333333333
    """
    return defined(average_precisions(counts))


def decision_figures(hits: Array, flagged: Array, positives: Array) -> dict[str, Array]:
    """From the numbers of true positives, of positive predictions and of positive labels."""
    return {
        "precision": ratio(hits, flagged),
        "recall": ratio(hits, positives),
        "f1": ratio(2 * hits, flagged + positives),
    }


def confusion_figures(counts: Array) -> dict[str, Array]:
    """From `counts[..., label, decision]`. Where no label is negative, balanced accuracy is the recall."""
    by_label, right = counts.sum(-1), counts.diagonal(0, -2, -1)
    figures = decision_figures(right[..., 1], counts[..., 1].sum(-1), by_label[..., 1])
    specificity = np.where(by_label[..., 0], ratio(right[..., 0], by_label[..., 0]), figures["recall"])
    accuracy = ratio(right.sum(-1), by_label.sum(-1))
    return figures | {"accuracy": accuracy, "balanced_accuracy": (figures["recall"] + specificity) / 2}


def aurocs(counts: Array) -> Array:
    """The area under the ROC curve from `counts[..., rank, label]`, or NaN unless both labels occur.

    >>> float(aurocs(np.array([[2, 0], [1, 1], [0, 1]])).round(4))
    0.9167
    """
    negatives, positives = counts[..., 0], counts[..., 1]
    return ratio((positives * (negatives.cumsum(-1) - negatives / 2)).sum(-1), positives.sum(-1) * negatives.sum(-1))


def best_threshold(counts: Array) -> float | None:
    """The chance from which predicting "yes" has the best F1, or None if no chance above 0 ever came true."""
    from_top = counts[:0:-1].cumsum(axis=0)
    if not from_top[-1, 1]:
        return None
    best = int(decision_figures(from_top[:, 1], from_top.sum(axis=1), counts[:, 1].sum())["f1"].argmax())
    return float(np.int32((_HIGHEST - best) << _DROPPED_BITS).view(np.float32))


def error_terms(truth: Array, estimate: Array) -> list[Array]:
    """What is summed for `error_figures`."""
    truth = truth.astype(float)
    error = estimate - truth
    return [np.ones(len(truth)), truth, truth**2, abs(error), error**2]


def error_figures(sums: Array) -> dict[str, Array]:
    """From `sums[..., term]`. RPD is the truth's sample standard deviation over the RMSE."""
    count, total, squares, absolute_error, squared_error = np.moveaxis(sums, -1, 0)
    spread = squares - ratio(total**2, count)
    spread = np.where(spread > 1e-12 * squares, spread, np.nan)  # All alike, but for rounding.
    rmse = np.sqrt(ratio(squared_error, count))
    rpd = ratio(np.sqrt(ratio(spread, count - 1)), rmse)
    return {"r2": 1 - squared_error / spread, "rmse": rmse, "mae": ratio(absolute_error, count), "rpd": rpd}


class Errors:
    """The mean absolute error and R² of estimates that come in blocks."""

    def __init__(self) -> None:
        self._sums = np.zeros(5)

    def add(self, truth: Array, estimate: Array) -> None:
        self._sums += [term.sum() for term in error_terms(truth, estimate)]

    def figures(self) -> dict[str, float | None]:
        figures = error_figures(self._sums)
        return {"cases": int(self._sums[0]), "mae": defined(figures["mae"]), "r2": defined(figures["r2"])}


@kernel
def _average_precisions(counts: Array) -> Array:
    each = np.empty(len(counts))
    for number in range(len(counts)):
        hits = flagged = total = 0.0
        for rank in range(counts.shape[1] - 1, -1, -1):
            negatives, positives = counts[number, rank, 0], counts[number, rank, 1]
            hits, flagged = hits + positives, flagged + negatives + positives
            total += hits / max(flagged, 1) * positives
        each[number] = total / hits
    return each


@kernel
def _count(bins: Array, label: Array, counts: Array) -> None:
    for row in range(len(bins)):
        counts[bins[row], int(label[row])] += 1
