"""One block of a text log, cut into columns. It touches nothing shared, so blocks are cut in parallel."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.replay.layout import Layout
from hearthflow.replay.text.split import BLANKS, split
from hearthflow.replay.text.stamps import UNREADABLE, read_stamps
from hearthflow.replay.text.words import dictionary, plain_numbers


class Lines:
    """Every array has an entry for each line. `readable` marks those with a time, a sensor and enough fields.

    `sensor` and `word` are codes that hold within the block; `first_of_sensor` and `first_of_word` give a
    line for each code. A line whose message is a plain number has a `value` and no word.
    """

    def __init__(self, text: bytearray, layout: Layout) -> None:
        self._text, self._separator = text, layout.separator
        self._block = block = np.frombuffer(text, np.uint8)
        columns = [layout.date, layout.sensor, layout.message] + ([] if layout.clock is None else [layout.clock])
        self._starts, self.fields, spans = split(block, layout.separator, columns)
        lines = len(self.fields)
        clocks = np.zeros_like(spans[0]) if layout.clock is None else spans[3]
        self._sensors, self._messages = spans[1], spans[2]
        self.time, self.offset = read_stamps(block, spans[0], clocks, lines, layout.date_order)
        self.has_sensor = self._sensors[1, :lines] > self._sensors[0, :lines]
        # An empty message is "unavailable", but a line that stops before it is cut short.
        complete = self.fields >= layout.fewest
        if layout.separator != BLANKS:
            complete |= (self._messages[0, :lines] > 0) & (self.fields == layout.message)
        self.well_formed = complete if layout.most is None else complete & (self.fields <= layout.most)
        self.readable = self.well_formed & self.has_sensor & (self.offset != UNREADABLE)
        self.value = plain_numbers(block, self._messages, lines)
        self.sensor, self.first_of_sensor = dictionary(block, self._sensors, self.readable)
        self.word, self.first_of_word = dictionary(block, self._messages, self.readable & np.isnan(self.value))

    def __len__(self) -> int:
        return len(self.fields)

    def sensor_names(self) -> list[bytes]:
        return self._texts(self._sensors[:, self.first_of_sensor])

    def words(self) -> list[bytes]:
        return self._texts(self._messages[:, self.first_of_word])

    def line(self, line: int) -> str:
        return self._text[self._starts[line] : self._starts[line + 1]].decode(errors="replace").rstrip("\r\n")

    def field(self, line: int, column: int | None) -> str:
        if column is None:
            return ""
        start = self._starts[line]
        spans = split(self._block[start : self._starts[line + 1]], self._separator, [column])[2]
        return self._texts(spans[0, :, :1] + start)[0].decode(errors="replace")

    def _texts(self, spans: Array) -> list[bytes]:
        text = memoryview(self._text)
        return [text[start:end].tobytes().replace(b'""', b'"') for start, end in spans.T.tolist()]
