"""Makes a model of the hourly occupancy rate out of a learner."""

from dataclasses import dataclass

import numpy as np

from hearthflow.arrays import Array
from hearthflow.models.model import Weights
from hearthflow.models.occupancy.papers import scaling
from hearthflow.models.occupancy.papers.learner import Job, Learner, Part, are_numbers
from hearthflow.models.occupancy.papers.linear import chance_of, fitted_line
from hearthflow.models.occupancy.samples import Samples

_MOST_SHUFFLED = 1024


def rate_of(rows: Samples) -> Array:
    """An hour without a head count has the share of it that was occupied."""
    return np.where(np.isnan(rows.rate), rows.occupied, rows.rate).clip(0, 1)


@dataclass(frozen=True)
class Regressor:
    """It predicts [row, (rate, chance)]. The chance is the occupied share of the hours that were given such a rate."""

    learner: Learner
    cap: float

    def fit(self, rows: Samples, start: Weights, seed: int) -> Weights:
        rows = rows.take(scaling.has_readings(rows.features[:, None]))
        rate = rate_of(rows)
        if not len(rate) or rate.min() == rate.max():
            return {}
        weights = scaling.fitted_scaling(rows.features[:, None], start, self.cap)
        part = Part(scaling.standardised(weights, rows.features[:, None]), rate, rows.weight)
        if not (fitted := self.learner.fit(Job(part, weights["columns"], scaling.same_columns(weights, start), seed))):
            return {}
        roots = np.sqrt(self.learner.scores(fitted, part.inputs).clip(0, 1))
        spread = roots.std() or 1.0
        line = fitted_line(roots[:, None] / spread, rows.occupied, rows.weight / rows.weight.mean()) / [spread, 1]
        return weights | fitted | {"chance": line, "importance": self._importance(fitted, part, seed)}

    def predict(self, weights: Weights, rows: Samples, carried: Weights) -> Array:
        said = np.full((len(rows.features), 2), np.nan)
        if weights:
            inputs = scaling.standardised(weights, rows.features[:, None])
            if (known := scaling.has_readings(inputs)).any():
                rate = self.learner.scores(weights, inputs[known]).clip(0, 1)
                # The root tells one person in a large room from none.
                said[known, 0], said[known, 1] = rate, chance_of(np.sqrt(rate), weights["chance"])
        return said

    def loss(self, weights: Weights, rows: Samples) -> float:
        errors = np.nan_to_num(self.predict(weights, rows, {})[:, 0]) - rate_of(rows)
        return float(np.average(errors**2, weights=rows.weight)) if len(errors) else 0.0

    def check(self, weights: Weights, rows: Samples) -> bool:
        return (
            scaling.is_sound_scaling(weights, rows.features.shape[1])
            and are_numbers(weights, {"chance": (2,), "importance": weights["columns"].shape})
            and self.learner.is_sound(weights, (1, len(weights["columns"])))
        )

    def _importance(self, weights: Weights, rows: Part, seed: int) -> Array:
        """Each input's share of the squared error that shuffling the inputs one by one adds."""
        inputs, target, weight = rows.at_most(_MOST_SHUFFLED, seed)
        shuffled = np.random.default_rng(seed).permutation(inputs)
        variants = (np.where(np.arange(inputs.shape[2]) == own, shuffled, inputs) for own in range(-1, inputs.shape[2]))
        errors = np.array([weight @ (self.learner.scores(weights, own) - target) ** 2 for own in variants])
        added = (errors[1:] - errors[0]).clip(0)
        return added / (added.sum() or 1.0)  # type: ignore[no-any-return]
