"""A replay's figures for each room: how much it was occupied and, where labels came, how well that was told."""

from dataclasses import dataclass

import numpy as np

from hearthflow.engine.engine import Step
from hearthflow.engine.home import Home
from hearthflow.evaluation.metrics import EVEN_CHANCE, confusion_figures, defined, ratio
from hearthflow.evaluation.predictions import Predictions
from hearthflow.evaluation.room_labels import RoomLabels
from hearthflow.evaluation.training_spans import RoomSpans, room_seen_until
from hearthflow.operators.occupancy import OCCUPIED
from hearthflow.spool import Spool

ANSWER_DELAY = 1  # The prediction for an instant is stamped a microsecond after it.


@dataclass(frozen=True)
class RoomScore:
    """`occupied` is the share of the time since its first decision. A figure is None where nothing defines it."""

    occupied: float | None
    stays: int
    labels: int
    balanced_accuracy: float | None
    f1: float | None


class RoomScorer:
    """Watches a run's steps. Results can lag behind their labels, so both are spooled and paired at the end."""

    def __init__(self, home: Home, spool: Spool) -> None:
        self._labels, self._predictions = RoomLabels(home, spool), Predictions(home, spool, (OCCUPIED,))

    def watch(self, step: Step) -> None:
        self._labels.watch(step)
        self._predictions.watch(step)

    def close(self) -> None:
        """Call it before reading."""
        self._labels.close()
        self._predictions.close()

    def scores(self, first: int, last: int, spans: RoomSpans) -> dict[str, RoomScore]:
        """Of a run from `first` to `last`. Labels that a model file has learned from are not scored."""
        scores = {}
        for room in self._predictions.subjects(OCCUPIED):
            occupied, stays = self._use(room, last)
            scores[room] = RoomScore(occupied, stays, *self._accuracy(room, room_seen_until(spans, room, first, last)))
        return scores

    def _use(self, room: str, end: int) -> tuple[float | None, int]:
        began, was, stays, occupied = None, 0, 0, 0.0
        for time, value in self._predictions.rows(room + OCCUPIED):
            began = int(time[0]) if began is None else began
            states = (value >= EVEN_CHANCE).astype(np.int8)
            steps, was = np.diff(states, prepend=was), int(states[-1])
            stays += int((steps > 0).sum())
            occupied += float(steps @ (end - time).clip(0).astype(float))
        return defined(ratio(occupied, 0 if began is None else max(end - began, 0))), stays

    def _accuracy(self, room: str, after: int) -> tuple[int, float | None, float | None]:
        said, counts = self._predictions.latest(room + OCCUPIED), np.zeros(4, np.int64)
        for block in self._labels.blocks(room):
            truth = block.after(after)
            counts += np.bincount(2 * truth.occupied + (said(truth.time + ANSWER_DELAY) >= EVEN_CHANCE), minlength=4)
        figures = confusion_figures(counts.reshape(2, 2))
        return int(counts.sum()), defined(figures["balanced_accuracy"]), defined(figures["f1"])
