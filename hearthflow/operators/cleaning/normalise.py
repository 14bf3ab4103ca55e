"""The operator `normalise`."""

import math

import numpy as np
from pydantic import FiniteFloat

from hearthflow.arrays import grown, sealed
from hearthflow.engine.batch import Batch, looked_up
from hearthflow.engine.context import Context
from hearthflow.engine.messages import NUMBER, Messages, meaning
from hearthflow.engine.operator import Operator


class Normalise(Operator):
    """Give every state one spelling and one number.

    ON, true and detected all become `on`, 1. Unknown, null and NaN become `unavailable`, with no value.
    Numbers stay as they are.

    - `words`: numbers for further words, in any letter case.

    >>> from hearthflow.testing import feed
    >>> feed(Normalise(words={"heat": 1}), [("10:00", "boiler", "HEAT"), ("10:05", "boiler", "null")])
    [('10:00:00', 'boiler', 1.0), ('10:05:00', 'boiler', None)]
    """

    words: dict[str, FiniteFloat] = {}

    def setup(self) -> None:
        self._numbers = {word.strip().lower(): number for word, number in self.words.items()}
        self._looked_up = NUMBER + 1
        self._standard = np.full(1, NUMBER, np.int32)
        self._value = np.full(1, np.nan)

    def on_batch(self, batch: Batch, ctx: Context) -> Batch:
        self._look_up_new_words(ctx.home.messages)
        message = sealed(looked_up(self._standard, batch.message))
        if not self.words:  # The standard words have had their values since they were read.
            return batch.replace(message=message)
        given = looked_up(self._value, batch.message)
        return batch.replace(message=message, value=sealed(np.where(np.isnan(given), batch.value, given)))

    def _look_up_new_words(self, messages: Messages) -> None:
        while (code := self._looked_up) < len(messages):
            word = messages.texts[code].strip().lower()
            self._standard, self._value = grown(self._standard, code + 1), grown(self._value, code + 1)
            self._standard[code] = messages.code(word if word in self._numbers else meaning(word)[0])
            self._value[code] = self._numbers.get(word, math.nan)
            self._looked_up += 1
