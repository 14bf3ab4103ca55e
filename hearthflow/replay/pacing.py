"""Feeds a log to the engine: a span of it, at once or at a multiple of real time."""

import time
from collections.abc import Iterable, Iterator

from hearthflow.engine.batch import Piece
from hearthflow.engine.times import SECOND

_TICK_SECONDS = 0.05


def within(pieces: Iterable[Piece], start: int, until: int) -> Iterator[Piece]:
    """The events from `start` and before `until`. If the log goes on, the clock runs up to `until`."""
    started = False
    for batch, clock, _ in pieces:
        batch = batch.take(slice(*batch.time.searchsorted([start, until])))
        if started := started or len(batch) > 0:
            yield Piece(batch, min(clock, until - 1))
        if clock >= until:
            return


def paced(pieces: Iterable[Piece], speed: float) -> Iterator[Piece]:
    """Release each event when it is due, and move the clock meanwhile so that timers fire on time."""
    began: tuple[float, int] | None = None
    for batch, clock, _ in pieces:
        began = began or (time.monotonic(), int(batch.time[0]))
        while (now := began[1] + (time.monotonic() - began[0]) * speed * SECOND) < clock:
            due = int(batch.time.searchsorted(int(now), "right"))
            yield Piece(batch.take(slice(due)), int(now))
            batch = batch.take(slice(due, None))
            time.sleep(min(_TICK_SECONDS, (clock - now) / speed / SECOND))
        yield Piece(batch, clock)
