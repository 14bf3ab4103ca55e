"""The operator that says how long it will be until a light is switched on."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated, Literal

from pydantic import Field

from hearthflow.arrays import Array
from hearthflow.engine.context import Context
from hearthflow.engine.parameters import PositiveDuration
from hearthflow.engine.times import MINUTE, micros
from hearthflow.models.lights.time_to_on import WaitModel, WaitNetwork, WaitTree
from hearthflow.operators.lights import SUGGEST, TIME_TO_ON
from hearthflow.operators.lights.each_minute import EachMinute, Results, Size, Sizes
from hearthflow.operators.lights.single import Count
from hearthflow.operators.lights.suggestions import Reticence
from hearthflow.operators.lights.watcher import Moments

REASON = "usually switched on soon"


class TimeToOn(EachMinute):
    """Emits `LIGHT/time_to_on`, the minutes until a light that is off is switched on, from the sensors and the clock.

    A wait that is still open, or that a machine ended, only says that a person would have taken longer.

    - `estimator`: a regression "tree" for each light, or one "mlp" for all.
    - `threshold`: with a wait up to this it emits `LIGHT/suggest`, at most once in a horizon.
    - `cap`: longer waits count as this.
    - `depth`, `max_rows`: of each tree, and the most minutes that it is grown on.

    >>> from hearthflow.testing import feed
    >>> lit = [(f"{hour}:00:30", "light.hall", "on") for hour in range(10, 24)]
    >>> dark = [(f"{hour}:10:30", "light.hall", "off") for hour in range(10, 24)]
    >>> output = feed(TimeToOn(freeze_at="2024-01-01T23:01"), sorted(lit + dark), until="23:55")
    >>> [round(value) for time, name, value in output if (time, name) == ("23:55:00", "light.hall/time_to_on")]
    [6]
    """

    NAME = "time-to-on"

    estimator: Literal["tree", "mlp"] = "tree"
    threshold: PositiveDuration = timedelta(minutes=5)
    cap: PositiveDuration = timedelta(minutes=1000)
    depth: Annotated[int, Field(ge=1, le=32)] = 8
    max_rows: Count = 32_768
    hidden: Sizes = [32, 32]
    epochs: Count = 30
    batch: Size = 32
    max_steps: Count = 1000

    def setup(self) -> None:
        super().setup()
        self._reticence = Reticence(micros(self.horizon))

    def model(self) -> WaitModel:
        cap = micros(self.cap) / MINUTE
        if self.estimator == "tree":
            return WaitTree(self.seconds, cap=cap, depth=self.depth, max_rows=self.max_rows)
        return WaitNetwork(self.seconds, cap=cap, **self.network_settings())

    def results(self, minutes: Moments, answers: Array, chances: Array, ctx: Context) -> Iterator[Results]:
        yield self.as_results(TIME_TO_ON, minutes.time, answers, minutes.is_off, ctx)
        is_soon = minutes.is_off & (answers <= micros(self.threshold) / MINUTE)
        is_due = self._reticence.allowed(minutes.time, is_soon)
        yield self.as_results(SUGGEST, minutes.time, chances, is_due, ctx, ctx.home.messages.code(REASON))
