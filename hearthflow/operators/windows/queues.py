"""A queue of readings for each window, all in one pool, so that memory follows what the windows hold."""

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import inlined
from hearthflow.engine.state import Stateful
from hearthflow.operators.windows.figures import SUM, combined, figure, neutral, term

_NODE = np.dtype([("time", "i8"), ("value", "f8"), ("onwards", "f8"), ("older", "i4"), ("newer", "i4")])
_QUEUE = np.dtype(
    [
        *[(name, "i8") for name in ("oldest", "newest", "size", "numbers", "in_front")],
        *[(name, "f8") for name in ("back_total", "last")],
    ]
)
_FREE, _USED = range(2)

# The nodes, of which number 0 is spare; the queues; and the first free node, with the number ever used.
Pool = tuple[Array, Array, Array]


class Queues(Stateful):
    """Each step costs the same on average however long a queue is.

    A queue has a front, whose nodes know the total from there to the front's end, and a back with one running
    total. When the front is used up, the back becomes the front. Nothing is ever subtracted, so sums do not
    drift, and a minimum or a maximum works the same way.
    """

    def __init__(self) -> None:
        self._nodes, self._queues = np.zeros(1, _NODE), np.zeros(0, _QUEUE)
        self._counters = np.zeros(2, np.int64)

    def with_room(self, queues: int, more: int, longest: int | None = None) -> Pool:
        """The arrays, with room for `more` readings, or for every queue at its `longest` if that is less."""
        nodes = int(self._counters[_USED]) + more
        self._nodes = grown(self._nodes, 2 + (nodes if longest is None else min(nodes, queues * longest)))
        self._queues = grown(self._queues, queues)
        return self._nodes, self._queues, self._counters


@inlined
def push(pool: Pool, key: int, time: int, value: float, how: int) -> int:
    """Add a reading at the back, and return its node."""
    nodes, queues, counters = pool
    own, node = queues[key], counters[_FREE]
    if node:
        counters[_FREE] = nodes[node]["newer"]
    else:
        node = counters[_USED] = counters[_USED] + 1
    nodes[node]["time"], nodes[node]["value"], nodes[node]["older"] = time, value, own["newest"]
    if own["size"]:
        nodes[own["newest"]]["newer"] = node
    else:
        own["oldest"] = node
    back = own["back_total"] if own["size"] > own["in_front"] else neutral(how)
    own["newest"], own["last"], own["back_total"] = node, value, combined(how, back, term(how, value))
    own["size"] += 1
    own["numbers"] += value == value
    return int(node)


@inlined
def pop(pool: Pool, key: int, how: int) -> None:
    """Drop the oldest reading."""
    nodes, queues, counters = pool
    own = queues[key]
    if not own["in_front"]:
        node, total = own["newest"], neutral(how)
        for _ in range(own["size"]):
            nodes[node]["onwards"] = total = combined(how, total, term(how, nodes[node]["value"]))
            node = nodes[node]["older"]
        own["in_front"] = own["size"]
    node = own["oldest"]
    own["oldest"], nodes[node]["newer"], counters[_FREE] = nodes[node]["newer"], counters[_FREE], node
    own["size"] -= 1
    own["in_front"] -= 1
    own["numbers"] -= nodes[node]["value"] == nodes[node]["value"]


@inlined
def expire(pool: Pool, key: int, earliest: int, how: int) -> None:
    """Drop the readings from before a time."""
    nodes, queues, _ = pool
    while queues[key]["size"] and nodes[queues[key]["oldest"]]["time"] < earliest:
        pop(pool, key, how)


@inlined
def queue_figure(pool: Pool, key: int, how: int) -> float:
    nodes, queues, _ = pool
    own = queues[key]
    front = nodes[own["oldest"]]["onwards"] if own["in_front"] else neutral(how)
    back = own["back_total"] if own["size"] > own["in_front"] else neutral(how)
    return figure(how, combined(how, front, back), own["numbers"], own["last"] if own["size"] or how == SUM else np.nan)
