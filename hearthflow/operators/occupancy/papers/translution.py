"""The operators `translution` and `window_baseline`, which read a window of all a room's sensors."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from hearthflow.arrays import Array
from hearthflow.errors import SettingError
from hearthflow.models.model import Model
from hearthflow.models.occupancy.papers.classifier import Classifier
from hearthflow.models.occupancy.papers.learner import Learner
from hearthflow.models.occupancy.papers.networks import PlainNetwork, Training, TranslutionNetwork
from hearthflow.models.occupancy.papers.random_forest import VotingForest
from hearthflow.models.occupancy.papers.svm import OneClassSvm
from hearthflow.models.occupancy.samples import Samples
from hearthflow.operators.occupancy.columns import MOTION, READINGS, ROLES, SINCE, SORT_OF_SLOT, Moments
from hearthflow.operators.occupancy.papers.base import (
    Count,
    Describer,
    Positive,
    Rate,
    Share,
    Size,
    Window,
    WithNetwork,
)
from hearthflow.operators.occupancy.papers.series import LatestSteps

_STATES = READINGS + len(ROLES)
_FEATURES = _STATES + 1
# Weather moves these levels from week to week, and a CO2 sensor's zero wanders. In standard deviations.
_DRIFT = {"temperature": 2.0, "humidity": 2.0, "outdoor_temperature": 2.0, "outdoor_humidity": 2.0, "co2": 0.5}
_Kernels = Annotated[
    list[Annotated[int, Field(ge=1, le=63)]],
    Field(min_length=1, max_length=8),
    BeforeValidator(lambda given: str(given).split(",") if isinstance(given, str | int) else given),
]


class SensorWindows(Describer):
    """A step is a reading or a change of state. It has the readings, the states, and the time since motion."""

    def __init__(self, window: int) -> None:
        self._latest = LatestSteps(window, _FEATURES)

    def features(self, moments: Moments) -> Array:
        row = moments.row
        stillness = np.log1p(row[:, MOTION + SINCE] * (1 - row[:, MOTION]))
        has_changed = (row[:, READINGS + SINCE : _STATES + SINCE] == 0).any(axis=1)
        return self._latest.windows(np.c_[row[:, :_STATES], stillness], (moments.fresh != 0) | has_changed)


class _OnWindows(WithNetwork):
    """Every sensor of the room is an input.

    - `window`: how many readings it looks back over.
    - `class_weights`: whether the occupied rows together count as much as the vacant ones.
    - `drop_sensors`: the chance that a sensor is hidden from a network in a training row.
    - `drift`: the size of the random offsets that temperature, humidity and CO2 get in a network's training.
    """

    window: Window = 10
    class_weights: bool = True
    drop_sensors: Share = 0.1
    drift: Annotated[float, Field(ge=0, le=100)] = 1.0

    def learner(self, is_refit: bool) -> Learner:
        raise NotImplementedError

    def model(self, is_refit: bool) -> Model[Samples]:
        return Classifier(self.learner(is_refit), self.window, self.class_weights)

    def training(self, is_refit: bool) -> Training:
        drift = [self.drift * _DRIFT.get(sort, 0) for sort in SORT_OF_SLOT] + [0.0] * (_FEATURES - READINGS)
        return replace(super().training(is_refit), drop_sensors=self.drop_sensors, drift=tuple(drift))

    def width(self) -> int:
        return self.window * _FEATURES

    def describer(self) -> Describer:
        return SensorWindows(self.window)


class Translution(_OnWindows):
    """Convolutions of several lengths and self-attention, mixed by a learned gate.

    - `gate`, `convolution`, `attention`: whether it has each part.
    - `dimension`, `blocks`, `heads`, `kernels`, `filters`, `feedforward`, `dropout`: its sizes, as published.

    >>> from hearthflow.testing import feed
    >>> feed(Translution(), [("10:00", "office_co2", 450), ("10:30", "office_co2", 900)])[-1][1:]
    ('office/occupied', 1.0)
    """

    NAME = "translution"
    FIXED = (
        "window",
        "gate",
        "convolution",
        "attention",
        "dimension",
        "blocks",
        "heads",
        "kernels",
        "filters",
        "feedforward",
    )

    gate: bool = True
    convolution: bool = True
    attention: bool = True
    dimension: Size = 64
    blocks: Annotated[int, Field(ge=1, le=16)] = 2
    heads: Size = 4
    kernels: _Kernels = [3, 5, 7]
    filters: Size = 64
    feedforward: Size = 128
    dropout: Share = 0.2
    max_steps: Count = 1500
    refit_steps: Count = 30

    def setup(self) -> None:
        super().setup()
        if not (self.convolution or self.attention):
            raise SettingError("convolution and attention cannot both be false.")
        if self.attention and self.dimension % self.heads:
            raise SettingError(f"dimension ({self.dimension}) must be a multiple of heads ({self.heads}).")

    def learner(self, is_refit: bool) -> Learner:
        return TranslutionNetwork(
            training=self.training(is_refit),
            dimension=self.dimension,
            blocks=self.blocks,
            heads=self.heads,
            kernels=tuple(self.kernels) if self.convolution else (),
            filters=self.filters,
            feedforward=self.feedforward,
            dropout=self.dropout,
            gate=self.gate,
            attention=self.attention,
        )


class WindowBaseline(_OnWindows):
    """The estimators that Translution is compared with, on the same windows.

    - `estimator`: "forest", "mlp", "one-class-svm", "cnn" or "rnn".
    - `trees`, `units`: the size of the forest, and of a network's layers.
    - `nu`, `gamma`: the share of vacant rows that the SVM may miss, and its kernel's narrowness.

    >>> from hearthflow.testing import feed
    >>> feed(WindowBaseline(estimator="mlp"), [("10:00", "kitchen_motion", "on")])[-1][1:]
    ('kitchen/occupied', 1.0)
    """

    NAME = "baseline"
    FIXED = ("estimator", "window", "units")

    estimator: Literal["forest", "mlp", "one-class-svm", "cnn", "rnn"] = "forest"
    trees: Size = 100
    units: Size = 64
    nu: Rate = OneClassSvm.nu
    gamma: Positive = OneClassSvm.gamma

    def learner(self, is_refit: bool) -> Learner:
        if self.estimator == "forest":
            return VotingForest(max_rows=self.most_rows(is_refit), trees=self.trees)
        if self.estimator == "one-class-svm":
            return OneClassSvm(max_rows=self.most_rows(is_refit), nu=self.nu, gamma=self.gamma)
        return PlainNetwork(training=self.training(is_refit), layers=self.estimator, units=self.units)
