"""State as bytes: a NumPy archive with a JSON index.

Everything that hearthflow itself keeps is stored as plain data. Only an operator that holds other
Python objects is pickled, so that authors need no code to save whatever they keep.
"""

import io
import json
import zipfile
from collections.abc import Mapping
from datetime import timedelta
from typing import Any, ClassVar

import numpy as np

from hearthflow.compiled import Array
from hearthflow.engine.times import MICROSECOND, micros
from hearthflow.errors import StateError

FORMAT = 1
Attributes = dict[str, Any]


class Stateful:
    """A part whose attributes are all plain data, and are saved one by one."""

    by_name: ClassVar[dict[str, type["Stateful"]]] = {}

    def __init_subclass__(cls) -> None:
        Stateful.by_name[cls.__name__] = cls


class _NotPlainError(Exception):
    pass


def dump(parts: Mapping[str, Attributes]) -> bytes:
    """Save the attributes of several named parts."""
    arrays: list[Array] = []
    index = {name: _encode_part(name, attributes, arrays) for name, attributes in parts.items()}
    text = json.dumps({"format": FORMAT, "parts": index})
    file = io.BytesIO()
    np.savez(file, *arrays, index=np.frombuffer(text.encode(), np.uint8))
    return file.getvalue()


def load(saved: bytes) -> dict[str, Attributes]:
    try:
        with np.load(io.BytesIO(saved)) as archive:
            arrays = dict(archive)
        index = json.loads(arrays["index"].tobytes())
    except (zipfile.BadZipFile, OSError, EOFError, KeyError, ValueError) as error:
        raise StateError("The saved state is damaged, or is not hearthflow's.") from error
    if index["format"] != FORMAT:
        raise StateError(f"The saved state has format {index['format']}; this release reads format {FORMAT}.")
    return {name: _decode(node, arrays) for name, node in index["parts"].items()}


def _encode_part(name: str, attributes: Attributes, arrays: list[Array]) -> Any:
    stored = len(arrays)
    try:
        return _encode(attributes, arrays, set())
    except (_NotPlainError, RecursionError):
        del arrays[stored:]
    return {"pickle": _store(np.frombuffer(_pickle(name, attributes), np.uint8), arrays)}


def _pickle(name: str, attributes: Attributes) -> bytes:
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(attributes))
    except Exception as error:
        if len(attributes) > 1:
            for key, value in attributes.items():
                _pickle(name, {key: value})
        raise StateError(f"Cannot save the attribute {', '.join(attributes)} of {name}: {error}") from error


def _store(array: Array, arrays: list[Array]) -> str:
    arrays.append(array)
    return f"arr_{len(arrays) - 1}"


def _encode(value: Any, arrays: list[Array], seen: set[int]) -> Any:
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if kind is timedelta:
        return {"micros": micros(value)}
    if kind is tuple:
        return {"tuple": [_encode(item, arrays, seen) for item in value]}
    if id(value) in seen:  # Two names for one object must stay one object, which only pickle ensures.
        raise _NotPlainError
    seen.add(id(value))
    if kind is list:
        return [_encode(item, arrays, seen) for item in value]
    if kind is dict:
        return {"dict": [[_encode(side, arrays, seen) for side in item] for item in value.items()]}
    if kind is np.ndarray and not value.dtype.hasobject:
        return {"array": _store(value, arrays)}
    if isinstance(value, Stateful):
        return {"part": [kind.__name__, _encode(vars(value), arrays, seen)]}
    raise _NotPlainError


def _decode(node: Any, arrays: Mapping[str, Array]) -> Any:
    match node:
        case list():
            return [_decode(item, arrays) for item in node]
        case {"micros": count}:
            return count * MICROSECOND
        case {"tuple": items}:
            return tuple(_decode(items, arrays))
        case {"dict": items}:
            return dict(_decode(items, arrays))
        case {"array": key}:
            return arrays[key]
        case {"part": [name, attributes]}:
            part = object.__new__(Stateful.by_name[name])
            vars(part).update(_decode(attributes, arrays))
            return part
        case {"pickle": key}:
            import cloudpickle

            return cloudpickle.loads(arrays[key].tobytes())
    return node
