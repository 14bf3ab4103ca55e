"""Logistic regression."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hearthflow.arrays import Array
from hearthflow.models.model import Weights
from hearthflow.models.occupancy.papers.learner import Job, Learner, Shape, are_numbers, flat


@dataclass(frozen=True, kw_only=True)
class Logistic(Learner):
    SPACE: ClassVar[dict[str, tuple[float, float]]] = {"c": (1e-4, 1e3)}

    c: float = 1.0

    def fit(self, job: Job) -> Weights:
        inputs, target, weight = job.rows
        return {"line": fitted_line(flat(inputs), target, weight / weight.mean(), self.c)}

    def scores(self, weights: Weights, inputs: Array) -> Array:
        return flat(inputs) @ weights["line"][:-1] + weights["line"][-1]  # type: ignore[no-any-return]

    def is_sound(self, weights: Weights, shape: Shape) -> bool:
        return are_numbers(weights, {"line": (shape[0] * shape[1] + 1,)})


def fitted_line(inputs: Array, target: Array, weight: Array, c: float = 1.0) -> Array:
    """The coefficients of the log odds, and then the intercept. A target between 0 and 1 counts for both classes."""
    from sklearn.linear_model import LogisticRegression

    classes, shares = np.arange(2).repeat(len(inputs)), np.r_[weight * (1 - target), weight * target]
    model = LogisticRegression(C=c, max_iter=2000)
    model.fit(np.r_[inputs, inputs].astype(np.float64), classes, shares.astype(np.float64))
    return np.r_[model.coef_[0], model.intercept_]  # type: ignore[no-any-return]


def chance_of(scores: Array, line: Array) -> Array:
    return 0.5 + 0.5 * np.tanh((line[0] * scores + line[1]) / 2)  # type: ignore[no-any-return]
