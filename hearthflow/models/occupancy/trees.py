"""The default's forests: one for whether a room is occupied, and one for how full it then is."""

from dataclasses import dataclass

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import kernel
from hearthflow.models import forest
from hearthflow.models.forest_growth import grow
from hearthflow.models.model import Weights, drawn, log_loss
from hearthflow.models.occupancy.samples import Samples

_ROWS, _GUIDE_STEPS = 6000, 8
_TREES = {"occupied": 48, "rate": 16}
_HALF_HOUR = 1_800_000_000


@dataclass(frozen=True)
class RoomTrees:
    """They see these `columns` of the features, which lie within ±`limit`. A repeated column is tried more often."""

    columns: Array
    limit: float
    target: str

    def fit(self, rows: Samples, start: Weights, seed: int) -> Weights:
        chance, (places, label) = np.random.default_rng(seed), self._lessons(rows)
        if len(places) < 8 or (self.target == "occupied" and label.min() == label.max()):
            return {}
        some, weight = drawn(rows.weight[places], _ROWS, chance)
        guide = np.rint(label[some] / max(label.max(), 1e-9) * _GUIDE_STEPS).astype(np.int64)
        nodes = grow(self._bytes(rows.features[places[some]]), guide, label[some], weight, _TREES[self.target], chance)
        seen = [len(np.unique(rows.time[rows.occupied == state] // _HALF_HOUR)) for state in (0, 1)]
        return {"nodes": nodes.view(np.uint8), "half_hours": np.array([min(seen)])}

    def predict(self, weights: Weights, rows: Samples, carried: Weights) -> Array:
        nodes = weights["nodes"].view(forest.NODE)
        return forest.mean_of_trees(self._bytes(rows.features), nodes, _TREES[self.target])[:, None]

    def loss(self, weights: Weights, rows: Samples) -> float:
        places, label = self._lessons(rows)
        said, weight = self.predict(weights, rows.take(places), {})[:, 0], rows.weight[places]
        if self.target == "occupied":
            return log_loss(said, label, weight)
        return float(np.average((said - label) ** 2, weights=weight)) if len(label) else 0.0

    def check(self, weights: Weights, rows: Samples) -> bool:
        nodes = weights["nodes"].view(forest.NODE)
        return weights["half_hours"].shape == (1,) and forest.is_sound(nodes, _TREES[self.target], len(self.columns))

    def _lessons(self, rows: Samples) -> tuple[Array, Array]:
        if self.target == "occupied":
            return np.arange(len(rows.time)), rows.occupied
        places = np.flatnonzero(rows.rate > 0)
        return places, rows.rate[places]

    def _bytes(self, features: Array) -> Array:
        return _as_bytes(features, self.columns, np.float32(self.limit))


@kernel
def _as_bytes(features: Array, columns: Array, limit: np.float32) -> Array:
    rows, every, scale = (
        np.empty((len(features), len(columns)), np.uint8),
        np.empty(features.shape[1], np.uint8),
        127 / limit,
    )
    for row in range(len(features)):
        for column in range(len(every)):
            every[column] = min(max(np.int32(features[row, column] * np.float32(scale) + np.float32(128)), 0), 255)
        for place in range(len(columns)):
            rows[row, place] = every[np.uint32(columns[place])]
    return rows
