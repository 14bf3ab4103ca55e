"""The tasks of *light_pred* that are set at each whole minute T, scored by a model's latest answer.

The state at T is the one before any event stamped T, since that is what a timer at T sees.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from hearthflow.arrays import Array
from hearthflow.engine.changes import OFF, ON, UNKNOWN
from hearthflow.engine.times import MINUTE, NEVER
from hearthflow.evaluation.metrics import (
    EVEN_CHANCE,
    Cases,
    Errors,
    average_precision,
    chance_bins,
    counted,
    decision_figures,
    defined,
    ratio,
)
from hearthflow.evaluation.predictions import Latest, Predictions
from hearthflow.evaluation.rules import Light
from hearthflow.evaluation.segments import Segments
from hearthflow.operators.lights import NEXT_STATE, NEXT_SWITCH, NEXT_TURN_ON, TIME_TO_ON

MINUTE_TASKS = NEXT_STATE, NEXT_SWITCH, NEXT_TURN_ON, TIME_TO_ON
LONGEST_WAIT, SHORT_WAIT = 1000.0, 6.0  # Minutes.
_MINUTES_PER_BLOCK = 1 << 16

TaskScores = dict[str, dict[str, float | None]]


class MinuteScorer:
    """Scores one light on the minutes after `after` that end by `end`. `segments` are those of `next_turn_on`."""

    def __init__(self, light: Light, after: int, end: int, tolerance: int) -> None:
        self._light, self._after, self._end = light, after, end
        self.segments = Segments(light.by_people[light.by_people > after], tolerance, MINUTE)

    def scores(self, predictions: Predictions, name: str, task: str) -> TaskScores:
        """Of one of the MINUTE_TASKS, and of what is shown beside it."""
        if task == TIME_TO_ON:
            return self._waits(predictions.latest(name + task, self._after, LONGEST_WAIT))
        chances_at = predictions.latest(name + task, self._after)
        counts: dict[str, Array] = defaultdict(lambda: counted([]))
        for minutes in self._minutes():
            for row, cases in self._cases(task, minutes, chances_at).items():
                counted([cases], counts[row])
        return {row: _figures(own) for row, own in counts.items()}

    def _minutes(self) -> Iterator[Array]:
        every = range(self._after // MINUTE * MINUTE + MINUTE, self._end - MINUTE + 1, MINUTE)
        for first in range(0, len(every) or 1, _MINUTES_PER_BLOCK):
            block = every[first : first + _MINUTES_PER_BLOCK]
            yield block.start + MINUTE * np.arange(len(block))

    def _cases(self, task: str, minutes: Array, chances_at: Latest) -> dict[str, Cases]:
        now, then = self._light.state_before(minutes), self._light.state_before(minutes + MINUTE)
        known = (now != UNKNOWN) & (then != UNKNOWN)
        minutes, is_on, will_be_on = minutes[known], now[known] == ON, then[known] == ON
        chance, switches = chances_at(minutes), is_on != will_be_on
        if task == NEXT_SWITCH:
            return {"next_switch": Cases(minutes, chance, switches)}
        if task == NEXT_TURN_ON:
            self.segments.add(minutes, chance >= EVEN_CHANCE)
            return {"next_turn_on": Cases(minutes, chance, switches & will_be_on)}
        model, persistence = Cases(minutes, chance, will_be_on), Cases(minutes, is_on, will_be_on)
        return {
            "next_state": model,
            "persistence": persistence,
            "next_state_at_transitions": model.take(switches),
            "persistence_at_transitions": persistence.take(switches),
        }

    def _waits(self, estimates_at: Latest) -> TaskScores:
        every, short = Errors(), Errors()
        for minutes in self._minutes():
            wait = self._light.wait(minutes - 1) - 1  # A turn-on stamped T is still to come.
            ended = (self._light.state_before(minutes) == OFF) & (minutes + wait < NEVER)
            truth = np.minimum(wait[ended] / MINUTE, LONGEST_WAIT)
            estimate = estimates_at(minutes[ended]).clip(0, LONGEST_WAIT)
            every.add(truth, estimate)
            short.add(truth[truth <= SHORT_WAIT], estimate[truth <= SHORT_WAIT])
        return {"time_to_on": every.figures(), "time_to_on_short": short.figures()}


def _figures(counts: Array) -> dict[str, float | None]:
    flagged, (negatives, positives) = counts[chance_bins([EVEN_CHANCE])[0] :].sum(axis=0), counts.sum(axis=0)
    figures = decision_figures(flagged[1], flagged.sum(), positives)
    figures["accuracy"] = ratio(flagged[1] + negatives - flagged[0], negatives + positives)
    return {
        "cases": int(negatives + positives),
        "ap": average_precision(counts),
        **{name: defined(figure) for name, figure in figures.items()},
    }
