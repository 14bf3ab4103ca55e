"""The operator `snapshot`."""

import re
from collections.abc import Iterator
from datetime import timedelta

import numpy as np

from hearthflow.arrays import Array, grown, sealed
from hearthflow.compiled import kernel
from hearthflow.engine.batch import EMPTY, PIECE_CELLS, Batch
from hearthflow.engine.context import Context
from hearthflow.engine.parameters import DurationOrNever, Name
from hearthflow.engine.sensors import Sensors
from hearthflow.engine.times import NEVER, micros
from hearthflow.errors import SettingError
from hearthflow.operators.selection import Extractor
from hearthflow.operators.shared.filling import refuse_endless_gaps
from hearthflow.operators.shared.grid import Grid, grid_of, step_end
from hearthflow.operators.shared.merging import merged_pieces, part
from hearthflow.operators.shared.origins import is_fresh

_NEXT_STEP, _WIDTH = range(2)
_NONE = -1


class Snapshot(Extractor):
    """Replace the chosen sensors' messages by `home/snapshot`, whose vector holds the latest value of each.

    Sensors that `sensors` names in full have the first columns, in that order. Others get theirs as they first
    speak, so the vector grows. The operator's `columns` lists them, and so does `columns_of`. A sensor that is
    unavailable, stale or not yet heard is NaN. The event's value is the number of columns that are not.

    - `every`: the step on the local clock. A snapshot includes the messages of its very instant. Without a
      step, there is one at each message.
    - `stale`: the age past which a value is NaN. A retained copy of a value does not renew it.
    - `name`: the sensor to emit.

    >>> from hearthflow.testing import events_from
    >>> messages = [("10:00:10", "co2", 600), ("10:00:40", "pir", "on"), ("10:01:30", "co2", None)]
    >>> [event.vector.tolist() for event in events_from(Snapshot(every="1m", sensors=["pir", "co2"]), messages)]
    [[1.0, 600.0], [1.0, nan]]
    """

    every: DurationOrNever = None
    stale: DurationOrNever = None
    name: Name = "home/snapshot"

    def setup(self) -> None:
        super().setup()
        self.columns = list(dict.fromkeys(name for name in self.sensors if not re.search(r"[*?]|\[.+]", name)))
        self._column_of, self._aliased = np.zeros(0, np.int32), 0
        self._lost_vectors = False
        self._position = np.array([NEVER, len(self.columns)])
        self._values, self._expires = np.zeros(0), np.zeros(0, np.int64)

    def on_batch(self, batch: Batch, ctx: Context) -> Iterator[Batch]:
        if self.kinds:  # A sensor whose kind is revised can drop out, and its value must not linger.
            codes = (self._column_of != _NONE).nonzero()[0]
            self._values[self._column_of[codes[~self.chosen(ctx)[codes]]]] = np.nan
        chosen = self.chosen(ctx).take(batch.sensor)
        readings, others = part(batch, chosen), part(batch, ~chosen)
        self._lost_vectors |= readings.has_vectors
        if self.every is None:
            rows = chosen.nonzero()[0]
            pieces = (
                (piece, rows[start : start + len(piece)]) for piece, start in self._pieces(readings, ctx.clock, ctx)
            )
            return merged_pieces(pieces, others, (~chosen).nonzero()[0])
        refuse_endless_gaps(int(self._position[_NEXT_STEP]), readings.time, micros(self.every), ctx)
        pieces = ((piece, piece.time + 1) for piece, _ in self._pieces(readings, ctx.clock, ctx))
        return merged_pieces(pieces, others, others.time)

    def on_finish(self, ctx: Context) -> Batch:
        step = int(self._position[_NEXT_STEP])
        return EMPTY if step == NEVER else next(self._pieces(EMPTY, step + 1, ctx))[0]

    def end_notes(self, ctx: Context) -> list[str]:
        lost = "events with vectors went in, and only their values were used. Leave them out with sensors or kinds."
        return super().end_notes(ctx) + [lost] * self._lost_vectors

    def _pieces(self, readings: Batch, clock: int, ctx: Context) -> Iterator[tuple[Batch, int]]:
        """The snapshots, and the row of `readings` at which each piece began."""
        if not (len(readings) or self._position[_NEXT_STEP] < clock):
            return
        events = readings.time, self._columns(readings, ctx.home.sensors), readings.value, readings.origin
        code = ctx.claim(self.name, "feature", self.rooms[0] if len(self.rooms) == 1 else None)
        grid = grid_of(self.every or timedelta(), ctx)
        lasts = NEVER // 2 if self.stale is None else micros(self.stale)
        state = self._position, self._values[: len(self.columns)], self._expires
        row = 0
        while row < len(readings) or self._position[_NEXT_STEP] < clock:
            start, (row, columns) = row, _snapshots(events, row, clock, grid, lasts, state)
            time, known, origin, vector, width = map(sealed, columns)
            yield Batch(time, code, known, origin=origin, vector=vector, width=width), start

    def _columns(self, readings: Batch, sensors: Sensors) -> Array:
        """Each reading's column. New sensors get theirs in the order of the stream."""
        self._column_of = grown(self._column_of, len(sensors), _NONE)
        columns: Array = self._column_of.take(readings.sensor)
        if columns.min(initial=0) != _NONE:
            return columns
        known = {name: column for column, name in enumerate(self.columns)}
        for code in dict.fromkeys(readings.sensor[columns == _NONE].tolist()):
            self._column_of[code] = known.setdefault(sensors.names[code], len(known))
        self.columns = list(known)
        for column, name in enumerate(self.columns[self._aliased :], self._aliased):
            alias, code = f"{self.name}[{column}]", sensors.code(name)
            if sensors.find(alias, code) != code:  # A model would get its features under the other's names.
                raise SettingError(f"another snapshot is called {self.name!r} too. Give one another name.")
            sensors.alias(alias, name)
        self._aliased = len(known)
        self._values, self._expires = grown(self._values, len(known), np.nan), grown(self._expires, len(known))
        return self._column_of.take(readings.sensor)


def columns_of(snapshot: str, sensors: Sensors) -> list[str]:
    """The sensors behind a snapshot's columns, for a later operator. A vector may be too old to have them all."""
    names: list[str] = []
    while (code := sensors.find(f"{snapshot}[{len(names)}]", _NONE)) != _NONE:
        names.append(sensors.names[code])
    return names


@kernel
def _snapshots(
    events: tuple[Array, ...], row: int, clock: int, grid: Grid, lasts: int, state: tuple[Array, ...]
) -> tuple[int, tuple[Array, ...]]:
    """Work from `row` on until a piece is full; return the next row, and the snapshots."""
    time, column, value, origin = events
    position, values, expires = state
    on_grid = grid[0] > 0
    since = min(position[_NEXT_STEP], time[row] if row < len(time) else NEVER)
    expected = (clock - since) // grid[0] + 1 if on_grid else len(time) - row
    room = max(1, min(expected, PIECE_CELLS // max(32, len(values))))
    out_time, known, out_origin = np.empty(room, np.int64), np.empty(room), np.empty(room, np.uint8)
    vector, width = np.empty((room, len(values)), np.float32), np.empty(room, np.int32)
    count = 0
    while count < room:
        now, cause = position[_NEXT_STEP], 0
        if now < (time[row] if row < len(time) else clock):
            position[_NEXT_STEP] = step_end(now, grid)
        elif row < len(time):
            own, now, cause = column[row], time[row], origin[row]
            if is_fresh(value[row], cause, values[own]):
                expires[own] = now + lasts
            values[own], position[_WIDTH] = value[row], max(position[_WIDTH], own + 1)
            row += 1
            if on_grid:
                if position[_NEXT_STEP] == NEVER:
                    position[_NEXT_STEP] = step_end(now - 1, grid)
                continue
        else:
            break
        cells, numbers, used = vector[count], 0, position[_WIDTH]
        for cell in range(used):
            latest = values[cell] if now <= expires[cell] else np.nan
            cells[cell], numbers = latest, numbers + (latest == latest)
        for cell in range(used, len(cells)):
            cells[cell] = 0
        out_time[count], known[count], out_origin[count], width[count] = now, numbers, cause, used
        count += 1
    return row, (out_time[:count], known[:count], out_origin[:count], vector[:count], width[:count])
