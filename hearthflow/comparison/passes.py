"""One parsed log, streamed through several pipelines."""

import copy
from collections.abc import Iterator

from hearthflow.engine.engine import Engine, Step
from hearthflow.engine.pipeline import Part
from hearthflow.replay.log import Log
from hearthflow.replay.replay import Progress, Replay


class Passes:
    """Each pass has a home of its own. `progress` sees all `count` of them as one piece of work."""

    def __init__(self, replay: Replay, log: Log, progress: Progress, count: int) -> None:
        self.log, self._replay, self._progress = log, replay, progress
        self._done, self._total = 0, count * log.merger.rows

    def engine(self, pipeline: Part) -> Engine:
        return Engine(pipeline, copy.deepcopy(self.log.home))

    def steps(self, engine: Engine) -> Iterator[Step]:
        for step in self._replay.steps(self.log, engine):
            yield step
            self._done += len(step.inputs)
            self._progress("replaying", self._done, self._total)
