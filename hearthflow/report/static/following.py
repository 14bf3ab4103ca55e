"""Follows a replay, and then has its predictions scored as `evaluate` would, without making them again."""

from datetime import datetime
from typing import Any

from hearthflow.comparison import Comparison
from hearthflow.comparison.entrants import Entrant
from hearthflow.comparison.lights.comparing import compare_lights
from hearthflow.comparison.passes import Passes, split_time
from hearthflow.comparison.recording import Recording
from hearthflow.comparison.rooms.comparing import compare_rooms
from hearthflow.comparison.settings import Settings
from hearthflow.engine.engine import Engine, Step
from hearthflow.engine.operator import Operator
from hearthflow.engine.pipeline import Branch, Part
from hearthflow.engine.times import BEFORE_ALL
from hearthflow.errors import LogError, SettingError
from hearthflow.evaluation.training_spans import trained_rooms, trained_spans
from hearthflow.operators.lights import TURN_ON
from hearthflow.predictors import is_for_rooms
from hearthflow.replay.log import Log
from hearthflow.replay.replay import Replay
from hearthflow.report.static.draft import Draft
from hearthflow.report.static.rooms import rooms_in

NAME = "hearthflow"
_NO_LIGHT = "No light was found. If a sensor is one, give it the kind 'light' in a home file (--home)."
_NO_CHANCE = (
    "The pipeline made no prediction for a light. "
    "That takes a pipeline for lights, such as auto, and another sensor that changes while a light is off."
)
_NOTHING_NEW = "The state folder has had all of this log already, so nothing was predicted anew."
_NO_ROOM = "The pipeline judged no room. That takes the pipeline auto or occupancy, and a sensor that can show someone."
_NO_LABEL = (
    "The log does not say when people were really there, so the verdicts cannot be checked. "
    "A column or sensor named “occupied” would say so, and so do the buttons of the live page."
)


class Follower:
    def __init__(
        self, draft: Draft, replay: Replay, pipeline: Part, split: datetime | None, settings: dict[str, Any]
    ) -> None:
        self._draft, self._replay, self._pipeline, self._split = draft, replay, pipeline, split
        self._progress = settings.get("progress", lambda phase, done, total: None)

    def open(self, log: Log, engine: Engine) -> None:
        self._passes, self._run = Passes(self._replay, log, self._progress), Recording(engine, self._draft.new_spool())
        self._history = self._draft.history(self._passes)
        split_time(self._split, self._history.calendar)  # A mistake shows before the long part.
        # A state folder has had the events up to its clock, so there are no new chances for those.
        self._is_all_known = engine.clock >= self._history.calendar.last
        self._trained = [*trained_spans(engine.operators), (BEFORE_ALL, engine.clock)]

    def watch(self, step: Step) -> None:
        self._run.watch(step)

    def finish(self) -> None:
        draft, history, run = self._draft, self._history, self._run
        run.close()
        outcomes = (_NOTHING_NEW, _NOTHING_NEW) if self._is_all_known else (self._lights(), self._rooms())
        draft.rooms.see_the_rest(history, run)
        notes = [note for own in outcomes if not isinstance(own, str) for note in own.summary.notes]
        notes = [note.removeprefix(f"{NAME}: ") for note in [*history.facts.summary.notes, *run.notes, *notes]]
        draft.write(self._passes, *outcomes, notes)

    def _lights(self) -> Comparison | str:
        if not self._history.facts.lights:
            return _NO_LIGHT
        if not self._run.predictions.subjects(TURN_ON):
            return _NO_CHANCE
        field = [Entrant(NAME, self._pipeline, self._trained, [], [], self._run)]
        try:
            return compare_lights(self._passes, field, Settings(), self._split, self._draft)
        except (LogError, SettingError) as error:
            return str(error)

    def _rooms(self) -> Comparison | str:
        """A replay is given every label, which tells too much of the next, so labelled rooms take another pass."""
        if not rooms_in(self._run):
            return _NO_ROOM
        if not self._history.labels.rooms():
            return _NO_LABEL
        pipeline = _without_lights(self._pipeline)
        field = [Entrant(NAME, pipeline, [], trained_rooms(Engine(pipeline).operators), [])]
        try:
            return compare_rooms(self._passes, field, Settings(), self._split, self._draft, {})
        except (LogError, SettingError) as error:
            return str(error)


def _without_lights(part: Part) -> Part:
    if isinstance(part, Operator):
        return part
    for_rooms = [own for own in part.parts if is_for_rooms(own)] if isinstance(part, Branch) else []
    return type(part)(*map(_without_lights, for_rooms or part.parts))
