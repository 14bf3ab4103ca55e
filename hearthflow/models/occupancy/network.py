"""A small perceptron that is trained by torch and run by a kernel, so that a replay never loads torch."""

from functools import cache
from pathlib import Path

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import kernel, vectorised
from hearthflow.models.model import Weights

PRETRAINED = Path(__file__).with_name("pretrained.npz")
HIDDEN = 64, 32
Layers = tuple[Array, Array, Array]  # Each is [input, output], and its last row is the bias.


@cache
def pretrained() -> Weights:
    with np.load(PRETRAINED) as file:
        return dict(file)


def layers_of(weights: Weights, name: str) -> Layers:
    return weights[f"{name}.0"], weights[f"{name}.1"], weights[f"{name}.2"]


@kernel
def logits(rows: Array, layers: Layers) -> Array:
    """It reads as many of the first columns as it has inputs."""
    found = np.empty(len(rows), np.float32)
    first, second = np.empty(HIDDEN[0], np.float32), np.empty(HIDDEN[1], np.float32)
    places = np.empty(rows.shape[1] + HIDDEN[0] + 4, np.uint32)
    for row in range(len(rows)):
        _layer(rows[row], layers[0], places, first)
        _layer(first, layers[1], places, second)
        total = layers[2][-1, 0]
        for unit in range(len(second)):
            total += second[unit] * layers[2][unit, 0]
        found[row] = total
    return found


@vectorised
def _layer(inputs: Array, weights: Array, places: Array, out: Array) -> None:
    """Most inputs are 0. The others are added four at a time, which saves loading and storing the sums."""
    count = np.uint32(0)
    for place in range(len(weights) - 1):
        places[count] = place
        count += np.uint32(inputs[place] != 0)
    for unit in range(len(out)):
        out[unit] = weights[len(weights) - 1, unit]
    whole = np.int64(count) // 4 * 4
    for first in range(0, whole, 4):
        a, b, c, d = places[first], places[first + 1], places[first + 2], places[first + 3]
        at_a, at_b, at_c, at_d = inputs[a], inputs[b], inputs[c], inputs[d]
        for unit in range(len(out)):
            out[unit] += (
                at_a * weights[a, unit] + at_b * weights[b, unit] + at_c * weights[c, unit] + at_d * weights[d, unit]
            )
    for place in places[whole:count]:
        for unit in range(len(out)):
            out[unit] += inputs[place] * weights[place, unit]
    for unit in range(len(out)):
        out[unit] = max(out[unit], np.float32(0))
