"""The event-LSTM one change at a time, compiled. It needs no torch, and gives the same for any size of batch."""

import math

import numpy as np

from hearthflow.arrays import Array, padded
from hearthflow.compiled import kernel, vectorised
from hearthflow.models.lights.examples import CLOCK_COLUMN
from hearthflow.models.model import Weights

EMBEDDING, HIDDEN = 32, 64  # A step's input is the event's embedding and that of the facts, so HIDDEN wide.
CLOCK_KNOTS, SHORTCUT_GAIN = 48, 3.0
_LAYERS = "facts", "first", "second", "head", "output"
_UNROLLED = 8


@kernel
def facts_of(features: Array, columns: Array, centre: Array, with_clock: bool) -> Array:
    """The time of day, shared between its two nearest half hours, and then the chosen columns, centred."""
    facts = np.zeros((len(features), CLOCK_KNOTS + len(columns)), np.float32)
    for row in range(len(features)):
        if with_clock:
            knot, share = divmod(features[row, CLOCK_COLUMN] * (CLOCK_KNOTS / 256), 1)
            facts[row, int(knot)], facts[row, int(knot + 1) % CLOCK_KNOTS] = 2 - 2 * share, 2 * share
        own, chosen = features[row], facts[row, CLOCK_KNOTS:]
        for place in range(len(columns)):
            chosen[place] = np.float32(own[np.uint64(columns[place])]) * np.float32(1 / 128) - centre[place]
    return facts


def run_through(weights: Weights, tokens: Array, facts: Array, carried: Weights) -> Array:
    """[row, light]. `carried` keeps the state, and the weights in the layout that is fastest to run."""
    if "state" not in carried:
        carried |= _laid_out(weights) | {"state": np.zeros((2, 3 * HIDDEN), np.float32)}
    return _run(tokens, facts, weights["embedding.weight"], tuple(carried[name] for name in _LAYERS), carried["state"])


def _laid_out(weights: Weights) -> Weights:
    """Each layer as [input, output], with its bias as the last row. The facts' layer also gives the shortcut."""
    laid_out, horizons = {}, len(weights["output.bias"]) // len(weights["shortcut.bias"])
    matrices, biases = (
        {
            "facts": np.concatenate([weights[f"facts.{part}"], SHORTCUT_GAIN * weights[f"shortcut.{part}"]]),
            "head": weights[f"head.{part}"],
            "output": weights[f"output.{part}"][::horizons],
        }
        for part in ("weight", "bias")
    )
    for number, name in enumerate(("first", "second")):
        matrices[name] = np.hstack([weights[f"lstm.weight_{side}_l{number}"] for side in ("ih", "hh")])
        biases[name] = weights[f"lstm.bias_ih_l{number}"] + weights[f"lstm.bias_hh_l{number}"]
    for name, matrix in matrices.items():
        inputs, outputs = (-(-size // _UNROLLED) * _UNROLLED for size in matrix.T.shape)
        laid_out[name] = padded(matrix.T.astype(np.float32), (inputs + 1, outputs if name == "facts" else len(matrix)))
        laid_out[name][-1, : len(matrix)] = biases[name]
    return laid_out


@kernel
def _run(tokens: Array, facts: Array, embedding: Array, layers: tuple[Array, ...], state: Array) -> Array:
    """A layer's state is its input, its output and its cell."""
    from_facts, _, _, to_head, to_output = layers
    given, found = np.zeros(len(from_facts), np.float32), np.empty(from_facts.shape[1], np.float32)
    gates, head = np.empty(4 * HIDDEN, np.float32), np.zeros(len(to_output), np.float32)
    chances = np.empty((len(tokens), to_output.shape[1]), np.float32)
    for row in range(len(tokens)):
        for place in range(facts.shape[1]):
            given[place] = facts[row, place]
        _affine(from_facts, given, found)
        for place in range(EMBEDDING):
            state[0, place], state[0, EMBEDDING + place] = embedding[tokens[row], place], found[place]
        for layer in range(2):
            _affine(layers[1 + layer], state[layer], gates)
            _update(gates, state[layer, HIDDEN : 2 * HIDDEN], state[layer, 2 * HIDDEN :])
            for place in range(HIDDEN * (layer == 0)):
                state[1, place] = state[0, HIDDEN + place]
        _affine(to_head, state[1, HIDDEN:], head[: to_head.shape[1]])
        for place in range(len(head)):
            head[place] = max(head[place], np.float32(0))
        _affine(to_output, head, chances[row])
        for light in range(chances.shape[1]):
            chances[row, light] = 1 / (1 + math.exp(-chances[row, light] - found[EMBEDDING + light]))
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
