"""Makes a predictor of any classifier that has `fit` and `predict_proba`, as scikit-learn's have.

They are not among the named operators, as a model file holds no Python object.
"""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator

from hearthflow.arrays import Array
from hearthflow.models.lights.examples import Examples
from hearthflow.models.lights.turn_on import TurnOnModel, no_chances
from hearthflow.models.model import Model, Weights
from hearthflow.models.occupancy.papers.classifier import Classifier
from hearthflow.models.occupancy.papers.learner import Job, Learner, Shape, flat
from hearthflow.models.occupancy.samples import Samples
from hearthflow.operators.lights.single import Single
from hearthflow.operators.occupancy.papers.base import Describer, OneModel, Window
from hearthflow.operators.occupancy.papers.translution import SensorWindows, WindowBaseline

_SUREST = 1 - 1e-6


def _classifier(given: object) -> object:
    if isinstance(given, type):
        raise ValueError(f"it must be an object, not a class: write {given.__name__}()")
    if not (hasattr(given, "fit") and hasattr(given, "predict_proba")):
        raise ValueError(f"{type(given).__name__} needs the methods fit and predict_proba")
    return given


_Estimator = Annotated[Any, AfterValidator(_classifier)]


class LightEstimator(Single):
    """Your `classifier`, fitted for each light on the features that `forest` sees."""

    classifier: _Estimator

    def models(self) -> dict[str, Model[Examples]]:
        return {"estimator": _ForEachLight(self.seconds, self.classifier)}


class RoomEstimator(OneModel):
    """Your `classifier`, fitted for each room on the last `window` readings of its sensors, standardised."""

    NAME = "estimator"

    classifier: _Estimator
    window: Window = 1

    def model(self, is_refit: bool) -> Model[Samples]:
        return Classifier(_ForRoom(classifier=self.classifier), self.window, class_weights=False)

    def width(self) -> int:
        return WindowBaseline(window=self.window).width()

    def describer(self) -> Describer:
        return SensorWindows(self.window)


@dataclass(frozen=True)
class _ForEachLight(TurnOnModel):
    classifier: Any

    def fit(self, rows: Examples, start: Weights, seed: int) -> Weights:
        (labels, counts), weights = rows.labels(self.horizon), {}
        for light in range(rows.lights):
            places = np.flatnonzero(counts[:, light])
            label, weight = labels[places, light], rows.weight[places]
            if label.any() and not label.all():
                weights[f"{light}.fitted"] = _fitted(self.classifier, _inputs(rows, places, light), label, seed)
                # Memory favours the rows before turn-ons, and so the odds are too high.
                weights[f"{light}.shift"] = np.log([weight[label].mean() / weight[~label].mean()])
        return weights | {"columns": np.array([len(rows.traits)])} if weights else {}

    def predict(self, weights: Weights, rows: Examples, carried: Weights) -> Array:
        chances = no_chances(rows)
        for light in range(rows.lights):
            if f"{light}.fitted" in weights and len(places := np.flatnonzero(rows.is_off[:, light])):
                inputs = _inputs(rows, places, light, weights["columns"][0])
                odds = np.exp(_log_odds(weights[f"{light}.fitted"], inputs) + weights[f"{light}.shift"])
                chances[places, light] = odds / (1 + odds)
        return chances

    def check(self, weights: Weights, rows: Examples) -> bool:
        return True


@dataclass(frozen=True, kw_only=True)
class _ForRoom(Learner):
    classifier: Any

    def fit(self, job: Job) -> Weights:
        return {"fitted": _fitted(self.classifier, flat(job.rows.inputs), job.rows.target, job.seed)}

    def scores(self, weights: Weights, inputs: Array) -> Array:
        return _log_odds(weights["fitted"], flat(inputs))

    def is_sound(self, weights: Weights, shape: Shape) -> bool:
        return True


def _inputs(rows: Examples, places: Array, light: int, columns: int | None = None) -> Array:
    """The light's own columns, and then the shared ones that there were at the fit."""
    return np.asarray(np.hstack([rows.own[places, light], rows.features[places, :columns]]) / np.float32(255))


def _fitted(classifier: Any, inputs: Array, label: Array, seed: int) -> Array:
    """A fresh copy, as an array of one object. What it leaves to chance follows the seed."""
    from sklearn.base import clone

    own, held = clone(classifier, safe=False), np.empty(1, object)
    settings = own.get_params() if hasattr(own, "get_params") else {}
    if unseeded := [name for name, value in settings.items() if name.endswith("random_state") and value is None]:
        own.set_params(**dict.fromkeys(unseeded, seed % 2**32))
    own.fit(inputs, label.astype(np.int64))
    held[0] = own
    return held


def _log_odds(fitted: Array, inputs: Array) -> Array:
    said = np.asarray(fitted[0].predict_proba(inputs), np.float64)
    if said.shape != (len(inputs), 2):
        raise ValueError(f"predict_proba must give the shape {(len(inputs), 2)}, a column a class, not {said.shape}")
    chance = said[:, 1].clip(1 - _SUREST, _SUREST)
    return np.asarray(np.log(chance / (1 - chance)))
