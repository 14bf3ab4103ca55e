"""Tables and paragraphs for the terminal."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table

from hearthflow.cli.display import printable
from hearthflow.replay.summary import Summary

if TYPE_CHECKING:
    from hearthflow.comparison import Comparison

TEXT = "{}"
Columns = Mapping[str, tuple[str, str]]  # By key: the heading, and how a cell is printed.
_FINDINGS_SHOWN = 20


def span_of(summary: Summary) -> str:
    span = f"from {str(summary.first_event)[:16]} to {str(summary.last_event)[:16]}"
    return f"{summary.events_in:,} events {span}, {summary.rejected:,} rejected"


def say(console: Console, text: str) -> None:
    width = min(console.width, 120)
    console.print("\n".join(textwrap.fill(line, width, break_on_hyphens=False) for line in printable(text).split("\n")))


def show_table(console: Console, title: str, keys: Sequence[str], rows: list[dict[str, Any]], columns: Columns) -> None:
    if not rows:
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
    for heading, form in map(columns.__getitem__, keys):
        if form == TEXT:
            table.add_column(printable(heading), overflow="fold")
        else:
            table.add_column(printable(heading), justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*("-" if row.get(key) is None else printable(columns[key][1].format(row[key])) for key in keys))
    if title:
        say(console, f"\n{title}")
    console.print(table)


def show_verdict(console: Console, result: "Comparison") -> None:
    """How far each model is behind the best."""
    for row in result.rows("differences"):
        if (row["minus"], row["figure"]) == (result.best, result.ranked_by) and row["difference_high"] is not None:
            how = "is behind" if row["difference_high"] < 0 else "is not clearly behind"
            gap = "{difference:+.3f}, {difference_low:+.3f} to {difference_high:+.3f}".format_map(row)
            say(console, f"{row['model']} {how} {result.best}: {result.ranked_by.upper()} {gap}.")


def show_findings(console: Console, what: str, findings: list[dict[str, Any]]) -> None:
    """The first rows of each model's table, whatever its columns."""
    for model, own in groupby(findings, lambda row: row["model"]):
        rows = list(own)
        more = f": {_FINDINGS_SHOWN} of {len(rows):,}; --json has all" * (len(rows) > _FINDINGS_SHOWN)
        keys = [key for key in dict.fromkeys(key for row in rows for key in row) if key != "model"]
        columns = {key: (key.replace("_", " ").capitalize(), _form_of(row.get(key) for row in rows)) for key in keys}
        show_table(console, f"{what} of {model}{more}", keys, rows[:_FINDINGS_SHOWN], columns)


def _form_of(cells: Iterator[object]) -> str:
    types = {type(cell) for cell in cells if cell is not None}
    return "{:,}" if types <= {int} else "{:.3f}" if types <= {int, float} else TEXT
