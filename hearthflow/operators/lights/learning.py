"""What every light model's operator does: describe the home, predict, remember, and refit."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from typing import Any, ClassVar

import numpy as np

from hearthflow.arrays import Array, sealed
from hearthflow.compiled import kernel
from hearthflow.engine.batch import EMPTY, Batch
from hearthflow.engine.context import Context
from hearthflow.engine.home import Home
from hearthflow.engine.times import micros
from hearthflow.errors import SettingError, StateError
from hearthflow.models.lights.examples import NOTHING, Examples, is_known, is_within
from hearthflow.models.model import Model, Weights, log_loss
from hearthflow.operators.adaptation.adaptive import Adaptive, Table
from hearthflow.operators.adaptation.memory import Columns, Memory
from hearthflow.operators.adaptation.portable import Learned, fill, flattened, from_a_file, parts_of
from hearthflow.operators.adaptation.succession import Succession
from hearthflow.operators.lights import Horizon
from hearthflow.operators.lights.habits import Habits
from hearthflow.operators.lights.lessons import LightLessons
from hearthflow.operators.lights.watcher import LIGHT, TARGET, LightWatcher, Moments

UNLEARNED_CHANCE = 0.02
_ROWS_TO_WARM_UP = 64


class LightLearning(Adaptive):
    """A subclass names its `models`, and may `answer` in its own way.

    - `horizon`: how soon a turn-on must come.
    """

    FIXED = "horizon", "lights", "items", "target", "estimator", "cap", "context", "time_embedding"
    EACH_MINUTE: ClassVar[bool] = False  # Whether it learns from minutes, and not from changes.
    MEMBERS: ClassVar[int] = 0  # How many members' chances wait for their labels.

    horizon: Horizon = timedelta(minutes=2)

    @property
    def seconds(self) -> float:
        return self.horizon.total_seconds()

    def models(self) -> dict[str, Model[Examples]]:
        return {}

    def is_wanted(self, light: str) -> bool:
        return True

    def setup(self) -> None:
        super().setup()
        self._watcher, self._habits = LightWatcher(self.EACH_MINUTE), Habits(micros(self.horizon))
        self._lessons = LightLessons(
            micros(self.horizon), self.MEMBERS, Memory(self.memory, micros(self.half_life), self.seed)
        )
        self._succession = Succession()
        self._carried: dict[str, Weights] = {}
        self._rows_by_yesterday = 0
        self._losses_today = [0.0, 0.0]  # The model's, and that of knowing only each light's rate.

    def answer(self, moments: Moments, rows: slice, events: Batch, ctx: Context) -> Batch:
        """The output for some moments, which `events` caused. Those that it learns from are `rows` of the queue."""
        chances = self._habits.describe(self._lessons, rows, moments.turned_on, self._learning)
        for name, model in self.models().items():  # There is one at most, as an operator with more answers itself.
            chances = self.prediction(name, model, self.examples(rows))
        self._lessons.latest["chance"][rows] = chances
        return self.chances_as_events(moments, chances)

    def prediction(self, name: str, model: Model[Examples], examples: Examples) -> Array:
        return model.predict(self._succession.in_use.get(name, {}), examples, self._carried.setdefault(name, {}))

    def examples(self, rows: slice) -> Examples:
        return self._lessons.examples(rows, self._watcher.traits)

    def chances_as_events(self, moments: Moments, chances: Array, otherwise: Array | None = None) -> Batch:
        """`LIGHT/turn_on` for each light that is off. `chances` are by target, and `otherwise` by light."""
        by_light = np.full(moments.light_is_off.shape, UNLEARNED_CHANCE, np.float32) if otherwise is None else otherwise
        watcher = self._watcher
        columns = _as_events(
            moments.time, moments.light_is_off, watcher.results, by_light, watcher.light_of_target, chances
        )
        return Batch(*map(sealed, columns))

    def review(self, rows: Columns, label: Array, counts: Array) -> None:
        """Learn from the chances that were given, now that their labels are known."""
        rate = (label & counts).sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
        for place, chance in enumerate((rows["chance"], np.broadcast_to(rate, label.shape))):
            self._losses_today[place] += log_loss(chance, label, counts) * int(counts.sum())

    def end_day(self) -> None:
        self._habits.end_day()

    def end_notes(self, ctx: Context) -> list[str]:
        if self.MEMBERS or self._succession.in_use or not (self.models() and self._watcher.names(LIGHT)):
            return []
        cause = "the log is too short" if self.adapt or self.freeze_at else "it has adapt=false and no freeze_at"
        return [f"the model was not fitted during the run, as {cause}. Its chances were all {UNLEARNED_CHANCE}."]

    def findings(self, home: Home) -> dict[str, Table]:
        return {"adaptations": self._succession.table(home.zone)}

    def learned(self, home: Home) -> Learned:
        if not (self._lessons.count and self._watcher.names(TARGET)):
            raise SettingError("There is nothing to learn from: no light was switched in this log.")
        now = self._lessons.last_time
        if self._learning:
            self.fit_without_trial(now + 1, "training")
        if self.models() and not self._succession.in_use:
            raise SettingError("There is too little to learn from: no turn-on in this log had a change before it.")
        facts = {"members": self._watcher.members, "span": self.span_until(now)} | self.facts_to_keep(home)
        return {
            "facts": facts,
            "arrays": flattened(self.tables(), "table") | flattened(self._succession.in_use, "model"),
        }

    def facts_to_keep(self, home: Home) -> dict[str, Any]:
        return {}

    def make_room_for(self, facts: dict[str, Any], home: Home) -> None:
        for group, name in facts["members"]:
            self._watcher.join(group, name, home.sensors)
        if len(self._watcher.members) != len(facts["members"]):
            raise StateError("the home file makes one sensor of two that the model file tells apart. Train it again.")
        self._lessons.make_room(1, len(self._watcher.traits), len(self._watcher.names(TARGET)))

    def after_filling(self) -> None:
        """Bring up to date whatever follows from the tables."""

    def tables(self) -> dict[str, Weights]:
        """What is learned from every label, as the arrays in use."""
        self._habits.make_room(len(self._watcher.names(TARGET)))
        return {"habits": self._habits.learned()}

    def take_up(self, learned: Learned, home: Home) -> None:
        with from_a_file():
            self.make_room_for(learned["facts"], home)
            fill(self.tables(), learned["arrays"], "table")
            self.after_filling()
            self._succession.take_up(self.models(), parts_of(learned["arrays"], "model"), self.examples(slice(0)))

    def run(self, batch: Batch, until: int, ctx: Context) -> Iterator[Batch]:
        lessons, more = self._lessons, len(batch) > 0 or self.EACH_MINUTE
        while more:
            moments, used, more = self._watcher.describe(batch, until, lessons.room, ctx.home, self.is_wanted)
            events, batch = (
                (batch, EMPTY) if used == len(batch) else (batch.take(slice(used)), batch.take(slice(used, None)))
            )
            if not len(moments.time):
                self.pass_by(events, ctx)
                continue
            rows = lessons.add(moments, moments.token == NOTHING if self.EACH_MINUTE else slice(None))
            yield self.answer(moments, rows, events, ctx)
            if not lessons.room:
                self._review(int(moments.time[-1]))
                lessons.shift()

    def pass_by(self, events: Batch, ctx: Context) -> None:
        """Events that caused no moment."""

    def _review(self, now: int) -> None:
        rows = self._lessons.newly_labelled(now)
        if self._learning and rows["wait"].size:
            self.review(
                rows, is_within(rows["wait"], self.seconds), rows["is_off"] & is_known(rows["wait"], self.seconds)
            )

    def close_day(self, now: int) -> None:
        rows = self._lessons.first + self._lessons.count
        if rows == self._rows_by_yesterday:
            return
        self._rows_by_yesterday = rows
        self._review(now)
        self.end_day()
        (own, plain), self._losses_today = self._losses_today, [0.0, 0.0]
        if self.adapt:
            recall, loss = partial(self._lessons.recall, now, self._watcher.traits), own / plain if plain > 1 else None
            self.took_over(self._succession.close_day(self.models(), recall, now, loss, self.seed))

    def fit_without_trial(self, now: int, cause: str) -> None:
        if self._lessons.count:
            rows = self._lessons.recall(now, self._watcher.traits)
            self.took_over(self._succession.refit(self.models(), rows, now, cause, self.seed, trial=False))

    def took_over(self, models: list[str]) -> None:
        """A model that has just taken over gets its recurrent state from the latest rows."""
        count = self._lessons.count
        for name in models:
            self._carried[name] = {}
            self.prediction(name, self.models()[name], self.examples(slice(max(count - _ROWS_TO_WARM_UP, 0), count)))


@kernel
def _as_events(
    time: Array, is_off: Array, results: Array, by_light: Array, light_of_target: Array, by_target: Array
) -> tuple[Array, Array, Array]:
    count = is_off.sum()
    out_time, out_sensor, out_chance = np.empty(count, np.int64), np.empty(count, np.int32), np.empty(count)
    count = 0
    for row in range(len(time)):
        for target, light in enumerate(light_of_target):
            if by_target[row, target] == by_target[row, target]:
                by_light[row, light] = by_target[row, target]
        for light in range(len(results)):
            if is_off[row, light]:
                out_time[count], out_sensor[count] = time[row], results[light]
                out_chance[count] = np.rint(by_light[row, light] * 1e6) / 1e6
                count += 1
    return out_time, out_sensor, out_chance
