"""The models of a comparison, by name."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from hearthflow.comparison.task import BASE_RATE, Settings
from hearthflow.engine.engine import Engine
from hearthflow.engine.pipeline import Part
from hearthflow.errors import SettingError
from hearthflow.evaluation.training_spans import Spans, trained_spans
from hearthflow.pipelines import Loader
from hearthflow.predictors import load_model

Model = str | PathLike[str] | Part
Models = Model | Iterable[Model] | Mapping[str, Model]


@dataclass(frozen=True)
class Entrant:
    """`trained_spans` are the event times that it has learned from already, and `files` are where it came from."""

    name: str
    pipeline: Part
    trained_spans: Spans
    files: list[Path]


def entrants(models: Models, baseline: str, settings: Settings) -> list[Entrant]:
    """The models, and the baseline after them. Each is started once, so that a mistake shows before the log is read."""
    named = _named(models)
    if BASE_RATE in named or named.setdefault(baseline, baseline) != baseline:
        raise SettingError(f"{BASE_RATE!r} and {baseline!r} are always shown. Give your model another name.")
    return [_entrant(name, model, settings) for name, model in named.items()]


def _named(models: Models) -> dict[str, Model]:
    if isinstance(models, Mapping):
        return {str(name): model for name, model in models.items()}
    named: dict[str, Model] = {}
    for model in models if isinstance(models, Iterable) and not isinstance(models, str) else [models]:
        name = type(model).__name__ if isinstance(model, Part) else str(model)
        if named.setdefault(name, model) != model:
            raise SettingError(f"Two models are called {name!r}. Name them in a dict: models={{'one': ..., ...}}.")
    return named


def _entrant(name: str, model: Model, settings: Settings) -> Entrant:
    loader = Loader()
    if isinstance(model, str | PathLike):
        model = load_model(str(model), horizon=settings.horizon, seed=settings.seed, loader=loader)
    return Entrant(name, model, trained_spans(Engine(model).operators), loader.files)
