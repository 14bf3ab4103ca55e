"""Turns one source's parsed blocks into rows with the whole log's codes, in the order of its lines."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import kernel
from hearthflow.decoders.readings import Sender, UndecodableError
from hearthflow.engine.batch import Origin, looked_up
from hearthflow.engine.home import Home
from hearthflow.engine.kinds import guess_kind
from hearthflow.engine.messages import NUMBER, Sent
from hearthflow.replay.local_times import LocalTimes
from hearthflow.replay.merge import Rows
from hearthflow.replay.numbers import read_quantity
from hearthflow.replay.parsed import Events, Parsed, Source
from hearthflow.replay.rejects import Rejects
from hearthflow.replay.senders import Senders
from hearthflow.replay.tables.identity import paired
from hearthflow.replay.text.texts import Said

_REJECTED = -1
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
        self._first_line, self._sensors = source.first_line, home.sensors
        self._has_said_a_state = np.zeros(0, np.bool_)  # By sender's code.
        self._judged = lru_cache(1 << 16)(self._judge)

    def __iter__(self) -> Iterator[Rows]:
        for parsed in self._source.blocks:
            rows = self.rows(parsed)
            self._first_line += parsed.lines
            if len(rows.time):
                yield rows

    def rows(self, parsed: Parsed) -> Rows:
        (time, offset), events = parsed.stamps, parsed.events
        words = [*map(self._word, events.said.words), _Word()]  # The last is for the code -1: a plain number.
        events = _with_units(events, words)
        judged = [*map(self._judged, events.senders)]
        codes = np.array([code for code, _ in judged], np.int32)
        is_third = self._third_states(events, codes, np.array([watched for _, watched in judged], np.bool_), words)
        bad = (is_third | self._are_bad(events, codes, words, offset)).nonzero()[0]
        if len(bad) or parsed.rejected:
            self._reject(parsed, events, bad, words, is_third)
        rows = _as_rows(_without(events, bad), time, codes, words)
        if not self.times.as_written:
            self.times.place(
                rows.time, offset.take(np.delete(events.row, bad) if len(bad) else events.row), rows.sensor
            )
        self._senders.note_times(rows)
        for row, old, new in events.renames:
            self._senders.rename(self.times.alone(int(time[row]), int(offset[row])), old, new)
        return rows

    def _are_bad(self, events: Events, codes: Array, words: list[_Word], offset: Array) -> Array:
        """Each test looks at the events only if some sender, word or row fails it."""
        bad = np.zeros(len(events.row), np.bool_)
        if (codes == _REJECTED).any():
            bad |= (codes == _REJECTED).take(events.sender)
        if any(word.code == _REJECTED for word in words):
            bad |= np.array([word.code == _REJECTED for word in words]).take(events.said.word)
        if any(word.is_text for word in words) and not all(own.allows_text for own in events.senders):
            is_text = np.array([word.is_text for word in words]).take(events.said.word)
            bad |= is_text > np.array([own.allows_text for own in events.senders]).take(events.sender)
        if (odd := self.times.odd_ones(offset)).any():
            bad |= odd.take(events.row)
        return bad

    def _third_states(self, events: Events, codes: Array, watched: Array, words: list[_Word]) -> Array:
        """Which numbers are damage, as in `M001 5`. A meter that happens to have such a name never says ON or OFF."""
        if not watched.any():
            return np.zeros(len(events.row), np.bool_)
        self._has_said_a_state = grown(self._has_said_a_state, codes.max() + 1)
        is_state = np.array([own.code != NUMBER and own.value in (0, 1) for own in words])
        return _is_third_state(*events.said[:2], is_state, events.sender, codes, watched, self._has_said_a_state)

    def _judge(self, sender: Sender) -> tuple[int, bool]:
        """Its code, and whether it may have two states only."""
        return (_REJECTED, False) if _fault_in(sender) else (self._senders.code(sender), self._has_two_states(sender))

    def _has_two_states(self, sender: Sender) -> bool:
        """As a CASAS motion or door sensor does, unless the home file makes it something else."""
        if sender.allows_text or guess_kind(sender.name, sender.type, Sent.NUMBER) not in ("motion", "door"):
            return False
        code = self._sensors.find(sender.name, -1)
        return code < 0 or self._sensors.kinds[code] in ("motion", "door")

    def _word(self, text: str) -> _Word:
        if not _is_text(text):
            return _Word(code=_REJECTED, fault=_NOT_UTF8)
        try:
            quantity = read_quantity(text, self._source.decimal_mark)
        except UndecodableError as error:
            return _Word(code=_REJECTED, fault=str(error))
        if quantity is not None:
            return _Word(quantity[0], unit=quantity[1])
        if damage := self._source.damage_in(text):
            return _Word(code=_REJECTED, fault=damage)
        code, value = self._messages.read(text)
        return _Word(value, code, self._messages.sorts.item(code) == Sent.TEXT)

    def _reject(self, parsed: Parsed, events: Events, bad: Array, words: list[_Word], is_third: Array) -> None:
        """A line counts once, however many of its cells are bad."""
        first_bad: dict[int, int | None] = dict(zip(events.row[bad[::-1]].tolist(), bad[::-1].tolist(), strict=True))
        first_bad |= dict.fromkeys(parsed.rejected)
        self._rejects.count += len(first_bad)
        for row in sorted(first_bad)[: self._rejects.room]:
            event, (line, text) = first_bad[row], parsed.locate(row)
            cause = parsed.cause(row) if event is None else _cause(events, event, words, is_third[event])
            self._rejects.keep(self._source.name, self._first_line + line, cause, text)


def _cause(events: Events, event: int, words: list[_Word], is_third_state: bool) -> str:
    sender, code = events.senders[events.sender[event]], events.said.word[event]
    word = words[code]
    if fault := _fault_in(sender) or word.fault:
        return fault
    if word.is_text > sender.allows_text:
        return f"{events.said.words[code]!r} is not a message of this sensor"
    if is_third_state:
        return f"{events.said.value[event]:g} is not a message of a motion or door sensor"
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


def _without(events: Events, bad: Array) -> Events:
    if not len(bad):
        return events
    row, sender, value, word = (np.delete(own, bad) for own in (events.row, events.sender, *events.said[:2]))
    origin = None if events.origin is None else np.delete(events.origin, bad)
    return Events(row, sender, events.senders, Said(value, word, events.said.words), origin)


def _as_rows(events: Events, time: Array, codes: Array, words: list[_Word]) -> Rows:
    """As narrow as can be, since storing the rows is much of the cost of reading."""
    count, (value, word, _) = len(events.row), events.said
    message = np.broadcast_to(np.uint16(NUMBER), count)
    if len(words) > 1:
        value = _with_word_values(value, word, np.array([own.value for own in words]))
        message = looked_up(_narrow(np.array([own.code for own in words], np.int32)), word)
    origin = np.broadcast_to(np.uint8(Origin.DEVICE), count) if events.origin is None else events.origin
    return Rows(time.take(events.row), looked_up(_narrow(codes), events.sender), value, message, origin)


def _narrow(codes: Array) -> Array:
    return codes.astype(np.uint16) if codes.max(initial=0) < 1 << 16 else codes


@kernel
def _is_third_state(
    value: Array, word: Array, is_state: Array, sender: Array, codes: Array, watched: Array, has_said_a_state: Array
) -> Array:
    is_third = np.empty(len(value), np.bool_)
    for event in range(len(value)):
        own = np.uint32(sender[event])
        has_said_a_state[codes[own]] |= watched[own] & is_state[word[event]]
        is_third[event] = watched[own] & has_said_a_state[codes[own]] & (abs(value[event]) > 0) & (value[event] != 1)
    return is_third


@kernel
def _with_word_values(numbers: Array, word: Array, word_values: Array) -> Array:
    values = np.empty(len(numbers))
    for event in range(len(numbers)):
        number, word_value = numbers[event], word_values[word[event]]
        values[event] = number if word[event] < 0 else word_value
    return values
