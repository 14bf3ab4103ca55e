"""What each sensor sent: the range of its numbers, and its commonest words."""

from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.batch import Batch
from hearthflow.engine.messages import NUMBER, Messages
from hearthflow.inspection.presence import is_unavailable

_WORDS_KEPT = 16

_FIGURES = np.dtype(
    [(name, "i8") for name in ("numbers", "beyond_binary", "states", "texts")]
    + [(name, "f8") for name in ("lowest", "highest", "total")]
)
_WORD = np.dtype([("message", "i8"), ("count", "i8")])


class Figures(NamedTuple):
    """`beyond_binary` counts the numbers other than 0 and 1, `states` words such as `on`, and `texts` other words."""

    numbers: int
    beyond_binary: int
    states: int
    texts: int
    lowest: float
    highest: float
    total: float


class Readings:
    def __init__(self) -> None:
        self._figures, self._words = np.zeros(0, _FIGURES), np.zeros((0, _WORDS_KEPT), _WORD)

    def add(self, batch: Batch, sensors: int, messages: Messages) -> None:
        self._figures, self._words = grown(self._figures, sensors), grown(self._words, sensors)
        _read(batch.sensor, batch.value, batch.message, messages.sorts, self._figures, self._words)

    def figures(self, code: int) -> Figures:
        return Figures(*self._figures[code].tolist())

    def words(self, code: int, messages: Messages) -> dict[str, int]:
        """Commonest first. The counts are lower bounds for a sensor with more words than are kept."""
        counted = [(messages.texts[message], count) for message, count in self._words[code].tolist() if count]
        return dict(sorted(counted, key=lambda word: (-word[1], word[0])))


@inlined
def _count_word(words: Array, code: int, message: int) -> None:
    """The Misra-Gries summary: a word that finds no place costs every kept word one count."""
    free = -1
    for place in range(_WORDS_KEPT):
        if words[code, place]["message"] == message:
            words[code, place]["count"] += 1
            return
        if free < 0 and words[code, place]["count"] == 0:
            free = place
    if free >= 0:
        words[code, free]["message"], words[code, free]["count"] = message, 1
    else:
        for place in range(_WORDS_KEPT):
            words[code, place]["count"] -= 1


@kernel
def _read(sensor: Array, value: Array, message: Array, sorts: Array, figures: Array, words: Array) -> None:
    for row in range(len(sensor)):
        own, number = figures[sensor[row]], value[row]
        if is_unavailable(number, sorts[message[row]]):
            continue
        if message[row] != NUMBER:
            own["states"] += number == number
            own["texts"] += number != number
            _count_word(words, sensor[row], message[row])
            continue
        own["lowest"] = min(own["lowest"], number) if own["numbers"] else number
        own["highest"] = max(own["highest"], number) if own["numbers"] else number
        own["numbers"] += 1
        own["beyond_binary"] += (number != 0) & (number != 1)
        own["total"] += number
