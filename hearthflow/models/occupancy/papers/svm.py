"""Support vector machines with a radial kernel, fitted by scikit-learn and kept as arrays."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from hearthflow.arrays import Array
from hearthflow.models.model import Weights
from hearthflow.models.occupancy.papers.learner import Job, Learner, Shape, are_numbers, flat

_ROWS_AT_ONCE = 256


@dataclass(frozen=True, kw_only=True)
class _Machine(Learner):
    GIVES_LOG_ODDS: ClassVar[bool] = False

    max_rows: int
    gamma: float = 1.0  # It is divided by the number of inputs.

    def scores(self, weights: Weights, inputs: Array) -> Array:
        vectors, (gamma, bias) = weights["vectors"], weights["kernel"]
        scores, squares = np.empty(len(inputs)), np.square(vectors).sum(axis=1)
        for first in range(0, len(inputs), _ROWS_AT_ONCE):
            rows = flat(inputs[first : first + _ROWS_AT_ONCE]).astype(np.float64)
            distances = np.square(rows).sum(axis=1)[:, None] + squares - 2 * rows @ vectors.T
            scores[first : first + _ROWS_AT_ONCE] = np.exp(-gamma * distances) @ weights["duals"] + bias
        return scores

    def is_sound(self, weights: Weights, shape: Shape) -> bool:
        count = weights.get("duals", np.zeros(0)).size
        shapes = {"duals": (count,), "vectors": (count, shape[0] * shape[1]), "kernel": (2,)}
        return are_numbers(weights, shapes) and bool(weights["kernel"][0] > 0)


@dataclass(frozen=True, kw_only=True)
class Svm(_Machine):
    SPACE: ClassVar[dict[str, tuple[float, float]]] = {"c": (1e-2, 1e2), "gamma": (1e-2, 1e1)}

    c: float = 1.0

    def fit(self, job: Job) -> Weights:
        from sklearn.svm import SVC

        inputs, target, weight = job.rows.at_most(self.max_rows, job.seed)
        if target.min() == target.max():
            return {}
        return _exported(SVC(C=self.c, gamma=self.gamma / inputs[0].size).fit(flat(inputs), target, weight), 1)


@dataclass(frozen=True, kw_only=True)
class OneClassSvm(_Machine):
    """It learns the vacant room, and takes whatever is unlike that for an occupied one."""

    nu: float = 0.05

    def fit(self, job: Job) -> Weights:
        from sklearn.svm import OneClassSVM

        inputs, _, weight = job.rows.take(job.rows.target == 0).at_most(self.max_rows, job.seed)
        machine = OneClassSVM(nu=self.nu, gamma=self.gamma / inputs[0].size).fit(flat(inputs), sample_weight=weight)
        return _exported(machine, -1 / machine.dual_coef_.sum())


def _exported(machine: Any, factor: float) -> Weights:
    return {
        "vectors": machine.support_vectors_.astype(np.float64),
        "duals": factor * machine.dual_coef_[0],
        "kernel": np.array([machine.gamma, factor * machine.intercept_[0]]),
    }
