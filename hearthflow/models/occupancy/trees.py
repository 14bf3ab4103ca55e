"""The default's forests: one for whether a room is occupied, and one for by how many."""

from dataclasses import dataclass

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import kernel
from hearthflow.models import forest
from hearthflow.models.forest_growth import grow
from hearthflow.models.model import Weights, drawn, log_loss
from hearthflow.models.occupancy.samples import Samples

_ROWS, _GUIDE_STEPS, _EXTRA_TRIES = 6000, 8, 100
_TREES = {"occupied": 48, "people": 16}
_HALF_HOUR = 1_800_000_000
_DECISIVE, _HALF_HOURS_FOR_A_RULE = 0.88, 24  # A share of the variance, and the labels that must show it.


@dataclass(frozen=True)
class RoomTrees:
    """They see these `columns` of the features, which lie within ±`limit`. A repeated column is tried more often.

    If a threshold on one of the `prompt` columns all but settles the matter, as a lamp can, that is the only tree.
    """

    columns: Array
    prompt: Array
    limit: float
    target: str

    def fit(self, rows: Samples, start: Weights, seed: int) -> Weights:
        chance, (places, label) = np.random.default_rng(seed), self._lessons(rows)
        if len(places) < 8 or (self.target == "occupied" and label.min() == label.max()):
            return {}
        some, weight = drawn(rows.weight[places], _ROWS, chance)
        given, label, trees = self._bytes(rows.features[places[some]]), label[some], _TREES[self.target]
        guide = np.rint(label / max(label.max(), 1e-9) * _GUIDE_STEPS).astype(np.int64)
        seen = min(len(np.unique(rows.time[rows.occupied == state] // _HALF_HOUR)) for state in (0, 1))
        explained, thresholds = _best_thresholds(given, guide)
        best = int((explained * np.isin(self.columns, self.prompt)).argmax())
        is_rule = self.target == "occupied" and self.columns[best] in self.prompt
        if is_rule and explained[best] > _DECISIVE and seen >= _HALF_HOURS_FOR_A_RULE:
            is_above = given[:, best] > thresholds[best]
            below, above = (np.average(label[side], weights=weight[side]) for side in (~is_above, is_above))
            rule = [(1, 0, best, thresholds[best], 0), (1, below, 0, 255, 0), (2, above, 0, 255, 0)]
            nodes, trees = np.array(rule, forest.NODE), 1
        else:
            tried = np.r_[: len(explained), _telling(explained)]
            nodes = grow(given.take(tried, 1), guide, label, weight, trees, chance)
            nodes["column"] = tried[nodes["column"]]
        return {"nodes": nodes.view(np.uint8), "trees": np.array([trees]), "half_hours": np.array([seen])}

    def predict(self, weights: Weights, rows: Samples, carried: Weights) -> Array:
        nodes = weights["nodes"].view(forest.NODE)
        return forest.mean_of_trees(self._bytes(rows.features), nodes, int(weights["trees"][0]))[:, None]

    def loss(self, weights: Weights, rows: Samples) -> float:
        places, label = self._lessons(rows)
        said, weight = self.predict(weights, rows.take(places), {})[:, 0], rows.weight[places]
        if self.target == "occupied":
            return log_loss(said, label, weight)
        return float(np.average((said - label) ** 2, weights=weight)) if len(label) else 0.0

    def check(self, weights: Weights, rows: Samples) -> bool:
        nodes, trees = weights["nodes"].view(forest.NODE), int(weights["trees"][0])
        return weights["half_hours"][0] >= 0 and forest.is_sound(nodes, trees, len(self.columns))

    def _lessons(self, rows: Samples) -> tuple[Array, Array]:
        if self.target == "occupied":
            return np.arange(len(rows.time)), rows.occupied
        places = np.flatnonzero(rows.people > 0)
        return places, rows.people[places]

    def _bytes(self, features: Array) -> Array:
        return _as_bytes(features, self.columns, np.float32(127 / self.limit))


def is_a_rule(weights: Weights | None) -> bool:
    return weights is not None and bool(weights["trees"][0] == 1)


def rule_of(weights: Weights) -> int:
    """The place, among the columns, of the one that a rule reads."""
    return int(weights["nodes"].view(forest.NODE)["column"][0])


def _telling(explained: Array) -> Array:
    """The columns to try more often, since each explains much alone."""
    odds = 1 / (1.01 - explained) ** 3
    return np.arange(len(odds)).repeat(np.rint(odds / odds.sum() * _EXTRA_TRIES).astype(int))


@kernel
def _best_thresholds(given: Array, guide: Array) -> tuple[Array, Array]:
    """For each column, the share of the guide's variance that one threshold explains, and that threshold."""
    counts, sums = np.zeros((2, given.shape[1], 256))
    centred = guide - guide.mean()
    for row in range(len(given)):
        for column in range(given.shape[1]):
            counts[column, given[row, column]] += 1
            sums[column, given[row, column]] += centred[row]
    best, thresholds = np.zeros(given.shape[1]), np.zeros(given.shape[1], np.uint8)
    for column in range(len(best)):
        count = total = 0.0
        first = 0
        for byte in range(255):
            count, total = count + counts[column, byte], total + sums[column, byte]
            gain = total * total * len(given) / (count * (len(given) - count)) if 0 < count < len(given) else 0.0
            if gain >= best[column]:  # In a gap between the readings, its middle.
                first = byte if gain > best[column] else first
                best[column], thresholds[column] = gain, (first + byte) // 2
    return best / ((centred * centred).sum() + 1e-9), thresholds


@kernel
def _as_bytes(features: Array, columns: Array, scale: np.float32) -> Array:
    rows, every = np.empty((len(features), len(columns)), np.uint8), np.empty(features.shape[1], np.uint8)
    for row in range(len(features)):
        own, out = features[row], rows[row]
        for column in range(len(every)):
            every[column] = min(max(own[column] * scale + np.float32(128), np.float32(0)), np.float32(255))
        for place in range(len(columns)):
            out[place] = every[np.uint32(columns[place])]
    return rows
