"""Reads one text log into events, in the order of its lines."""

import math
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import kernel
from hearthflow.engine.home import Home
from hearthflow.engine.messages import NUMBER, Sent
from hearthflow.engine.times import NEVER
from hearthflow.replay.layout import Layout
from hearthflow.replay.lines import Lines
from hearthflow.replay.local_times import LocalTimes
from hearthflow.replay.opening import Opened
from hearthflow.replay.rejects import MAYBE_THOUSANDS, Rejects, cause_of
from hearthflow.replay.text.stamps import UNREADABLE

_THREADS = min(4, os.cpu_count() or 1)
_REJECTED = -1
_SENSOR = np.dtype([("code", "i4"), ("allows_text", "?")])
_WORD = np.dtype([("code", "i4"), ("value", "f8"), ("is_text", "?")])
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")


class Rows(NamedTuple):
    time: Array
    sensor: Array
    value: Array
    message: Array


class Description(NamedTuple):
    """What a file's earliest line about a sensor says of it."""

    time: int
    sensor: int
    type: str
    room: str | None


class Reader:
    """Iterating gives the file's good rows. Bad lines go to `rejects`."""

    def __init__(self, file: Opened, home: Home, rejects: Rejects) -> None:
        self.times = LocalTimes(home.zone)
        self.descriptions: dict[int, Description] = {}
        self._earliest = np.zeros(0, np.int64)
        self._name, self._layout, self._blocks, _ = file
        self._home, self._rejects = home, rejects
        self._lines_before = self._layout.first_line
        self._sensors: dict[bytes, tuple[int, bool]] = {}

    def __iter__(self) -> Iterator[Rows]:
        for lines in _in_parallel(self._blocks, self._layout):
            rows = self._rows(lines)
            self._lines_before += len(lines)
            if len(rows.time):
                yield rows

    def _rows(self, lines: Lines) -> Rows:
        # Each table ends in the entry for the code -1: an unreadable line, or a plain number.
        named = zip(lines.sensor_names(), lines.first_of_sensor.tolist(), strict=True)
        sensors = [self._sensors.get(name) or self._add_sensor(name, lines, line) for name, line in named]
        words = [*map(self._word, lines.words()), (NUMBER, math.nan, False)]
        sensor_table, word_table = np.array([*sensors, (_REJECTED, True)], _SENSOR), np.array(words, _WORD)
        sensor, value, message = _look_up(lines.sensor, lines.word, lines.value, sensor_table, word_table)
        good_message = message != _REJECTED
        good = (sensor != _REJECTED) & good_message
        good &= self.times.comparable(lines.offset, good)

        rows, offset = Rows(lines.time, sensor, value, message), lines.offset
        if not good.all():
            self._reject(lines, ~good & (lines.fields != 0), sensor, good_message)
            rows, offset = Rows(*(column[good] for column in rows)), offset[good]
        self.times.place(rows.time, offset)
        self._earliest = grown(self._earliest, len(self._home.sensors), NEVER)
        if len(earliest := _new_earliest(rows.time, rows.sensor, self._earliest)):
            for row, line in zip(earliest.tolist(), good.nonzero()[0][earliest].tolist(), strict=True):
                code = int(rows.sensor[row])
                self.descriptions[code] = Description(int(rows.time[row]), code, *self._type_and_room(lines, line))
        return rows

    def _type_and_room(self, lines: Lines, line: int) -> tuple[str, str | None]:
        return self._layout.describe(lines.field(line, self._layout.type), lines.field(line, self._layout.room))

    def _add_sensor(self, name: bytes, lines: Lines, line: int) -> tuple[int, bool]:
        text = _decoded(name)
        if text is None:
            return _REJECTED, True
        sensor_type, _ = self._type_and_room(lines, line)
        self._sensors[name] = self._home.sensors.code(text), self._layout.allows_text(text, sensor_type)
        return self._sensors[name]

    def _word(self, word: bytes) -> tuple[int, float, bool]:
        """A message's code and value, and whether it is text that means nothing to the engine."""
        text, messages = _decoded(word), self._home.messages
        if text is None or (self._layout.separator != ";" and MAYBE_THOUSANDS.fullmatch(text)):
            return _REJECTED, math.nan, False
        code, value = messages.read(text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text)
        is_text = code != NUMBER and messages.sorts[code] == Sent.TEXT
        return _REJECTED if code != NUMBER and self._layout.is_damaged(text) else code, value, is_text

    def _reject(self, lines: Lines, bad: Array, sensor: Array, good_message: Array) -> None:
        numbers = bad.nonzero()[0].tolist()
        if self._layout.header is not None:  # Exports that were joined end to end repeat their header.
            untimed = (bad & lines.well_formed & (lines.offset == UNREADABLE)).nonzero()[0].tolist()
            headers = {line for line in untimed if lines.line(line).lstrip("\ufeff") == self._layout.header}
            numbers = [line for line in numbers if line not in headers]
        self._rejects.count += len(numbers)
        for line in numbers[: self._rejects.room]:
            cause = cause_of(lines, line, self._layout, sensor[line] != _REJECTED, good_message[line])
            self._rejects.keep(self._name, self._lines_before + line + 1, cause, lines.line(line))


@kernel
def _look_up(sensor: Array, word: Array, number: Array, sensors: Array, words: Array) -> tuple[Array, Array, Array]:
    """A block's own codes as the home's."""
    codes, values, messages = np.empty_like(sensor), np.empty_like(number), np.empty_like(word)
    for line in range(len(sensor)):
        sender, said = sensors[sensor[line]], words[word[line]]
        codes[line], values[line] = sender["code"], np.fmax(number[line], said["value"])
        messages[line] = _REJECTED if said["is_text"] > sender["allows_text"] else said["code"]
    return codes, values, messages


@kernel
def _new_earliest(time: Array, sensor: Array, earliest: Array) -> Array:
    """The rows that are the earliest so far of their sensors."""
    rows = np.full(len(earliest), -1)
    for row in range(len(time)):
        if time[row] < earliest[sensor[row]]:
            earliest[sensor[row]], rows[sensor[row]] = time[row], row
    found: Array = rows[rows >= 0]
    return found


def _decoded(field: bytes) -> str | None:
    text = field.decode(errors="replace")
    return None if "\ufffd" in text or "\0" in text else text


def _in_parallel(blocks: Iterable[bytearray], layout: Layout) -> Iterator[Lines]:
    """Cut a few blocks ahead on other threads, and yield them in order."""
    with ThreadPoolExecutor(_THREADS) as pool:
        ahead: deque[Future[Lines]] = deque()
        for block in blocks:
            ahead.append(pool.submit(Lines, block, layout))
            if len(ahead) > _THREADS:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
