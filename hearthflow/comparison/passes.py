"""One parsed log, streamed through several pipelines."""

import copy
import time
from collections import deque
from collections.abc import Callable, Iterator
from datetime import datetime

from hearthflow.engine.batch import Batch
from hearthflow.engine.engine import Engine, Step
from hearthflow.engine.pipeline import Part
from hearthflow.errors import LogError, SettingError
from hearthflow.evaluation.days import Calendar
from hearthflow.replay.log import Log
from hearthflow.replay.replay import Progress, Replay
from hearthflow.replay.summary import Summary, Tally
from hearthflow.spool import Spool

Shown = Callable[[Batch], Batch]  # Gives the events of a batch that a model may see.


class Passes:
    """Each pass has a home of its own."""

    def __init__(self, replay: Replay, log: Log, progress: Progress) -> None:
        self.log, self.replay, self._progress = log, replay, progress
        self._home = copy.deepcopy(log.home)  # A replay that is running learns in the log's own.
        self.expect(0)

    def expect(self, count: int) -> None:
        """Have `progress` see the next passes as one piece of work. Any other pass is a piece of its own."""
        self._expected, self._done, self._total = count, 0, count * self.log.merger.rows

    def twin(self) -> "Passes":
        """For passes in between, which `progress` does not see."""
        twin = copy.copy(self)
        twin._progress = lambda phase, done, total: None
        return twin

    def engine(self, pipeline: Part) -> Engine:
        return Engine(pipeline, copy.deepcopy(self._home))

    def steps(self, engine: Engine, shown: Shown = lambda batch: batch) -> Iterator[Step]:
        if not self._expected:
            self.expect(1)
        self._expected -= 1
        for step in self.replay.plain_steps(self.log, engine, shown):
            yield step
            self._done += len(step.inputs)
            self._progress("replaying", self._done, self._total)

    def finished(self, pipeline: Part, shown: Shown = lambda batch: batch) -> Engine:
        """After a pass whose output is not wanted."""
        engine = self.engine(pipeline)
        deque(self.steps(engine, shown), maxlen=0)
        return engine

    def survey(self, engine: Engine, *watchers: Callable[[Step], None]) -> tuple[Summary, Calendar]:
        """A pass without any model, so that no model can alter what the others are asked."""
        calendar = Calendar(engine.home.zone)
        notes = [f"{own} is left out, as was asked." for own in dict.fromkeys(self.replay.forgotten)]
        with Spool() as spool:
            tally = Tally(self.log, engine, spool, [*self.log.notes, *notes], time.perf_counter())
            for step in self.steps(engine):
                tally.count(step)
                calendar.watch(step.inputs.time)
                for watch in watchers:
                    watch(step)
            if not calendar.dates:
                raise LogError("There is no event to score: the log, or the span that was asked for, is empty.")
            return tally.summary(interrupted=False), calendar


def split_time(split: datetime | None, calendar: Calendar) -> int | None:
    moment = None if split is None else calendar.zone.to_micros(split)
    if moment is not None and not calendar.first <= moment < calendar.last:
        span = f"from {calendar.iso(calendar.first)} to {calendar.iso(calendar.last)}"
        raise SettingError(f"The split, {split}, is outside the log, which runs {span}.")
    return moment
