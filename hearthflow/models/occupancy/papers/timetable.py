"""How often a room was occupied at each time of day."""

from dataclasses import dataclass

import numpy as np

from hearthflow.arrays import Array
from hearthflow.models.model import Weights, log_loss
from hearthflow.models.occupancy.papers.learner import are_numbers
from hearthflow.models.occupancy.samples import Samples

_BINS = 96
_BLUR_HOURS = 0.4
_PRIOR_DAYS = 0.1


@dataclass(frozen=True)
class Timetable:
    """From the features (hour, weekend) to (chance, decision). Until it has seen a weekend, that is like any day."""

    def fit(self, rows: Samples, start: Weights, seed: int) -> Weights:
        if not len(rows.time):
            return {}
        place, weight = _places(rows), rows.weight.astype(np.float64)
        hours = (np.arange(_BINS) - np.arange(_BINS)[:, None] + _BINS // 2) % _BINS * 24 / _BINS - 12
        blur = np.exp(-0.5 * (hours / _BLUR_HOURS) ** 2)
        hits, total = (
            np.bincount(place, own, 2 * _BINS).reshape(2, _BINS) @ blur
            for own in (weight * (rows.occupied > 0), weight)
        )
        prior = _PRIOR_DAYS * total.sum() / _BINS / max(1, np.ptp(rows.time) / 86_400e6)
        overall = (hits.sum() + prior / 2) / (total.sum() + prior)
        any_day = (hits.sum(axis=0) + prior * overall) / (total.sum(axis=0) + prior)
        return {"share": ((hits + prior * any_day) / (total + prior)).ravel()}

    def predict(self, weights: Weights, rows: Samples, carried: Weights) -> Array:
        if not weights:
            return np.full((len(rows.features), 2), np.nan)
        chance = weights["share"][_places(rows)]
        return np.stack([chance, chance >= 0.5], axis=1)

    def loss(self, weights: Weights, rows: Samples) -> float:
        return log_loss(self.predict(weights, rows, {})[:, 0], rows.occupied > 0, rows.weight)

    def check(self, weights: Weights, rows: Samples) -> bool:
        return are_numbers(weights, {"share": (2 * _BINS,)}) and bool((abs(weights["share"] - 0.5) <= 0.5).all())


def _places(rows: Samples) -> Array:
    hour, weekend = rows.features.T
    return (hour * (_BINS / 24)).astype(np.int64) % _BINS + _BINS * (weekend > 0)  # type: ignore[no-any-return]
