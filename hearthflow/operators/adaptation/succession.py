"""A new model takes over only if it does better on data that came after it was fitted."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from hearthflow.engine.state import Stateful
from hearthflow.engine.times import NEVER
from hearthflow.models.model import Model, Weights

Rows = TypeVar("Rows")
Result = TypeVar("Result")
Decision = dict[str, Any]
_DECISIONS_KEPT = 2000


class Succession(Stateful):
    """By each model's name: the weights in use, when they were fitted, and those on trial.

    `decisions` has the time, the model, the cause of its refit, the two losses and the outcome of each trial.
    """

    def __init__(self) -> None:
        self.in_use: dict[str, Weights] = {}
        self.fitted_at: dict[str, int] = {}
        self.decisions: list[Decision] = []
        self.trial_began = NEVER
        self._on_trial: dict[str, Weights] = {}
        self._cause = ""

    def refit(
        self, models: Mapping[str, Model[Rows]], rows: Rows, now: int, cause: str, seed: int, *, trial: bool = True
    ) -> list[str]:
        """Fit candidates, which replace any on trial. Return the models that took over at once."""
        fitted = _side_by_side(models, lambda name: models[name].fit(rows, self.in_use.get(name, {}), seed))
        fitted = {name: weights for name, weights in fitted.items() if weights}
        self._on_trial = {name: own for name, own in fitted.items() if trial and name in self.in_use}
        self.trial_began, self._cause = now if self._on_trial else NEVER, cause
        unopposed = [name for name in fitted if name not in self._on_trial]
        for name in unopposed:
            self._record(now, name, None, None, "took over")
            self.in_use[name], self.fitted_at[name] = fitted[name], now
        return unopposed

    def judge(self, models: Mapping[str, Model[Rows]], rows: Rows, now: int) -> list[str]:
        """End the trial on the rows since it began, and return the models that took over."""
        contests = {name: (self.in_use[name], candidate) for name, candidate in self._on_trial.items()}
        losses = _side_by_side(contests, lambda name: [models[name].loss(own, rows) for own in contests[name]])
        winners = [name for name, (old, new) in losses.items() if new < old]
        for name, (old, new) in losses.items():
            self._record(now, name, old, new, "took over" if name in winners else "discarded")
        for name in winners:
            self.in_use[name], self.fitted_at[name] = self._on_trial[name], self.trial_began
        self._on_trial, self.trial_began = {}, NEVER
        return winners

    def _record(self, now: int, name: str, old: float | None, new: float | None, outcome: str) -> None:
        decision = {"time": now, "model": name, "cause": self._cause, "old_loss": old, "new_loss": new}
        self.decisions = [*self.decisions[-_DECISIONS_KEPT:], decision | {"outcome": outcome}]


def _side_by_side(names: Mapping[str, object], job: Callable[[str], Result]) -> dict[str, Result]:
    with ThreadPoolExecutor() as pool:
        return dict(zip(names, pool.map(job, names), strict=True))
