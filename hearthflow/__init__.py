"""A streaming event engine for smart-home logs."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hearthflow.comparison import Comparison as Comparison
    from hearthflow.comparison import evaluate as evaluate
    from hearthflow.engine.batch import Batch as Batch
    from hearthflow.engine.batch import Origin as Origin
    from hearthflow.engine.context import Context as Context
    from hearthflow.engine.engine import Engine as Engine
    from hearthflow.engine.event import Event as Event
    from hearthflow.engine.home import Home as Home
    from hearthflow.engine.operator import Operator as Operator
    from hearthflow.engine.pipeline import Branch as Branch
    from hearthflow.engine.pipeline import Pipeline as Pipeline
    from hearthflow.errors import HearthflowError as HearthflowError
    from hearthflow.fleet.live.fleet import LiveFleet as LiveFleet
    from hearthflow.fleet.running import Fleet as Fleet
    from hearthflow.inspection import inspect as inspect
    from hearthflow.live.forgetting import forget as forget
    from hearthflow.live.history import ContinuedReplay as ContinuedReplay
    from hearthflow.live.service import Live as Live
    from hearthflow.pipelines import load_pipeline as load_pipeline
    from hearthflow.predictors import load_model as load_model
    from hearthflow.predictors.estimators import LightEstimator as LightEstimator
    from hearthflow.predictors.estimators import RoomEstimator as RoomEstimator
    from hearthflow.replay.replay import Replay as Replay
    from hearthflow.replay.result import Result as Result
    from hearthflow.replay.training import train as train
    from hearthflow.report.live import LivePage as LivePage
    from hearthflow.report.static.making import Report as Report

# Loaded on first use, so that `hearthflow --help` does not wait for NumPy and numba.
_MODULES = {
    "Batch": "engine.batch",
    "Branch": "engine.pipeline",
    "Comparison": "comparison",
    "Context": "engine.context",
    "ContinuedReplay": "live.history",
    "Engine": "engine.engine",
    "Event": "engine.event",
    "Fleet": "fleet.running",
    "HearthflowError": "errors",
    "Home": "engine.home",
    "LightEstimator": "predictors.estimators",
    "Live": "live.service",
    "LivePage": "report.live",
    "LiveFleet": "fleet.live.fleet",
    "Operator": "engine.operator",
    "Origin": "engine.batch",
    "Pipeline": "engine.pipeline",
    "Replay": "replay.replay",
    "Report": "report.static.making",
    "Result": "replay.result",
    "RoomEstimator": "predictors.estimators",
    "evaluate": "comparison",
    "forget": "live.forgetting",
    "inspect": "inspection",
    "load_model": "predictors",
    "load_pipeline": "pipelines",
    "train": "replay.training",
}

if not TYPE_CHECKING:
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        if name in ("datasets", "operators", "testing"):
            return importlib.import_module(f"{__name__}.{name}")
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
