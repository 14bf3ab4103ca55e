"""Model files: arrays in the safetensors format, with JSON in its header. Nothing in one is ever run."""

import hashlib
import json
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
from pydantic.alias_generators import to_snake
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from hearthflow import operators as op
from hearthflow.arrays import Array
from hearthflow.engine.home import Home
from hearthflow.engine.operator import parameters_of
from hearthflow.errors import StateError
from hearthflow.models.model import Weights
from hearthflow.operators.adaptation.adaptive import Adaptive

FORMAT = 1
_OF_ONE_RUN = "adapt", "freeze_at"


def model_bytes(operator: Adaptive, home: Home) -> bytes:
    learned = operator.learned(home)
    settings = {key: value for key, value in parameters_of(operator).items() if key not in _OF_ONE_RUN}
    about = {"format": FORMAT, "operator": to_snake(type(operator).__name__), "settings": settings}
    text = json.dumps(about | {"facts": learned["facts"]}, default=_as_text)
    arrays = {name: np.ascontiguousarray(array) for name, array in learned["arrays"].items()}
    return save(arrays | {"sha256": _checksum(text, arrays)}, {"hearthflow": text})


def read_model(path: Path, settings: dict[str, Any]) -> Adaptive:
    """Its operator, which starts from what the file holds. `settings` override those that it was trained with."""
    try:
        with safe_open(path, "np") as file:
            header, arrays = file.metadata() or {}, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        about = json.loads(header["hearthflow"])
        if about["format"] != FORMAT:
            raise StateError(f"{path} has format {about['format']}; this release reads format {FORMAT}. Upgrade it.")
        if not np.array_equal(arrays.pop("sha256"), _checksum(header["hearthflow"], arrays)):
            raise StateError(f"The model file {path} is damaged: its checksum is wrong.")
        kind, trained_with, learned = (
            op.OPERATORS[about["operator"]],
            about["settings"],
            {"facts": about["facts"], "arrays": arrays},
        )
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise StateError(f"{path} is not a file from `hearthflow train`, or is damaged ({error}).") from error
    if not issubclass(kind, Adaptive):
        raise StateError(f"{path} names the operator {about['operator']!r}, which is no predictor.")
    operator = kind(**trained_with | settings)
    for key in kind.FIXED:
        if getattr(operator, key, None) != getattr(kind(**trained_with), key, None):
            raise StateError(f"{path} was trained with {key}={trained_with[key]}, which cannot be changed.")
    operator.start_from(learned)
    return operator


def _as_text(duration: timedelta) -> str:
    return f"{duration.total_seconds():f}".rstrip("0").rstrip(".") + "s"


def _checksum(text: str, arrays: Weights) -> Array:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype}{array.shape}".encode() + array.tobytes())
    return np.frombuffer(digest.digest(), np.uint8)
