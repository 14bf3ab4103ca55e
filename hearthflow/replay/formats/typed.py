"""Tables whose columns have types: Parquet files and DataFrames."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from hearthflow.errors import LogError
from hearthflow.replay.options import ReadOptions
from hearthflow.replay.parsed import Source
from hearthflow.replay.tables.arrow import ArrowCells, as_strings
from hearthflow.replay.tables.recognise import recognise
from hearthflow.replay.tables.sample import Sample
from hearthflow.replay.tables.source import table_source

if TYPE_CHECKING:
    import pandas as pd

_CELLS_PER_BLOCK = 1 << 19
_SAMPLE_ROWS = 32
_LEVEL = re.compile(r"'([^']*)'")


def parquet_sources(name: str, path: Path, room: str, options: ReadOptions) -> Iterator[Source]:
    import pyarrow.parquet as pq

    with _reading(name), pa.OSFile(str(path)) as file, ThreadPoolExecutor(1) as decoder:
        metadata = pq.read_metadata(file)
        schema = metadata.schema.to_arrow_schema()
        texts = [own.name for own in schema if pa.types.is_string(own.type) or pa.types.is_large_string(own.type)]
        parquet = pq.ParquetFile(file, metadata=metadata, read_dictionary=texts)
        batches = parquet.iter_batches(_block_rows(schema), use_threads=False)
        is_large = metadata.num_rows > _block_rows(schema)
        yield _source(name, schema, _ahead(batches, decoder) if is_large else batches, room, options)


def frame_source(name: str, frame: "pd.DataFrame", options: ReadOptions) -> Source:
    """An index counts as columns, unless it only numbers the rows."""
    index = frame.index
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    columns = [
        (level.name, level)
        for level in levels
        if level.name is not None or level.dtype.kind not in "iu" or level.max() > len(frame)
    ]
    columns += frame.items()  # type: ignore[arg-type]
    with _reading(name):
        table = pa.table([_arrow(column) for _, column in columns], [_heading(heading) for heading, _ in columns])
    batches = iter(table.to_batches(_block_rows(table.schema)))
    return _source(name, table.schema, batches, str(frame.attrs.get("room", "room")), options)


def _ahead(batches: Iterator[pa.RecordBatch], decoder: ThreadPoolExecutor) -> Iterator[pa.RecordBatch]:
    """Decode the next batch while this one is stored."""
    coming = decoder.submit(next, batches, None)
    while (batch := coming.result()) is not None:
        coming = decoder.submit(next, batches, None)
        yield batch


def _heading(name: object) -> str:
    return "/".join(filter(None, map(_heading, name))) if isinstance(name, tuple) else "" if name is None else str(name)


def _arrow(column: "pd.Index | pd.Series") -> pa.Array:
    """Objects of mixed types, or times with mixed offsets, go through their text."""
    if str(column.dtype).startswith("period"):
        column = column.array.to_timestamp()
    if getattr(column.dtype, "categories", column).dtype == object:
        column = column.astype(object).astype("string")
    return pa.array(column, from_pandas=True)


def _block_rows(schema: pa.Schema) -> int:
    return max(256, _CELLS_PER_BLOCK // max(4, len(schema)))


def _source(name: str, schema: pa.Schema, batches: Iterator[pa.RecordBatch], room: str, options: ReadOptions) -> Source:
    def checked() -> Iterator[pa.RecordBatch]:
        with _reading(name):
            yield from batches

    blocks = checked()
    first = next(blocks, None) or pa.RecordBatch.from_arrays([pa.nulls(0, own.type) for own in schema], schema=schema)
    first = _flat(first)
    # pandas stores the heading ("hall", "co2") as that text.
    headings = [
        "/".join(filter(None, _LEVEL.findall(own))) if own.startswith("('") else own for own in first.schema.names
    ]
    sample = Sample(headings, [as_strings(column.slice(0, _SAMPLE_ROWS)) for column in first.columns])
    layout = recognise(name, sample, room, options)
    return table_source(name, layout, ArrowCells(first), map(_flat, blocks), ArrowCells, options)


def _flat(batch: pa.RecordBatch) -> pa.RecordBatch:
    """A column of objects becomes a column for each key, as in JSON Lines."""
    if not any(map(pa.types.is_struct, batch.schema.types)):
        return batch
    names, columns = list[str](), list[pa.Array]()
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        is_object = pa.types.is_struct(column.type)
        names += [f"{name}/{key.name}" for key in column.type] if is_object else [name]
        columns += column.flatten() if is_object else [column]
    return _flat(pa.record_batch(columns, names))


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except pa.ArrowException as error:
        raise LogError(f"Cannot read {name}: {error}") from error
