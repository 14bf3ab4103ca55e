"""The level of each sensor's readings through the log, in a fixed number of chunks that double in size."""

import math

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.batch import Batch
from hearthflow.engine.messages import NUMBER

CHUNKS = 64
PLAIN, DECADES = 0, 1  # The scales: a reading itself, and the logarithm of its size.

# `jump` is the largest step from one reading to the next, and `at` is its time.
_CHUNK = np.dtype([("count", "i8"), ("total", "f8"), ("jump", "f8"), ("at", "i8")])
_CURSOR = np.dtype([("slot", "i8"), ("chunk", "i8"), ("size", "i8"), ("plain", "f8"), ("decades", "f8")])


class Levels:
    """Zeros are left out: they have no logarithm, and look the same in W and kW."""

    def __init__(self) -> None:
        self._cursors = np.zeros(0, _CURSOR)
        self._chunks = np.zeros((1, 2, CHUNKS), _CHUNK)  # By slot, which only measures get. Slot 0 stays empty.
        self._slots = 1

    def follow(self, code: int) -> None:
        self._cursors = grown(self._cursors, code + 1)
        if not self._cursors["slot"][code]:
            self._cursors["slot"][code], self._slots = self._slots, self._slots + 1
            self._chunks = grown(self._chunks, self._slots)

    def add(self, batch: Batch, sensors: int) -> None:
        self._cursors = grown(self._cursors, sensors)
        _add(batch.time, batch.sensor, batch.value, batch.message, self._cursors, self._chunks)

    def chunks(self, code: int, scale: int) -> Array:
        chunks: Array = self._chunks[self._cursors["slot"][code], scale]
        return chunks[chunks["count"] > 0]


@inlined
def _merge(chunks: Array, slot: int, scale: int, place: int, count: int, total: float, jump: float, at: int) -> None:
    chunk = chunks[slot, scale, place]
    chunk["count"] += count
    chunk["total"] += total
    if jump > chunk["jump"]:
        chunk["jump"], chunk["at"] = jump, at


@inlined
def _halve(chunks: Array, slot: int) -> None:
    for scale in (PLAIN, DECADES):
        for place in range(1, CHUNKS):
            old = chunks[slot, scale, place]
            _merge(chunks, slot, scale, place // 2, old["count"], old["total"], old["jump"], old["at"])
            old["count"], old["total"], old["jump"] = 0, 0.0, 0.0


@kernel
def _add(time: Array, sensor: Array, value: Array, message: Array, cursors: Array, chunks: Array) -> None:
    for row in range(len(time)):
        own, plain = cursors[sensor[row]], value[row]
        if not (own["slot"] and message[row] == NUMBER and abs(plain) > 0):
            continue
        slot, decades = own["slot"], math.log10(abs(plain))
        if not own["size"]:
            own["size"], own["plain"], own["decades"] = 1, plain, decades
        own["chunk"] += chunks[slot, PLAIN, own["chunk"]]["count"] == own["size"]
        if own["chunk"] == CHUNKS:
            _halve(chunks, slot)
            own["chunk"], own["size"] = CHUNKS // 2, 2 * own["size"]
        _merge(chunks, slot, PLAIN, own["chunk"], 1, plain, abs(plain - own["plain"]), time[row])
        _merge(chunks, slot, DECADES, own["chunk"], 1, decades, abs(decades - own["decades"]), time[row])
        own["plain"], own["decades"] = plain, decades
