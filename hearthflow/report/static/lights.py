"""The report's part on lights."""

from bisect import bisect_left
from collections import defaultdict
from typing import Any

from hearthflow.comparison.lights.comparing import BASE_RATE
from hearthflow.comparison.lights.plan import LightPlan
from hearthflow.comparison.recording import Recording
from hearthflow.comparison.result import Comparison, Row
from hearthflow.engine.times import micros
from hearthflow.evaluation.findings import Findings
from hearthflow.evaluation.rules import MIN_TURN_ONS
from hearthflow.operators.lights import SUGGEST, TURN_ON
from hearthflow.report.glosses import explained, untold_room
from hearthflow.report.static import light_charts
from hearthflow.report.static.automation_yaml import AutomationYaml
from hearthflow.report.static.automations import best_automations
from hearthflow.report.static.exploration import last_to_change, use_of_light
from hearthflow.report.static.history import History

MOST_IN_DETAIL = 50
_POINTS, _POINTS_EACH = 120_000, 40_000
_REASONS_SHOWN = 2
_FEWEST_SCORED = MIN_TURN_ONS // 2  # As many as the usual split leaves of those.
_BASELINES = {"counts": "From the last event alone", BASE_RATE: "Guessing"}
# The least average precision for each verdict, which must also be twice that of guessing.
_VERDICTS = (0.5, "Well", "good"), (0.25, "Partly", "fair")


class LightsPart:
    """It features the first model that it sees, and has charts for the most used lights."""

    def __init__(self, history: History) -> None:
        self._history, turn_ons = history, history.facts.summary.turn_ons
        self._names = sorted(turn_ons, key=lambda name: -turn_ons[name])
        self._in_detail = [name for name in self._names[:MOST_IN_DETAIL] if turn_ons[name]]
        self._curves: dict[str, dict[str, Any]] = defaultdict(dict)
        self._charts: dict[str, Row] = {}
        self._featured: str | None = None

    def see(self, model: str, plan: LightPlan, run: Recording) -> None:
        self._featured = self._featured or model
        for name in self._in_detail:
            self._curves[name][model] = light_charts.precision_by_recall(plan, name, run)
            if model == self._featured and run.predictions.has(name + TURN_ON):
                points = min(_POINTS // len(self._in_detail), _POINTS_EACH)
                reasons = run.reasons[name + SUGGEST].most_common(_REASONS_SHOWN)
                self._charts[name] = {
                    "timeline": light_charts.light_timeline(plan, name, run, self._history, points),
                    "thresholds": light_charts.alarms_by_threshold(plan, name, run),
                    "reasons": [explained(self._history.home.sensors, words) for words, _ in reasons],
                }

    def rows(self, result: Comparison | None) -> list[Row]:
        """One for each light, the most used first. Without a `result` they only tell of its use."""
        rows = []
        for number, name in enumerate(self._names, 1):
            row: Row = {"name": name, "title": name, "id": f"light-{number}", "facts": self._history.facts.lights[name]}
            row |= {"room": untold_room(self._history.home.sensors, name)}
            row |= {"use": use_of_light(self._history, name), "in_detail": name in self._in_detail}
            row |= {"preceding": last_to_change(self._history, name) if row["in_detail"] else []}
            row |= {"score": None, "verdict": None, "charts": self._charts.get(name), "automations": []}
            rows.append(row if result is None else row | self._scored(name, result))
        return rows

    def _scored(self, name: str, result: Comparison) -> Row:
        model = result.models[str(self._featured)]
        score, findings = model["lights"][name], model["findings"]
        horizon = micros(result.settings.horizon)
        own: Row = next((row for row in findings.get("suggestions", []) if row["light"] == name), {})
        threshold = own.get("threshold") or score["threshold"]
        return {
            "score": score,
            "verdict": _verdict(score),
            "automated": own.get("automated"),
            "models": [
                {
                    "name": _BASELINES.get(other, other),
                    "ap": report["lights"][name]["ap"],
                    "curve": self._curves.get(name, {}).get(other),
                }
                for other, report in result.models.items()
            ],
            "first_threshold": min(bisect_left(light_charts.THRESHOLDS, threshold), len(light_charts.THRESHOLDS) - 1),
            "automations": self._automations(name, findings, horizon) if name in self._in_detail else [],
        }

    def _automations(self, name: str, findings: Findings, horizon: int) -> list[Row]:
        history = self._history
        return [
            {"tried": tried, "yaml": AutomationYaml(tried.automation, history.home.sensors, history.words)}
            for tried in best_automations(name, findings, history, horizon)
        ]


def _verdict(score: Row) -> tuple[str, str]:
    """In words, and its tone."""
    if score["turn_ons"] < MIN_TURN_ONS:
        return "Used too seldom to tell" if score["turn_ons"] else "Never switched on", "quiet"
    if score["scored_turn_ons"] < _FEWEST_SCORED:
        return "Too few turn-ons scored", "quiet"
    ap, guessing = score["ap"] or 0, score["base_rate"] or 0
    passed = ((words, tone) for least, words, tone in _VERDICTS if ap >= max(least, min(2 * guessing, 0.9)))
    return next(passed, ("Poorly", "poor"))
