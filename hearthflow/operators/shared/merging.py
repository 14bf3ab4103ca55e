"""Puts what an operator makes among the events that it passes on."""

from collections.abc import Iterable, Iterator

import numpy as np

from hearthflow.arrays import Array, sealed
from hearthflow.compiled import kernel
from hearthflow.engine.batch import EMPTY, Batch, Columns, in_pieces
from hearthflow.engine.messages import NUMBER, UNAVAILABLE

Placed = tuple[Batch, Array]  # Events, and for each a place in some order: a time, or a row of the input.


def part(batch: Batch, mask: Array) -> Batch:
    """The rows that a mask marks, without a copy if those are all or none."""
    count = np.count_nonzero(mask)
    return EMPTY if count == 0 else batch if count == len(batch) else batch.take(mask)


def figures(time: Array, sensor: Array | int, value: Array, origin: Array | int) -> Batch:
    """Numbers that an operator has made, as events. What is not finite is unavailable. It takes the arrays over."""
    value, message = _checked(sealed(value))
    sensor, origin = (sealed(own) if isinstance(own, np.ndarray) else own for own in (sensor, origin))
    return Batch(sealed(time), sensor, sealed(value), sealed(message), origin)


def inserted(made: Batch, passed: Batch, before: Array) -> Batch:
    """Both, with each event of `made` before that row of `passed`."""
    if not (len(made) and len(passed)):
        return made if len(made) else passed
    columns, moved_to = _interleaved(made.columns, passed.columns, before)
    both = Batch(*map(sealed, columns))
    if made.vector is None and passed.vector is None:
        return both
    widest = max(own.vector.shape[1] for own in (made, passed) if own.vector is not None)
    vector, width = np.zeros((len(both), widest), np.float32), np.zeros(len(both), np.int32)
    for own, rows in (made, before + np.arange(len(made))), (passed, moved_to):
        if own.vector is not None and own.width is not None:
            vector[rows, : own.vector.shape[1]], width[rows] = own.vector, own.width
    return both.replace(vector=sealed(vector), width=sealed(width))


def merged(made: Batch, passed: Batch, places: tuple[Array, Array] | None = None) -> Batch:
    """Both in order of time, or of `places`. At a tie `made` goes first, as a timer does."""
    if not (len(made) and len(passed)):
        return made if len(made) else passed
    own, others = (sealed(side.view()) for side in places or (made.time, passed.time))  # One compiled version.
    return inserted(made, passed, _ranks(own, others))


def merged_pieces(pieces: Iterable[Placed], passed: Batch, places: Array) -> Iterator[Batch]:
    """As `merged`, for output that is made a piece at a time."""
    done = 0
    for made, own_places in pieces:
        stop = int(places.searchsorted(own_places[-1])) if len(made) else done
        others, both_places = passed.take(slice(done, stop)) if stop > done else EMPTY, (own_places, places[done:stop])
        if made.vector is not None and len(others):
            yield from in_pieces((made, others), both_places)
        else:
            yield merged(made, others, both_places)
        done = stop
    if done < len(passed):
        yield passed.take(slice(done, None))


@kernel
def _checked(numbers: Array) -> tuple[Array, Array]:
    value, message = np.empty(len(numbers)), np.empty(len(numbers), np.int32)
    for row in range(len(numbers)):
        finite = abs(numbers[row]) < np.inf
        value[row], message[row] = numbers[row] if finite else np.nan, NUMBER if finite else UNAVAILABLE
    return value, message


@kernel
def _ranks(own: Array, others: Array) -> Array:
    """For each of `own`, how many `others` are less. Both are sorted."""
    ranks, row, less = np.full(len(own), len(others)), 0, 0
    while row < len(own) and less < len(others):
        behind = others[np.uint64(less)] < own[np.uint64(row)]
        ranks[np.uint64(row)] = less + behind
        row, less = row + (not behind), less + behind
    return ranks


@kernel
def _interleaved(made: Columns, passed: Columns, before: Array) -> tuple[Columns, Array]:
    """The columns, and the rows that `passed` went to. Two passes in place of a merge, whose branch is random."""
    rows = len(before) + len(passed[0])
    time, sensor, value = np.empty(rows, np.int64), np.empty(rows, np.int32), np.empty(rows)
    message, origin = np.empty(rows, np.int32), np.empty(rows, np.uint8)
    moved_to = np.zeros(len(passed[0]) + 1, np.uint32)
    for row in range(len(before)):
        place, moved_to[np.uint32(before[row])] = np.uint32(before[row] + row), row + 1
        time[place], sensor[place], value[place] = made[0][row], made[1][row], made[2][row]
        message[place], origin[place] = made[3][row], made[4][row]
    ahead = 0
    for row in range(len(passed[0])):
        ahead = max(ahead, moved_to[row])
        moved_to[row] = place = np.uint32(row + ahead)
        time[place], sensor[place], value[place] = passed[0][row], passed[1][row], passed[2][row]
        message[place], origin[place] = passed[3][row], passed[4][row]
    return (time, sensor, value, message, origin), moved_to[:-1]
