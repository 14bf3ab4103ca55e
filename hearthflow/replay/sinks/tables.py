"""Writes any table, piece by piece, as CSV or Parquet."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from hearthflow.arrays import Array
from hearthflow.engine.batch import Batch
from hearthflow.engine.zone import Zone
from hearthflow.replay.sinks import ending_of, output_path, then_closed, whole_or_not_at_all, writing_to
from hearthflow.replay.sinks.columns import texts, timestamps
from hearthflow.replay.sinks.printing import print_lines
from hearthflow.replay.sinks.text import defused

TABLE_ENDINGS = ".csv", ".parquet"


class TableFile:
    """Every piece must have the columns of the first. Make those of times and of text with its methods."""

    def __init__(self, file: IO[bytes], name: str, is_csv: bool) -> None:
        self._file, self._name, self._is_csv = file, name, is_csv
        self._writer: Any = None

    def times(self, times: Array, zone: Zone) -> pa.Array:
        if not self._is_csv:
            return timestamps(times, zone)
        no_phrase = np.zeros(len(times), np.int32)
        text = print_lines(Batch(times, 0, np.nan), zone, ["", ""], no_phrase, no_phrase)
        starts = np.arange(len(times) + 1) * (len(text) // max(len(times), 1))  # All are equally long.
        return pa.LargeStringArray.from_buffers(len(times), pa.py_buffer(starts), pa.py_buffer(text))

    def texts(self, items: Sequence[str]) -> pa.Array:
        return texts([self._safe(item) for item in items])

    def write(self, names: Sequence[str], columns: Sequence[pa.Array | Array]) -> None:
        from pyarrow.csv import CSVWriter
        from pyarrow.parquet import ParquetWriter

        rows = pa.Table.from_arrays(list(columns), [self._safe(name) for name in names])
        with writing_to(self._name):
            self._writer = self._writer or (CSVWriter if self._is_csv else ParquetWriter)(self._file, rows.schema)
            self._writer.write_table(rows)

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()

    def _safe(self, text: str) -> str:
        return defused(text) if self._is_csv else text


@contextmanager
def open_table(out: str | os.PathLike[str], inputs: Sequence[Path]) -> Iterator[TableFile]:
    """The file appears only on success."""
    is_csv = ending_of(out, TABLE_ENDINGS) == ".csv"
    with whole_or_not_at_all(output_path(out), inputs) as file:
        table = TableFile(file, str(out), is_csv)
        with then_closed(table.close, str(out)):
            yield table
