"""What the operators that describe the moment at each step of the clock have in common."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import AfterValidator, Field

from hearthflow.arrays import Array
from hearthflow.engine.batch import Batch, Origin
from hearthflow.engine.context import Context
from hearthflow.engine.home import Home
from hearthflow.engine.operator import Operator
from hearthflow.engine.parameters import ONE_OR_MANY, Name, PositiveDuration
from hearthflow.operators.shared.grid import Ticker
from hearthflow.operators.shared.merging import figures, inserted

_Word = TypeVar("_Word")
Some = Annotated[
    list[_Word],
    Field(min_length=1),
    ONE_OR_MANY,
    AfterValidator(lambda words: list(dict.fromkeys(words))),
]


class Stepped(Operator):
    """An operator that passes every event on, and at each step adds `NAME/feature` for each of its `features`.

    - `name`: what stands before the slash.
    """

    name: Name
    every: PositiveDuration = timedelta(minutes=1)
    features: list[Any] = []

    def describe(self, times: Array, home: Home) -> list[Array]:
        """A column of values for each of `features`."""
        raise NotImplementedError

    def setup(self) -> None:
        self._ticker = Ticker(self.every)

    def on_batch(self, batch: Batch, ctx: Context) -> Iterator[Batch]:
        for events, steps in self._ticker.cut(batch, ctx, len(self.features)):
            yield self._with_features(events, steps, ctx) if len(steps) else events

    def _with_features(self, events: Batch, steps: Array, ctx: Context) -> Batch:
        codes = [ctx.claim(f"{self.name}/{name}") for name in self.features]
        sensor, value = np.empty((len(steps), len(codes)), np.int32), np.empty((len(steps), len(codes)))
        sensor[:], value.T[:] = codes, self.describe(steps, ctx.home)
        made = figures(steps.repeat(len(codes)), sensor.ravel(), value.ravel(), Origin.DEVICE)
        return inserted(made, events, events.time.searchsorted(steps).repeat(len(codes)))
