"""openHAB's events.log. Only an item's change of state is an event."""

import re
from dataclasses import dataclass, field
from functools import lru_cache, partial

import numpy as np

from hearthflow.arrays import Array
from hearthflow.decoders.readings import Readings, Sender, UndecodableError
from hearthflow.engine.batch import Origin
from hearthflow.engine.times import SECOND
from hearthflow.replay.formats.head import Head, TextFormat
from hearthflow.replay.options import ReadOptions
from hearthflow.replay.parsed import Events
from hearthflow.replay.tables.cells import Cells
from hearthflow.replay.tables.decoded import events_of
from hearthflow.replay.tables.layout import Layout, rows_of
from hearthflow.replay.tables.records import Record, Records
from hearthflow.replay.text.stamps import Stamps

_EVENT = re.compile(r"\d[^\[]+(\[\w+ *\] +)?\[[\w.]+ *\] +- ")
_QUANTITY = re.compile(r"(-?\d+(?:\.\d+)?(?:E[-+]?\d+)?) (\S{1,10})")
_COLOUR = re.compile(r"[\d.]+,[\d.]+,([\d.]+)")
_TWO_STATES = ("ON", "OFF", "OPEN", "CLOSED")
_COMMAND_LASTS = 5 * SECOND


@dataclass(frozen=True, kw_only=True)
class OpenHab(Layout):
    format = "openHAB"
    remembers = True

    states: dict[str, str] = field(default_factory=dict)
    commands: dict[str, tuple[int, int]] = field(default_factory=dict)  # By item: the latest one's time and origin.

    def events(self, cells: Cells, good: Array, stamps: Stamps) -> Events:
        rows, out, states = rows_of(good), Readings(), self.states
        event_rows, origins = [], []
        for row, time, said in zip(rows.tolist(), stamps.time[rows].tolist(), cells.objects(1, rows), strict=True):
            item, change, origin = said
            if change is None:
                self.commands[item] = time, origin
                continue
            known = states.get(item)
            old, new = _old_and_new(change, known)
            states[item] = new
            if command := self.commands.pop(item, None):  # A device's answer to a command has the device as source.
                origin = origin or command[1] * (time - command[0] <= _COMMAND_LASTS)
            if old != known and old in _TWO_STATES:  # The line proves a change, though the log lacks its start.
                out.add(_sender(item, None), old)
                event_rows.append(row)
                origins.append(Origin.SNAPSHOT)
            message, unit = _reading(new)
            out.add(_sender(item, unit), message)
            event_rows.append(row)
            origins.append(Origin.SNAPSHOT if old in ("NULL", "UNDEF") else origin)
        return events_of(out, np.array(event_rows, np.intp), np.array(origins, np.uint8))


def recognise(name: str, head: Head, room: str, options: ReadOptions) -> TextFormat | None:
    if head.share_matching(_EVENT) <= (0 if options.format else 0.3):
        return None
    return TextFormat(OpenHab(date=0), partial(Records, parse=_record, keys=("time", "said")))


def _record(line: str) -> Record:
    start, found, text = line.partition("] - ")
    if not found:
        raise UndecodableError("not a line of openHAB's log")
    time, _, logger = start.partition(" [")
    origin = Origin.DEVICE
    if " (source: " in text:
        origin = _origin(text.partition(" (source: ")[2])
        text = re.sub(r" \(source: .*?\)(?= through |\s*$)", "", text)
    item, changed, change = text.partition(" changed from ")
    if not changed:
        item, commanded, _ = text.partition(" received command ")
        return {"time": time, "said": (_name(item), None, origin)} if commanded and origin else {}
    if " to " not in change:
        raise UndecodableError("the change is cut short")
    if "Group" in logger or "oupItem" in logger:
        change = change.rpartition(" through ")[0] or change
    name = _name(item)
    is_thing = not name.replace("_", "").isalnum()  # Its name is in quotes, and has colons.
    return {} if is_thing else {"time": time, "said": (name, change, origin)}


def _name(item: str) -> str:
    return item[6:-1] if item.startswith("Item '") else item


def _origin(source: str) -> Origin:
    if "automation" in source:
        return Origin.AUTOMATION
    return Origin.PERSON if "io.rest" in source or ".ui" in source else Origin.DEVICE


def _old_and_new(change: str, known: str | None) -> tuple[str, str]:
    """A state may itself hold the word "to". The item's last state then tells where the old one ends."""
    if known is not None and change.startswith(known + " to "):
        return known, change[len(known) + 4 :].rstrip()
    old, _, new = change.partition(" to ")
    return old, new.rstrip()


def _reading(state: str) -> tuple[str, str | None]:
    """A message and its unit. Of a colour, that is the brightness."""
    if " " in state and (quantity := _QUANTITY.fullmatch(state)):
        return quantity[1], quantity[2]
    colour = "," in state and _COLOUR.fullmatch(state)
    return colour[1] if colour else state, None


@lru_cache(1 << 16)
def _sender(item: str, unit: str | None) -> Sender:
    return Sender(item, unit=unit)
