"""CSV and JSON Lines output."""

import json
from typing import IO

import numpy as np
import pyarrow as pa

from hearthflow.compiled import Array, inlined, kernel
from hearthflow.engine.batch import Batch
from hearthflow.engine.home import Home
from hearthflow.engine.times import DAY, HOUR, MINUTE, SECOND
from hearthflow.engine.zone import Zone
from hearthflow.replay.sinks.columns import arrow, dictionary, strings, texts, words_without_value


class _TextWriter:
    """A line is the time, the sensor, the value and the message, each spelt with the text around it."""

    header = b""
    opening = ""
    no_value = ""

    def __init__(self, file: IO[bytes], home: Home) -> None:
        self._file, self._home = file, home
        self._unwritten_header = self.header

    def spell_sensor(self, name: str) -> str:
        raise NotImplementedError

    def spell_message(self, word: str) -> str:
        raise NotImplementedError

    def write(self, batch: Batch) -> None:
        import pyarrow.compute as pc

        sensor, names = dictionary(batch.sensor, self._home.sensors.names, self.spell_sensor)
        word, words = dictionary(words_without_value(batch), self._home.messages.texts, self.spell_message)
        opening, nothing = texts([self.opening, ""])
        lines = pc.binary_join_element_wise(
            opening,
            iso_times(batch.time, self._home.zone),
            names.take(arrow(sensor, pa.int32())),
            arrow(batch.value, pa.float64(), np.isfinite(batch.value)).cast(pa.large_string()),
            words.take(arrow(word, pa.int32())),
            nothing,
            null_handling="replace",
            null_replacement=self.no_value,
        )
        _, ends, text = lines.buffers()
        self._put(text[: np.frombuffer(ends, np.int64)[len(lines)]])

    def close(self) -> None:
        self._put(b"")

    def _put(self, text: bytes) -> None:
        self._file.writelines([self._unwritten_header, text])
        self._file.flush()
        self._unwritten_header = b""


class CsvWriter(_TextWriter):
    header = b"time,sensor,value,message\n"

    def spell_sensor(self, name: str) -> str:
        return f",{_cell(name)},"

    def spell_message(self, word: str) -> str:
        return f",{_cell(word)}\n"


class JsonLinesWriter(_TextWriter):
    opening = '{"time":"'
    no_value = "null"

    def spell_sensor(self, name: str) -> str:
        return f'","sensor":{json.dumps(name)},"value":'

    def spell_message(self, word: str) -> str:
        return f',"message":{json.dumps(word or None)}}}\n'


def _cell(text: str) -> str:
    if text.lstrip().startswith(("=", "+", "-", "@")):  # A spreadsheet would run it as a formula.
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',;\t"\r\n') else text


def iso_times(times: Array, zone: Zone) -> pa.Array:
    """ISO 8601 on the local clock. Arrow's strftime would cost more than the rest of the line."""
    offsets = zone.offsets_at(times) // MINUTE * MINUTE
    days, clocks = np.divmod(times + offsets, DAY)
    new_day = np.r_[True, days[1:] != days[:-1]]
    dates = days[new_day].astype("M8[D]").astype("S10").view(np.uint8).reshape(-1, 10)
    template = np.frombuffer(b"0000-00-00T00:00:00.000000+00:00"[: 32 if zone.aware else 26], np.uint8)
    text = np.tile(template, (len(times), 1))
    _fill_in(text, dates, new_day, clocks, offsets)
    return strings(np.arange(len(times) + 1) * len(template), text)


@kernel
def _fill_in(text: Array, dates: Array, new_day: Array, clocks: Array, offsets: Array) -> None:
    date = -1
    for row in range(len(text)):
        date += new_day[row]
        for place in range(10):
            text[row, place] = dates[date, place]
        clock = clocks[row]
        _two_digits(text, row, 11, clock // HOUR)
        _two_digits(text, row, 14, clock // MINUTE % 60)
        _two_digits(text, row, 17, clock // SECOND % 60)
        _two_digits(text, row, 20, clock // 10_000 % 100)
        _two_digits(text, row, 22, clock // 100 % 100)
        _two_digits(text, row, 24, clock % 100)
        if text.shape[1] > 26:
            text[row, 26] = 45 if offsets[row] < 0 else 43
            _two_digits(text, row, 27, abs(offsets[row]) // HOUR)
            _two_digits(text, row, 30, abs(offsets[row]) // MINUTE % 60)


@inlined
def _two_digits(text: Array, row: int, place: int, number: int) -> None:
    text[row, place], text[row, place + 1] = 48 + number // 10, 48 + number % 10
