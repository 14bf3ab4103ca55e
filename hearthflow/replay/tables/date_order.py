"""Settles whether 01/02/2024 has the day or the month first."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from hearthflow.engine.times import DAY
from hearthflow.errors import SettingError
from hearthflow.replay.tables.cells import Cells
from hearthflow.replay.tables.layout import Layout
from hearthflow.replay.text.dates import DAY_FIRST, MONTH_FIRST, NO_ORDER, YEAR_FIRST
from hearthflow.replay.text.stamps import UNREADABLE, Stamps

DATE_ORDERS = {"day-first": DAY_FIRST, "month-first": MONTH_FIRST, "year-first": YEAR_FIRST}
_NO_YEAR_IN_FRONT = re.compile(r"(\d\d?)([-/.])\d\d?\2(\d{4}|\d\d)(?!\d)")
_MOST_BLOCKS = 32
_SAMPLE_ROWS = 24


def settle_date_order(name: str, layout: Layout, held: list[Cells], blocks: Iterator[Cells]) -> int:
    """The order that the dates themselves prove. `held` has the first block, and gets those that this reads."""
    dates = held[0].strings(layout.time.date, np.arange(min(len(held[0]), _SAMPLE_ROWS)))
    examples = list(filter(None, map(_NO_YEAR_IN_FRONT.match, dates)))
    if len(examples) <= sum(date[:4].isdecimal() for date in dates):
        return NO_ORDER
    example = examples[0]
    if example[2] == ".":  # No country writes dots with the month first.
        return DAY_FIRST
    orders = list(DATE_ORDERS)[: 3 if len(example[1]) == len(example[3]) == 2 else 2]
    matters = False
    for number in range(_MOST_BLOCKS):
        held += islice(blocks, number + 1 - len(held))
        if number == len(held):
            if not matters:
                return DATE_ORDERS[orders[0]]
            break
        stamps = {order: replace(layout, date_order=DATE_ORDERS[order]).stamps(held[number]) for order in orders}
        readable = {order: np.count_nonzero(own.offset != UNREADABLE) for order, own in stamps.items()}
        orders = [order for order in orders if readable[order] == max(readable.values())]
        if "year-first" in orders:  # A day that is taken for a year spreads a week's log over years.
            spans = {order: _span(stamps[order]) for order in orders}
            orders = [order for order in orders if spans[order] <= 20 * min(spans.values()) + 200 * DAY]
        if len(orders) == 1:
            return DATE_ORDERS[orders[0]]
        matters |= any((stamps[order].time != stamps[orders[0]].time).any() for order in orders[1:])
    parts = " or ".join(f"the {order.removesuffix('-first')}" for order in orders)
    raise SettingError(
        f"Dates in {name}, such as {example[0]}, may have {parts} first. "
        f"Say which with {' or '.join(f'--dates {order}' for order in orders)}."
    )


def _span(stamps: Stamps) -> int:
    times = stamps.time[stamps.offset != UNREADABLE]
    return int(np.ptp(times)) if len(times) else 0
