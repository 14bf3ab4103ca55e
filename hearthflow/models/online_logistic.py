"""Logistic regression for many targets at once, learned one example at a time.

Examples come in bursts that look alike, and a learner that sees only the newest swings after each burst. So
every new example is followed by a few from a bounded memory, in which the rare positives have their own half.
"""

import math
from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array, padded
from hearthflow.compiled import inlined, vectorised

NO_LABEL = -1

_REMEMBERED = 8192  # Examples with a positive label, and as many without.
_REHEARSALS = 2
_POSITIVE_SHARE = 0.3
_RATE, _WARM_UP, _SHRINKAGE = 0.4, 10.0, 0.015
_FORGETTING = 1e-4  # Keeps the step from dying away, so that a change of habits is still learned after years.
_FIRST_LOGIT = -3.0
_MEAN_SPAN = 10_000
_LEVELS = 255  # Features lie between 0 and 1, and are stored as bytes.
# Whole SIMD blocks: columns of zeros then change no sum, whenever they are added.
_WIDTH_STEP = 64


class OnlineLogistic(NamedTuple):
    """The arrays that the functions below work on."""

    weights: Array  # [target, feature]
    bias: Array
    squared_errors: Array
    mean: Array  # Features are centred, which lets plain gradient steps converge.
    examples: Array  # The memory: rows without a positive label at even places, and with one at odd places.
    labels: Array
    seen: Array  # Examples of the two sorts so far.
    lessons: Array  # Also counts those of an earlier run, whose memory is gone.
    random: Array
    # Of the example in hand:
    centred: Array
    asked: Array  # The targets that it has a label for. The last entry is their number.
    chances: Array
    steps: Array


def untrained() -> OnlineLogistic:
    return OnlineLogistic(
        weights=np.zeros((0, 0), np.float32),
        bias=np.zeros(0),
        squared_errors=np.zeros(0),
        mean=np.zeros(0, np.float32),
        examples=np.zeros((0, 0), np.uint8),
        labels=np.zeros((0, 0), np.int8),
        seen=np.zeros(2, np.int64),
        lessons=np.zeros(1, np.int64),
        random=np.ones(1, np.uint64),
        centred=np.zeros(0, np.float32),
        asked=np.zeros(1, np.uint32),
        chances=np.zeros(0),
        steps=np.zeros(0),
    )


def with_room(model: OnlineLogistic, targets: int, features: int, new_examples: int) -> OnlineLogistic:
    """The model, enlarged if it has to be."""
    rows = 2 * min(_REMEMBERED, max(model.seen.tolist()) + new_examples)
    if targets <= len(model.bias) and features <= len(model.mean) and rows <= len(model.examples):
        return model
    targets = max(targets, len(model.bias))
    width = max(-(-features // _WIDTH_STEP) * _WIDTH_STEP, len(model.mean))
    rows = max(1 << (rows - 1).bit_length(), len(model.examples))
    return model._replace(
        weights=padded(model.weights, (targets, width)),
        bias=padded(model.bias, (targets,), _FIRST_LOGIT),
        squared_errors=padded(model.squared_errors, (targets,)),
        mean=padded(model.mean, (width,)),
        examples=padded(model.examples, (rows, width)),
        labels=padded(model.labels, (rows, targets), NO_LABEL),
        centred=padded(model.centred, (width,)),
        asked=padded(model.asked, (targets + 1,)),
        chances=padded(model.chances, (targets,)),
        steps=padded(model.steps, (targets,)),
    )


@vectorised
def encode(features: Array, example: Array) -> None:
    """Store a feature row as bytes."""
    for column in range(len(features)):
        level = features[column] * np.float32(_LEVELS) + np.float32(0.5)
        example[column] = np.int32(min(level, np.float32(_LEVELS)) if level > 0 else np.float32(0))
    for column in range(len(features), len(example)):
        example[column] = 0


@vectorised
def predict(model: OnlineLogistic, example: Array, labels: Array) -> None:
    """Fill in `model.chances` for the targets that have a label."""
    centred, mean, chances = model.centred, model.mean, model.chances
    for column in range(len(mean)):
        centred[column] = np.float32(example[column]) * np.float32(1 / _LEVELS) - mean[column]
    # Short loops over the targets, here and in _step, let the processor overlap their slow divisions.
    count = 0
    for target in range(len(labels)):
        model.asked[count] = target
        count += labels[target] != NO_LABEL
    model.asked[-1] = count
    for target in model.asked[:count]:
        weights, total = model.weights[target], np.float32(0)
        for column in range(len(centred)):
            total += weights[column] * centred[column]
        chances[target] = total + model.bias[target]
    for target in model.asked[:count]:
        chances[target] = 1 / (1 + math.exp(-chances[target]))


@inlined
def learn(model: OnlineLogistic, example: Array, labels: Array) -> None:
    """Learn from an example with a label for each target: 0, 1 or NO_LABEL."""
    _remember(model, example, labels)
    predict(model, example, labels)
    model.lessons[0] += 1
    _step(model, labels, 1.0 if model.lessons[0] > 1 else 0.0)  # The first example only sets the mean.
    _add_to(model.mean, np.float32(1), np.float32(1 / min(model.lessons[0], _MEAN_SPAN)), model.centred)

    true_share = model.seen[1] / (model.seen[0] + model.seen[1])
    drawn_share = max(true_share, _POSITIVE_SHARE) if true_share > 0 else 0.0
    for _ in range(_REHEARSALS):
        positive = int(_random(model) < drawn_share)
        place = 2 * int(_random(model) * min(model.seen[positive], _REMEMBERED)) + positive
        predict(model, model.examples[place], model.labels[place])
        # The weight undoes the favour shown to positives, so chances stay calibrated.
        _step(
            model, model.labels[place], true_share / drawn_share if positive else (1 - true_share) / (1 - drawn_share)
        )


@inlined
def _remember(model: OnlineLogistic, example: Array, labels: Array) -> None:
    positive = 0
    for label in labels:
        positive |= label == 1
    # Replacing at random lets old examples fade gradually.
    row = model.seen[positive] if model.seen[positive] < _REMEMBERED else int(_random(model) * _REMEMBERED)
    model.seen[positive] += 1
    _copy(example, model.examples[2 * row + positive])
    _copy(labels, model.labels[2 * row + positive])


@inlined
def _step(model: OnlineLogistic, labels: Array, weight: float) -> None:
    """One gradient step on the example that was last predicted."""
    asked, steps = model.asked[: model.asked[-1]], model.steps
    for target in asked:
        error = weight * (model.chances[target] - labels[target])
        model.squared_errors[target] += error * error - _FORGETTING * abs(error) * model.squared_errors[target]
        steps[target] = _RATE * error / math.sqrt(model.squared_errors[target] + _WARM_UP)
        model.bias[target] -= 2 * steps[target]
    for target in asked:
        keep = 1 - _SHRINKAGE * abs(steps[target])
        _add_to(model.weights[target], np.float32(keep), np.float32(-steps[target]), model.centred)


@vectorised
def _add_to(values: Array, keep: np.float32, factor: np.float32, others: Array) -> None:
    for column in range(len(values)):
        value = keep * values[column] + factor * others[column]
        # Unused columns decay towards zero, and subnormal numbers would slow every later sum.
        values[column] = value if abs(value) > np.float32(1e-12) else np.float32(0)


@inlined
def _copy(source: Array, target: Array) -> None:
    for column in range(len(source)):
        target[column] = source[column]


@inlined
def _random(model: OnlineLogistic) -> float:
    """Uniform in [0, 1). The generator's state is in the model, so a restored one continues the same way."""
    model.random[0] = model.random[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float((model.random[0] >> np.uint64(32)) / 2**32)
