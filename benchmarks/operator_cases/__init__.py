from collections.abc import Callable
from typing import NamedTuple


class Case(NamedTuple):
    """An operator, and a function that does its job on a DataFrame of time, sensor (categorical) and value."""

    name: str
    operator: object
    in_pandas: Callable
