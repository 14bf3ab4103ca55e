"""What the driver needs of a prediction task."""

from datetime import timedelta
from typing import Annotated, Any, ClassVar, NamedTuple, Protocol

from pydantic import Field

from hearthflow.arrays import Array
from hearthflow.engine.engine import Step
from hearthflow.engine.parameters import validated
from hearthflow.evaluation.days import Calendar, Days
from hearthflow.evaluation.predictions import Predictions

BASE_RATE = "base-rate"
_Duration = Annotated[timedelta, Field(ge=timedelta(0), le=timedelta(days=36_500))]


class Settings:
    horizon: _Duration
    tolerance: _Duration
    seed: Annotated[int, Field(ge=0)]

    def __init__(self, **given: Any) -> None:
        vars(self).update(validated(Settings, given, "evaluate"))


class Scored(NamedTuple):
    """A model's part of the result, its mean AP under each row of `Days.weights`, and what to tell the user."""

    report: dict[str, Any]
    ap: Array
    notes: list[str]


class Task(Protocol):
    """It sees the log once, without any model, so that no model can alter what the others are asked."""

    suffixes: ClassVar[tuple[str, ...]]  # Of the results that it scores.
    days: Days

    def watch(self, step: Step) -> None: ...

    def settle(self, calendar: Calendar, split: int | None, earliest: int) -> list[str]:
        """Fix what is scored, which is nothing up to `earliest`, and return notes for the user."""

    def score(self, predictions: Predictions | None) -> Scored:
        """Score a model or, with None, the base rate."""
