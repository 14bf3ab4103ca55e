"""Columns of Python objects, as JSON and SQLite give them."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from hearthflow.replay.text.stamps import Stamps, stamps_from_numbers
from hearthflow.replay.text.texts import Said, Texts

_WORDS = {None: "", True: "true", False: "false"}


def as_text(value: Any) -> str:
    return value if type(value) is str else "" if value is None else json.dumps(value, default=str, ensure_ascii=False)


def texts_of(values: Sequence[Any]) -> Texts:
    try:
        return Texts.of(values)
    except TypeError:
        return Texts.of([own if type(own) is str else as_text(own) for own in values])


def said_in(values: Sequence[Any], decimal_mark: str = ".") -> Said:
    """Numbers stay as they are, and anything else is read as its text would be."""
    types, nan = set(map(type, values)), math.nan
    if types <= {str}:
        return Texts.of(values).said(decimal_mark)
    numbers = (
        values
        if types == {float}
        else [own if type(own) is float or (type(own) is int and -1e300 < own < 1e300) else nan for own in values]
    )
    value = np.fromiter(numbers, np.float64, len(values))
    others = (~np.isfinite(value)).nonzero()[0]
    texts = [
        own if type(own) is str else _WORDS[own] if own is None or type(own) is bool else as_text(own)
        for own in map(values.__getitem__, others.tolist())
    ]
    word, said = np.full(len(value), -1, np.int32), Texts.of(texts).said(decimal_mark)
    value[others], word[others] = said.value, said.word
    return Said(value, word, said.words)


def stamps_in(values: Sequence[Any], date_order: int, clocks: Texts | None = None) -> Stamps:
    if clocks is None and values and type(values[0]) is not str and set(map(type, values)) <= {int, float}:
        numbers = np.array(values)
        if numbers.dtype != object:
            return stamps_from_numbers(numbers)
    return texts_of(values).stamps(date_order, clocks)
