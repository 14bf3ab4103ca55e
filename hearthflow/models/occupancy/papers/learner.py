"""What an estimator must offer to be used for occupancy or for a rate."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from hearthflow.arrays import Array
from hearthflow.models.model import Weights, drawn

Shape = tuple[int, ...]


class Part(NamedTuple):
    """Rows to learn from, or to validate on."""

    inputs: Array  # [row, step, input], standardised; NaN where a reading is missing.
    target: Array
    weight: Array

    def take(self, rows: slice | Array) -> "Part":
        return Part(*(column[rows] for column in self))

    def at_most(self, rows: int, seed: int) -> "Part":
        """A sample that stands for all, with weights of mean 1."""
        places, weight = drawn(self.weight, rows, np.random.default_rng(seed))
        return Part(self.inputs[places], self.target[places], weight / weight.mean())


class Job(NamedTuple):
    """One fit. `columns` says which of a step's features each input is."""

    rows: Part
    columns: Array
    start: Weights
    seed: int
    validation: Part | None = None


@dataclass(frozen=True, kw_only=True)
class Learner:
    """It gives a score for each row: a rate, or a number that is above 0 for an occupied room."""

    SPACE: ClassVar[dict[str, tuple[float, float]]] = {}  # The range of each setting that can be tuned.
    GIVES_LOG_ODDS: ClassVar[bool] = True

    def fit(self, job: Job) -> Weights:
        raise NotImplementedError

    def fit_again(self, job: Job) -> Weights:
        """Learn from the validation rows too. `job.start` was fitted without them."""
        return self.fit(job)

    def scores(self, weights: Weights, inputs: Array) -> Array:
        raise NotImplementedError

    def is_sound(self, weights: Weights, shape: Shape) -> bool:
        """Whether weights from a file are safe to run on rows of this (steps, inputs)."""
        raise NotImplementedError


def flat(inputs: Array) -> Array:
    """[row, step and input]. A missing reading is its sensor's mean."""
    return np.where(np.isnan(inputs), np.float32(0), inputs).reshape(len(inputs), inputs.shape[1] * inputs.shape[2])


def are_numbers(weights: Weights, shapes: Mapping[str, Shape], dtype: type = np.float64) -> bool:
    """Whether the named arrays are there, finite, and of these shapes."""
    return all(
        name in weights
        and (weights[name].shape, weights[name].dtype) == (shape, np.dtype(dtype))
        and bool(np.isfinite(weights[name]).all())
        for name, shape in shapes.items()
    )
