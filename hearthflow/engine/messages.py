"""The words that sensors send, and the numbers that they stand for."""

import math
from enum import IntFlag

import numpy as np

from hearthflow.arrays import grown
from hearthflow.engine.state import Stateful
from hearthflow.errors import LogError

# A numeric message lives in the value column alone, so that readings never fill the registry.
NUMBER = 0
UNAVAILABLE = 1
MAX_MESSAGES = 1_000_000


class Sent(IntFlag):
    """The sorts of message that a sensor has sent so far: evidence of its kind."""

    ON_OFF = 1
    OPEN_CLOSED = 2
    HOME_AWAY = 4
    ZERO_ONE = 8
    HUNDRED = 16
    NUMBER = 32
    TEXT = 64


_NO_VALUE = """unavailable unknown null none undef nan n/a na <na> inf -inf +inf infinity -infinity - -- ?
#n/a #div/0! #value! #num! #ref!"""
_STATES = [  # The first spelling of each state is the one that `normalise` keeps.
    ("on true yes detected present occupied wahr vrai verdadero vero waar", 1.0, Sent.ON_OFF),
    ("off false no clear absent vacant unoccupied falsch faux falso onwaar", 0.0, Sent.ON_OFF),
    ("open opened", 1.0, Sent.OPEN_CLOSED),
    ("closed close", 0.0, Sent.OPEN_CLOSED),
    ("home", 1.0, Sent.HOME_AWAY),
    ("not_home away", 0.0, Sent.HOME_AWAY),
    ("above_horizon", 1.0, Sent.ON_OFF),
    ("below_horizon", 0.0, Sent.ON_OFF),
    (_NO_VALUE, math.nan, Sent(0)),
]
_WORDS = {word: (words.split()[0], value, sent) for words, value, sent in _STATES for word in words.split()}
_WORDS[""] = _WORDS["unavailable"]


def meaning(text: str) -> tuple[str, float, Sent]:
    """A word's standard spelling, its value and its sort.

    >>> meaning("CLOSE")[:2], meaning("Cloudy")[:2]
    (('closed', 0.0), ('cloudy', nan))
    """
    word = text.strip().lower()
    return _WORDS.get(word, (word, math.nan, Sent.TEXT))


def number_in(text: str) -> float | None:
    """The finite number that a message spells, if it does."""
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in text else None


class Messages(Stateful):
    """Gives each distinct word a code. `values` and `sorts` are indexed by code."""

    def __init__(self) -> None:
        self.texts = [""]
        self.values = np.full(1, np.nan)
        self.sorts = np.zeros(1, np.uint8)
        self._codes: dict[str, int] = {}
        self.code("unavailable")

    def __len__(self) -> int:
        return len(self.texts)

    def code(self, text: str) -> int:
        code = self._codes.get(text)
        if code is None:
            code = len(self.texts)
            if code > MAX_MESSAGES:
                raise LogError(f"More than {MAX_MESSAGES:,} distinct text messages, which is the limit.")
            self._codes[text] = code
            self.texts.append(text)
            self.values, self.sorts = grown(self.values, code + 1), grown(self.sorts, code + 1)
            _, self.values[code], self.sorts[code] = meaning(text)
        return code

    def read_if_known(self, word: str) -> tuple[int, float]:
        """As `read`, but a new word is unavailable."""
        return self.read(word if word in self._codes else None)

    def read(self, message: float | str | None) -> tuple[int, float]:
        """The code and the value of a word, a number, or None for unavailable."""
        number = number_in(message) if isinstance(message, str) else math.nan if message is None else float(message)
        if number is None:
            code = self.code(str(message))
            return code, float(self.values[code])
        return (NUMBER, number) if math.isfinite(number) else (UNAVAILABLE, math.nan)
