"""Puts what an operator makes among the events that it passes on."""

from collections.abc import Iterable, Iterator

import numpy as np

from hearthflow.arrays import Array, sealed
from hearthflow.engine.batch import EMPTY, Batch
from hearthflow.engine.messages import NUMBER, UNAVAILABLE

Placed = tuple[Batch, Array]  # Events, and for each a place in some order: a time, or a row of the input.


def part(batch: Batch, mask: Array) -> Batch:
    """The rows that a mask marks, without a copy if those are all or none."""
    count = np.count_nonzero(mask)
    return EMPTY if count == 0 else batch if count == len(batch) else batch.take(mask)


def merged(made: Batch, passed: Batch, places: tuple[Array, Array] | None = None) -> Batch:
    """Both in order of time, or of `places`. At a tie `made` goes first, as a timer does."""
    both = Batch.concat([made, passed])
    if not (len(made) and len(passed)):
        return both
    return both.take((both.time if places is None else np.concatenate(places)).argsort(kind="stable"))


def merged_pieces(pieces: Iterable[Placed], passed: Batch, places: Array) -> Iterator[Batch]:
    """As `merged`, for output that is made a piece at a time."""
    done = 0
    for made, own_places in pieces:
        stop = int(places.searchsorted(own_places[-1])) if len(made) else done
        yield merged(made, passed.take(slice(done, stop)), (own_places, places[done:stop])) if stop > done else made
        done = stop
    if done < len(passed):
        yield passed.take(slice(done, None))


def figures(time: Array, sensor: Array | int, value: Array, origin: Array | int) -> Batch:
    """Numbers that an operator has made, as events. NaN is unavailable."""
    message = np.where(np.isnan(value), np.int32(UNAVAILABLE), np.int32(NUMBER))
    return Batch(time, sensor, value, sealed(message), origin)
