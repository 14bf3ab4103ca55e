"""The operators that say each minute whether a light will be on, be switched, or come on."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from hearthflow.arrays import Array
from hearthflow.engine.context import Context
from hearthflow.models.lights.examples import OWN_STATE
from hearthflow.models.lights.next_minute import Classifier, ClockClassifier, Task
from hearthflow.operators.lights.each_minute import EachMinute, Results, Size, Sizes
from hearthflow.operators.lights.single import Count, Share
from hearthflow.operators.lights.watcher import Moments

Gamma = Annotated[float, Field(ge=0, le=10)]


class Classifying(EachMinute):
    """A network that answers yes or no, and emits its chance under the task's name.

    - `class_weights`: whether each light's two classes count the same in all. That chance is then too high.
    - `gamma`: the focal loss's power. At 0 the loss is cross-entropy.
    - `alpha`: the weight of a yes, where that of a no is 1 - `alpha`.
    - `smoothing`: how far labels are moved towards a half.
    """

    class_weights: bool = True
    gamma: Gamma = 0.0
    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.5
    smoothing: Share = 0.0

    @property
    def task(self) -> Task:
        raise NotImplementedError

    def network_settings(self) -> dict[str, Any]:
        return super().network_settings() | {
            name: getattr(self, name) for name in ("task", *Classifying.__annotations__)
        }

    def results(self, minutes: Moments, answers: Array, chances: Array, ctx: Context) -> Iterator[Results]:
        if self.task != "turn_on":
            is_known = minutes.is_off | (minutes.own[..., OWN_STATE] > 0)
            yield self.as_results(f"/{self.task}", minutes.time, answers, is_known, ctx)


class Prior(Classifying):
    """A network on the clock alone: the hour, the weekday, the month and the ten minutes.

    - `target`: a "turn_on" within the horizon, or the light's "state" a minute later, emitted as `LIGHT/next_state`.

    >>> from hearthflow.testing import feed
    >>> feed(Prior(target="state"), [("10:00", "light.hall", "on"), ("10:00:30", "light.hall", "off")], until="10:01")
    [('10:00:30', 'light.hall/turn_on', 0.02), ('10:01:00', 'light.hall/turn_on', 0.02)]
    """

    NAME = "prior"

    target: Literal["turn_on", "state"] = "turn_on"
    hidden: Sizes = [128, 128, 64]
    epochs: Count = 20
    batch: Size = 64
    max_steps: Count = 600

    @property
    def task(self) -> Task:
        return "next_state" if self.target == "state" else "turn_on"

    def model(self) -> Classifier:
        return ClockClassifier(self.seconds, **self.network_settings())


class SnapshotLstm(Classifying):
    """An LSTM over the latest minutes. Each has the clock, and whether each two-state sensor was on during it.

    - `window`: how many minutes it reads.
    - `units`: the size of the LSTM.
    """

    TASK: ClassVar[Task]

    window: Annotated[int, Field(ge=1, le=32)] = 4  # Memory keeps no longer runs of minutes.
    units: Size = 256
    hidden: Sizes = [64]
    gamma: Gamma = 2.0
    smoothing: Share = 0.1
    epochs: Count = 10
    batch: Size = 256
    max_steps: Count = 16
    anneal: bool = False

    @property
    def task(self) -> Task:
        return self.TASK

    def model(self) -> Classifier:
        return Classifier(self.seconds, units=self.units, window=self.window, **self.network_settings())


class StateLstm(SnapshotLstm):
    """An LSTM over the latest minutes. `LIGHT/next_state` is its chance that the light is on a minute later.

    >>> from hearthflow.testing import feed
    >>> feed(StateLstm(), [("10:00", "light.hall", "on"), ("10:01", "light.hall", "off")], until="10:02")
    [('10:01:00', 'light.hall/turn_on', 0.02), ('10:02:00', 'light.hall/turn_on', 0.02)]
    """

    NAME, TASK = "state-lstm", "next_state"


class SwitchLstm(SnapshotLstm):
    """An LSTM over the latest minutes. `LIGHT/next_switch` is its chance that the state differs a minute later.

    >>> from hearthflow.testing import feed
    >>> feed(SwitchLstm(window=8), [("10:00", "light.hall", "on"), ("10:01", "light.hall", "off")])
    [('10:01:00', 'light.hall/turn_on', 0.02)]
    """

    NAME, TASK = "switch-lstm", "next_switch"


class TurnOnLstm(SnapshotLstm):
    """An LSTM over the latest minutes. `LIGHT/next_turn_on` is its chance of off now and on a minute later.

    >>> from hearthflow.testing import feed
    >>> feed(TurnOnLstm(units=64), [("10:00", "light.hall", "on"), ("10:01", "light.hall", "off")])
    [('10:01:00', 'light.hall/turn_on', 0.02)]
    """

    NAME, TASK = "turn-on-lstm", "next_turn_on"
