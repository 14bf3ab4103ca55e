"""The operator `hourly_rate`."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from hearthflow.arrays import Array
from hearthflow.engine.context import Context
from hearthflow.engine.home import Home
from hearthflow.models.model import Model
from hearthflow.models.occupancy.papers.networks import ForestOnNetwork, RateNetwork
from hearthflow.models.occupancy.papers.random_forest import RandomForest
from hearthflow.models.occupancy.papers.regressor import Regressor, rate_of
from hearthflow.models.occupancy.samples import Samples
from hearthflow.operators.adaptation.adaptive import Table
from hearthflow.operators.occupancy import RATE
from hearthflow.operators.occupancy.columns import ROLES, SORT_OF_SLOT, Moments
from hearthflow.operators.occupancy.learning import Answers, Room, Taught
from hearthflow.operators.occupancy.papers.base import Count, Describer, Size, WithNetwork
from hearthflow.operators.occupancy.papers.hours import STATES, PastHour

_INPUTS = ("hour", *SORT_OF_SLOT, *ROLES)


class HourlyRate(WithNetwork):
    """Emit `ROOM/rate` for each hour that ends: the mean head count over the capacity, or else the occupied share.

    - `estimator`: "cnn-resnet-forest", or the baseline "cnn", "forest" or "cnn-forest".
    - `filters`, `units`: the width of the convolutions, and of the layer that the forest reads.
    - `trees`, `leaf`: the size of the forest, and the fewest hours in a leaf.
    - `cap`: the percentile below which, and as far from the top above which, an input is capped.

    >>> from hearthflow.testing import feed
    >>> feed(HourlyRate(), [("10:00", "office_co2", 450), ("10:30", "office_co2", 900)])[-1][1:]
    ('office/occupied', 1.0)
    """

    NAME = "rate"
    FIXED = ("estimator", "filters", "units")

    estimator: Literal["cnn-resnet-forest", "cnn", "forest", "cnn-forest"] = "cnn-resnet-forest"
    filters: Size = 8
    units: Size = 96
    trees: Size = 100
    leaf: Count = 5
    cap: Annotated[float, Field(ge=0, lt=50)] = 1
    epochs: Count = 70
    batch: Annotated[int, Field(ge=2, le=65_536)] = 16

    def model(self, is_refit: bool) -> Model[Samples]:
        is_residual = self.estimator == "cnn-resnet-forest"
        forest = RandomForest(max_rows=self.most_rows(is_refit), trees=self.trees, leaf=self.leaf)
        cnn = RateNetwork(
            training=self.training(is_refit), filters=self.filters, units=self.units, residual=is_residual
        )
        learner = {"cnn": cnn, "forest": forest}.get(self.estimator, ForestOnNetwork(network=cnn, forest=forest))
        return Regressor(learner, self.cap / 100)

    def width(self) -> int:
        return 1 + STATES

    def describer(self) -> Describer:
        return PastHour()

    def labels(self, room: Room, moments: Moments) -> tuple[Array, Array]:
        if self._learning:
            room.lessons.make_room_for(moments.people)
        hours: PastHour = room.own.describer
        return hours.labels(moments)

    def answer(self, room: Room, moments: Moments, features: Array, taught: Taught, ctx: Context) -> Answers:
        rate, chance = self.predicted(room, features).T
        return self.or_by_rule(room, moments, chance, chance >= 0.5) | {RATE: rate}

    def samples(self) -> dict[str, Samples]:
        """By room, a row for each labelled hour. Its `occupied` is a share, and its `rate` is never NaN."""
        return {room: rows._replace(rate=rate_of(rows)) for room, rows in super().samples().items()}

    def findings(self, home: Home) -> dict[str, Table]:
        rows = [row for room in self._rooms if self.weights(room) for row in self._importance(room)]
        return super().findings(home) | ({"importance": rows} if rows else {})

    def _importance(self, room: Room) -> Table:
        weights, sensors = self.weights(room), self._watcher.slots[room.number]
        order = np.argsort(-weights["importance"], kind="stable")
        return [
            {"room": room.name, "input": sensors.get(column - 1, _INPUTS[column]), "importance": share}
            for column, share in zip(
                weights["columns"][order].tolist(), weights["importance"][order].tolist(), strict=True
            )
        ]
