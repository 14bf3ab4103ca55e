"""A random forest, grown by scikit-learn, kept as arrays and run by a kernel."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import kernel
from hearthflow.models.model import Weights
from hearthflow.models.occupancy.papers.learner import Job, Learner, Shape, are_numbers, flat

_LEAF = -1


@dataclass(frozen=True, kw_only=True)
class RandomForest(Learner):
    """Its score is the mean of its trees' leaves. On targets of 0 and 1 it splits as a classifier does by Gini.

    A node's `links` are its input and its two children. Its `values` entry is its threshold, or a leaf's answer.
    """

    max_rows: int
    trees: int = 100
    depth: int | None = None
    leaf: int = 1

    def fit(self, job: Job) -> Weights:
        from sklearn.ensemble import RandomForestRegressor

        inputs, target, weight = job.rows.at_most(self.max_rows, job.seed)
        settings = {"max_depth": self.depth, "min_samples_leaf": self.leaf, "random_state": job.seed % 2**32}
        forest = RandomForestRegressor(self.trees, max_features="sqrt", **settings).fit(flat(inputs), target, weight)
        return _exported([own.tree_ for own in forest.estimators_])

    def scores(self, weights: Weights, inputs: Array) -> Array:
        return _mean_of_leaves(flat(inputs), weights["roots"], weights["links"], weights["values"])

    def is_sound(self, weights: Weights, shape: Shape) -> bool:
        """Every walk must stay within the nodes and the inputs, and end."""
        trees, nodes = (weights.get(name, np.zeros(0)).size for name in ("roots", "values"))
        has_shapes = are_numbers(weights, {"roots": (trees,), "links": (nodes, 3)}, np.int32)
        if not (trees and has_shapes and are_numbers(weights, {"values": (nodes,)})):
            return False
        roots, column, children = weights["roots"], weights["links"][:, 0], weights["links"][:, 1:]
        descends = ((children > np.arange(nodes)[:, None]) & (children < nodes)).all(axis=1)
        splits = (column >= 0) & (column < shape[0] * shape[1]) & descends
        return bool(((column == _LEAF) | splits).all() and ((roots >= 0) & (roots < nodes)).all())


@dataclass(frozen=True, kw_only=True)
class VotingForest(RandomForest):
    """Its score is the log odds of its trees' votes, with half a vote more for each side."""

    def scores(self, weights: Weights, inputs: Array) -> Array:
        share, extra = super().scores(weights, inputs).clip(0, 1), 0.5 / len(weights["roots"])
        return np.log((share + extra) / (1 - share + extra))  # type: ignore[no-any-return]


def _exported(trees: list[Any]) -> Weights:
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    links, values = [], []
    for root, tree in zip(roots, trees, strict=True):
        is_leaf = tree.children_left < 0
        links.append(
            np.c_[np.where(is_leaf, _LEAF, tree.feature), tree.children_left + root, tree.children_right + root]
        )
        values.append(np.where(is_leaf, tree.value[:, 0, 0], tree.threshold))
    return {
        "roots": roots.astype(np.int32),
        "links": np.concatenate(links).astype(np.int32),
        "values": np.concatenate(values),
    }


@kernel
def _mean_of_leaves(rows: Array, roots: Array, links: Array, values: Array) -> Array:
    totals = np.zeros(len(rows))
    for root in roots:
        for row in range(len(rows)):
            node = root
            while links[node, 0] != _LEAF:
                node = links[node, 1] if rows[row, links[node, 0]] <= values[node] else links[node, 2]
            totals[row] += values[node]
    return totals / len(roots)
