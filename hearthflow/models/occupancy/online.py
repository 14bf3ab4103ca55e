"""Corrects an estimate after every label: a Bayesian logistic regression whose weights start at 0.

It keeps their covariance, so a label moves most what it is least sure of, and the last hour's labels count no more
than any other's. That is what lets it go on predicting when they stop.
"""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import kernel, vectorised

_FORGOTTEN_A_DAY = 1 / 200


def untaught(inputs: int) -> Array:
    """The covariance, and last a row of weights."""
    return np.eye(inputs + 1, inputs)


def end_day(belief: Array) -> None:
    belief[:-1] += _FORGOTTEN_A_DAY * (np.eye(len(belief) - 1) - belief[:-1])


@kernel
def predict_and_learn(belief: Array, asked: Array, taught: Array, label: Array, worth: Array) -> Array:
    """The logits for `asked`. After each, it learns from that row of `taught`. A row's last column is the estimate."""
    found, pull = np.empty(len(asked)), np.empty(belief.shape[1])
    for row in range(len(asked)):
        found[row] = asked[row, -1] + _dot(belief[-1], asked[row])
        if label[row] >= 0:
            _learn(belief, taught[row], label[row], worth[row], pull)
    return found


@vectorised
def _dot(weights: Array, inputs: Array) -> float:
    total = 0.0
    for place in range(len(weights)):
        total += weights[place] * inputs[place]
    return total


@vectorised
def _learn(belief: Array, inputs: Array, label: float, worth: float, pull: Array) -> None:
    size = len(pull)
    pull[:] = 0
    for one in range(size):
        for other in range(size * (inputs[one] != 0)):
            pull[other] += belief[one, other] * inputs[one]
    chance = 1 / (1 + np.exp(-inputs[size] - _dot(belief[size], inputs)))
    error = label - chance
    bend = worth * max(chance * (1 - chance), abs(error) / 4, 0.01)  # A surprise must not throw the weights far.
    damping = 1 / (1 + bend * _dot(pull, inputs))
    for one in range(size):
        belief[size, one] += pull[one] * worth * error * damping
        step = pull[one] * bend * damping
        for other in range(size * (step != 0)):
            belief[one, other] -= step * pull[other]
