"""Takes what a pipeline has learned in one run into another, frozen."""

import copy

from hearthflow import operators as op
from hearthflow.comparison.passes import Passes
from hearthflow.engine.engine import Engine
from hearthflow.engine.operator import Operator, attributes_of, set_attributes
from hearthflow.engine.pipeline import Part, Pipeline
from hearthflow.engine.state import Saved, Saving
from hearthflow.errors import SettingError
from hearthflow.operators.adaptation.portable import Learned
from hearthflow.operators.occupancy.learning import RoomLearning


class Trained:
    """What the finished `engine` knows. `learned` is what its model files would hold.

    A built-in model goes the way of `train`. Any other learner has no model file, so it keeps its whole state.
    """

    def __init__(self, blank: Part, engine: Engine) -> None:
        self.learned: list[Learned] = []
        self.notes: list[str] = []
        self._pipeline, saving = _copied(blank), Saving()
        self._kept: dict[int, str] = {}
        for place, (fresh, ran) in enumerate(zip(Pipeline(self._pipeline).operators(), engine.operators, strict=True)):
            if isinstance(fresh, RoomLearning) and isinstance(ran, RoomLearning):
                fresh.freeze_at = "start"
                try:
                    self.learned.append(ran.learned(engine.home))
                    fresh.start_from(self.learned[-1])
                except SettingError as error:
                    self.notes.append(f"it is scored untrained. {error}")
            elif isinstance(ran, op.River) or type(ran) not in op.OPERATORS.values():
                self._kept[place] = f"operator {place + 1} ({type(ran).__name__})"
                saving.add(self._kept[place], attributes_of(ran), ran)
        self._saved = saving.to_bytes()

    def engine(self, passes: Passes) -> Engine:
        engine, saved = passes.engine(self._pipeline), Saved(self._saved)
        for place, name in self._kept.items():
            operator = engine.operators[place]
            set_attributes(operator, saved.part(name, operator))
            _built_in_base(operator).setup(operator)  # What that keeps is by sensors' codes, which differ by log.
        return engine


def _copied(part: Part) -> Part:
    """An operator that stands in two places becomes two."""
    return copy.deepcopy(part) if isinstance(part, Operator) else type(part)(*map(_copied, part.parts))


def _built_in_base(operator: Operator) -> type[Operator]:
    ours = (base for base in type(operator).__mro__ if base.__module__.startswith("hearthflow."))
    return next(base for base in ours if issubclass(base, Operator))
