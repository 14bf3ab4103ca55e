"""The operator `residential`."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from hearthflow.arrays import Array
from hearthflow.engine.batch import Batch
from hearthflow.engine.context import Context
from hearthflow.engine.home import Home
from hearthflow.engine.parameters import PositiveDuration
from hearthflow.engine.times import micros
from hearthflow.errors import SettingError
from hearthflow.models.model import Model
from hearthflow.models.occupancy.papers.classifier import Classifier
from hearthflow.models.occupancy.papers.learner import Learner
from hearthflow.models.occupancy.papers.linear import Logistic
from hearthflow.models.occupancy.papers.networks import AttentionLstm
from hearthflow.models.occupancy.papers.svm import Svm
from hearthflow.models.occupancy.samples import Samples
from hearthflow.operators.adaptation.adaptive import Table
from hearthflow.operators.features.calendar import is_southern, season_index
from hearthflow.operators.occupancy.columns import Moments
from hearthflow.operators.occupancy.learning import Room
from hearthflow.operators.occupancy.papers.base import Describer, Positive, Rows, Share, Size, Window, WithNetwork
from hearthflow.operators.occupancy.papers.series import HeldFigures, LatestSteps, slots_of
from hearthflow.operators.rolling import moments as rolling
from hearthflow.operators.rolling.window import Extent
from hearthflow.operators.shared.transform import Readings

_CO2, _AIR = slots_of(["co2"]), slots_of(["co2", "temperature", "humidity"])
_AIR_BITS = sum(1 << slot for slot in _AIR)
_FEATURES, _SEASONS = len(_AIR) + len(_CO2), 4


class AirAndSlope(Describer):
    def __init__(self, slope_window: int, window: int) -> None:
        self._line, self._last_two = rolling.Moments(Extent(slope_window), 1), rolling.Moments(Extent(readings=2), 1)
        self._held, self._latest = HeldFigures(_CO2, 1), LatestSteps(window, _FEATURES)

    def features(self, moments: Moments) -> Array:
        values = np.c_[moments.row[:, _AIR], self._held.of(moments, self._slopes)]
        return self._latest.windows(values, moments.fresh & _AIR_BITS != 0)

    def _slopes(self, readings: Readings) -> list[Array]:
        """Where the window holds a single reading, the slope is from the one before."""
        slope, step = self._line.fitted(readings, 1), self._last_two.fitted(readings, 1)
        return [np.where(np.isnan(slope), step, slope)]


class Residential(WithNetwork):
    """A classifier of CO2, its slope, temperature and humidity, with its threshold chosen for F1.

    - `estimator`: "logistic" or "svm", which are also told the season, or "attention-lstm".
    - `slope_window`: the time over which the slope is fitted.
    - `validation`: the share of the rows, the latest, on which to choose. At 0 nothing is chosen.
    - `tune`: the number of trials in which each fit searches for `c` and `gamma`, or `units`, `layers` and `dropout`.
    - `class_weights`: whether the occupied rows together count as much as the vacant ones.
    - `c`, `gamma`: the cost of an error, and the kernel's narrowness.
    - `window`, `units`, `layers`, `dropout`: the LSTM's readings and sizes.

    >>> from hearthflow.testing import feed
    >>> feed(Residential(), [("10:00", "bedroom_co2", 450), ("10:30", "bedroom_co2", 900)])[-1][1:]
    ('bedroom/occupied', 1.0)
    """

    NAME = "residential"
    FIXED = ("estimator", "slope_window", "window", "units", "layers")

    estimator: Literal["logistic", "svm", "attention-lstm"] = "logistic"
    slope_window: PositiveDuration = timedelta(minutes=15)
    validation: Annotated[float, Field(ge=0, le=0.9)] = 0.25
    tune: Annotated[int, Field(ge=0, le=10_000)] = 0
    class_weights: bool = True
    c: Positive = Svm.c
    gamma: Positive = Svm.gamma
    window: Window = 20
    units: Size = 32
    layers: Annotated[int, Field(ge=1, le=8)] = 2
    dropout: Share = 0.2
    max_rows: Rows = 8000

    def setup(self) -> None:
        super().setup()
        if self.tune and not self.validation:
            raise SettingError("tune needs rows to validate on, so validation must be above 0.")
        self._is_southern = False

    def run(self, batch: Batch, until: int, ctx: Context) -> Iterator[Batch]:
        self._is_southern = is_southern(ctx.home)
        return super().run(batch, until, ctx)

    def model(self, is_refit: bool) -> Model[Samples]:
        return Classifier(self._learner(is_refit), self._steps, self.class_weights, self.validation, self.tune)

    def width(self) -> int:
        return self.window * _FEATURES if self._is_lstm else _FEATURES + _SEASONS

    def describer(self) -> Describer:
        return AirAndSlope(micros(self.slope_window), self._steps)

    def describe(self, room: Room, moments: Moments) -> Array:
        air = super().describe(room, moments)
        if self._is_lstm:
            return air
        seasons = np.eye(_SEASONS, dtype=np.float32)[season_index(moments.local, self._is_southern)]
        seasons[np.isnan(air).all(axis=1)] = np.nan  # The season alone is no reading.
        return np.concatenate([air, seasons], axis=1)

    def findings(self, home: Home) -> dict[str, Table]:
        rows = [
            {"room": room.name, "setting": name, "value": float(value)}
            for room in self._rooms
            for name, value in zip(self._learner(False).SPACE, self.weights(room).get("tuned", ()), strict=False)
        ]
        return super().findings(home) | ({"tuned": rows} if rows else {})

    @property
    def _is_lstm(self) -> bool:
        return self.estimator == "attention-lstm"

    @property
    def _steps(self) -> int:
        return self.window if self._is_lstm else 1

    def _learner(self, is_refit: bool) -> Learner:
        if self.estimator == "logistic":
            return Logistic(c=self.c)
        if self.estimator == "svm":
            return Svm(max_rows=self.most_rows(is_refit), c=self.c, gamma=self.gamma)
        training = self.training(is_refit)
        return AttentionLstm(training=training, units=self.units, layers=self.layers, dropout=self.dropout)
