"""The columns that hold a row's time."""

import re
from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array
from hearthflow.engine.times import DAY, FIRST_YEAR, HOUR, LAST_YEAR, MINUTE
from hearthflow.engine.zone import Zone, offsets_in
from hearthflow.errors import SettingError
from hearthflow.replay.local_times import LocalTimes
from hearthflow.replay.parsed import NotALogError
from hearthflow.replay.tables.cells import Cells
from hearthflow.replay.tables.columns import Columns
from hearthflow.replay.tables.headings import offset_in, plain
from hearthflow.replay.tables.sample import CLOCK
from hearthflow.replay.text.dates import NO_ORDER
from hearthflow.replay.text.stamps import AS_WRITTEN, UNREADABLE, Stamps
from hearthflow.replay.text.texts import Texts

MERIDIEMS = ("AM", "PM")
_GROUPED_COUNT = re.compile(r"(\d{1,3}([\s.,'])\d{3}(?:\2\d{3})+)(?:[.,](\d+))?")


class TimeColumns(NamedTuple):
    """A date may have its time of day in a column of its own, or its `hour` as a number."""

    date: int
    clock: int | None = None
    hour: int | None = None
    meridiem: int | None = None
    offset: int | None = None  # From UTC in minutes, if the heading gives it.

    @property
    def columns(self) -> list[int]:
        return [column for column in self[:4] if column is not None]

    def stamps(self, cells: Cells, date_order: int) -> Stamps:
        time, offset = stamps = cells.stamps(self.date, self.clock, date_order)
        if self.clock is None and (unread := (offset == UNREADABLE) & (cells.filled > 0)).any():
            self._read_grouped_counts(cells, unread.nonzero()[0], stamps)
        if self.hour is not None:
            hours = cells.messages(np.arange(len(cells)), self.hour, ".").value
            is_hour = np.isin(hours, range(25))
            time += np.where(is_hour, hours, 0).astype(np.int64) * HOUR
            offset[~is_hour] = UNREADABLE
        if self.meridiem is not None:
            halves = np.array([own.upper() for own in cells.strings(self.meridiem, np.arange(len(cells)))], "U3")
            time += time % (DAY // 2) - time % DAY + (halves == "PM") * (DAY // 2)
            offset[~np.isin(halves, MERIDIEMS)] = UNREADABLE
        if self.clock is not None and (zone := cells.zone(self.date)):
            _place_in(zone, stamps)
        if self.offset is not None:
            as_written = offset == AS_WRITTEN
            time[as_written] -= self.offset * MINUTE
            offset[as_written] = self.offset
        return stamps

    def fault(self, cells: Cells, row: int) -> str:
        text = " ".join(cells.string(column, row) for column in self.columns).strip()
        if re.fullmatch(r"\d[.,]\d+[eE]\+?\d+", text):
            return f"the time {text!r} has lost digits; in a spreadsheet, format the column as a number"
        if re.fullmatch(r"\d{5}([.,]\d+)?( .*)?", text):
            return f"{text!r} is not a time; if it is a spreadsheet's count of days, format the column as a date"
        return f"{text!r} is not a time like 2024-01-31 18:30:00, from {FIRST_YEAR} to {LAST_YEAR}"

    def _read_grouped_counts(self, cells: Cells, rows: Array, stamps: Stamps) -> None:
        """A spreadsheet may show seconds since 1970 as 1,625,137,800.00."""
        found = map(_GROUPED_COUNT.fullmatch, cells.strings(self.date, rows))
        counts = [f"{own[1].replace(own[2], '')}.{own[3] or 0}" if own else "" for own in found]
        stamps.time[rows], stamps.offset[rows] = Texts.of(counts).stamps(NO_ORDER)


def _place_in(zone: str, stamps: Stamps) -> None:
    """Read the stamps that have no offset on this zone's clock."""
    rows = (stamps.offset == AS_WRITTEN).nonzero()[0]
    time = stamps.time[rows]
    if zone.startswith(("+", "-")):
        time -= offsets_in(zone, time)
    else:
        LocalTimes(Zone(zone)).place(time, stamps.offset[rows], np.arange(len(rows)))
    stamps.time[rows], stamps.offset[rows] = time, offsets_in(zone, time) // MINUTE


def take_time(columns: Columns) -> TimeColumns:
    sample, given = columns.sample, columns.given["time_column"]
    if len(given) > 2:
        raise SettingError("--time-column names one column, or two: the date and the time of day.")
    date, *rest = columns.take(given or _find(columns))
    last = rest[0] if rest else date
    if not given and any(
        plain(columns.headings[own]) == plain(columns.headings[date]) != "" and sample.holds(own) == "dates"
        for own in columns.free
    ):
        raise columns.unclear("which readings each column of times is for", "--time-column and --value-column")
    halves = {cell.upper() for cell in sample.columns[last + 1]} if last + 1 in columns.free else set()
    meridiem = columns.take_first([last + 1] if halves and halves <= {*MERIDIEMS} else [])
    clock, hour = (None, None) if not rest else (None, last) if _are_hours(columns, last) else (last, None)
    return TimeColumns(date, clock, hour, meridiem, offset_in(columns.headings[last]))


def _find(columns: Columns) -> list[int]:
    sample, named = columns.sample, columns.known("date")
    if named and sample.has_times_of_day(named[0]) and not CLOCK.match(sample.columns[named[0]][0]):
        return named[:1]
    dates = [column for column in named if sample.holds(column) in ("dates", "counts")] + columns.holding("dates")
    dates = dates or named or columns.holding("counts")[:1]
    if not dates:
        raise NotALogError(f"{columns.name} has no column of times. If it has one, name it with --time-column.")
    date = dates[0]
    clocks = [own for own in (*named, *columns.holding("clocks")) if own != date and sample.holds(own) == "clocks"]
    complete = [own for own in dates if sample.holds(own) != "clocks" and sample.has_times_of_day(own)]
    if complete and (complete[0] == date or not clocks):
        return complete[:1]
    hours = [own for own in columns.free if own != date and plain(columns.headings[own]) in ("time", "hour", "hr")]
    if date + 1 in columns.free and sample.repeats(date) and not columns.measure(date + 1):
        hours += [date + 1] * (
            _are_hours(columns, date + 1) and date + 1 not in columns.known("name", "device", "room")
        )
    return [date, *(clocks or hours)[:1]]


def _are_hours(columns: Columns, column: int) -> bool:
    cells = columns.sample.columns[column]
    return bool(cells) and all(cell.isdecimal() and len(cell) <= 2 and int(cell) <= 24 for cell in cells)
