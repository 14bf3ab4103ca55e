"""Turns one source's parsed blocks into rows with the whole log's codes, in the order of its lines."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import kernel
from hearthflow.decoders.readings import Sender, UndecodableError
from hearthflow.engine.home import Home
from hearthflow.engine.messages import NUMBER, Sent
from hearthflow.replay.local_times import LocalTimes
from hearthflow.replay.merge import Rows
from hearthflow.replay.numbers import read_quantity
from hearthflow.replay.parsed import Events, Parsed, Source
from hearthflow.replay.rejects import Rejects
from hearthflow.replay.senders import Senders
from hearthflow.replay.tables.identity import paired

_REJECTED = -1
_SENDER = np.dtype([("code", "i4"), ("allows_text", "?")], align=True)
_WORD = np.dtype([("value", "f8"), ("code", "i4"), ("is_text", "?")], align=True)
_NOT_UTF8 = "not UTF-8 text; name the file's encoding, as in --encoding cp1252"


class _Word(NamedTuple):
    value: float = math.nan
    code: int = NUMBER
    is_text: bool = False  # It means nothing to the engine.
    unit: str | None = None
    fault: str | None = None


class Reader:
    """Iterating gives the source's good rows. Bad lines go to `rejects`."""

    def __init__(self, source: Source, home: Home, senders: Senders, rejects: Rejects) -> None:
        self.times = LocalTimes(home.zone)
        self._source, self._messages, self._senders, self._rejects = source, home.messages, senders, rejects
        self._first_line = source.first_line

    def __iter__(self) -> Iterator[Rows]:
        for parsed in self._source.blocks:
            rows = self._rows(parsed)
            self._first_line += parsed.lines
            if len(rows.time):
                yield rows

    def _rows(self, parsed: Parsed) -> Rows:
        (time, offset), events = parsed.stamps, parsed.events
        words = [*map(self._word, events.said.words), _Word()]  # The last is for the code -1: a plain number.
        events = _with_units(events, words)
        senders = [
            (_REJECTED if _fault_in(own) else self._senders.code(own), own.allows_text) for own in events.senders
        ]
        *columns, offsets, bad = _look_up(
            (time, offset, self.times.comparable(offset, events.row)),
            (events.row, events.sender, events.said.value, events.said.word),
            np.zeros(len(events.row), np.uint8) if events.origin is None else events.origin,
            np.array(senders, _SENDER),
            np.array([word[:3] for word in words], _WORD),
        )
        rows = Rows(*columns)
        if len(bad) or parsed.rejected:
            self._reject(parsed, events, bad, words)
        self.times.place(rows.time, offsets, rows.sensor)
        self._senders.note_times(rows)
        for row, old, new in events.renames:
            self._senders.rename(self.times.alone(int(time[row]), int(offset[row])), old, new)
        return rows

    def _word(self, text: str) -> _Word:
        if not _is_text(text):
            return _Word(code=_REJECTED, fault=_NOT_UTF8)
        try:
            quantity = read_quantity(text, self._source.decimal_mark)
        except UndecodableError as error:
            return _Word(code=_REJECTED, fault=str(error))
        if quantity is not None:
            return _Word(quantity[0], unit=quantity[1])
        if self._source.is_damaged(text):
            return _Word(code=_REJECTED)
        code, value = self._messages.read(text)
        return _Word(value, code, bool(self._messages.sorts[code] == Sent.TEXT))

    def _reject(self, parsed: Parsed, events: Events, bad: Array, words: list[_Word]) -> None:
        """A line counts once, however many of its cells are bad."""
        first_bad: dict[int, int | None] = dict(zip(events.row[bad[::-1]].tolist(), bad[::-1].tolist(), strict=True))
        first_bad |= dict.fromkeys(parsed.rejected)
        self._rejects.count += len(first_bad)
        for row in sorted(first_bad)[: self._rejects.room]:
            event, (line, text) = first_bad[row], parsed.locate(row)
            cause = parsed.cause(row) if event is None else _cause(events, event, words)
            self._rejects.keep(self._source.name, self._first_line + line, cause, text)


def _cause(events: Events, event: int, words: list[_Word]) -> str:
    sender, code = events.senders[events.sender[event]], events.said.word[event]
    word = words[code]
    if fault := _fault_in(sender) or word.fault:
        return fault
    if word.code == _REJECTED or word.is_text > sender.allows_text:
        return f"{events.said.words[code]!r} is not a message of this sensor"
    return "only some of the file's times have a UTC offset; give --tz"


def _is_text(text: str) -> bool:
    return "\ufffd" not in text and "\0" not in text


def _fault_in(sender: Sender) -> str | None:
    return "the sensor's name is empty" if not sender.name else None if _is_text(sender.name) else _NOT_UTF8


def _with_units(events: Events, words: list[_Word]) -> Events:
    """A message such as `20.4 °C` says more of its sender."""
    units = list(dict.fromkeys([None, *(word.unit for word in words)]))
    if len(units) == 1:
        return events
    unit = np.array([units.index(word.unit) for word in words])[events.said.word]
    sender, firsts = paired(events.sender, unit, len(units), np.ones(len(unit), np.bool_))
    pairs = zip(events.sender[firsts].tolist(), unit[firsts].tolist(), strict=True)
    senders = [events.senders[own]._replace(unit=units[code] or events.senders[own].unit) for own, code in pairs]
    return events._replace(sender=sender, senders=senders)


@kernel
def _look_up(
    rows: tuple[Array, Array, Array],
    events: tuple[Array, Array, Array, Array],
    origin: Array,
    senders: Array,
    words: Array,
) -> tuple[Array, ...]:
    """The columns of the good events, their offsets, and the indices of the bad ones."""
    (time, offset, comparable), (row, sender, number, word) = rows, events
    times, offsets, origins = np.empty(len(row), np.int64), np.empty(len(row), np.int16), np.empty_like(origin)
    codes, values, messages = np.empty_like(sender), np.empty_like(number), np.empty_like(word)
    is_bad, count = np.empty(len(row), np.bool_), np.uint64(0)
    for event in range(len(row)):
        own, said, at = senders[np.uint32(sender[event])], words[word[event]], np.uint64(row[event])
        times[count], offsets[count], origins[count] = time[at], offset[at], origin[event]
        codes[count], values[count], messages[count] = own["code"], np.fmax(number[event], said["value"]), said["code"]
        is_bad[event] = (
            ((own["code"] | said["code"]) < 0) | (said["is_text"] > own["allows_text"]) | (not comparable[at])
        )
        count += np.uint64(not is_bad[event])
    bad = is_bad[: len(row) * (count < len(row))].nonzero()[0]
    return times[:count], codes[:count], values[:count], messages[:count], origins[:count], offsets[:count], bad
