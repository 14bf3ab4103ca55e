"""JSON Lines: an object on each line, whose keys are a table's columns."""

import re
from dataclasses import replace
from functools import partial
from itertools import chain

from hearthflow.errors import LogError
from hearthflow.replay.formats.head import Head, TextFormat
from hearthflow.replay.formats.mosquitto import keeping_attributes_with_states
from hearthflow.replay.options import ReadOptions
from hearthflow.replay.parsed import NotALogError
from hearthflow.replay.tables.cells import Cells
from hearthflow.replay.tables.decoded import Captured
from hearthflow.replay.tables.headings import columns_for
from hearthflow.replay.tables.layout import Layout
from hearthflow.replay.tables.recognise import recognise as recognise_table
from hearthflow.replay.tables.records import Records
from hearthflow.replay.tables.sample import Sample
from hearthflow.replay.tables.wide import Wide
from hearthflow.replay.text.objects import as_text
from hearthflow.replay.text.split import Block

_WORTH_ARROW = 1 << 20  # Less is parsed before Arrow would be imported.
_MOST_ARROW_KEYS = 64  # It gives every line a cell for every key.
_OBJECT = re.compile(r'\s*\{\s*"')
_ONE_DOCUMENT = re.compile(rb'\s*(\[\s*[\[{]|\{\s*[\r\n]\s*")')
# A long table's lines need not all have these, so the first ones may lack them.
_OPTIONAL_KEYS = ("unit", "unit_of_measurement", "attributes/unit_of_measurement", "attributes/device_class", "retain")


def recognise(name: str, head: Head, room: str, options: ReadOptions) -> TextFormat | None:
    if head.share_matching(_OBJECT) < 0.5:
        if _ONE_DOCUMENT.match(head.text):
            raise NotALogError(f"{name} is one JSON document. JSON Lines has one object on each line: jq -c '.[]'.")
        return None
    first = Records(head.text, (), flatten=False)
    # A capture's payloads are left whole for the decoder.
    flatten = not (columns_for("topic", _keys(first)) or options.format == "mqtt")
    first = Records(head.text, (), flatten)
    if not (keys := _keys(first)):
        raise LogError(f"No line of {name} could be read: {first.fault(int(first.filled.argmin()))}.")
    if any(columns_for(part, keys) for part in ("name", "topic")):
        keys += [key for key in _OPTIONAL_KEYS if key not in keys]
    sample = Sample(keys, [[as_text(record.get(key)) for record in first.records] for key in keys])
    layout = recognise_table(name, sample, room, options)

    def cut(block: Block) -> Cells:
        if len(block) >= _WORTH_ARROW and len(keys) <= _MOST_ARROW_KEYS and not isinstance(layout, Captured):
            from hearthflow.replay.formats.uniform_json import uniform_cells

            if cells := uniform_cells(block, keys, first.records, layout.value_columns):
                return cells
        return Records(block, keys, flatten)

    return TextFormat(
        layout,
        cut,
        regroup=keeping_attributes_with_states if isinstance(layout, Captured) else iter,
        fit=partial(_with_new_keys, keys) if isinstance(layout, Wide) and not options.value_column else None,
    )


def _keys(cells: Records) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(cells.records)))


def _with_new_keys(keys: list[str], layout: Layout, cells: Cells) -> Layout:
    """A sensor may appear on any line."""
    assert isinstance(layout, Wide)
    if isinstance(cells, Records):
        known = set(keys)
        keys += [key for key in _keys(cells) if key not in known]
    return replace(layout, headings=tuple(keys)) if len(keys) > len(layout.headings) else layout
