"""One model's figures for one room, and their mean over rooms."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hearthflow.arrays import Array
from hearthflow.engine.times import HOUR
from hearthflow.engine.zone import Zone
from hearthflow.evaluation.chances import ChancesByDay, reliability
from hearthflow.evaluation.days import Calendar, Days, Figures, Mean, central
from hearthflow.evaluation.metrics import (
    EVEN_CHANCE,
    Cases,
    aurocs,
    confusion_figures,
    counted,
    defined,
    error_figures,
    error_terms,
)
from hearthflow.evaluation.predictions import Predictions
from hearthflow.evaluation.room_labels import Truth
from hearthflow.evaluation.rooms import ANSWER_DELAY
from hearthflow.evaluation.stays import stay_figures
from hearthflow.operators.occupancy import CHANCE, OCCUPIED, PEOPLE, RATE
from hearthflow.operators.shared.names import room_key

SCORED = CHANCE, OCCUPIED, PEOPLE, RATE
_OUTCOMES = "true_vacant", "false_occupied", "false_vacant", "true_occupied"
_OF_DECISIONS = "balanced_accuracy", "f1", "precision", "recall", "accuracy"
_STATE_FIGURES = *_OF_DECISIONS, "auroc", "ap", "brier", "calibration_error"
_ERROR_FIGURES = "r2", "rmse", "mae", "rpd"
FIGURES = (*_STATE_FIGURES, *(f"{task}_{name}" for task in ("rate", "people") for name in _ERROR_FIGURES))
_MOST_RANKS = 1024


@dataclass(frozen=True)
class Target:
    """A room's labels after its `split`, in a log that ends at `end`. Its rate is a share of `capacity`."""

    room: str
    truth: Truth
    split: int
    end: int
    capacity: float
    zone: Zone

    def days(self, seed: int) -> Days:
        """Rooms that are scored from the same day get the same draws, as they share its weather and holidays."""
        calendar = Calendar(self.zone)
        calendar.watch(self.truth.time)
        return Days(calendar, calendar.first, seed + abs(min(calendar.dates)))

    def hours(self) -> tuple[Array, Array]:
        """The end of each whole local hour that has labels, and its rate. Without counts, that is its occupied share.

        A label holds until the next one, or until its hour ends.
        """
        truth = self.truth
        time, share = (truth.counted_at, truth.people / self.capacity) if len(truth.people) else truth[:2]
        ends, hour = np.unique(time + HOUR - (time + self.zone.offsets_at(time)) % HOUR, return_inverse=True)
        holds = np.minimum(np.r_[time[1:], ends[-1]], ends[hour]) - time
        rate = np.bincount(hour, holds * share) / np.bincount(hour, holds)
        is_whole = (ends - HOUR > self.split) & (ends <= self.end)
        return ends[is_whole], rate[is_whole]


class RoomReport:
    """`resampled` has each figure, and then its value in each resample of the days."""

    def __init__(self, target: Target, predictions: Predictions, seed: int) -> None:
        self._target, self._predictions, self._days = target, predictions, target.days(seed)
        self._names = {
            suffix: own + suffix
            for suffix in SCORED
            for own in predictions.subjects(suffix)
            if room_key(own) == room_key(target.room)
        }
        self.is_silent = not self._names
        self.in_mean = bool(target.truth.occupied.any())
        self.parts: dict[str, Any] = {"confusion": None, "reliability": [], "stays": None}
        self._counts = {"labels": self._days.count(target.truth.time), "hours": np.zeros(len(self._days.weights))}
        self._figures = dict.fromkeys(FIGURES, np.full(len(self._days.weights), np.nan))
        if self.is_silent or self._names.keys() & {CHANCE, OCCUPIED}:
            self._score_states(target.truth)
        if RATE in self._names:
            ends, rate = target.hours()
            self._counts["hours"] = self._days.count(ends - 1)
            self._score_errors("rate", ends - 1, rate, self._said(RATE, ends))
        if PEOPLE in self._names:
            time = target.truth.counted_at
            self._score_errors("people", time, target.truth.people, self._said(PEOPLE, time))
        self.resampled = {name: self._days.resampled(own) for name, own in self._figures.items()}

    def to_dict(self) -> dict[str, Any]:
        target, truth = self._target, self._target.truth
        return (
            {
                "scored_from": target.zone.to_datetime(int(truth.time[0])).isoformat(),
                "in_mean": self.in_mean,
                "days": len(self._days),
                "base_rate": float(truth.occupied.mean()),
                "capacity": target.capacity if len(truth.people) else None,
            }
            | self._days.report(self._counts, self._figures)
            | self.parts
        )

    def _said(self, suffix: str, times: Array) -> Array:
        name = self._names.get(suffix, self._target.room + suffix)
        return self._predictions.latest(name)(times + ANSWER_DELAY)

    def _score_states(self, truth: Truth) -> None:
        """A model that emits only chances, or only decisions, is given the other from them."""
        chance = self._said(CHANCE if CHANCE in self._names else OCCUPIED, truth.time).clip(0, 1)
        decision = (self._said(OCCUPIED, truth.time) if OCCUPIED in self._names else chance) >= EVEN_CHANCE
        cases = Cases(truth.time, chance, truth.occupied)
        chances = ChancesByDay(self._days, counted([cases]), EVEN_CHANCE)
        chances.add(cases)
        confusion = self._tally(truth.time, 2 * truth.occupied + decision, 4)
        figures = chances.figures() | confusion_figures(confusion.reshape(-1, 2, 2)) | {"auroc": self._auroc(cases)}
        self._figures |= {name: figures[name] for name in _STATE_FIGURES}
        self.parts = {
            "confusion": dict(zip(_OUTCOMES, map(round, confusion[0]), strict=True)),
            "reliability": reliability(chances.bands()),
            "stays": stay_figures(truth.time, decision),
        }

    def _auroc(self, cases: Cases) -> Array:
        """It is exact overall. In months and resamples, each rank holds an equal share of the distinct chances."""
        distinct, rank = np.unique(cases.chance, return_inverse=True)
        ranks = min(len(distinct), _MOST_RANKS)
        cells = 2 * (rank * ranks // len(distinct)) + cases.label
        figure = aurocs(self._tally(cases.time, cells, 2 * ranks).reshape(-1, ranks, 2))
        figure[0] = aurocs(np.bincount(2 * rank + cases.label, minlength=2 * len(distinct)).reshape(-1, 2))
        return figure

    def _tally(self, time: Array, cells: Array, size: int) -> Array:
        days = self._days
        return days.total(np.bincount(days.of(time) * size + cells, minlength=len(days) * size).reshape(-1, size))

    def _score_errors(self, task: str, time: Array, truth: Array, said: Array) -> None:
        day, terms = self._days.of(time), error_terms(truth, said.clip(-1e9, 1e9))
        figures = error_figures(self._days.total(np.array([np.bincount(day, own, len(self._days)) for own in terms]).T))
        self._figures |= {f"{task}_{name}": figures[name] for name in _ERROR_FIGURES}


def mean_figures(reports: list[RoomReport]) -> Figures:
    """As `resampled`, over the rooms that were ever occupied.

    A room keeps its own figure in a resample that leaves it undefined, so that the same rooms are always averaged.
    """
    mean, drawn = Mean(), dict.fromkeys(FIGURES, False)
    for report in reports:
        figures = report.resampled
        mean.add({name: np.where(np.isnan(own), own[0], own) for name, own in figures.items()}, report.in_mean)
        drawn = {name: drawn[name] or (report.in_mean and not np.isnan(own[1:]).all()) for name, own in figures.items()}
    return {name: own if drawn[name] else np.r_[own[0], own[1:] * np.nan] for name, own in mean.means().items()}


def with_intervals(figures: Figures) -> dict[str, Any]:
    intervals = {name: central(own[1:]) for name, own in figures.items()}
    return {name: defined(own[0]) for name, own in figures.items()} | {"intervals": intervals}
