"""A column of text, and what can be read from it."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from hearthflow.arrays import Array
from hearthflow.engine.messages import meaning
from hearthflow.replay.text.split import Block, as_array
from hearthflow.replay.text.stamps import Stamps, read_stamps
from hearthflow.replay.text.words import dictionary, plain_numbers


class Said(NamedTuple):
    """Messages. Each is a plain number, with the `word` -1, or else an index into `words`."""

    value: Array
    word: Array
    words: list[str]

    def truths(self) -> Array:
        """Which messages are above 0, or a word such as true."""
        true_words: Array = np.array([*(meaning(word)[1] > 0 for word in self.words), False])
        return (self.value > 0) | true_words.take(self.word)


class Texts(NamedTuple):
    text: Block
    spans: Array
    doubles_quotes: bool = False

    @classmethod
    def of(cls, strings: Sequence[str]) -> Self:
        joined = "\n".join(strings)
        text = joined.encode(errors="surrogatepass")
        parts = strings if len(text) == len(joined) else [own.encode(errors="surrogatepass") for own in strings]
        lengths = np.fromiter(map(len, parts), np.int32, len(parts))
        spans = np.empty((len(parts), 2), np.int32)
        spans[:, 1] = (lengths + 1).cumsum() - 1
        spans[:, 0] = spans[:, 1] - lengths
        return cls(text, spans)

    @property
    def block(self) -> Array:
        return as_array(self.text)

    @property
    def filled(self) -> Array:
        return self.spans[:, 1] > self.spans[:, 0]

    def take(self, rows: Array) -> Self:
        return self._replace(spans=self.spans.take(rows, axis=0))

    def strings(self) -> list[str]:
        """Bytes that are not UTF-8 become U+FFFD."""
        text = self.text
        strings = [text[start:end].decode(errors="replace") for start, end in self.spans.tolist()]
        return [own.replace('""', '"') for own in strings] if self.doubles_quotes else strings

    def codes(self, wanted: Array) -> tuple[Array, Array]:
        """A code for each wanted row, else -1, and the first row of each code."""
        return dictionary(self.block, self.spans, wanted)

    def said(self, decimal_mark: str = ".") -> Said:
        value = plain_numbers(self.block, self.spans, decimal_mark)
        word, firsts = self.codes(np.isnan(value))
        return Said(value, word, self.take(firsts).strings())

    def stamps(self, date_order: int, clocks: "Texts | None" = None) -> Stamps:
        clocks = self._replace(spans=self.spans[:0]) if clocks is None else clocks
        return Stamps(*read_stamps(self.block, self.spans, clocks.block, clocks.spans, date_order))
