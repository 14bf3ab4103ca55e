"""CSV and JSON Lines output."""

import json
from typing import IO

import numpy as np

from hearthflow.engine.batch import Batch
from hearthflow.engine.home import Home
from hearthflow.replay.sinks.columns import dictionary, words_to_show
from hearthflow.replay.sinks.printing import print_lines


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
        sensor, names = dictionary(batch.sensor, self._home.sensors.names)
        word, words = dictionary(words_to_show(batch, sensor, names), self._home.messages.texts)
        phrases = [self.opening, self.no_value, *map(self.spell_sensor, names), *map(self.spell_message, words)]
        word += np.int32(2 + len(names))
        self._put(print_lines(batch, self._home.zone, phrases, sensor + np.int32(2), word).data)

    def close(self) -> None:
        self._put(b"")

    def _put(self, text: bytes | memoryview) -> None:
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


def defused(text: str) -> str:
    """The text, marked as such where a spreadsheet would run it as a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _cell(text: str) -> str:
    text = defused(text)
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',;\t"\r\n') else text
