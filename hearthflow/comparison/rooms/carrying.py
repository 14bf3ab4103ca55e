"""Takes what a pipeline has learned in one run into another, frozen."""

import copy
from collections.abc import Iterator

from hearthflow import operators as op
from hearthflow.engine.engine import Engine
from hearthflow.engine.operator import Operator
from hearthflow.engine.pipeline import Part
from hearthflow.errors import SettingError
from hearthflow.operators.adaptation.portable import Learned
from hearthflow.operators.occupancy.learning import RoomLearning


class Trained:
    """`pipeline` starts from what the finished `engine` knows. `learned` is what its model files would hold.

    A built-in model goes the way of `train`. An operator of one's own has no model file, so it keeps its attributes.
    """

    def __init__(self, blank: Part, engine: Engine) -> None:
        self.learned: list[Learned] = []
        self.notes: list[str] = []
        self._home = engine.home
        self.pipeline = self._carried(blank, iter(engine.operators))

    def _carried(self, blank: Part, finished: Iterator[Operator]) -> Part:
        if not isinstance(blank, Operator):
            return type(blank)(*(self._carried(part, finished) for part in blank.parts))
        ran = next(finished)
        if not isinstance(ran, RoomLearning):
            return blank if type(blank) in op.OPERATORS.values() else ran
        fresh = copy.deepcopy(blank)
        assert isinstance(fresh, RoomLearning)
        try:
            self.learned.append(ran.learned(self._home))
        except SettingError as error:
            self.notes.append(f"it is scored untrained. {error}")
        else:
            fresh.start_from(self.learned[-1])
        fresh.freeze_at = "start"
        return fresh
