"""Settles whether 01/02/2024 has the day or the month first."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from hearthflow.errors import SettingError
from hearthflow.replay.layout import Layout
from hearthflow.replay.lines import Lines
from hearthflow.replay.text.split import cells
from hearthflow.replay.text.stamps import DAY_FIRST, MONTH_FIRST

DATE_ORDERS = {"day-first": DAY_FIRST, "month-first": MONTH_FIRST}
YEAR_LAST = re.compile(r"\d\d?([-/.])\d\d?\1\d{4}(?!\d)")
_MOST_BLOCKS = 32


def settle_date_order(
    name: str, layout: Layout, sample: list[str], blocks: Iterator[bytearray]
) -> tuple[Layout, Iterator[bytearray]]:
    """The layout with the order that the dates themselves prove, and the blocks again from the start."""
    dates = (cell for line in sample for cell in cells(line, layout.separator)[layout.date :][:1])
    example = next(filter(None, map(YEAR_LAST.match, dates)), None)
    if example is None:
        return layout, blocks
    day_first, month_first = (replace(layout, date_order=order) for order in (DAY_FIRST, MONTH_FIRST))
    if example[1] == ".":  # No country writes dots with the month first.
        return day_first, blocks
    held, matters = [], False
    for block in islice(blocks, _MOST_BLOCKS):
        held.append(block)
        by_day, by_month = Lines(block, day_first), Lines(block, month_first)
        if lead := int(by_day.readable.sum() - by_month.readable.sum()):
            return day_first if lead > 0 else month_first, chain(held, blocks)
        matters |= bool((by_day.time != by_month.time).any())
    if matters or len(held) == _MOST_BLOCKS:
        raise SettingError(
            f"Dates in {name}, such as {example[0]}, may have the day or the month first. "
            "Say which with --dates day-first or --dates month-first."
        )
    return day_first, iter(held)
