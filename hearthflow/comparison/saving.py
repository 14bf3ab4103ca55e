"""Writes the result of `evaluate` to a file."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from hearthflow.comparison.outcome import Row
from hearthflow.comparison.result import Comparison
from hearthflow.replay.replay import PathName
from hearthflow.replay.sinks import ending_of, whole_or_not_at_all, writing_to
from hearthflow.replay.sinks.tables import TABLE_ENDINGS, TableFile, open_table


@contextmanager
def open_result(out: PathName, inputs: Sequence[Path]) -> Iterator[Callable[[Comparison], None]]:
    """A function that saves a result: all of it as JSON, or by light or room. The file appears only on success."""
    if ending_of(out, (".json", *TABLE_ENDINGS)) != ".json":
        with open_table(out, inputs) as table:
            yield lambda result: _write_rows(table, result.rows(f"{result.subject}s"))
        return
    with whole_or_not_at_all(Path(out).expanduser(), inputs) as file:

        def save(result: Comparison) -> None:
            with writing_to(str(out)):
                file.write(json.dumps(result.to_dict()).encode() + b"\n")

        yield save


def _write_rows(table: TableFile, rows: list[Row]) -> None:
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    is_text = {name: all(isinstance(cell, str) for cell in cells) for name, cells in columns.items()}
    table.write(list(columns), [(table.texts if is_text[name] else pa.array)(own) for name, own in columns.items()])
