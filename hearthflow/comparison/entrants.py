"""The models of a comparison, by name."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from hearthflow.comparison.recording import Recording
from hearthflow.comparison.settings import Settings
from hearthflow.engine.engine import Engine
from hearthflow.engine.pipeline import Part
from hearthflow.errors import SettingError
from hearthflow.evaluation.training_spans import RoomSpans, Spans, trained_rooms, trained_spans
from hearthflow.pipelines import Loader
from hearthflow.predictors import for_horizon, load_model

Model = str | PathLike[str] | Part
Models = Model | Iterable[Model] | Mapping[str, Model]


@dataclass(frozen=True)
class Entrant:
    """`trained_spans` and `trained_rooms` say what it has learned from already, and `files` where it came from.

    One with a `recording` has been run on the log already.
    """

    name: str
    pipeline: Part
    trained_spans: Spans
    trained_rooms: RoomSpans
    files: list[Path]
    recording: Recording | None = None


def entrants(models: Models, settings: Settings) -> list[Entrant]:
    """Each is started once, so that a mistake shows before the log is read."""
    return [_entrant(name, model, settings) for name, model in _named(models).items()]


def with_baseline(field: list[Entrant], baseline: str, settings: Settings, reserved: str) -> list[Entrant]:
    """`reserved` is the name of a further row that may be shown."""
    standard = _entrant(baseline, baseline, settings)
    for own in field:
        if own.name == reserved or (own.name == baseline and repr(own.pipeline) != repr(standard.pipeline)):
            raise SettingError(f"{own.name!r} is always shown. Give your model another name.")
    return field if any(own.name == baseline for own in field) else [*field, standard]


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
    operators = Engine(for_horizon(model, settings.horizon)).operators
    return Entrant(name, model, trained_spans(operators), trained_rooms(operators), loader.files)
