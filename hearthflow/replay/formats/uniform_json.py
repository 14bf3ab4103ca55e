"""JSON Lines whose keys and types stay those of the first lines, which Arrow parses several times as fast."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.json

from hearthflow.replay.tables.arrow import ArrowCells
from hearthflow.replay.text.split import Block

_TYPES = {str: pa.string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


def uniform_cells(
    block: Block, keys: Sequence[str], first: list[dict[str, Any]], readings: list[int]
) -> ArrowCells | None:
    """None if any line is blank, damaged or unlike the `first` records. The columns of `readings` may have decimals."""
    fields = []
    for column, key in enumerate(keys):
        types = {type(record[key]) for record in first if record.get(key) is not None} or {str}
        if column in readings:
            types = {float if own is int else own for own in types}
        if len(types) > 1 or not types <= _TYPES.keys():
            return None
        fields.append((key, _TYPES[types.pop()]))
    strict = pyarrow.json.ParseOptions(pa.schema(fields), unexpected_field_behavior="error")
    try:
        table = pyarrow.json.read_json(pa.BufferReader(block), parse_options=strict)
    except pa.ArrowException:
        return None
    return ArrowCells(table.combine_chunks().to_batches()[0]) if 0 < table.num_rows == block.count(b"\n") else None
