"""Extremely randomised trees on rows of bytes.

A node tries one random threshold for each column of a few random blocks. Bytes in blocks let SIMD try them all at once.
"""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import inlined, kernel, vectorised

# A split sends a row to `child` if its byte is at most `threshold`, and otherwise to the node after that.
# A leaf is its own child, with a threshold that no byte passes. The first nodes are the trees' roots.
NODE = np.dtype([("child", "u4"), ("value", "f4"), ("column", "u2"), ("threshold", "u1"), ("depth", "u1")], align=True)

_BLOCK, _BLOCKS_TRIED = 32, 2
_TREES_PER_SHUFFLE = 16
_SMALLEST_LEAF, _MAX_DEPTH = 3, 20
_PULL = 10  # A node's value leans towards its parent's as if that had so many rows in it.
_WALKERS = 16


def grow(rows: Array, guide: Array, label: Array, weight: Array, trees: int, chance: np.random.Generator) -> Array:
    """Nodes whose values are weighted means of `label`. The splits follow `guide`, in which all rows weigh the same."""
    varying = np.flatnonzero(rows.min(axis=0) < rows.max(axis=0))
    nodes, used = np.zeros(trees * (2 * (len(rows) // _SMALLEST_LEAF) + 1), NODE), trees
    for first in range(0, trees, _TREES_PER_SHUFFLE):
        columns = np.resize(chance.permutation(varying), -(-max(len(varying), 1) // _BLOCK) * _BLOCK).astype(np.intp)
        roots, facts = (first, min(first + _TREES_PER_SHUFFLE, trees)), np.stack([guide, label * weight, weight], 1)
        used = _grow(rows.take(columns, 1), columns, facts.astype(np.float32), roots, nodes, used, chance)
    return nodes[:used].copy()


def is_sound(nodes: Array, trees: int, columns: int) -> bool:
    """Whether every walk from a root stays within the nodes and the columns, and ends."""
    place, child = np.arange(len(nodes)), nodes["child"]
    ends = (child == place) & (nodes["threshold"] == 255)
    descends = (child > place) & (child < len(nodes) - 1)
    return 0 < trees <= len(nodes) and bool(((ends | descends) & (nodes["column"] < columns)).all())


@kernel
def _grow(
    rows: Array, columns: Array, facts: Array, roots: tuple[int, int], nodes: Array, used: int, rng: np.random.Generator
) -> int:
    order, spare = np.arange(len(rows)).astype(np.uint32), np.empty(len(rows), np.uint32)
    sums, limits = np.empty((2, _BLOCK), np.float32), np.empty((3, _BLOCK), np.uint8)
    blocks = rows.shape[1] // _BLOCK
    for root in range(roots[0], roots[1]):
        nodes[root]["value"] = facts[:, 1].sum() / facts[:, 2].sum()
        open_nodes = [(root, 0, len(rows))]
        while open_nodes:
            place, start, stop = open_nodes.pop()
            node, members, count = nodes[place], order[start:stop], stop - start
            guided, spread, mean = _totals(members, facts)
            node["value"] += count / (count + _PULL) * (mean - node["value"])
            node["child"], node["threshold"] = place, 255
            if count < 2 * _SMALLEST_LEAF or node["depth"] == _MAX_DEPTH or spread < 1e-3:
                continue
            best, column, first = 0.0, 0, int(rng.random() * blocks)
            for block in range(first, first + min(_BLOCKS_TRIED, blocks)):
                offset = block % blocks * _BLOCK
                _draw_thresholds(rows, members, offset, limits, int(rng.random() * 2**32))
                _sum_below(rows, members, offset, limits[2], facts, sums)
                for own in range(_BLOCK):
                    below = sums[1, own]
                    gain = (sums[0, own] - guided * below / count) ** 2 / (below * (count - below))
                    if gain > best and _SMALLEST_LEAF <= below <= count - _SMALLEST_LEAF:
                        best, column, node["threshold"] = gain, offset + own, limits[2, own]
            if best > 0:
                middle = start + _partition(rows, members, column, node["threshold"], spare)
                node["child"], node["column"] = used, columns[column]
                for child in (used, used + 1):
                    nodes[child]["depth"], nodes[child]["value"] = node["depth"] + 1, node["value"]
                open_nodes.extend([(used, start, middle), (used + 1, middle, stop)])
                used += 2
    return used


@inlined
def _totals(members: Array, facts: Array) -> tuple[float, float, float]:
    """The guide's sum and its sum of squared deviations, and the label's mean."""
    guided = squares = hits = weight = 0.0
    for row in members:
        guided, squares = guided + facts[row, 0], squares + facts[row, 0] ** 2
        hits, weight = hits + facts[row, 1], weight + facts[row, 2]
    return guided, squares - guided**2 / len(members), hits / weight


@inlined
def _draw_thresholds(rows: Array, members: Array, offset: int, limits: Array, bits: int) -> None:
    low, high, threshold = limits[0], limits[1], limits[2]
    for place in range(_BLOCK):
        low[place], high[place] = 255, 0
    for row in members[:: 1 + len(members) // 64]:
        own = rows[row, offset : offset + _BLOCK]
        for place in range(len(own)):
            low[place], high[place] = min(low[place], own[place]), max(high[place], own[place])
    for place in range(_BLOCK):
        bits = (bits * 1664525 + 1013904223) & 0xFFFFFFFF
        threshold[place] = low[place] + (np.int64(high[place] - low[place]) * bits >> 32)


@vectorised
def _sum_below(rows: Array, members: Array, offset: int, thresholds: Array, facts: Array, sums: Array) -> None:
    guided, count = sums[0], sums[1]
    for place in range(_BLOCK):
        guided[place] = count[place] = 0
    for row in members:
        own, guide = rows[row, offset : offset + _BLOCK], facts[row, 0]
        for place in range(len(own)):
            below = np.float32(own[place] <= thresholds[place])
            guided[place] += below * guide
            count[place] += below


@inlined
def _partition(rows: Array, members: Array, column: int, threshold: int, spare: Array) -> int:
    below = above = 0
    for row in members:
        members[below] = spare[above] = row
        is_below = rows[row, column] <= threshold
        below, above = below + is_below, above + 1 - is_below
    for place in range(above):
        members[below + place] = spare[place]
    return below


@kernel
def mean_of_trees(rows: Array, nodes: Array, trees: int) -> Array:
    means, at = np.zeros(len(rows), np.float32), np.empty(_WALKERS, np.uint32)
    for root in range(trees):
        for first in range(0, len(rows), _WALKERS):
            walkers, moved = min(_WALKERS, len(rows) - first), True
            at[:] = root
            while moved:  # Several rows walk side by side, so that their loads overlap.
                moved = False
                for walker in range(walkers):
                    node = nodes[at[walker]]
                    after = node["child"] + (rows[np.uint64(first + walker), node["column"]] > node["threshold"])
                    moved |= after != at[walker]
                    at[walker] = after
            for walker in range(walkers):
                means[first + walker] += nodes[at[walker]]["value"]
    return means / np.float32(trees)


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
