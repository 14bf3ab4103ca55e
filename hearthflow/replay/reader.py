"""Reads one text log into events, in the order of its lines."""

import math
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import NamedTuple

import numpy as np

from hearthflow.compiled import Array, kernel
from hearthflow.engine.home import Home
from hearthflow.engine.messages import NUMBER, Sent
from hearthflow.engine.times import FIRST_YEAR, LAST_YEAR
from hearthflow.errors import LogError
from hearthflow.replay import formats
from hearthflow.replay.files import LogFile
from hearthflow.replay.layout import Layout
from hearthflow.replay.lines import Lines
from hearthflow.replay.local_times import LocalTimes
from hearthflow.replay.rejects import Rejects
from hearthflow.replay.text.split import UNCLOSED_QUOTE
from hearthflow.replay.text.stamps import UNREADABLE

_SAMPLE_BYTES, _SAMPLE_LINES = 1 << 16, 200
_THREADS = min(4, os.cpu_count() or 1)
_REJECTED = -1
_SENSOR = np.dtype([("code", "i4"), ("allows_text", "?")])
_WORD = np.dtype([("code", "i4"), ("value", "f8"), ("is_text", "?")])
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class NotALogError(LogError):
    """A file's content is in no known format."""


class Rows(NamedTuple):
    time: Array
    sensor: Array
    value: Array
    message: Array


class Reader:
    """Iterating gives the file's good rows. Bad lines go to `rejects`."""

    def __init__(self, file: LogFile, home: Home, rejects: Rejects, advance: Callable[[int], None]) -> None:
        self.times = LocalTimes(home.zone)
        self._file, self._home, self._rejects = file, home, rejects
        blocks = file.blocks(advance)
        first = next(blocks, bytearray())
        sample = first[:_SAMPLE_BYTES].splitlines(keepends=True)[:_SAMPLE_LINES]
        try:
            self._layout = _recognise(file, [line.decode(errors="replace").rstrip("\r\n") for line in sample])
        except NotALogError:
            blocks.close()
            raise
        titles = enumerate(sample[: self._layout.first_line - (self._layout.header is not None)], 1)
        self.notes = [
            f"Skipped {file}:{number}, above the data: {line.strip()[:80].decode(errors='replace')!r}"
            for number, line in titles
            if line.strip(b" \t,;\r\n")
        ]
        del first[: sum(map(len, sample[: self._layout.first_line]))]
        self._blocks = chain([first], blocks)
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
        return rows

    def _add_sensor(self, name: bytes, lines: Lines, line: int) -> tuple[int, bool]:
        layout, text = self._layout, _decoded(name)
        if text is None:
            return _REJECTED, True
        sensor_type, room = layout.describe(lines.field(line, layout.type), lines.field(line, layout.room))
        self._sensors[name] = (
            self._home.sensors.describe(text, sensor_type, room),
            layout.allows_text(text, sensor_type),
        )
        return self._sensors[name]

    def _word(self, word: bytes) -> tuple[int, float, bool]:
        """A message's code and value, and whether it is text that means nothing to the engine."""
        text, messages = _decoded(word), self._home.messages
        if text is None or (self._layout.separator != ";" and _MAYBE_THOUSANDS.fullmatch(text)):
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
            cause = self._cause(lines, line, sensor[line] != _REJECTED, good_message[line])
            self._rejects.keep(str(self._file), self._lines_before + line + 1, cause, lines.line(line))

    def _cause(self, lines: Lines, line: int, good_sensor: bool, good_message: bool) -> str:
        layout, fields = self._layout, int(lines.fields[line])
        message = lines.field(line, layout.message)
        if fields == UNCLOSED_QUOTE:
            return "a quote is not closed"
        if not lines.well_formed[line]:
            expected = f"at least {layout.fewest}" if fields < layout.fewest else f"at most {layout.most}"
            return f"{fields} field{'s' * (fields != 1)}, where {expected} are expected"
        if lines.offset[line] == UNREADABLE:
            return _time_cause(f"{lines.field(line, layout.date)} {lines.field(line, layout.clock)}".strip())
        if not lines.has_sensor[line]:
            return "the sensor's name is empty"
        if not good_sensor or "\ufffd" in message or "\0" in message:
            return "not UTF-8 text"
        if good_message:
            return "only some of the file's times have a UTC offset; give --tz"
        if _MAYBE_THOUSANDS.fullmatch(message):
            return f"the comma in {message!r} may mark decimals or thousands; write the number without it"
        return f"{message!r} is not a message of this sensor"


@kernel
def _look_up(sensor: Array, word: Array, number: Array, sensors: Array, words: Array) -> tuple[Array, Array, Array]:
    """A block's own codes as the home's."""
    codes, values, messages = np.empty_like(sensor), np.empty_like(number), np.empty_like(word)
    for line in range(len(sensor)):
        sender, said = sensors[sensor[line]], words[word[line]]
        codes[line], values[line] = sender["code"], np.fmax(number[line], said["value"])
        messages[line] = _REJECTED if said["is_text"] > sender["allows_text"] else said["code"]
    return codes, values, messages


def _recognise(file: LogFile, sample: list[str]) -> Layout:
    first = next(filter(str.strip, sample), None)
    if first is None:
        raise NotALogError(f"{file} is empty.")
    if 2 * sum("\0" in line for line in sample) > len(sample):
        raise NotALogError(
            f"{file} is not UTF-8 text. Save it as that; a compressed file must end in .gz, .bz2 or .xz."
        )
    if layout := formats.recognise(sample):
        return layout
    raise NotALogError(
        f"{file} is neither a CASAS log nor a table whose header names a time, a sensor and a state or value. "
        f"It starts: {first[:80]!r}"
    )


def _time_cause(text: str) -> str:
    if re.match(r"\d\d?[-/.]\d\d?[-/.]\d{2,4}\b", text):
        return f"{text!r} may have the day or the month first; write the year first, as in 2024-01-31"
    return f"{text!r} is not a time like 2024-01-31 18:30:00, from {FIRST_YEAR} to {LAST_YEAR}"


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
