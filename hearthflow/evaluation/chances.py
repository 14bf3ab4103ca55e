"""Ranking, decisions and calibration of any yes-or-no chances, summed by day."""

from itertools import pairwise

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import kernel
from hearthflow.evaluation.days import Days, Figures
from hearthflow.evaluation.metrics import (
    CHANCE_BINS,
    Cases,
    average_precisions,
    chance_bins,
    decision_figures,
    defined,
    ratio,
)

# Narrower at the low end, where the chances of a rare event lie.
CALIBRATION_EDGES = (0.0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
_INNER_EDGES = np.array(CALIBRATION_EDGES[1:-1], np.float32)
_MOST_RANKS = 1024


class ChancesByDay:
    """Takes the cases a second time; `counts` are those of the first, which say what ranks to tell apart."""

    def __init__(self, days: Days, counts: Array, threshold: float) -> None:
        self._days, self._threshold = days, threshold
        self._ap = average_precisions(counts)
        self._rank_of_bin = _ranks(counts[:, 1])
        self._ranked = np.zeros((len(days), self._rank_of_bin[-1] + 1, 2))
        self._flagged = np.zeros((len(days), 2))
        self._squared_error = np.zeros(len(days))
        self._bands = np.zeros((len(days), len(_INNER_EDGES) + 1, 3))  # Cases, and their sums of chances and labels.

    def add(self, cases: Cases) -> None:
        day, rank = self._days.of(cases.time), self._rank_of_bin.take(chance_bins(cases.chance))
        sums = self._ranked, self._flagged, self._squared_error, self._bands
        _add(day, rank, cases.chance.astype(float), cases.label.astype(np.intp), cases.chance >= self._threshold, sums)

    def cases(self) -> Array:
        return self._days.total(self._bands[:, :, 0].sum(axis=1))

    def figures(self) -> Figures:
        total = self._days.total
        flagged, bands, cases = total(self._flagged), total(self._bands), self.cases()
        positives = bands[:, :, 2].sum(axis=1)
        ap = average_precisions(total(self._ranked))
        ap[0] = self._ap
        return {
            "base_rate": ratio(positives, cases),
            "ap": ap,
            **decision_figures(flagged[:, 1], flagged.sum(axis=1), positives),
            "brier": ratio(total(self._squared_error), cases),
            "calibration_error": ratio(abs(bands[:, :, 1] - bands[:, :, 2]).sum(axis=1), cases),
        }

    def bands(self) -> Array:
        """The sums behind `reliability`. Those of several targets can be added."""
        return np.asarray(self._bands.sum(axis=0))


def reliability(bands: Array) -> list[dict[str, float | None]]:
    """For each band of chances that occurred: their mean, and the share that came true."""
    return [
        {"low": low, "high": high, "cases": int(cases), "chance": chances / cases, "observed": defined(labels / cases)}
        for (low, high), (cases, chances, labels) in zip(pairwise(CALIBRATION_EDGES), bands.tolist(), strict=True)
        if cases
    ]


def _ranks(positives: Array) -> Array:
    """AP only looks at the chances of positive cases, so the bins between two of those can be one rank.

    Past _MOST_RANKS such chances, each rank takes an equal share of the positives.
    """
    lowest = positives.nonzero()[0]
    if len(lowest) > _MOST_RANKS:
        shares = np.linspace(0, positives.sum(), _MOST_RANKS, endpoint=False)
        lowest = np.unique(positives.cumsum().searchsorted(shares, "right"))
    return lowest.searchsorted(np.arange(CHANCE_BINS), "right")


@kernel
def _add(days: Array, ranks: Array, chances: Array, labels: Array, flags: Array, sums: tuple[Array, ...]) -> None:
    ranked, flagged, squared_error, bands = sums
    for row in range(len(days)):
        day, label, chance, band = days[row], labels[row], min(max(chances[row], 0.0), 1.0), 0
        for edge in _INNER_EDGES:
            band += chance >= edge
        ranked[day, ranks[row], label] += 1
        flagged[day, label] += flags[row]
        squared_error[day] += (chance - label) ** 2
        bands[day, band, 0] += 1
        bands[day, band, 1] += chance
        bands[day, band, 2] += label
