from collections.abc import Callable
from typing import NamedTuple

COUNTS = (10, 1000, 100_000)


class Case(NamedTuple):
    """An operator, and a function that does its job on a DataFrame of time, sensor (categorical) and value.

    Cases of one name that differ in their `window` share a row. `recast` makes another frame of that one, untimed.
    """

    name: str
    operator: object
    in_pandas: Callable
    window: str | None = None
    recast: Callable = lambda frame: frame
