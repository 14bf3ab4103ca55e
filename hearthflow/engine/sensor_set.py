"""Which sensors have come by."""

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import kernel
from hearthflow.engine.state import Stateful


class SensorSet(Stateful):
    """A set of sensors' codes that takes in a whole column at a time."""

    def __init__(self) -> None:
        self._held, self._count = np.zeros(0, np.bool_), 0

    def __contains__(self, code: int) -> bool:
        return 0 <= code < len(self._held) and bool(self._held[code])

    def codes(self) -> list[int]:
        return list(self._held.nonzero()[0].tolist())

    def add(self, codes: Array, sensors: int) -> list[int]:
        """Add codes, which are all below `sensors`, and return those that are new."""
        self._held = grown(self._held, sensors)
        if self._count == sensors or _all_held(codes, self._held):
            return []
        before = self._held.copy()
        self._held[codes] = True
        new: list[int] = (self._held != before).nonzero()[0].tolist()
        self._count += len(new)
        return new


@kernel
def _all_held(codes: Array, held: Array) -> bool:
    every = True
    for row in range(len(codes)):
        every &= held[np.uint32(codes[row])]
    return every
