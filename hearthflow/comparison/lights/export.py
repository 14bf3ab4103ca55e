"""Writes the features at each light's instants, with their labels."""

from collections.abc import Iterator

import numpy as np

from hearthflow import operators as op
from hearthflow.arrays import Array, padded
from hearthflow.comparison.lights.plan import LightPlan
from hearthflow.comparison.passes import Passes
from hearthflow.engine.batch import PIECE_CELLS
from hearthflow.engine.times import BEFORE_ALL, NEVER
from hearthflow.replay.sinks.tables import TableFile

_CELLS_PER_WRITE = 8 * PIECE_CELLS


def export_examples(file: TableFile, plan: LightPlan) -> None:
    """It takes two passes, since the columns are known only when the last sensor has appeared."""
    passes, source = plan.passes, op.LightExamples(horizon=plan.settings.horizon)
    features, zone = _column_names(passes, source), passes.log.home.zone
    names, splits = file.texts(list(plan.lights)), np.array(list(plan.splits.values()))
    cursors = [_Cursor(light.asked()) for light in plan.lights.values()]
    at_once = max(1, _CELLS_PER_WRITE // max(1, len(features)))
    for row_times, rows, until in _feature_rows(passes, source, len(features)):
        taken = [cursor.before(until) for cursor in cursors]
        light = np.arange(len(taken)).repeat([len(time) for time, _ in taken])
        time, label = map(np.concatenate, zip(*taken, strict=True))
        order = time.argsort(kind="stable")
        for start in range(0, max(len(order), until == NEVER), at_once):  # An empty file still has its columns.
            own = order[start : start + at_once]
            vectors = np.ascontiguousarray(rows[row_times.searchsorted(time[own], "right") - 1].T)
            scored = time[own] > splits[light[own]]
            facts = file.times(time[own], zone), names.take(light[own]), label[own].view(np.int8), scored.view(np.int8)
            file.write(["time", "light", "label", "scored", *features], [*facts, *vectors])


def _column_names(passes: Passes, source: op.LightExamples) -> list[str]:
    (ran,) = passes.finished(source).operators
    assert isinstance(ran, op.LightExamples)
    return ran.column_names()


def _feature_rows(passes: Passes, source: op.LightExamples, width: int) -> Iterator[tuple[Array, Array, int]]:
    """Times and rows, and the time before which no instant needs a later row. The first row is from before."""
    times, rows = [np.array([BEFORE_ALL])], [np.zeros((1, width), np.float32)]
    cells = 0
    for _, outputs, _ in passes.steps(passes.engine(source)):
        if outputs.vector is None or outputs.width is None:
            continue
        has_row = outputs.width > 0
        times.append(outputs.time[has_row])
        rows.append(padded(outputs.vector[has_row, :width], (len(times[-1]), width)))
        cells += rows[-1].size
        if cells >= 2 * PIECE_CELLS:
            time, row = np.concatenate(times), np.concatenate(rows)
            yield time, row, int(time[-1])
            times, rows, cells = [time[-1:]], [row[-1:]], 0
    yield np.concatenate(times), np.concatenate(rows), NEVER


class _Cursor:
    """Hands out a light's instants and labels up to one time after another."""

    def __init__(self, blocks: Iterator[tuple[Array, Array]]) -> None:
        self._blocks = blocks
        self._time, self._label = np.zeros(0, np.int64), np.zeros(0, np.bool_)

    def before(self, until: int) -> tuple[Array, Array]:
        while not (len(self._time) and self._time[-1] >= until) and (block := next(self._blocks, None)):
            self._time, self._label = np.r_[self._time, block[0]], np.r_[self._label, block[1]]
        cut = [self._time.searchsorted(until)]
        (time, self._time), (label, self._label) = np.split(self._time, cut), np.split(self._label, cut)
        return time, label
