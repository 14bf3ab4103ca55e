"""What the models that answer once a minute share: each answer is also turned into the chance of a turn-on."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hearthflow.arrays import Array
from hearthflow.models.lights.examples import Examples
from hearthflow.models.lights.snapshots import CLOCK_COLUMNS, clock_waves, snapshots
from hearthflow.models.lights.turn_on import no_chances
from hearthflow.models.model import Weights, drawn

_ROWS_TO_CALIBRATE = 2048
_LEAST_SLOPE = 0.05  # The chances keep the order of the model's own answers, even where those tell little.
_ASSUMED_TURN_ONS = 0.02


@dataclass(frozen=True)
class MinuteModel:
    """Among its weights, `size` has the numbers of inputs and lights that it was fitted on.

    `calibration` is [light, 3]: the slope and intercept from score to logit, and the light's usual logit.
    """

    SEES_SENSORS: ClassVar[bool] = True

    horizon: float  # Seconds.

    def fit(self, rows: Examples, start: Weights, seed: int) -> Weights:
        if not (rows.is_off & (rows.wait > 0)).any():
            return {}
        chance, inputs = np.random.default_rng(seed), self.inputs(rows)
        weights = self.fitted(rows, inputs, start, chance) | {"size": np.array([inputs.shape[1], rows.lights])}
        label, counts = rows.labels(self.horizon)
        places, weight = sampled(rows.weight, label & counts, _ROWS_TO_CALIBRATE, chance)
        scores = self.score(self.answers(weights, inputs, rows.number, rows.local, places))
        lines = [
            _calibration(own[known], hit[known], weight[known])
            for own, hit, known in zip(scores.T, label[places].T, counts[places].T, strict=True)
        ]
        return weights | {"calibration": np.array(lines)}

    def predict(self, weights: Weights, rows: Examples, carried: Weights) -> Array:
        """[row, target]: the answers to its own task."""
        found = no_chances(rows)
        if weights and len(rows):
            width, lights = weights["size"]
            latest = {"inputs": self.inputs(rows)[:, :width], "number": rows.number, "local": rows.local}
            joined = {name: np.concatenate([carried.get(name, own[:0]), own]) for name, own in latest.items()}
            places = np.arange(len(joined["number"]))
            found[:, :lights] = self.answers(weights, **joined, places=places[-len(rows) :])
            carried |= {name: own[places[::-1][: self.earlier_rows][::-1]] for name, own in joined.items()}
        return found

    def chances(self, weights: Weights, rows: Examples, answers: Array) -> Array:
        """[row, target]: the chance of a turn-on within the horizon, from what `predict` gave."""
        found = no_chances(rows)
        if weights:
            slope, intercept, usual = weights["calibration"].T
            logits = slope * self.score(answers[:, : len(slope)]) + intercept
            if self.SEES_SENSORS:  # What it says of a light that is on does not hold once that goes off.
                logits = np.where(rows.is_off[:, : len(slope)], logits, usual)
            found[:, : len(slope)] = sigmoid(logits)
        return found

    def check(self, weights: Weights, rows: Examples) -> bool:
        width, lights = weights["size"].tolist()
        fits = weights["size"].dtype.kind == "i" and CLOCK_COLUMNS <= width <= self.inputs(rows).shape[1]
        fits = fits and 0 < lights <= rows.lights and weights["calibration"].shape == (lights, 3)
        return fits and self.is_sound(weights, width, lights)

    def inputs(self, rows: Examples) -> Array:
        return snapshots(rows) if self.SEES_SENSORS else clock_waves(rows.local)

    @property
    def earlier_rows(self) -> int:
        """How many rows before its own an answer needs."""
        return 0

    def fitted(self, rows: Examples, inputs: Array, start: Weights, chance: np.random.Generator) -> Weights:
        raise NotImplementedError

    def answers(self, weights: Weights, inputs: Array, number: Array, local: Array, places: Array) -> Array:
        """[place, light], for the lights that it was fitted on."""
        raise NotImplementedError

    def score(self, answers: Array) -> Array:
        """The answers on a scale like a logit's, which rises as a turn-on gets likelier."""
        raise NotImplementedError

    def loss(self, weights: Weights, rows: Examples) -> float:
        raise NotImplementedError

    def is_sound(self, weights: Weights, width: int, lights: int) -> bool:
        raise NotImplementedError


def favour(weight: Array, is_rare: Array) -> Array:
    """How much more often to draw each row, so that up to half of all draws go to the lights' rare rows alike."""
    rare_weight = (is_rare * weight[:, None]).sum(axis=0, dtype=np.float64)
    shares = (is_rare / np.maximum(rare_weight, 1e-30)).sum(axis=1) / max(np.count_nonzero(rare_weight), 1)
    return 1 + shares * weight.sum(dtype=np.float64)  # type: ignore[no-any-return]


def sampled(weight: Array, is_rare: Array, most: int, chance: np.random.Generator) -> tuple[Array, Array]:
    """At most so many places, the rare rows by preference, and the weights that make them stand for all."""
    favoured = favour(weight, is_rare)
    places, weights = drawn(weight * favoured, most, chance)
    return places, weights / favoured[places]


def sigmoid(logits: Array) -> Array:
    return (1 + np.tanh(logits / 2)) / 2  # type: ignore[no-any-return]


def logit(chances: Array) -> Array:
    chances = np.clip(chances, 1e-6, 1 - 1e-6)
    return np.log(chances / (1 - chances))  # type: ignore[no-any-return]


def _calibration(score: Array, label: Array, weight: Array) -> tuple[float, float, float]:
    """Platt's scaling, which undoes class weights, smoothing and focus, whatever the model's own task is."""
    from sklearn.linear_model import LogisticRegression

    total = weight.sum()
    usual = float(logit((weight[label].sum() + _ASSUMED_TURN_ONS) / (total + 1)))
    centre = float((weight * score).sum() / total) if total else 0.0
    slope, intercept = _LEAST_SLOPE, usual
    if label.any() and not label.all():
        line = LogisticRegression(C=10, tol=1e-6, max_iter=1000)
        line.fit(score[:, None].astype(np.float64) - centre, label, weight)
        if line.coef_.item() > _LEAST_SLOPE:
            slope, intercept = line.coef_.item(), line.intercept_.item()
    return slope, intercept - slope * centre, usual
