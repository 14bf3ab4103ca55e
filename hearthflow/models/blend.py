"""Blends several models' chances for each target, with the weights that would have had the least recent loss.

It is a logistic regression on the members' logits, so the result is calibrated too. Each labelled row adds its part
of a quadratic model of the loss, which is all that has to be kept.
"""

import math
from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array, padded
from hearthflow.compiled import inlined, kernel

_CENTRE, _LEAST = -3.0, 2e-4
_HALF_LIFE_DAYS = 45
# How hard the members' weights and the bias are held at their start. Rows come in bursts, so they overstate.
_HOLD_WEIGHTS, _HOLD_BIAS = 1500.0, 100.0


class Blend(NamedTuple):
    weights: Array  # [target, member], and last the bias.
    curvature: Array
    slope: Array


def with_room(blend: Blend | None, targets: int, start: Array) -> Blend:
    size = len(start) + 1
    old = blend or Blend(np.zeros((0, size)), np.zeros((0, size, size)), np.zeros((0, size)))
    new = Blend(*(padded(own, (targets, *own.shape[1:])) for own in old))
    new.weights[len(old.weights) :, :-1] = start
    return new


def end_day(blend: Blend, start: Array) -> None:
    """Let the past fade, and find the best weights that are not negative."""
    for own in (blend.curvature, blend.slope):
        own *= 0.5 ** (1 / _HALF_LIFE_DAYS)
    hold = np.tile([*[_HOLD_WEIGHTS] * len(start), _HOLD_BIAS], (len(blend.weights), 1))
    wanted = np.tile([*start, 0.0], (len(hold), 1))
    for _ in range(len(start)):
        curvature = blend.curvature + hold[:, None] * np.eye(len(start) + 1)
        blend.weights[:] = np.linalg.solve(curvature, (blend.slope + hold * wanted)[..., None])[..., 0]
        if not (negative := blend.weights[:, :-1] < -1e-4).any():
            break
        hold[:, :-1][negative], wanted[:, :-1][negative] = 1e12, 0


@kernel
def predict(blend: Blend, said: Array, asked: Array) -> Array:
    """`said` is [row, target, member]. The first member speaks for any that gives NaN."""
    chances, logits = np.zeros(asked.shape, np.float32), np.ones(said.shape[2] + 1)
    for row, target in np.ndindex(asked.shape):
        if asked[row, target]:
            chances[row, target] = 1 / (
                1 + math.exp(-_CENTRE - _blended(blend.weights[target], said[row, target], logits))
            )
    return chances


@kernel
def learn(blend: Blend, said: Array, label: Array, counts: Array) -> None:
    logits = np.ones(said.shape[2] + 1)
    for row, target in np.ndindex(label.shape):
        if counts[row, target]:
            logit = _blended(blend.weights[target], said[row, target], logits)
            chance = 1 / (1 + math.exp(-_CENTRE - logit))
            error = 1 - chance if label[row, target] else -chance
            bend = max(chance * (1 - chance), abs(error) / 8)  # A surprise must not throw the weights far.
            for one in range(len(logits)):
                blend.slope[target, one] += logits[one] * (bend * logit + error)
                for other in range(len(logits)):
                    blend.curvature[target, one, other] += bend * logits[one] * logits[other]


@inlined
def _blended(weights: Array, said: Array, logits: Array) -> float:
    """Fills in the members' logits. Those and the result are measured from the centre."""
    total = weights[-1]
    for member in range(len(said)):
        chance = said[member] if said[member] == said[member] else said[0]
        logits[member] = math.log(np.float32((chance + _LEAST) / (1 - chance + _LEAST))) - _CENTRE
        total += weights[member] * logits[member]
    return float(total)
