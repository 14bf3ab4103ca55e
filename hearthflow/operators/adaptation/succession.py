"""A new model takes over only if it does better on data that came after it was fitted."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, Self, TypeVar

from hearthflow.engine.state import Stateful
from hearthflow.engine.times import BEFORE_ALL, NEVER
from hearthflow.engine.zone import Zone
from hearthflow.errors import StateError
from hearthflow.models.model import Model, Weights
from hearthflow.operators.adaptation import beside
from hearthflow.operators.adaptation.schedule import Schedule
from hearthflow.threads import thread_limit


class _Rows(Protocol):
    def take(self, rows: slice) -> Self: ...


Rows = TypeVar("Rows", bound=_Rows)
Result = TypeVar("Result")
Decision = dict[str, Any]
Losses = dict[str, list[float]]  # By model: that of the weights in use, and that of the candidate.
_DECISIONS_KEPT, _MOST_TRIAL_ROWS = 2000, 16_384


class Succession(Stateful):
    """By each model's name: the weights in use, when they were fitted, and those on trial.

    `decisions` has the time, the model, the cause of its refit, the two losses and the outcome of each trial.
    """

    _winning: dict[str, Weights] | None = None  # Judged beside the stream, and not yet in use.

    def __init__(self) -> None:
        self.in_use: dict[str, Weights] = {}
        self.fitted_at: dict[str, int] = {}
        self.decisions: list[Decision] = []
        self.schedule = Schedule()
        self.trial_began = self._trial_ends = NEVER
        self._on_trial: dict[str, Weights] = {}
        self._cause = ""

    def take_up(self, models: Mapping[str, Model[Rows]], weights: dict[str, Weights], no_rows: Rows) -> None:
        """Put weights from a file in use."""
        for name in models.keys() & weights.keys():
            if not models[name].check(weights[name], no_rows):
                raise StateError(f"the model file's {name} does not fit this model's settings.")
        self.in_use = {name: weights[name] for name in models if name in weights}
        self.fitted_at = dict.fromkeys(self.in_use, BEFORE_ALL)

    @property
    def is_from_a_file(self) -> bool:
        return BEFORE_ALL in self.fitted_at.values()

    def close_day(
        self, models: Mapping[str, Model[Rows]], recall: Callable[[int], Rows], now: int, loss: float | None, seed: int
    ) -> list[str]:
        """Judge a trial that is over, refit if that is due, and return the models that took over at once.

        `recall` gives the remembered rows since a time, and `loss` is the day's, which shows a drift.
        """
        cause, took_over = self.schedule.end_day(loss), []
        if self.trial_began < now and (cause or self.schedule.day >= self._trial_ends):
            took_over += self.judge(models, recall(self.trial_began).take(slice(-_MOST_TRIAL_ROWS, None)), now)
        if cause and models:
            took_over += self.refit(models, recall(BEFORE_ALL), now, cause, seed + 7919 * self.schedule.day)
        return took_over

    def refit(
        self, models: Mapping[str, Model[Rows]], rows: Rows, now: int, cause: str, seed: int, *, trial: bool = True
    ) -> list[str]:
        """Fit candidates, which replace any on trial. Return the models that took over at once.

        Live, the fit runs beside the stream, so `rows` must share nothing that will change.
        """

        def work() -> dict[str, Weights]:
            starts = self.in_use | (self._winning or {})
            return _side_by_side(models, lambda name: models[name].fit(rows, starts.get(name, {}), seed))

        return beside.fit(work, lambda fitted: self._adopt(fitted, now, cause, trial))

    def _adopt(self, fitted: dict[str, Weights], now: int, cause: str, trial: bool) -> list[str]:
        fitted = {name: weights for name, weights in fitted.items() if weights}
        self._on_trial = {name: own for name, own in fitted.items() if trial and name in self.in_use}
        self.trial_began, self._cause = now if self._on_trial else NEVER, cause
        self._trial_ends = self.schedule.day + max(1, self.schedule.interval // 6)
        unopposed = [name for name in fitted if name not in self._on_trial]
        for name in unopposed:
            self._record(now, name, None, None, "took over")
            self.in_use[name], self.fitted_at[name] = fitted[name], now
        return unopposed

    def judge(self, models: Mapping[str, Model[Rows]], rows: Rows, now: int) -> list[str]:
        """End the trial on the rows since it began, and return the models that took over at once, as `refit` does."""
        contests = {name: (self.in_use[name], candidate) for name, candidate in self._on_trial.items()}

        def work() -> Losses:
            losses = _side_by_side(contests, lambda name: [models[name].loss(own, rows) for own in contests[name]])
            self._winning = {name: contests[name][1] for name, (old, new) in losses.items() if new < old}
            return losses

        return beside.fit(work, lambda losses: self._end_trial(losses, now))

    def _end_trial(self, losses: Losses, now: int) -> list[str]:
        winners = self._winning or {}
        for name, (old, new) in losses.items():
            self._record(now, name, old, new, "took over" if name in winners else "discarded")
        self.in_use |= winners
        self.fitted_at |= dict.fromkeys(winners, self.trial_began)
        self._winning, self._on_trial, self.trial_began = None, {}, NEVER
        return list(winners)

    def table(self, zone: Zone) -> list[Decision]:
        return [own | {"time": zone.to_datetime(own["time"]).isoformat()} for own in self.decisions]

    def _record(self, now: int, name: str, old: float | None, new: float | None, outcome: str) -> None:
        decision = {"time": now, "model": name, "cause": self._cause, "old_loss": old, "new_loss": new}
        self.decisions = [*self.decisions[-_DECISIONS_KEPT:], decision | {"outcome": outcome}]


def _side_by_side(names: Mapping[str, object], job: Callable[[str], Result]) -> dict[str, Result]:
    with ThreadPoolExecutor(thread_limit()) as pool:
        return dict(zip(names, pool.map(job, names), strict=True))
