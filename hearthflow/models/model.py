"""What a model that is refitted must offer."""

from typing import Protocol, TypeVar

import numpy as np

from hearthflow.arrays import Array

Weights = dict[str, Array]  # Empty for a model that has not been fitted.
Rows = TypeVar("Rows", contravariant=True)


class Model(Protocol[Rows]):
    """It holds settings only. All that it has learned is in its weights, so a fit can run beside the stream."""

    def fit(self, rows: Rows, start: Weights, seed: int) -> Weights:
        """New weights, or none if the rows teach nothing. `start` are those in use, to fine-tune."""

    def predict(self, weights: Weights, rows: Rows, carried: Weights) -> Array:
        """[row, target], NaN where it cannot say. What it needs of earlier rows it keeps in `carried`."""

    def loss(self, weights: Weights, rows: Rows) -> float:
        """The mean loss, by which two sets of weights are compared."""

    def check(self, weights: Weights, rows: Rows) -> bool:
        """Whether weights from a file are safe to run on rows of this shape."""


def log_loss(chance: Array, label: Array, weight: Array) -> float:
    """The weighted mean. Where there is no chance, the labels' own rate stands in."""
    total = float(weight.sum(dtype=np.float64))
    if not total:
        return 0.0
    chance = np.where(np.isnan(chance), (weight * label).sum() / total, chance).clip(1e-3, 1 - 1e-3)
    return float(-(weight * np.log(np.where(label, chance, 1 - chance))).sum(dtype=np.float64) / total)


def drawn(weight: Array, most: int, chance: np.random.Generator) -> tuple[Array, Array]:
    """At most so many places, the heavy ones by preference, and the weights that make them stand for all.

    >>> places, weights = drawn(np.ones(1000), 100, np.random.default_rng(0))
    >>> len(places), bool(800 < weights.sum() < 1200)
    (100, True)
    """
    if len(weight) <= most:
        return np.arange(len(weight)), weight
    priority = weight / (1 - chance.random(len(weight)))
    order = np.argpartition(-priority, most)
    places = np.sort(order[:most])
    return places, np.maximum(weight[places], priority[order[most]]).astype(weight.dtype)
