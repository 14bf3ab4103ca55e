"""A batch as Arrow columns."""

from collections import defaultdict
from itertools import accumulate

import numpy as np
import pyarrow as pa

from hearthflow.arrays import Array
from hearthflow.engine.batch import Batch
from hearthflow.engine.home import Home
from hearthflow.engine.messages import NUMBER
from hearthflow.engine.times import MINUTE
from hearthflow.engine.zone import Zone
from hearthflow.operators.lights import SUGGEST
from hearthflow.operators.occupancy import REASON

_FEWEST_ROWS = 1 << 13


def arrow(values: Array, arrow_type: pa.DataType, valid: Array | None = None) -> pa.Array:
    """Share the memory. Unlike `pa.array`, this does not import pandas, which takes longer than a small log."""
    bits = None if valid is None or valid.all() else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(arrow_type, len(values), [bits, pa.py_buffer(values)])


def texts(items: list[str]) -> pa.Array:
    encoded = [item.encode(errors="backslashreplace") for item in items]
    starts = np.array([0, *accumulate(map(len, encoded))], np.int64)
    return pa.LargeStringArray.from_buffers(len(items), pa.py_buffer(starts), pa.py_buffer(b"".join(encoded)))


def dictionary(codes: Array, names: list[str]) -> tuple[Array, list[str]]:
    """New codes, and the names in use: a registry also lists sensors that this output never mentions."""
    used = np.zeros(len(names), np.bool_)
    used[codes] = True
    renumbered = used.cumsum(dtype=np.int32) - np.int32(1)
    return renumbered.take(codes), [names[code] for code in used.nonzero()[0].tolist()]


def words_to_show(batch: Batch, sensor: Array, names: list[str]) -> Array:
    """The output's `message` column holds only what `value` cannot say: a word with no number, or a reason."""
    shown, has_reason = np.isnan(batch.value), np.array([name.endswith((SUGGEST, REASON)) for name in names])
    return batch.message * (shown | has_reason[sensor] if has_reason.any() else shown)


def table(batch: Batch, home: Home) -> pa.Table:
    """Names and words are dictionary columns."""
    sensor, names = dictionary(batch.sensor, home.sensors.names)
    message = words_to_show(batch, sensor, names)
    has_word = message != NUMBER
    word = np.zeros(len(batch), np.int32)
    word[has_word], words = dictionary(message[has_word], home.messages.texts)
    columns = {
        "time": timestamps(batch.time, home.zone),
        "sensor": pa.DictionaryArray.from_arrays(arrow(sensor, pa.int32()), texts(names), safe=False),
        "value": arrow(batch.value, pa.float64(), ~np.isnan(batch.value)),
        "message": pa.DictionaryArray.from_arrays(arrow(word, pa.int32(), has_word), texts(words), safe=False),
    }
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def text_table(batches: list[Batch], home: Home) -> pa.Table:
    """Names and words are plain text. Only small batches are joined first, which spares a copy of the whole."""
    parts: dict[int, list[Batch]] = defaultdict(list)
    for rows, batch in zip(accumulate(map(len, batches)), batches, strict=True):
        parts[rows // _FEWEST_ROWS].append(batch)
    return pa.concat_tables(_decoded(table(Batch.concat(part), home)) for part in parts.values() or [[]])


def _decoded(coded: pa.Table) -> pa.Table:
    types = {"sensor": pa.large_string(), "message": pa.large_string()}
    return coded.cast(pa.schema((own.name, types.get(own.name, own.type)) for own in coded.schema))


def timestamps(times: Array, zone: Zone) -> pa.Array:
    return arrow(times, pa.timestamp("us", _zone_name(zone)))


def _zone_name(zone: Zone) -> str | None:
    """A typed column has one zone, so a log whose own offset changes is given in UTC."""
    if zone.name is not None or not zone.aware:
        return zone.name
    if len(zone.offsets) > 1 or zone.offsets[0] == 0:
        return "UTC"
    hours, minutes = divmod(abs(int(zone.offsets[0])) // MINUTE, 60)
    return f"{'-' if zone.offsets[0] < 0 else '+'}{hours:02}:{minutes:02}"
