"""What a replay did."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from hearthflow.engine.batch import Batch
from hearthflow.engine.engine import Engine, Step
from hearthflow.engine.pipeline import Pipeline
from hearthflow.engine.times import BEFORE_ALL
from hearthflow.evaluation.findings import Findings
from hearthflow.evaluation.lights import LightScore, LightScorer, mean_ap
from hearthflow.evaluation.rooms import RoomScore, RoomScorer
from hearthflow.evaluation.training_spans import room_seen_until, seen_until, trained_rooms, trained_spans
from hearthflow.replay.forgetting import forgetting
from hearthflow.replay.log import Log
from hearthflow.replay.rejects import Rejected
from hearthflow.spool import Spool


@dataclass(frozen=True)
class Summary:
    """`formats` says how each file was read. Not among `events_in` are `duplicates`, which an earlier file held, and
    `annotations`, the labels that were made from activity annotations. `alarms_from` is "suggestions" or "threshold".
    """

    formats: dict[str, str]
    events_in: int
    events_out: int
    rejected: int
    duplicates: int
    annotations: int
    first_event: str | None
    last_event: str | None
    seconds: float
    interrupted: bool
    lights: dict[str, LightScore]
    rooms: dict[str, RoomScore]
    alarms_from: str
    findings: Findings
    rejected_lines: list[Rejected]
    notes: list[str]

    @property
    def turn_ons(self) -> dict[str, int]:
        return {light: score.turn_ons for light, score in self.lights.items()}

    @property
    def mean_ap(self) -> float | None:
        return mean_ap(self.lights)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"turn_ons": self.turn_ons, "mean_ap": self.mean_ap}


class Tally:
    """Builds the summary while a replay runs. What is `forgotten` counts among the events, but is not scored."""

    def __init__(
        self, log: Log, engine: Engine, spool: Spool, notes: list[str], began: float, forgotten: Sequence[str] = ()
    ) -> None:
        home = engine.home
        self._sieve = Engine(forgetting(forgotten, Pipeline()), home) if forgotten else None
        self.events_in = self._events_out = self._annotations = 0
        self._annotation_codes = [home.sensors.code(log.home.sensors.names[code]) for code in log.annotations]
        self._log, self._home, self._notes, self._began = log, home, notes, began
        self._trained_spans = trained_spans(engine.operators)
        self._trained_rooms = trained_rooms(engine.operators)
        self._scorer, self._rooms = LightScorer(home, spool), RoomScorer(home, spool)
        self._first: int | None = None
        self._last: int | None = None

    def count(self, step: Step) -> None:
        scored = step
        if self._sieve is not None:
            kept = [own.outputs for own in self._sieve.steps(step.inputs, step.clock)]
            scored = step._replace(inputs=Batch.concat(kept))
        self._scorer.watch(scored)
        self._rooms.watch(scored)
        self._events_out += len(step.outputs)
        if len(step.inputs):
            self.events_in += len(step.inputs)
            if self._annotation_codes:
                self._annotations += int(np.isin(step.inputs.sensor, self._annotation_codes).sum())
            self._first = int(step.inputs.time[0]) if self._first is None else self._first
            self._last = int(step.inputs.time[-1])

    def summary(self, interrupted: bool, findings: Findings | None = None) -> Summary:
        first, last = (
            None if moment is None else self._home.zone.to_datetime(moment).isoformat()
            for moment in (self._first, self._last)
        )
        span = self._first or 0, self._last or 0
        seen = seen_until(self._trained_spans, *span)
        self._rooms.close()  # They share the spool, in which all writing comes before any reading.
        lights, rooms = self._scorer.scores(seen), self._rooms.scores(*span, self._trained_rooms)
        seen = max([seen, *(room_seen_until(self._trained_rooms, room, *span) for room in rooms)])
        notes = self._notes + self._scorer.notes()
        if seen > BEFORE_ALL:
            until = self._home.zone.to_datetime(seen).isoformat()
            notes.append(f"The model file was trained on events up to {until}, so none before is scored.")
        return Summary(
            formats=self._log.formats,
            events_in=self.events_in - self._annotations,
            annotations=self._annotations,
            events_out=self._events_out,
            rejected=self._log.rejects.count,
            duplicates=self._log.merger.duplicates,
            first_event=first,
            last_event=last,
            lights=lights,
            rooms=rooms,
            alarms_from=self._scorer.alarms_from(),
            findings=findings or {},
            seconds=time.perf_counter() - self._began,
            interrupted=interrupted,
            rejected_lines=self._log.rejects.first,
            notes=notes,
        )
