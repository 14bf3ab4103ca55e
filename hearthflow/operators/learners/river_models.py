"""Builds river's models from their names, and tells what each is for. river is imported only here, when needed."""

import importlib
import inspect
from typing import Any, Literal

from hearthflow.errors import SettingError, suggest

Task = Literal["classifier", "regressor", "anomaly detector", "supervised anomaly detector", "drift detector"]


def built(model: Any) -> Any:
    """A model from a dotted name, a table with `use` and arguments, or a list of steps. An object stays as it is."""
    if isinstance(model, list):
        from river.compose import Pipeline

        if not model:
            raise SettingError("model is an empty list.")
        return Pipeline(*map(built, model)) if len(model) > 1 else built(model[0])
    if isinstance(model, str):
        model = {"use": model}
    if not isinstance(model, dict):
        return model
    arguments = {key: _argument(value) for key, value in model.items() if key != "use"}
    if not isinstance(name := model.get("use"), str):
        raise SettingError("a model's table needs the key 'use', as in use = \"linear_model.LogisticRegression\".")
    kind = _class_named(name)
    seed = {"seed": 0} if "seed" in inspect.signature(kind).parameters else {}  # Or no run could be repeated.
    try:
        return kind(**seed | arguments)
    except TypeError as error:
        raise SettingError(f"cannot make {name}: {error}.") from None


def task_of(model: Any) -> Task:
    from river import base

    model = _estimator(model)
    if isinstance(model, type):
        raise SettingError(f"model must be an object, not a class: write {model.__name__}().")
    if isinstance(model, base.Classifier | base.MultiLabelClassifier):
        return "classifier"
    if isinstance(model, base.Regressor | base.MultiTargetRegressor):
        return "regressor"
    if isinstance(model, base.DriftDetector | base.BinaryDriftDetector):
        return "drift detector"
    if hasattr(model, "score_one"):  # Their base classes have moved between river's releases.
        takes_target = "y" in inspect.signature(model.score_one).parameters
        return "supervised anomaly detector" if takes_target else "anomaly detector"
    raise SettingError(f"{type(model).__name__} is no classifier, regressor, anomaly detector or drift detector.")


def with_one_target(model: Any) -> Any:
    """The model, or a stand-in for it if it takes and gives a dict of targets."""
    from river import base

    has_several = isinstance(_estimator(model), base.MultiTargetRegressor | base.MultiLabelClassifier)
    return _OneTarget(model) if has_several else model


class _OneTarget:
    def __init__(self, model: Any) -> None:
        self._model = model

    def learn_one(self, features: Any, label: Any) -> None:
        self._model.learn_one(features, {"target": label})

    def predict_one(self, features: Any) -> Any:
        return (self._model.predict_one(features) or {}).get("target")

    def predict_proba_one(self, features: Any) -> Any:
        return self._model.predict_proba_one(features).get("target")


def is_binary(model: Any) -> bool:
    """Whether it knows only true and false. Given anything else, such a model often answers nonsense."""
    from river import base

    model = _estimator(model)
    if isinstance(model, base.Classifier):  # Users' own classifiers seldom declare that they know more.
        declared = type(model).__module__.startswith("river.") and not model._multiclass
        return declared and (not isinstance(model, base.Ensemble) or any(map(is_binary, model)))
    return isinstance(model, base.BinaryDriftDetector | base.MultiLabelClassifier)


def _estimator(model: Any) -> Any:
    """The step of a pipeline or a wrapper that gives the answers."""
    from river import base, compose

    answering = base.Classifier | base.Regressor | base.MultiLabelClassifier | base.MultiTargetRegressor
    while isinstance(model, compose.Pipeline | base.Wrapper) and not isinstance(model, answering):
        model = list(model.steps.values())[-1] if isinstance(model, compose.Pipeline) else model._wrapped_model
    return model


def _argument(value: Any) -> Any:
    if isinstance(value, list):
        return [_argument(item) for item in value]
    return built(value) if isinstance(value, dict) and "use" in value else value


def _class_named(name: str) -> type:
    """Only river's own estimators and their parts, so that a TOML file cannot call anything else."""
    from river.base import Base

    path, _, last = name.removeprefix("river.").rpartition(".")
    try:
        if not all(word.isidentifier() and not word.startswith("_") for word in path.split(".")):
            raise ModuleNotFoundError
        members = vars(importlib.import_module(f"river.{path}"))
    except ImportError:
        raise SettingError(f"river has no {name!r}. Write a name like linear_model.LogisticRegression.") from None
    classes = {key: value for key, value in members.items() if isinstance(value, type) and issubclass(value, Base)}
    if last not in classes:
        raise SettingError(f"river has no {name!r}. {suggest(last, classes)}")
    return classes[last]
