"""The operator `occupancy`."""

from dataclasses import dataclass

import numpy as np

from hearthflow.arrays import Array
from hearthflow.engine.context import Context
from hearthflow.engine.times import DAY, HOUR
from hearthflow.models.model import Model, Weights, log_loss
from hearthflow.models.occupancy.samples import Samples
from hearthflow.operators.occupancy import CHANCE, OCCUPIED
from hearthflow.operators.occupancy.columns import Moments
from hearthflow.operators.occupancy.learning import Answers, Room, RoomLearning, Taught


@dataclass(frozen=True)
class _Hours:
    def fit(self, rows: Samples, start: Weights, seed: int) -> Weights:
        hour = rows.features[:, 0].astype(int)
        hits, total = (np.bincount(hour, own, 24) for own in (rows.weight * rows.occupied, rows.weight))
        return {"share": (hits + 0.3) / (total + 1)}

    def predict(self, weights: Weights, rows: Samples, carried: Weights) -> Array:
        return weights.get("share", np.full(24, 0.3))[rows.features[:, :1].astype(int)]  # type: ignore[no-any-return]

    def loss(self, weights: Weights, rows: Samples) -> float:
        return log_loss(self.predict(weights, rows, {})[:, 0], rows.occupied, rows.weight)

    def check(self, weights: Weights, rows: Samples) -> bool:
        return weights["share"].shape == (24,)


class Occupancy(RoomLearning):
    """The share of each hour of the day in which a room was occupied.

    >>> from hearthflow.testing import feed
    >>> feed(Occupancy(), [("10:00", "kitchen_motion", "on")])[-1][1:]
    ('kitchen/occupied', 0.0)
    """

    def models(self) -> dict[str, Model[Samples]]:
        return {"hours": _Hours()}

    def width(self) -> int:
        return 1

    def describe(self, room: Room, moments: Moments) -> Array:
        return (moments.local % DAY // HOUR).astype(np.float32)[:, None]  # type: ignore[no-any-return]

    def answer(self, room: Room, moments: Moments, features: Array, taught: Taught, ctx: Context) -> Answers:
        chance = _Hours().predict(room.succession.in_use.get("hours", {}), Samples.to_predict(features), {})[:, 0]
        return {CHANCE: chance, OCCUPIED: chance >= 0.5}
