"""What the charts of one light need, beyond the figures of `evaluate`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hearthflow.comparison.lights.plan import LightPlan
from hearthflow.comparison.recording import Recording
from hearthflow.evaluation.metrics import Cases, counted, defined, ratio
from hearthflow.evaluation.rules import Alarms
from hearthflow.operators.lights import SUGGEST, TURN_ON
from hearthflow.report.static.history import History
from hearthflow.report.static.steps import Steps
from hearthflow.report.static.timeline import Track, timeline

THRESHOLDS = [own / 100 for own in (*range(1, 10), *range(10, 30, 2), *range(30, 100, 5))]
_RECALLS = np.linspace(0.02, 1, 50)
_VISIBLE_CHANCE = 0.01


def precision_by_recall(plan: LightPlan, name: str, run: Recording) -> dict[str, list[float]]:
    """From the counts that give the average precision."""
    from_top = counted(_scored_cases(plan, name, run))[::-1].cumsum(axis=0)
    hits = from_top[:, 1]
    if not hits[-1]:
        return {"recall": [], "precision": []}
    rows = np.unique(hits.searchsorted(np.ceil(_RECALLS * hits[-1] - 1e-9)))
    recall, precision = hits[rows] / hits[-1], hits[rows] / from_top[rows].sum(axis=1)
    return {"recall": recall.round(3).tolist(), "precision": precision.round(3).tolist()}


def alarms_by_threshold(plan: LightPlan, name: str, run: Recording) -> list[dict[str, float | None]]:
    """What would have come of a suggestion whenever the chance reached each threshold."""
    light, split = plan.lights[name], plan.splits[name]
    alarms = {threshold: Alarms(light) for threshold in THRESHOLDS}
    for cases in _scored_cases(plan, name, run):
        for threshold, own in alarms.items():
            cases = cases.take(cases.chance >= threshold)
            own.offer(cases.time)
    counts = {threshold: (len(own.true), len(own.false)) for threshold, own in alarms.items()}
    turn_ons, days = np.count_nonzero(light.by_people > split), plan.days.elapsed(split)[0]
    return [
        {
            "threshold": threshold,
            "caught": defined(ratio(true, turn_ons)),
            "right": defined(ratio(true, true + false)),
            "false_alarms_a_day": defined(ratio(false, days)),
        }
        for threshold, (true, false) in counts.items()
    ]


def light_timeline(plan: LightPlan, name: str, run: Recording, history: History, points: int) -> dict[str, Any]:
    light, parts = plan.lights[name], run.predictions.rows(name + TURN_ON)
    chances = Steps.of([own[value >= _VISIBLE_CHANCE] for own in (time, value.clip(0, 1))] for time, value in parts)
    suggestions = Steps.of(run.predictions.rows(name + SUGGEST))
    time, came_true = light.labelled(suggestions.time)  # Without those that the scores count neither way.
    suggested = Steps(time, np.nan_to_num(suggestions.at(time)).clip(0, 1))
    row = "Chance that it is about to be switched on"
    tracks = [
        Track("The light", "lamp", history.state(name)),
        Track(row, "chance", chances),
        Track(row, "right", suggested.take(came_true)),
        Track(row, "wrong", suggested.take(~came_true)),
    ]
    return timeline(tracks, history, points)


def _scored_cases(plan: LightPlan, name: str, run: Recording) -> Iterator[Cases]:
    split = plan.splits[name]
    return plan.lights[name].cases(run.predictions.latest(name + TURN_ON, split), split)
