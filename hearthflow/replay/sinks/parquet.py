"""Parquet output."""

from typing import IO, Any

import pyarrow.parquet as pq

from hearthflow.engine.batch import EMPTY, Batch
from hearthflow.engine.home import Home
from hearthflow.replay.sinks.columns import table


class ParquetWriter:
    def __init__(self, file: IO[bytes], home: Home) -> None:
        self._file, self._home = file, home
        self._writer: Any = None  # Made at the first write: the schema's zone is known once the log is read.

    def write(self, batch: Batch) -> None:
        rows = table(batch, self._home)
        self._writer = self._writer or pq.ParquetWriter(
            self._file,
            rows.schema,
            use_dictionary=["sensor", "message"],
            column_encoding={"time": "DELTA_BINARY_PACKED"},
            write_statistics=["time"],
        )
        self._writer.write_table(rows)

    def close(self) -> None:
        if self._writer is None:
            self.write(EMPTY)
        self._writer.close()
