"""What one run has learned, as plain data that another can start from."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hearthflow.errors import StateError
from hearthflow.models.model import Weights

Learned = dict[str, Any]  # "facts" can be written as JSON, and "arrays" are Weights.


def flattened(parts: dict[str, Weights], prefix: str) -> Weights:
    return {f"{prefix}/{part}/{name}": array for part, own in parts.items() for name, array in own.items()}


def parts_of(arrays: Weights, prefix: str) -> dict[str, Weights]:
    """The reverse of `flattened`."""
    parts: dict[str, Weights] = {}
    for path, array in arrays.items():
        if path.startswith(f"{prefix}/"):
            part, name = path.removeprefix(f"{prefix}/").split("/", 1)
            parts.setdefault(part, {})[name] = array
    return parts


def fill(tables: dict[str, Weights], arrays: Weights, prefix: str) -> None:
    for name, table in flattened(tables, prefix).items():
        table[...] = arrays[name].reshape(table.shape)


@contextmanager
def from_a_file() -> Iterator[None]:
    """Kernels check no bounds, so whatever came from a file is checked within this."""
    try:
        yield
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise StateError(
            f"the model file does not fit this model, its settings or this home's aliases ({error!r})."
        ) from error
