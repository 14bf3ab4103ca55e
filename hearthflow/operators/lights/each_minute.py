"""What the operators that predict once a minute share."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator, Field

from hearthflow.arrays import Array, padded
from hearthflow.engine.batch import Batch
from hearthflow.engine.context import Context
from hearthflow.engine.messages import NUMBER
from hearthflow.models.lights.examples import NOTHING, Examples
from hearthflow.models.lights.minute_model import MinuteModel
from hearthflow.models.model import Model, Weights
from hearthflow.operators.lights import result_of
from hearthflow.operators.lights.single import Count, Rate, Single
from hearthflow.operators.lights.watcher import Moments

Size = Annotated[int, Field(ge=1, le=4096)]
Sizes = Annotated[
    list[Size],
    Field(max_length=16),
    BeforeValidator(lambda given: str(given).split(",") if isinstance(given, str | int) else given),
]
Results = tuple[Array, Batch]  # Each event's row among the minutes, and the events.


class EachMinute(Single):
    """One model that answers at each whole minute. A change in between repeats the latest `LIGHT/turn_on`.

    That chance is the model's own answer, scaled at each refit to the turn-ons that followed within the horizon.

    - `hidden`: the sizes of a network's dense layers.
    - `epochs`, `batch`, `max_steps`, `rate`: its training at each refit. Epochs count the remembered minutes.
    - `anneal`: whether the rate falls to 0 during a refit.
    """

    EACH_MINUTE = True
    NAME: ClassVar[str]

    hidden: Sizes
    epochs: Count
    batch: Size
    max_steps: Count
    rate: Rate = 0.001
    anneal: bool = True

    def model(self) -> MinuteModel:
        raise NotImplementedError

    def results(self, minutes: Moments, answers: Array, chances: Array, ctx: Context) -> Iterator[Results]:
        """What it emits besides `LIGHT/turn_on`."""
        raise NotImplementedError

    def models(self) -> dict[str, Model[Examples]]:
        return {self.NAME: self.model()}

    def network_settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("epochs", "batch", "max_steps", "rate", "anneal")} | {
            "hidden": tuple(self.hidden)
        }

    def tables(self) -> dict[str, Weights]:
        return {}

    def setup(self) -> None:
        super().setup()
        self._latest_chances = np.zeros(0, np.float32)

    def answer(self, moments: Moments, rows: slice, events: Batch, ctx: Context) -> Batch:
        is_minute, model, examples = moments.token == NOTHING, self.model(), self.examples(rows)
        earlier = padded(self._latest_chances, (examples.lights,), np.nan)
        if not len(examples):
            return self.chances_as_events(moments, np.tile(earlier, (len(is_minute), 1)))
        answers = self.prediction(self.NAME, model, examples)
        chances = model.chances(self._succession.in_use.get(self.NAME, {}), examples, answers)
        self._lessons.latest["chance"][rows], self._latest_chances = chances, chances[-1].copy()
        turn_ons = self.chances_as_events(moments, np.vstack([earlier, chances])[is_minute.cumsum()])
        results = list(self.results(Moments(*(own[is_minute] for own in moments)), answers, chances, ctx))
        # By moment and not by time, since changes can share a minute's stamp and yet come in a later batch.
        causes = [moments.light_is_off.nonzero()[0], *(np.flatnonzero(is_minute)[own] for own, _ in results)]
        order = np.concatenate(causes).argsort(kind="stable")
        return Batch.concat([turn_ons, *(batch for _, batch in results)]).take(order)

    def as_results(
        self, suffix: str, time: Array, values: Array, is_due: Array, ctx: Context, message: int = NUMBER
    ) -> Results:
        """`values` and `is_due` are [minute, target]. Where there is no value, nothing is emitted."""
        lights = self._watcher.lights[self._watcher.light_of_target].tolist()
        codes = np.array([result_of(light, suffix, ctx.home.sensors) for light in lights], np.int32)
        rows, targets = (is_due & ~np.isnan(values)).nonzero()
        return rows, Batch(time[rows], codes[targets], values[rows, targets].astype(np.float64).round(6), message)
