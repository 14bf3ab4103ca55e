"""The operator `map`."""

import math
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, FiniteFloat

from hearthflow.arrays import Array, grown
from hearthflow.compiled import kernel
from hearthflow.engine.context import Context
from hearthflow.engine.messages import NUMBER, Messages, meaning, number_in
from hearthflow.engine.sensors import Sensors
from hearthflow.errors import SettingError
from hearthflow.operators.shared.transform import Readings, Transform

_UNLISTED = math.inf  # No table holds it, and NaN is taken: it stands for unavailable.
_FEW_KEYS = 8


def _read_table(given: Any) -> Any:
    """Keys as text, which is all that TOML has, and values as numbers or None."""
    if not isinstance(given, dict):
        return given
    table = {str(key): None if _means_unavailable(value) else value for key, value in given.items()}
    if any(map(_means_unavailable, table)):
        raise ValueError("unavailable cannot be given a value")
    return table


def _means_unavailable(given: object) -> bool:
    return meaning(str(given))[0] == "unavailable"


class Map(Transform):
    """Replace readings by a table, a straight line or a function, in that order.

    `table` gives values to words, in any spelling, and to numbers; a value of "unavailable" blanks one out, and what
    is not listed stays. Then come `scale` and `offset`, and then `function`, from an array of numbers to another.
    It acts on numeric sensors, and on all if it is only a table that lists a word. `suffix` emits beside the source.

    >>> from hearthflow.testing import feed
    >>> feed(Map(table={255: "unavailable"}, scale=0.5), [("10:00", "temperature", 43), ("10:01", "temperature", 255)])
    [('10:00:00', 'temperature', 21.5), ('10:01:00', 'temperature', None)]
    """

    READS_WORDS = True
    TAKES_LABELS = True

    table: Annotated[dict[str, FiniteFloat | None], BeforeValidator(_read_table)] = {}
    scale: FiniteFloat = 1
    offset: FiniteFloat = 0
    function: Callable[[Any], Any] | None = None

    def setup(self) -> None:
        super().setup()
        entries = [(key, number_in(key), math.nan if value is None else value) for key, value in self.table.items()]
        self._words = {meaning(key)[0]: value for key, number, value in entries if number is None}
        numbers = sorted((number, value) for _, number, value in entries if number is not None)
        self._numbers = np.array(numbers).reshape(-1, 2).T.copy()
        self._by_message, self._looked_up = np.full(1, _UNLISTED), NUMBER + 1

    def by_default(self, sensors: Sensors, code: int) -> bool:
        only_a_table = (self.scale, self.offset, self.function) == (1, 0, None)
        return sensors.is_numeric(code) or (only_a_table and bool(self._words) and sensors.kinds[code] != "label")

    def figures(self, readings: Readings, ctx: Context) -> Array:
        values = readings.value
        if self._numbers.size:
            values = _looked_up(values, *self._numbers)
        if self._words:
            listed = self._values_of(ctx.home.messages).take(readings.batch.message.take(readings.rows))
            values = np.where(listed == _UNLISTED, values, listed)
        if (self.scale, self.offset) != (1, 0):
            values = values * self.scale + self.offset
        return values if self.function is None else _applied(self.function, values)

    def _values_of(self, messages: Messages) -> Array:
        self._by_message = grown(self._by_message, len(messages))
        for code in range(self._looked_up, len(messages)):
            self._by_message[code] = self._words.get(meaning(messages.texts[code])[0], _UNLISTED)
        self._looked_up = len(messages)
        return self._by_message


def _applied(function: Callable[[Array], Any], values: Array) -> Array:
    known = ~np.isnan(values)
    given = values[known]
    if len(given):
        results = np.asarray(function(given), np.float64)
        if results.shape != given.shape:
            raise SettingError(f"function must return a number for each of the {len(given)} that it is given.")
        values[known] = results
    return values


@kernel
def _looked_up(values: Array, keys: Array, listed: Array) -> Array:
    found = values.copy()
    if len(keys) <= _FEW_KEYS:  # A pass for each key uses SIMD.
        for place in range(len(keys)):
            key, value = keys[place], listed[place]
            for row in range(len(values)):
                found[row] = value if values[row] == key else found[row]
        return found
    for row in range(len(values)):
        value, place, span = values[row], 0, len(keys)
        while span > 1:  # A binary search with no branch on the value.
            place += (span >> 1) * (keys[np.uint64(place + (span >> 1))] <= value)
            span -= span >> 1
        found[row] = listed[np.uint64(place)] if keys[np.uint64(place)] == value else value
    return found
