"""Grows extremely randomised trees on rows of bytes.

A node tries one random threshold for each of a run of shuffled columns. Bytes side by side let SIMD try them at once.
"""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import inlined, kernel, vectorised
from hearthflow.models.forest import NODE

_TRIED = 64
_TREES_PER_SHUFFLE = 16
_SMALLEST_LEAF, _MAX_DEPTH = 3, 20
_PULL = 10  # A node's value leans towards its parent's as if that had so many rows in it.
_BLUR = 6  # Each group of trees sees the bytes with its own noise, which softens the steps of their mean.
_COUNT_BITS = 16  # One sum holds the number of rows in its low bits, and their guide above.
_GROWING = np.dtype(
    [(name, "i8") for name in ("start", "stop", "depth", "guided")] + [("hits", "f8"), ("weight", "f8")]
)


def grow(rows: Array, guide: Array, label: Array, weight: Array, trees: int, chance: np.random.Generator) -> Array:
    """Nodes whose values are weighted means of `label`.

    The splits follow `guide`, which holds small whole numbers, and in which all rows weigh the same.
    """
    assert max(len(rows), guide.sum()) < 1 << _COUNT_BITS
    varying = np.flatnonzero(rows.min(axis=0) < rows.max(axis=0))
    nodes, used = np.zeros(trees * (2 * (len(rows) // _SMALLEST_LEAF) + 1), NODE), trees
    facts = (guide.astype(np.uint32) << _COUNT_BITS) + 1, (label * weight).astype(float), weight.astype(float)
    for first in range(0, trees, _TREES_PER_SHUFFLE):
        columns = np.resize(chance.permutation(varying), len(varying) + _TRIED)  # So a run can start at any.
        noise = chance.integers(256, size=4096 + len(columns), dtype=np.uint8)
        roots = first, min(first + _TREES_PER_SHUFFLE, trees)
        used = _grow(_blurred(rows, columns, noise, chance), columns, facts, roots, nodes, used, noise, chance)
    return nodes[:used].copy()


@kernel
def _blurred(rows: Array, columns: Array, noise: Array, rng: np.random.Generator) -> Array:
    """The chosen columns. The lowest and the highest byte mean never and now, or off and on, and stay as they are."""
    blurred = np.empty((len(rows), len(columns)), np.uint8)
    for row in range(len(rows)):
        given, own, shifts = rows[row], blurred[row], noise[int(rng.random() * (len(noise) - len(columns))) :]
        for place in range(len(columns)):
            own[place] = given[np.uint64(columns[place])]
        for place in range(len(own)):
            byte = np.int32(own[place])
            moved = np.int32(byte + (np.int32(shifts[place] * (2 * _BLUR + 1)) >> 8) - _BLUR)
            own[place] = min(max(moved, np.int32(0)), np.int32(255)) if (byte > 0) & (byte < 255) else byte
    return blurred


@kernel
def _grow(
    rows: Array,
    columns: Array,
    facts: tuple[Array, ...],
    roots: tuple[int, int],
    nodes: Array,
    used: int,
    noise: Array,
    rng: np.random.Generator,
) -> int:
    packed = facts[0]
    order, spare = np.arange(len(rows)).astype(np.uint32), np.empty(len(rows), np.uint32)
    sums, gains = np.empty(_TRIED, np.uint32), np.empty(_TRIED, np.float32)
    limits, growing = np.empty((3, _TRIED), np.uint8), np.zeros(2 * (len(rows) // _SMALLEST_LEAF) + 1, _GROWING)
    tree, highest = np.zeros(len(growing), NODE), (packed >> _COUNT_BITS).max()
    growing[0]["stop"], growing[0]["guided"] = len(rows), (packed >> _COUNT_BITS).sum()
    for root in range(roots[0], roots[1]):
        place, size = 0, 1
        while place < size:
            own, node = growing[place], tree[place]
            members, guided = order[own["start"] : own["stop"]], own["guided"]
            node["child"], node["column"], node["threshold"] = place, 0, 255
            place += 1
            if len(members) < 2 * _SMALLEST_LEAF or own["depth"] == _MAX_DEPTH or guided in (0, highest * len(members)):
                continue
            offset = int(rng.random() * (len(columns) - _TRIED))
            _draw_thresholds(rows, members, offset, limits, noise[int(rng.random() * (len(noise) - _TRIED)) :])
            _sum_below(rows, members, offset, limits[2], packed, sums)
            best = _best(sums, len(members), guided, gains)
            if best >= 0:
                node["child"], node["column"], node["threshold"] = size, columns[offset + best], limits[2, best]
                middle = own["start"] + _partition(rows, members, offset + best, limits[2, best], spare)
                below, above = growing[size], growing[size + 1]
                below["start"], below["stop"], below["guided"] = own["start"], middle, sums[best] >> _COUNT_BITS
                above["start"], above["stop"], above["guided"] = middle, own["stop"], guided - below["guided"]
                below["depth"] = above["depth"] = own["depth"] + 1
                size += 2
        _set_values(tree[:size], growing, order, facts)
        for place in range(size):
            child = tree[place]["child"]
            tree[place]["child"] = used + child - 1 if child else root
            nodes[used + place - 1 if place else root] = tree[place]
        used += size - 1
    return used


@inlined
def _draw_thresholds(rows: Array, members: Array, offset: int, limits: Array, noise: Array) -> None:
    """Between the lowest and the highest byte of some of the rows."""
    low, high, threshold = limits[0], limits[1], limits[2]
    for place in range(len(low)):
        low[place], high[place] = 255, 0
    for turn in range(0, len(members), 1 + len(members) // 32):
        own = rows[members[turn], offset:]
        for place in range(len(low)):
            low[place], high[place] = min(low[place], own[place]), max(high[place], own[place])
    for place in range(len(low)):
        threshold[place] = low[place] + (np.uint16(np.uint8(high[place] - low[place]) * noise[place]) >> 8)


@inlined
def _sum_below(rows: Array, members: Array, offset: int, thresholds: Array, packed: Array, sums: Array) -> None:
    """Four rows at a time, which saves loading and storing the sums."""
    for place in range(len(sums)):
        sums[place] = 0
    last, nothing = len(members) - 1, np.uint32(0)
    for first in range(0, len(members), 4):
        a, a_adds = rows[members[first], offset:], packed[members[first]]
        b, b_adds = (
            rows[members[min(first + 1, last)], offset:],
            packed[members[first + 1]] if first + 1 <= last else nothing,
        )
        c, c_adds = (
            rows[members[min(first + 2, last)], offset:],
            packed[members[first + 2]] if first + 2 <= last else nothing,
        )
        d, d_adds = (
            rows[members[min(first + 3, last)], offset:],
            packed[members[first + 3]] if first + 3 <= last else nothing,
        )
        for place in range(len(sums)):
            limit = thresholds[place]
            some = (a_adds if a[place] <= limit else nothing) + (b_adds if b[place] <= limit else nothing)
            sums[place] += (
                some + (c_adds if c[place] <= limit else nothing) + (d_adds if d[place] <= limit else nothing)
            )


@vectorised
def _best(sums: Array, count: int, guided: int, gains: Array) -> int:
    """The threshold that explains most of the guide, or -1."""
    total, mean = np.float32(count), np.float32(guided / count)
    for place in range(len(sums)):
        below = np.float32(np.int32(sums[place] & ((1 << _COUNT_BITS) - 1)))
        excess = np.float32(np.int32(sums[place] >> _COUNT_BITS)) - mean * below
        allowed = min(below, total - below) >= np.float32(_SMALLEST_LEAF)
        gains[place] = excess * excess / (below * (total - below)) if allowed else np.float32(0)
    best, most = -1, np.float32(1e-9)
    for place in range(len(sums)):
        best, most = (place, gains[place]) if gains[place] > most else (best, most)
    return best


@inlined
def _partition(rows: Array, members: Array, column: int, threshold: int, spare: Array) -> int:
    """Two passes, since stores to places that depend on a load would hold up the next loads."""
    count = np.uint64(0)
    for place in range(len(members)):
        is_below = rows[members[place], np.uint64(column)] <= threshold
        spare[place], count = members[place] * 2 + is_below, count + np.uint64(is_below)
    below, above = np.uint64(0), count
    for marked in spare[: len(members)]:
        is_below = np.uint64(marked & 1)
        members[below if is_below else above] = marked >> 1
        below, above = below + is_below, above + np.uint64(1) - is_below
    return int(np.int64(count))


@inlined
def _set_values(tree: Array, growing: Array, order: Array, facts: tuple[Array, ...]) -> None:
    _, hits, weight = facts
    for place in range(len(tree) - 1, -1, -1):
        own, child = growing[place], tree[place]["child"]
        own["hits"] = own["weight"] = 0
        if child == place:
            for row in order[own["start"] : own["stop"]]:
                own["hits"], own["weight"] = own["hits"] + hits[row], own["weight"] + weight[row]
        else:
            own["hits"] = growing[child]["hits"] + growing[child + 1]["hits"]
            own["weight"] = growing[child]["weight"] + growing[child + 1]["weight"]
    tree[0]["value"] = growing[0]["hits"] / growing[0]["weight"]
    for place in range(len(tree)):
        own, node = growing[place], tree[place]
        count = own["stop"] - own["start"]
        node["value"] += count / (count + _PULL) * (own["hits"] / own["weight"] - node["value"])
        if node["child"] != place:
            tree[node["child"]]["value"] = tree[node["child"] + 1]["value"] = node["value"]
