"""The minutes until a light is next switched on, by a regression tree or a network."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hearthflow.arrays import Array
from hearthflow.models.lights.examples import Examples, is_within
from hearthflow.models.lights.minute_model import MinuteModel, sampled
from hearthflow.models.lights.minute_network import MinuteNetwork
from hearthflow.models.lights.snapshots import MINUTE_SECONDS
from hearthflow.models.model import Weights
from hearthflow.models.survival import completed

if TYPE_CHECKING:
    from torch import Tensor

_PARTS = "children", "column", "threshold", "minutes"


@dataclass(frozen=True, kw_only=True)
class WaitModel(MinuteModel):
    cap: float  # Minutes.

    def waits(self, rows: Examples) -> tuple[Array, Array]:
        """[row, light]: the minutes waited, up to the cap, and whether that was all. Beyond the cap, it is."""
        minutes = np.minimum(np.abs(rows.wait) / MINUTE_SECONDS, self.cap)
        return minutes, (rows.wait > 0) | (minutes >= self.cap)

    def score(self, answers: Array) -> Array:
        return -np.log1p(answers)

    def loss(self, weights: Weights, rows: Examples) -> float:
        """The squared error. Against an open wait, only an estimate that is too short is known to be wrong."""
        (minutes, ended), weight = self.waits(rows), rows.is_off * rows.weight[:, None]
        error = (np.nan_to_num(self.predict(weights, rows, {}), nan=self.cap) - minutes) / self.cap
        return float((weight * (ended | (error < 0)) * error**2).sum() / max(weight.sum(), 1e-30))


@dataclass(frozen=True, kw_only=True)
class WaitNetwork(WaitModel, MinuteNetwork):
    """Its output is a share of the cap, less a half. It is wanted within a range, which has no top for an open wait."""

    def lessons(self, rows: Examples) -> tuple[Array, Array, Array]:
        minutes, ended = self.waits(rows)
        least = minutes / self.cap - 0.5
        wanted = np.stack([least, np.where(ended, least, np.inf)], -1).astype(np.float32)
        return rows.is_off & is_within(rows.wait, self.horizon), rows.is_off, wanted

    def losses(self, outputs: "Tensor", wanted: "Tensor") -> "Tensor":
        return (outputs - outputs.detach().clamp(wanted[..., 0], wanted[..., 1])).square()

    def decoded(self, outputs: Array) -> Array:
        return (outputs + 0.5).clip(0, 1) * self.cap  # type: ignore[no-any-return]


@dataclass(frozen=True, kw_only=True)
class WaitTree(WaitModel):
    """A tree for each light, end to end in flat arrays. A leaf is its own child, and holds a restricted mean wait."""

    depth: int
    max_rows: int

    def fitted(self, rows: Examples, inputs: Array, start: Weights, chance: np.random.Generator) -> Weights:
        (minutes, ended), is_near = self.waits(rows), is_within(rows.wait, self.horizon)
        trees = []
        for light in range(rows.lights):
            off = np.flatnonzero(rows.is_off[:, light])
            places, weight = sampled(rows.weight[off], is_near[off, light, None], self.max_rows, chance)
            own = off[places]
            trees.append(self._grown(inputs[own], minutes[own, light], ended[own, light], weight, chance))
        roots = np.cumsum([0, *(len(tree["column"]) for tree in trees[:-1])])
        for tree, root in zip(trees, roots, strict=True):
            tree["children"] += root
        return {name: np.concatenate([tree[name] for tree in trees]) for name in _PARTS} | {"roots": roots}

    def answers(self, weights: Weights, inputs: Array, number: Array, local: Array, places: Array) -> Array:
        nodes = np.tile(weights["roots"], (len(places), 1))
        for _ in range(self.depth):
            is_above = inputs[places[:, None], weights["column"][nodes]] > weights["threshold"][nodes]
            nodes = weights["children"][nodes, is_above.astype(np.intp)]
        return weights["minutes"][nodes].clip(0, self.cap)  # type: ignore[no-any-return]

    def is_sound(self, weights: Weights, width: int, lights: int) -> bool:
        count = len(weights["minutes"])
        shapes = dict.fromkeys(_PARTS, (count,)) | {"children": (count, 2), "roots": (lights,)}
        indices = [(weights[name], end) for name, end in (("children", count), ("roots", count), ("column", width))]
        return all(weights[name].shape == shape for name, shape in shapes.items()) and all(
            own.dtype.kind == "i" and ((own >= 0) & (own < end)).all() for own, end in indices
        )

    def _grown(
        self, inputs: Array, minutes: Array, ended: Array, weight: Array, chance: np.random.Generator
    ) -> Weights:
        """The splits follow waits completed from all rows. A leaf then redoes those that one of its own outlasted."""
        from sklearn.tree import DecisionTreeRegressor

        if not len(inputs):  # A light that was never seen off gets one leaf, at the cap.
            inputs, minutes, ended, weight = np.zeros((1, 1)), np.zeros(1), np.zeros(1, np.bool_), np.ones(1)
        grown = DecisionTreeRegressor(max_depth=self.depth, random_state=int(chance.integers(2**31)))
        overall = completed(minutes, ended, weight, self.cap)
        leaves, tree = grown.fit(inputs, overall, weight).apply(inputs), grown.tree_
        means, children = tree.value.ravel().copy(), np.stack([tree.children_left, tree.children_right], 1)
        for leaf in np.unique(leaves[~ended]):
            own = leaves == leaf
            is_beyond = ~ended[own] & (minutes[own] >= minutes[own & ended].max(initial=0))
            waits = np.where(is_beyond, overall[own], minutes[own])
            waits = completed(waits, ended[own] | is_beyond, weight[own], self.cap)
            means[leaf] = np.average(waits, weights=weight[own])
        children = np.where(children < 0, np.arange(tree.node_count)[:, None], children)
        return {"children": children, "column": tree.feature.clip(0), "threshold": tree.threshold, "minutes": means}
