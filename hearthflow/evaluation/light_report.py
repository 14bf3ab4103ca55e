"""All figures of one model: for a light, and as a mean over lights."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np

from hearthflow.arrays import Array
from hearthflow.engine.times import BEFORE_ALL, SECOND
from hearthflow.evaluation.chances import ChancesByDay, reliability
from hearthflow.evaluation.days import Days, Figures, Mean
from hearthflow.evaluation.lights import alarming, is_judged
from hearthflow.evaluation.metrics import EVEN_CHANCE, best_threshold, counted, ratio
from hearthflow.evaluation.minutes import MinuteScorer, TaskScores
from hearthflow.evaluation.predictions import Predictions
from hearthflow.evaluation.rules import Alarms, Light
from hearthflow.evaluation.segments import Segments, segment_table
from hearthflow.operators.lights import NEXT_TURN_ON, SUGGEST, TURN_ON


@dataclass(frozen=True)
class Scope:
    """What holds for all lights of a model."""

    days: Days
    end: int
    tolerance: int
    alarms_from: str
    minute_tasks: list[str]


class LightReport:
    """Scores a light after `split`. Without `predictions`, the chance is always the base rate before the split."""

    def __init__(self, name: str, light: Light, split: int, predictions: Predictions | None, scope: Scope) -> None:
        self._name, self._light, self._split, self._predictions, self._scope = name, light, split, predictions, scope
        self._past_rate = 0.0
        if predictions is None:
            past = self._past()
            self._past_rate = past[:, 1].sum() / max(past.sum(), 1)
        self.threshold = best_threshold(self._past()) or EVEN_CHANCE
        self.segments: dict[str, Array] = {}
        self._score_chances()
        self.minutes: TaskScores = {}
        self._score_minutes()
        self.judged = is_judged(len(light.turn_ons), self.counts["instants"][0])

    def to_dict(self) -> dict[str, Any]:
        own = {"turn_ons": len(self._light.turn_ons), "in_mean": bool(self.judged), "threshold": self.threshold}
        return own | _report(self._scope.days, self.counts, self.figures, self.bands, self.segments, self.minutes)

    def _chances(self, since: int) -> Callable[[Array], Array]:
        if self._predictions is None:
            return lambda times: np.full(len(times), self._past_rate, np.float32)
        return self._predictions.latest(self._name + TURN_ON, since)

    def _past(self) -> Array:
        """Only cases whose labels were certain by the split: a later one would tell of a scored turn-on."""
        last = self._split - self._light.horizon
        blocks = takewhile(lambda cases: cases.time[0] <= last, self._light.cases(self._chances(BEFORE_ALL)))
        return counted(cases.take(cases.time <= last) for cases in blocks)

    def _score_chances(self) -> None:
        light, split, scope, days = self._light, self._split, self._scope, self._scope.days
        alarms, turn_ons = Alarms(light), light.by_people[light.by_people > split]
        suggestions = () if self._predictions is None else self._predictions.times(self._name + SUGGEST, split)
        first_reading = light.cases(self._chances(split), split)
        counts = counted(alarming(first_reading, alarms, scope.alarms_from, self.threshold, suggestions))
        chances = ChancesByDay(days, counts, self.threshold)
        segments = Segments(turn_ons, scope.tolerance, light.horizon)
        for cases in light.cases(self._chances(split), split):
            chances.add(cases)
            segments.add(cases.time, cases.chance >= self.threshold)
        self.bands, self.segments["turn_on"] = chances.bands(), segments.sums()

        lead = light.wait(alarms.true)
        true, false, caught_at = days.count(alarms.true), days.count(alarms.false), alarms.true + lead
        self.counts = {"instants": chances.cases(), "scored_turn_ons": days.count(turn_ons), "alarms": true + false}
        self.figures = chances.figures() | {
            "caught": ratio(days.count(caught_at), self.counts["scored_turn_ons"]),
            "alarm_precision": ratio(true, true + false),
            "lead_seconds": days.median(caught_at, lead / SECOND),
            "false_alarms_a_day": ratio(false, days.elapsed(split)),
        }

    def _score_minutes(self) -> None:
        scorer = MinuteScorer(self._light, self._split, self._scope.end, self._scope.tolerance)
        for task in self._scope.minute_tasks:
            assert self._predictions is not None
            self.minutes |= scorer.scores(self._predictions, self._name, task)
            if task == NEXT_TURN_ON:
                self.segments["next_turn_on"] = scorer.segments.sums()


def mean_report(reports: list[LightReport], days: Days) -> tuple[dict[str, Any], Array]:
    """Figures are averaged over the judged lights, and counts and tables pooled. Also gives every weighting's AP."""
    counts, figures = Mean(), Mean()
    for own in reports:
        counts.add(own.counts, own.judged)
        # A light whose turn-ons never follow an instant has failed; it does not drop out of the mean.
        never_true = {"ap": np.zeros_like(own.figures["ap"])} if np.isnan(own.figures["ap"][0]) else {}
        figures.add(own.figures | never_true, own.judged)
    bands = sum(own.bands * own.judged for own in reports)
    segments = {name: sum(own.segments[name] * own.judged for own in reports) for name in reports[0].segments}
    judged = [own for own in reports if own.judged]
    minutes = {row: _averaged([own.minutes[row] for own in judged]) for row in reports[0].minutes if judged}
    report = _report(days, counts.totals(), figures.means(), bands, segments, minutes)
    return {"lights": len(judged)} | report, figures.means()["ap"]


def _averaged(rows: list[dict[str, float | None]]) -> dict[str, float | None]:
    known = {name: [value for row in rows if (value := row[name]) is not None] for name in rows[0]}
    return {name: sum(own) / len(own) if own else None for name, own in known.items()} | {"cases": sum(known["cases"])}


def _report(
    days: Days, counts: Figures, figures: Figures, bands: Any, segments: dict[str, Any], minutes: TaskScores
) -> dict[str, Any]:
    report = days.report(counts, figures)
    return report | {
        "reliability": reliability(bands),
        "segments": {name: segment_table(sums, report["scored_turn_ons"]) for name, sums in segments.items()},
        "minutes": minutes,
    }
