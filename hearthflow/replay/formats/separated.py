"""Tables in text, separated by commas, semicolons, tabs, bars or blanks."""

from collections import Counter
from dataclasses import replace
from functools import partial

from hearthflow.errors import LogError, SettingError
from hearthflow.replay.formats.head import Head, Split, TextFormat
from hearthflow.replay.numbers import SETTLE_DECIMALS, shown_decimal_marks
from hearthflow.replay.options import ReadOptions, column_named
from hearthflow.replay.tables.headings import columns_for
from hearthflow.replay.tables.layout import Layout
from hearthflow.replay.tables.lines import Lines
from hearthflow.replay.tables.recognise import recognise
from hearthflow.replay.tables.sample import CLOCK, Sample
from hearthflow.replay.tables.time_columns import MERIDIEMS
from hearthflow.replay.tables.wide import Wide
from hearthflow.replay.text.split import BLANKS

_COLUMNS_FOR_DECIMALS, _CELLS_FOR_DECIMALS = 64, 512


def with_header(name: str, head: Head, room: str, options: ReadOptions) -> TextFormat | None:
    for find in (_known_header, _unknown_header):
        for separator in head.separators:
            split = head.split(separator, breaks_in_quotes=True)
            if (number := find(split, options)) is not None:
                return _table(name, head, split, _headings(split, number), number, number + 1, room, options)
    return None


def without_header(name: str, head: Head, room: str, options: ReadOptions) -> TextFormat | None:
    """Its columns are numbered. Failing that, a header with a time's heading is taken, so that its rows say why not."""
    for separator in head.separators:
        split = head.split(separator, breaks_in_quotes=True)
        data = _data_rows(split)
        if 2 * len(data) > sum(map(any, split.rows)):
            headings = [str(column) for column in range(1, 1 + max(len(split.rows[row]) for row in data))]
            return _table(name, head, split, headings, data[0], data[0], room, options)
        for number, (row, below) in enumerate(zip(split.rows, split.rows[1:], strict=False)):
            if (
                separator != BLANKS
                and len(row) > 1
                and len(below) - len(row) in (0, 1)
                and _time_heading(row, options) is not None
            ):
                return _table(name, head, split, row, number, number + 1, room, options)
    return None


def _known_header(split: Split, options: ReadOptions) -> int | None:
    """The fullest row that has a time's heading with times below it, or that has all a long table's headings."""
    candidates = []
    for number, row in enumerate(split.rows):
        if len(row) < 2 or any(cell[:1].isdigit() and CLOCK.search(cell) for cell in row):
            continue
        if (date := _time_heading(row, options)) is None:
            continue
        is_long = columns_for("name", row) and (columns_for("value", row) or columns_for("remark", row))
        if is_long and split.separator != BLANKS:
            return number
        below = [stamps for stamps, cells in zip(split.is_stamp, split.rows, strict=True) if any(cells)]
        below = below[sum(map(any, split.rows[: number + 1])) :]
        has_times = any(any(stamps[max(0, date - 1) : date + 2]) for stamps in below[:5])
        fits = split.separator != BLANKS or any(
            any(own[date : date + extra]) for own in below[:5] for extra in [len(own) - len(row) + 1] if 0 < extra <= 3
        )
        if (has_times and fits and not any(split.is_stamp[number])) or (not below and split.separator != BLANKS):
            candidates.append(number)
    return max(candidates, key=lambda number: sum(map(bool, split.rows[number])), default=None)


def _unknown_header(split: Split, options: ReadOptions) -> int | None:
    """Words above the rows that have times, one for each column. A row of units may lie between."""
    data = _data_rows(split) if split.separator != BLANKS else []
    if not data or 2 * len(data) <= sum(map(any, split.rows[data[0] :])):
        return None
    width, date = max(split.lines.filled[row] for row in data), split.is_stamp[data[0]].index(True)
    above = [number for number in range(data[0]) if any(split.rows[number])][-2:]
    fitting = [
        number
        for number in above
        if split.lines.filled[number] >= max(2, width - 1)
        and sum(map(bool, split.rows[number])) >= width - 1
        and not any(cell[:1].isdigit() and CLOCK.search(cell) for cell in split.rows[number])
        and not "".join(split.rows[number][date : date + 1])[:1].isdigit()
    ]
    return max(fitting, key=lambda number: sum(map(bool, split.rows[number])), default=None)


def _data_rows(split: Split) -> list[int]:
    """Those with a time in the column where most have one."""
    timed = [(number, stamps.index(True)) for number, stamps in enumerate(split.is_stamp) if any(stamps[:8])]
    timed = [(number, column) for number, column in timed if len(split.rows[number]) > 1]
    usual = Counter(column for _, column in timed).most_common(1)
    return [number for number, column in timed if column == usual[0][0]]


def _time_heading(row: list[str], options: ReadOptions) -> int | None:
    named = (column_named(name, row) for name in options.time_column if not name.isdecimal())
    return next((column for column in (*named, *columns_for("date", row)) if column is not None), None)


def _headings(split: Split, number: int) -> list[str]:
    """Rows may have a field more than the header: R's row names, or a date and a time under one heading."""
    headings = split.rows[number][: split.lines.filled[number]]
    below = [row for row in _data_rows(split) if row > number] if max(split.lines.counts) > len(headings) else []
    if not below or any(split.lines.counts[row] <= len(headings) for row in below):
        return split.rows[number]
    date, fields = split.is_stamp[below[0]].index(True), split.rows[below[0]]
    if columns_for("date", headings)[:1] == [date - 1]:
        headings = ["", *headings]
    if split.separator == BLANKS and len(fields) > max(len(headings), date + 1) and CLOCK.match(fields[date + 1]):
        halves = [cell for cell in fields[date + 2 : date + 3] if cell.upper() in MERIDIEMS]
        headings[date : date + 1] = "date", "time", *halves
    return headings + split.rows[number][len(headings) :]


def _table(
    name: str,
    head: Head,
    split: Split,
    headings: list[str],
    title_end: int,
    first: int,
    room: str,
    options: ReadOptions,
) -> TextFormat:
    if any("\ufffd" in heading for heading in headings):
        raise LogError(f"The header of {name} is not UTF-8 text. Name its encoding, as in --encoding cp1252.")
    # A repeated header or a row of units must not count as what a column holds.
    rows = [row for row in split.rows[first:] if any(cell[:1].isdigit() for cell in row)] or split.rows[first:]
    sample = Sample(headings, [[row[column] for row in rows if column < len(row)] for column in range(len(headings))])
    layout = recognise(name, sample, room, options)
    # Between blanks, a missing field would shift all that follow it.
    is_strict = split.separator == BLANKS and isinstance(layout, Wide)
    layout = replace(
        layout,
        fewest=len(headings) if is_strict else max(2, layout.last_needed + 1),
        most=len(headings),
        header=split.lines.locate(title_end)[1] if first > title_end else None,
        decimal_mark=options.decimal_mark or _decimal_mark(name, layout, sample, head, split.separator),
    )
    cut = partial(Lines, separator=split.separator, breaks_in_quotes=True)
    return TextFormat(layout, cut, int(split.lines.starts[title_end]), int(split.lines.starts[first]))


def _decimal_mark(name: str, layout: Layout, sample: Sample, head: Head, separator: str) -> str | None:
    """The mark that the first block proves. Without one, 1.250 is a decimal, except between semicolons."""
    columns = layout.value_columns[:_COLUMNS_FOR_DECIMALS]
    if separator == "," and b'"' not in head.block:
        return None
    proven, open_marks = shown_decimal_marks({cell for column in columns for cell in sample.columns[column]})
    if proven != {"."} and len(head.text) < len(head.block) and (separator == ";" or b"," in head.block):
        lines = Lines(head.block, separator, breaks_in_quotes=True)
        texts = (lines.texts(column) for column in columns)
        proven, open_marks = shown_decimal_marks(
            cell
            for own in texts
            for cell in own.take(own.codes(own.filled)[1][: _CELLS_FOR_DECIMALS // len(columns)]).strings()
        )
    if len(proven) == 1:
        return proven.pop()
    if separator == ";" and "." in open_marks and not proven:
        raise SettingError(f"In {name}, the point in {open_marks['.']!r} {SETTLE_DECIMALS}.")
    return "," if separator == ";" and not proven and open_marks else None
