"""A forest on rows of bytes: its layout, and what it predicts."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import inlined, kernel

# A split sends a row to `child` if its byte is at most `threshold`, and otherwise to the node after that.
# A leaf is its own child, with a threshold that no byte passes. The first nodes are the trees' roots.
NODE = np.dtype([("child", "u4"), ("value", "f4"), ("column", "u2"), ("threshold", "u1"), ("unused", "u1")])
_ROWS_IN_CACHE = 384


def is_sound(nodes: Array, trees: int, columns: int) -> bool:
    """Whether every walk from a root stays within the nodes and the columns, and ends."""
    place, child = np.arange(len(nodes)), nodes["child"]
    ends = (child == place) & (nodes["threshold"] == 255)
    descends = (child > place) & (child < len(nodes) - 1)
    return 0 < trees <= len(nodes) and bool(((ends | descends) & (nodes["column"] < columns)).all())


@kernel
def mean_of_trees(rows: Array, nodes: Array, trees: int) -> Array:
    means = np.zeros(len(rows), np.float32)
    for block in range(0, len(rows), _ROWS_IN_CACHE):
        last = min(block + _ROWS_IN_CACHE, len(rows)) - 1
        for root in range(trees):
            for first in range(block, last + 1, 6):  # Six rows walk side by side, so that their loads overlap.
                some = rows[first], rows[min(first + 1, last)], rows[min(first + 2, last)]
                more = rows[min(first + 3, last)], rows[min(first + 4, last)], rows[min(first + 5, last)]
                a = b = c = d = e = f = np.uint64(root)
                before = np.uint64(len(nodes) * 6)
                while a + b + c + d + e + f != before:  # A step leads to a later node, or stays at a leaf.
                    before = a + b + c + d + e + f
                    a, b, c = _step(nodes, a, some[0]), _step(nodes, b, some[1]), _step(nodes, c, some[2])
                    d, e, f = _step(nodes, d, more[0]), _step(nodes, e, more[1]), _step(nodes, f, more[2])
                for row, leaf in enumerate((a, b, c, d, e, f), first):
                    if row <= last:
                        means[row] += nodes[leaf]["value"]
    return means / np.float32(trees)


@inlined
def _step(nodes: Array, place: np.uint64, row: Array) -> np.uint64:
    node = nodes[place]
    return np.uint64(node["child"]) + np.uint64(row[node["column"]] > node["threshold"])


@kernel
def contributions(row: Array, nodes: Array, trees: int) -> Array:
    """How far the splits on each column moved this row's prediction."""
    moved = np.zeros(len(row))
    for place in range(trees):
        while nodes[place]["child"] != place:
            node = nodes[place]
            place = node["child"] + (row[node["column"]] > node["threshold"])
            moved[node["column"]] += (nodes[place]["value"] - node["value"]) / trees
    return moved
