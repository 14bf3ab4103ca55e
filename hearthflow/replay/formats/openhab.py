"""openHAB's events.log. Only an item's change of state is an event."""

import re
from dataclasses import dataclass, field
from functools import lru_cache, partial

import numpy as np

from hearthflow.arrays import Array
from hearthflow.decoders.readings import Readings, Sender
from hearthflow.engine.batch import Origin
from hearthflow.engine.kinds import guess_kind
from hearthflow.engine.messages import Sent
from hearthflow.engine.times import SECOND
from hearthflow.replay.formats.head import Head, TextFormat
from hearthflow.replay.options import ReadOptions
from hearthflow.replay.parsed import Events
from hearthflow.replay.tables.cells import Cells
from hearthflow.replay.tables.decoded import events_of
from hearthflow.replay.tables.layout import Layout, rows_of
from hearthflow.replay.tables.records import Matches
from hearthflow.replay.tables.time_columns import TimeColumns
from hearthflow.replay.text.stamps import Stamps

_EVENT = re.compile(r"\d[^\[]+(\[\w+ *\] +)?\[[\w.]+ *\] +- ")
_LOGGER = r"\[(?:\w++ *+\] ++\[)?+([^\]\n]*+)\] ++- "
_LINE = rf"(?:([^\[\n]++){_LOGGER}(?:Item ')?+(\w++)'? (changed from|received command) (.*+))|.*?\] - .*"
_SOURCE = re.compile(r" \(source: [^(]*?\)(?= through |\s*$)")
_QUANTITY = re.compile(r"(-?\d+(?:\.\d+)?(?:E[-+]?\d+)?) (\S{1,10})")
_COLOUR = re.compile(r"[\d.]+,[\d.]+,([\d.]+)")
_TWO_STATES = ("ON", "OFF", "OPEN", "CLOSED", "0")
_DEVICE, _SNAPSHOT = int(Origin.DEVICE), int(Origin.SNAPSHOT)
_COMMAND_LASTS = 5 * SECOND


@dataclass(frozen=True, kw_only=True)
class OpenHab(Layout):
    format = "openHAB"
    remembers = True

    states: dict[str, str] = field(default_factory=dict)
    lamps: dict[str, str] = field(default_factory=dict)
    commands: dict[str, tuple[int, int]] = field(default_factory=dict)  # By item: the latest one's time and origin.

    def events(self, cells: Cells, good: Array, stamps: Stamps) -> Events:
        rows, senders, states, lamps = rows_of(good), [], self.states, self.lamps
        event_rows, messages, origins, faults = [], [], [], {}
        columns = (cells.objects(column, rows) for column in range(1, 5))
        for row, logger, item, verb, change in zip(rows.tolist(), *columns, strict=True):
            origin = _DEVICE
            if "(source: " in change:
                origin, change = _origin(change.partition("(source: ")[2]), _SOURCE.sub("", change)
            if verb == "received command":
                self.commands[item] = int(stamps.time[row]), origin
                if guess_kind(item, "", Sent.ZERO_ONE) == "light":  # It takes commands, so its 40 is no brightness.
                    lamps[item] = "light"
                continue
            if " through " in change and "oup" in logger:
                change = change.rpartition(" through ")[0]
            known = states.get(item)
            old, whole, new = change.partition(" to ")
            if not whole:
                faults[row] = "the change is cut short"
                continue
            if old != known and known and change.startswith(f"{known} to "):  # A state may hold the word "to".
                old, new = known, change[len(known) + 4 :]
            states[item] = new = new.rstrip()
            if command := self.commands.pop(item, None):  # A device's answer to a command has the device as source.
                origin = origin or command[1] * int(stamps.time[row] - command[0] <= _COMMAND_LASTS)
            if old != known and old in _TWO_STATES:  # The line proves a change, though the log lacks its start.
                event_rows.append(row)
                senders.append(_sender(item, lamps.get(item, ""), None))
                messages.append(old)
                origins.append(_SNAPSHOT)
            message, unit = _reading(new) if " " in new or "," in new else (new, None)
            event_rows.append(row)
            senders.append(_sender(item, lamps.get(item, ""), unit))
            messages.append(message)
            origins.append(_SNAPSHOT if old in ("NULL", "UNDEF") else origin)
        events = events_of(Readings(senders, messages), np.array(event_rows, np.intp), np.array(origins, np.uint8))
        return events._replace(faults=faults)


def recognise(name: str, head: Head, room: str, options: ReadOptions) -> TextFormat | None:
    if head.share_matching(_EVENT) <= (0 if options.format else 0.3):
        return None
    return TextFormat(OpenHab(time=TimeColumns(0)), partial(Matches, pattern=_LINE, expected="a line of openHAB's log"))


def _origin(source: str) -> int:
    if "automation" in source:
        return Origin.AUTOMATION
    return Origin.PERSON if "io.rest" in source or ".ui" in source else Origin.DEVICE


def _reading(state: str) -> tuple[str, str | None]:
    """A message and its unit. Of a colour, that is the brightness."""
    if quantity := _QUANTITY.fullmatch(state):
        return quantity[1], quantity[2]
    colour = _COLOUR.fullmatch(state)
    return colour[1] if colour else state, None


@lru_cache(1 << 16)
def _sender(item: str, sensor_type: str, unit: str | None) -> Sender:
    return Sender(item, sensor_type, unit=unit)
