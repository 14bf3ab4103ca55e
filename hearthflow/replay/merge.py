"""Sorts and merges rows by time, on bounded memory."""

from array import array
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array, sealed
from hearthflow.compiled import kernel
from hearthflow.engine.batch import BATCH_ROWS, Batch, in_order
from hearthflow.engine.times import BEFORE_ALL, NEVER
from hearthflow.spool import Spool

_PAGE_ROWS = 512


class Rows(NamedTuple):
    time: Array
    sensor: Array
    value: Array
    message: Array
    origin: Array


class Merger:
    """Takes blocks of rows in any order, and gives them back by time. Rows of one instant keep their order.

    Each block is sorted if it has to be, and stored. Reading goes page by page in the order of the pages'
    first times, so that a row is final once it is older than the next page. Rows pass through `resolve`
    as they are read back.
    """

    def __init__(self, spool: Spool, resolve: Callable[[Rows], Rows]) -> None:
        self.rows = self.duplicates = 0
        self._spool, self._resolve = spool, resolve
        self._page_times = array("q")  # One buffer: many small arrays would fragment the heap.
        self.span = NEVER, BEFORE_ALL
        self._in_order = True
        self._files: list[int] = []

    def add(self, rows: Rows, file: int) -> None:
        if not in_order(sealed(rows.time), BEFORE_ALL, NEVER):
            order = rows.time.argsort(kind="stable")
            rows = Rows(*(column[order] if column.strides[0] else column for column in rows))
        self._spool.write(rows)
        self.rows += len(rows.time)
        self._page_times.extend(rows.time[::_PAGE_ROWS].tolist())
        # An instant that two files share may hold duplicates, which only the merge looks for.
        self._in_order &= int(rows.time[0]) >= self.span[1] + (self._files[-1:] != [file])
        self.span = min(self.span[0], int(rows.time[0])), max(self.span[1], int(rows.time[-1]))
        self._files.append(file)

    def __iter__(self) -> Iterator[Batch]:
        self.duplicates = 0  # Each pass counts them anew.
        if self._in_order:
            return (Batch(*map(sealed, self._read(block))) for block in range(len(self._files)))
        return self._merged()

    def _read(self, block: int, start: int = 0, stop: int | None = None) -> Rows:
        return self._resolve(Rows(*self._spool.read(block, start, stop)))

    def _merged(self) -> Iterator[Batch]:
        times = np.array(self._page_times)
        order = times.argsort(kind="stable")
        blocks = np.arange(len(self._files)).repeat([-(-rows // _PAGE_ROWS) for rows in self._spool.rows])[order]
        times = np.r_[times[order], NEVER]
        loaded = [0] * len(self._files)
        waiting: list[list[Array]] = []
        page = 0
        while page < len(blocks):
            # Load at least as much as is waiting, or sorting that again would come to dominate.
            pages = (2 * BATCH_ROWS + sum(len(part[0]) for part in waiting)) // _PAGE_ROWS
            wanted, counts = np.unique(blocks[page : page + pages], return_counts=True)
            for block, count in zip(wanted.tolist(), counts.tolist(), strict=True):
                start = loaded[block]
                loaded[block] = stop = min(start + count * _PAGE_ROWS, self._spool.rows[block])
                waiting.append([*self._read(block, start, stop), np.full(stop - start, block, np.int32)])
            page = min(page + pages, len(blocks))
            columns = _sorted(waiting)
            cut = columns[0].searchsorted(times[page])
            waiting = [[column[cut:] for column in columns]]
            yield self._without_overlap([column[:cut] for column in columns])

    def _without_overlap(self, columns: list[Array]) -> Batch:
        batch = Batch(*map(sealed, columns[:-1]))
        if self._files[0] == self._files[-1]:
            return batch
        again = _in_an_earlier_file(batch, np.array(self._files)[columns[-1]])
        self.duplicates += int(again.sum())
        return batch.take(~again) if again.any() else batch


def _sorted(parts: list[list[Array]]) -> list[Array]:
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    order = columns[0].argsort(kind="stable")
    if _ties_out_of_order(columns[0], columns[-1], order):
        order = np.lexsort((columns[-1], columns[0]))
    return [column.take(order) for column in columns]


@kernel
def _ties_out_of_order(time: Array, block: Array, order: Array) -> bool:
    for row in range(1, len(order)):
        if time[order[row]] == time[order[row - 1]] and block[order[row]] < block[order[row - 1]]:
            return True
    return False


def _in_an_earlier_file(batch: Batch, file: Array) -> Array:
    """Exports overlap. A row counts as often as it stands in the one file that has it most often."""
    again = np.zeros(len(batch), np.bool_)
    shared_instants = batch.time[1:][(batch.time[1:] == batch.time[:-1]) & (file[1:] != file[:-1])]
    rows = np.isin(batch.time, shared_instants).nonzero()[0]
    keys = [batch.value[rows].view(np.int64), batch.message[rows], batch.sensor[rows], batch.time[rows]]
    order = np.lexsort(keys)
    differs = np.any([np.diff(key[order], prepend=-1) != 0 for key in keys], axis=0)
    again[rows[order]] = _already_kept(differs, file[rows[order]])
    return again


@kernel
def _already_kept(new_row: Array, file: Array) -> Array:
    again = np.zeros(len(file), np.bool_)
    kept = in_this_file = 0
    for row in range(len(file)):
        kept = 0 if new_row[row] else kept
        in_this_file = 1 if new_row[row] or file[row] != file[row - 1] else in_this_file + 1
        again[row] = in_this_file <= kept
        kept = max(kept, in_this_file)
    return again
