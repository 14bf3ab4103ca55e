"""The event-LSTM one change at a time, compiled. It needs no torch, and gives the same for any size of batch."""

import math

import numpy as np

from hearthflow.arrays import Array, padded
from hearthflow.compiled import kernel, vectorised
from hearthflow.models.model import Weights

EMBEDDING, HIDDEN = 32, 64  # A step's input is the event's embedding and that of the facts, so HIDDEN wide.
_LAYERS = "facts", "first", "second", "head", "output"
_UNROLLED = 8


def run_through(weights: Weights, tokens: Array, features: Array, carried: Weights, outputs_per_light: int) -> Array:
    """[row, light]. `carried` keeps the state, and the weights in the layout that is fastest to run."""
    if not carried.keys() >= {"state"}:
        carried |= _laid_out(weights, outputs_per_light) | {"state": np.zeros((2, 3 * HIDDEN), np.float32)}
    inputs = weights["embedding.weight"], weights["columns"], weights["centre"]
    return _run(tokens, features, inputs, tuple(carried[name] for name in _LAYERS), carried["state"])


def _laid_out(weights: Weights, outputs_per_light: int) -> Weights:
    """Each layer as [input, output], with its bias as the last row."""
    layers = {name: (weights[f"{name}.weight"], weights[f"{name}.bias"]) for name in ("facts", "head", "output")}
    layers["output"] = layers["output"][0][::outputs_per_light], layers["output"][1][::outputs_per_light]
    for number, name in enumerate(("first", "second")):
        inner, outer = (f"lstm.{{}}_{side}_l{number}" for side in ("ih", "hh"))
        matrix = np.hstack([weights[inner.format("weight")], weights[outer.format("weight")]])
        layers[name] = matrix, weights[inner.format("bias")] + weights[outer.format("bias")]
    laid_out = {}
    for name, (matrix, bias) in layers.items():
        inputs = -(-matrix.shape[1] // _UNROLLED) * _UNROLLED
        laid_out[name] = padded(matrix.T.astype(np.float32), (inputs + 1, len(bias)))
        laid_out[name][-1] = bias
    return laid_out


@kernel
def _run(tokens: Array, features: Array, inputs: tuple[Array, ...], layers: tuple[Array, ...], state: Array) -> Array:
    """A layer's state is its input, its output and its cell."""
    embedding, columns, centre = inputs
    to_facts, _, _, to_head, to_output = layers
    facts, head = np.zeros(len(to_facts), np.float32), np.zeros(len(to_output), np.float32)
    gates, chances = np.empty(4 * HIDDEN, np.float32), np.empty((len(tokens), to_output.shape[1]), np.float32)
    for row in range(len(tokens)):
        for place in range(len(columns)):
            facts[place] = np.float32(features[row, columns[place]]) * np.float32(1 / 128) - centre[place]
        _affine(to_facts, facts, gates[:EMBEDDING])
        for place in range(EMBEDDING):
            state[0, place], state[0, EMBEDDING + place] = embedding[tokens[row], place], _tanh(gates[place])
        for layer in range(2):
            _affine(layers[1 + layer], state[layer], gates)
            _update(gates, state[layer, HIDDEN : 2 * HIDDEN], state[layer, 2 * HIDDEN :])
            if layer == 0:
                for place in range(HIDDEN):
                    state[1, place] = state[0, HIDDEN + place]
        _affine(to_head, state[1, HIDDEN:], head[: to_head.shape[1]])
        for place in range(len(head)):
            head[place] = max(head[place], np.float32(0))
        _affine(to_output, head, chances[row])
        for light in range(chances.shape[1]):
            chances[row, light] = 1 / (1 + math.exp(-chances[row, light]))
    return chances


@vectorised
def _affine(layer: Array, inputs: Array, outputs: Array) -> None:
    for place in range(len(outputs)):
        outputs[place] = layer[-1, place]
    for first in range(0, len(layer) - 1, _UNROLLED):
        own, rows = inputs[first:], layer[first:]
        a, b, c, d, e, f, g, h = own[0], own[1], own[2], own[3], own[4], own[5], own[6], own[7]
        for place in range(len(outputs)):
            some = a * rows[0, place] + b * rows[1, place] + c * rows[2, place] + d * rows[3, place]
            outputs[place] += some + e * rows[4, place] + f * rows[5, place] + g * rows[6, place] + h * rows[7, place]


@vectorised
def _update(gates: Array, output: Array, cell: Array) -> None:
    for place in range(len(cell)):
        entry, keep = _sigmoid(gates[place]), _sigmoid(gates[HIDDEN + place])
        # Training sees short sequences, so a cell that only ever adds must not grow without end.
        cell[place] = min(
            max(keep * cell[place] + entry * _tanh(gates[2 * HIDDEN + place]), np.float32(-32)), np.float32(32)
        )
        output[place] = _sigmoid(gates[3 * HIDDEN + place]) * _tanh(cell[place])


@vectorised
def _sigmoid(value: np.float32) -> np.float32:
    return np.float32(0.5) + np.float32(0.5) * _tanh(np.float32(0.5) * value)


@vectorised
def _tanh(value: np.float32) -> np.float32:
    """Lambert's continued fraction, good to 0.0001. Unlike the library's function, it can use SIMD."""
    value = min(max(value, np.float32(-4.97)), np.float32(4.97))
    square = value * value
    above = np.float32(135135) + square * (np.float32(17325) + square * (np.float32(378) + square))
    below = np.float32(135135) + square * (np.float32(62370) + square * (np.float32(3150) + square * np.float32(28)))
    return value * above / below
