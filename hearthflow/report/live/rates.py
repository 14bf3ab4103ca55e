"""The pipeline's operators, and how busy each has lately been."""

import inspect
from collections import deque
from time import perf_counter
from typing import NamedTuple

from hearthflow.engine.engine import Engine
from hearthflow.engine.operator import Operator
from hearthflow.operators.lights.learning import LightLearning
from hearthflow.operators.occupancy.learning import RoomLearning

_SECONDS_APART, _SAMPLES = 5.0, 12


class Stage(NamedTuple):
    """Totals are since the start. Rates are for a minute, and `busy` is a share, of about the last minute."""

    name: str
    purpose: str
    events_in: int
    events_out: int
    seconds: float
    lag: float
    working_for: float
    rate_in: float
    rate_out: float
    busy: float


class Rates:
    def __init__(self, engine: Engine) -> None:
        self._meters = engine.meters
        self._about = [(type(own).__name__, _purpose(own)) for own in engine.operators]
        self._samples = deque([self._sample()], _SAMPLES)

    def keep_up(self, afresh: bool) -> None:
        """To begin `afresh` keeps the rush of history out of the live rates."""
        if afresh:
            self._samples.clear()
        if afresh or perf_counter() > self._samples[-1][0] + _SECONDS_APART:
            self._samples.append(self._sample())

    def stages(self) -> list[Stage]:
        (then, before), (now, after) = self._samples[0], self._sample()
        stages = []
        for (name, purpose), meter, old, new in zip(self._about, self._meters, before, after, strict=True):
            came, went, busy = ((last - first) / max(now - then, 1) for first, last in zip(old, new, strict=True))
            working_for = now - (meter.working_since or now)
            stages.append(Stage(name, purpose, *new, meter.lag, working_for, 60 * came, 60 * went, min(busy, 1)))
        return stages

    def _sample(self) -> tuple[float, list[tuple[int, int, float]]]:
        return perf_counter(), [(own.events_in, own.events_out, own.seconds) for own in self._meters]


def _purpose(operator: Operator) -> str:
    """A predictor's docstring is about its method. That of any other operator begins with what it does."""
    if isinstance(operator, RoomLearning | LightLearning):
        return "Tells which rooms are occupied" if isinstance(operator, RoomLearning) else "Predicts the lights"
    paragraph = inspect.cleandoc(type(operator).__doc__ or "").partition("\n\n")[0]
    return " ".join(paragraph.replace("`", "").split()).partition(". ")[0].removesuffix(".")
