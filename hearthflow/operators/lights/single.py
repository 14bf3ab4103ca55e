"""The operators that predict at each change with one model."""

from fnmatch import fnmatchcase
from typing import Annotated, Literal

from pydantic import Field

from hearthflow.engine.context import Context
from hearthflow.engine.home import Home
from hearthflow.engine.parameters import Names
from hearthflow.models.lights import event_lstm
from hearthflow.models.lights.examples import Examples
from hearthflow.models.lights.rules import Rules
from hearthflow.models.lights.trees import Trees
from hearthflow.models.model import Model
from hearthflow.operators.adaptation.adaptive import Table
from hearthflow.operators.lights.learning import LightLearning
from hearthflow.operators.lights.rule_tables import rule_tables
from hearthflow.operators.lights.watcher import LIGHT

Count = Annotated[int, Field(ge=1, le=10_000_000)]
Share = Annotated[float, Field(ge=0, lt=1)]
Rate = Annotated[float, Field(gt=0, le=1)]


class Single(LightLearning):
    """One model, for all lights or for some.

    - `lights`: the names or patterns of those to predict. By default it is all.
    """

    lights: Names = []

    def is_wanted(self, light: str) -> bool:
        return not self.lights or any(light == own or fnmatchcase(light, own) for own in self.lights)

    def end_notes(self, ctx: Context) -> list[str]:
        nobody = self.lights and not self._watcher.names(LIGHT)
        return super().end_notes(ctx) + [f"no light is named {' or '.join(self.lights)}."] * bool(nobody)


class Counts(Single):
    """The baseline: the rate at which each light was switched on after this kind of event.

    >>> from hearthflow.testing import feed
    >>> feed(Counts(), [("10:00", "light.hall", "on"), ("10:01", "light.hall", "off")])
    [('10:01:00', 'light.hall/turn_on', 0.03)]
    """


class Forest(Single):
    """Extremely randomised trees for each light, on elapsed times, recent activity and daily habit.

    - `trees`: how many are shared among the lights. Each gets 24 to 320.

    >>> from hearthflow.testing import feed
    >>> feed(Forest(), [("10:00", "light.hall", "on"), ("10:01", "light.hall", "off")])
    [('10:01:00', 'light.hall/turn_on', 0.02)]
    """

    trees: Count = Trees.budget

    def models(self) -> dict[str, Model[Examples]]:
        return {"forest": Trees(self.seconds, self.trees)}


class Apriori(Single):
    """Association rules, mined again at each adaptation. The chance is that of the best rule that fires.

    - `items`: "recent" events that precede a turn-on, or the "state" of other sensors while the light is on.
    - `min_support`: the least share of all rows. A rule must also cover 5% of its light's own.

    >>> from hearthflow.testing import feed
    >>> feed(Apriori(items="state"), [("10:00", "light.hall", "on"), ("10:01", "light.hall", "off")])
    [('10:01:00', 'light.hall/turn_on', 0.02)]
    """

    items: Literal["recent", "state"] = Rules.items
    min_support: Share = Rules.min_support
    min_lift: Annotated[float, Field(ge=0)] = Rules.min_lift
    max_length: Annotated[int, Field(ge=1, le=14)] = Rules.max_length
    max_rules: Annotated[int, Field(ge=1, le=1000)] = Rules.max_rules

    def models(self) -> dict[str, Model[Examples]]:
        return {
            "rules": Rules(self.seconds, self.items, self.min_support, self.min_lift, self.max_length, self.max_rules)
        }

    def findings(self, home: Home) -> dict[str, Table]:
        rules = rule_tables(self._succession, self._lessons, self._watcher, self.seconds, self.items)
        return super().findings(home) | rules


class EventLstm(Single):
    """An LSTM over the changes: an embedding of 32, and two layers of 64.

    - `window`: how many changes it rereads for each prediction. Without one, it carries its state.
    - `time_embedding`: whether it sees the time of day, the weekend and the gaps between changes.
    - `context`: whether it sees all of the home's features.
    - `extra_tasks`: whether it also learns other horizons and the next event.
    - `balance`, `class_weights`: two ways to make turn-ons count as much as the rest. Chances are then too high.
    - `denoise`: whether it skips most of a run of one sensor's changes.
    - `epochs`, `batch`, `max_steps`, `rate`, `decay`: the training of each refit. Epochs count its new rows.

    >>> from hearthflow.testing import feed
    >>> feed(EventLstm(window=50), [("10:00", "light.hall", "on"), ("10:01", "light.hall", "off")])
    [('10:01:00', 'light.hall/turn_on', 0.02)]
    """

    window: Annotated[int, Field(ge=1, le=1000)] | None = None
    time_embedding: bool = event_lstm.EventLstm.time_embedding
    context: bool = event_lstm.EventLstm.context
    extra_tasks: bool = event_lstm.EventLstm.extra_tasks
    balance: bool = event_lstm.EventLstm.balance
    class_weights: bool = event_lstm.EventLstm.class_weights
    denoise: bool = event_lstm.EventLstm.denoise
    head: Annotated[int, Field(ge=1, le=1024)] = event_lstm.EventLstm.head
    dropout: Share = event_lstm.EventLstm.dropout
    epochs: Count = event_lstm.EventLstm.epochs
    batch: Annotated[int, Field(ge=1, le=4096)] = event_lstm.EventLstm.batch
    max_steps: Count = event_lstm.EventLstm.max_steps
    rate: Rate = event_lstm.EventLstm.rate
    decay: Annotated[float, Field(ge=0, le=10)] = event_lstm.EventLstm.decay

    def models(self) -> dict[str, Model[Examples]]:
        own = {name: getattr(self, name) for name in EventLstm.__annotations__}
        return {"event-lstm": event_lstm.EventLstm(self.seconds, **own)}
