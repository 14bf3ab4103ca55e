"""What `--model` names: a predictor with its settings, a model file, or a pipeline of one's own."""

import os
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from hearthflow import operators as op
from hearthflow.engine.operator import Operator
from hearthflow.engine.pipeline import Part, Pipeline
from hearthflow.errors import SettingError, suggest
from hearthflow.operators import lights
from hearthflow.pipelines import Loader, lights_online, split_settings
from hearthflow.predictors.names import MODELS

_ONLINE = "lights-online"


def load_model(
    spec: str | Path, *, horizon: timedelta | None = None, seed: int | None = None, loader: Loader | None = None
) -> Part:
    """A predictor from its name or its file, either with settings after a colon, or a pipeline's file.

    >>> load_model("event-lstm:window=50,balance=true").window
    50
    """
    name, settings = split_settings(str(spec))
    loader, path = loader or Loader(), Path(os.path.expanduser(name))  # noqa: PTH111
    common = {key: value for key, value in {"horizon": horizon, "seed": seed}.items() if value is not None}
    if name in MODELS:
        operator, preset = MODELS[name]
        kind = op.OPERATORS[operator]
        common = {key: value for key, value in common.items() if hasattr(kind, key)}
        return for_horizon(kind(**preset | common | settings), horizon)
    if name == _ONLINE:
        common.pop("seed", None)
        return for_horizon(lights_online(**common | settings), horizon)
    if name.lower().endswith((".toml", ".py")) or ".py:" in name:
        return for_horizon(loader.load(str(spec)), horizon)
    if not os.path.isfile(path):  # noqa: PTH113 (pathlib's fails on a name that is too long)
        known = [*MODELS, _ONLINE]
        hint = suggest(name, known, "" if path.suffix else None)
        raise SettingError(f"{name!r} is no model and no file. {hint}".strip())
    from hearthflow.predictors.files import read_model

    loader.files.append(path)
    return for_horizon(read_model(path, ({} if seed is None else {"seed": seed}) | settings), horizon)


def with_model(pipeline: Part, model: Part) -> Part:
    """The pipeline with this model in the place of its default predictor."""
    default = "occupancy" if is_for_rooms(model) else "lights"
    if not any(isinstance(own, op.OPERATORS[default]) for own in _operators(pipeline)):
        raise SettingError(f"--model replaces the predictor `{default}`, which this pipeline does not have.")
    return _replaced(pipeline, op.OPERATORS[default], model)


def is_for_rooms(model: Part) -> bool:
    return any(getattr(own, "FOR_ROOMS", False) for own in _operators(model))


def is_for_lights(model: Part) -> bool:
    return any(base.__module__.startswith(lights.__name__) for own in _operators(model) for base in type(own).__mro__)


def for_horizon(model: Part, horizon: timedelta | None) -> Part:
    """The model, unless it predicts turn-ons within another horizon."""
    for operator in filter(is_for_lights, _operators(model)):
        if horizon is not None and (own := getattr(operator, "horizon", horizon)) != horizon:
            raise SettingError(
                f"The model has a horizon of {own}, but is to be scored at {horizon}. Set --horizon to match."
            )
    return model


def _operators(part: Part) -> Iterator[Operator]:
    return Pipeline(part).operators()


def _replaced(part: Part, default: type[Operator], model: Part) -> Part:
    if isinstance(part, Operator):
        return model if isinstance(part, default) else part
    return type(part)(*(_replaced(inner, default, model) for inner in part.parts))
