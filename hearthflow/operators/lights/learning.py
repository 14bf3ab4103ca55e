"""What every light model's operator does: describe the home, predict, remember, and refit."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from hearthflow.arrays import Array, sealed
from hearthflow.compiled import kernel
from hearthflow.engine.batch import EMPTY, Batch
from hearthflow.engine.context import Context
from hearthflow.engine.home import Home
from hearthflow.engine.operator import Operator
from hearthflow.engine.parameters import PositiveDuration
from hearthflow.engine.times import BEFORE_ALL, DAY, HOUR, NEVER, micros
from hearthflow.errors import SettingError, StateError
from hearthflow.models.lights.examples import NOTHING, Examples, is_known, is_within
from hearthflow.models.model import Model, Weights, log_loss
from hearthflow.operators.adaptation.memory import Columns, Memory
from hearthflow.operators.adaptation.schedule import Schedule
from hearthflow.operators.adaptation.succession import Succession
from hearthflow.operators.lights import Horizon
from hearthflow.operators.lights.habits import Habits
from hearthflow.operators.lights.history import LightHistory
from hearthflow.operators.lights.portable import Learned, fill, flattened
from hearthflow.operators.lights.watcher import LIGHT, TARGET, Moments, Watcher

UNLEARNED_CHANCE = 0.02
_DAY_BEGINS = 4 * HOUR
_ROWS_TO_WARM_UP, _MOST_TRIAL_ROWS = 64, 16_384
Table = list[dict[str, Any]]


def _as_time(given: object) -> object:
    """pydantic would take 20240103 for a count of seconds."""
    return given if given in (None, "start") else datetime.fromisoformat(str(given))


class Learning(Operator):
    """A subclass names its `models`, and may `answer` in its own way.

    - `horizon`: how soon a turn-on must come.
    - `adapt`: whether to refit on a schedule and after a drift. If not, there is one fit, at `freeze_at`.
    - `freeze_at`: a time for a last fit, after which nothing is learned. "start" is for a model from a file.
    - `memory`: about how many rows are kept to learn from.
    - `half_life`: the age at which a row counts half.
    """

    EACH_MINUTE: ClassVar[bool] = False  # Whether it learns from minutes, and not from changes.
    MEMBERS: ClassVar[int] = 0  # How many members' chances wait for their labels.

    horizon: Horizon = timedelta(minutes=2)
    adapt: bool = True
    freeze_at: Annotated[Literal["start"] | datetime | None, BeforeValidator(_as_time)] = None
    memory: Annotated[int, Field(ge=1024, le=20_000_000)] = 131_072
    half_life: PositiveDuration = timedelta(days=60)
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0

    _from_file: Learned | None = None
    _span: tuple[int, int] | None = None

    @property
    def seconds(self) -> float:
        return self.horizon.total_seconds()

    @property
    def trained_span(self) -> tuple[int, int] | None:
        """The event times from which its model file was learned."""
        return self._span

    def models(self) -> dict[str, Model[Examples]]:
        return {}

    def is_wanted(self, light: str) -> bool:
        return True

    def setup(self) -> None:
        self._watcher, self._habits = Watcher(self.EACH_MINUTE), Habits(micros(self.horizon))
        self._history = LightHistory(
            micros(self.horizon), self.MEMBERS, Memory(self.memory, micros(self.half_life), self.seed)
        )
        self._schedule, self._succession = Schedule(), Succession()
        self._carried: dict[str, Weights] = {}
        self._began = self._next_day = self._freezes = self._trial_ends = NEVER
        self._rows_by_yesterday, self._learning = 0, True
        self._losses_today = [0.0, 0.0]  # The model's, and that of knowing only each light's rate.

    def on_batch(self, batch: Batch, ctx: Context) -> Iterator[Batch]:
        if self._began == NEVER:
            if not len(batch):
                return
            self._begin(int(batch.time[0]), ctx.home)
        while (due := min(self._next_day, self._freezes)) <= ctx.clock:
            before = int(batch.time.searchsorted(due))
            yield from self._run(batch.take(slice(before)), due - 1, ctx)
            batch = batch.take(slice(before, None))
            if due == self._freezes:
                self._fit_without_trial(due, "freezing")
                self.freeze()
            else:
                self._next_day += DAY
                self._close_day(due)
        yield from self._run(batch, ctx.clock, ctx)

    def answer(self, moments: Moments, rows: slice, events: Batch, ctx: Context) -> Batch:
        """The output for some moments, which `events` caused. Those that it learns from are `rows` of the queue."""
        chances = self._habits.describe(self._history, rows, moments.turned_on, self._learning)
        for name, model in self.models().items():  # There is one at most, as an operator with more answers itself.
            chances = self.prediction(name, model, self.examples(rows))
        self._history.latest["chance"][rows] = chances
        return self.chances_as_events(moments, chances)

    def prediction(self, name: str, model: Model[Examples], examples: Examples) -> Array:
        return model.predict(self._succession.in_use.get(name, {}), examples, self._carried.setdefault(name, {}))

    def examples(self, rows: slice) -> Examples:
        return self._history.examples(rows, self._watcher.traits)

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

    def freeze(self) -> None:
        self._learning, self._freezes, self._next_day = False, NEVER, NEVER

    def end_notes(self, ctx: Context) -> list[str]:
        if self.MEMBERS or self._succession.in_use or not (self.models() and self._watcher.names(LIGHT)):
            return []
        cause = "the log is too short" if self.adapt or self.freeze_at else "it has adapt=false and no freeze_at"
        return [f"the model was not fitted during the run, as {cause}. Its chances were all {UNLEARNED_CHANCE}."]

    def findings(self, home: Home) -> dict[str, Table]:
        decisions = self._succession.decisions
        return {"adaptations": [own | {"time": home.zone.to_datetime(own["time"]).isoformat()} for own in decisions]}

    def start_from(self, learned: Learned) -> None:
        """Have each run begin with what another has learned."""
        self._from_file, self._span = learned, tuple(learned["facts"]["span"])

    def learned(self, home: Home) -> Learned:
        """Refit on all that the run has seen, and give what a model file holds. No event is among it."""
        if not (self._history.count and self._watcher.names(TARGET)):
            raise SettingError("There is nothing to learn from: no light was switched in this log.")
        now = self._history.last_time
        if self._learning:
            self._fit_without_trial(now + 1, "training")
        if self.models() and not self._succession.in_use:
            raise SettingError("There is too little to learn from: no turn-on in this log had a change before it.")
        span = (min(self._began, self._span[0]), max(now, self._span[1])) if self._span else (self._began, now)
        facts = {"members": self._watcher.members, "span": span} | self.facts_to_keep(home)
        return {"facts": facts, "arrays": flattened(self.tables()) | flattened(self._succession.in_use, "model")}

    def facts_to_keep(self, home: Home) -> dict[str, Any]:
        return {}

    def make_room_for(self, facts: dict[str, Any], home: Home) -> None:
        for group, name in facts["members"]:
            self._watcher.join(group, name, home.sensors)
        if len(self._watcher.members) != len(facts["members"]):
            raise StateError("the home file makes one sensor of two that the model file tells apart. Train it again.")
        self._history.make_room(1, len(self._watcher.traits), len(self._watcher.names(TARGET)))

    def after_filling(self) -> None:
        """Bring up to date whatever follows from the tables."""

    def tables(self) -> dict[str, Weights]:
        """What is learned from every label, as the arrays in use."""
        self._habits.make_room(len(self._watcher.names(TARGET)))
        return {"habits": self._habits.learned()}

    def _begin(self, now: int, home: Home) -> None:
        local = now + int(home.zone.offsets_at(np.array([now]))[0])
        self._began, self._next_day = now, now + DAY - (local - _DAY_BEGINS) % DAY
        if self._from_file is not None:
            self._succession.in_use = fill(self, self._from_file, home)
            self._succession.fitted_at, self._from_file = dict.fromkeys(self._succession.in_use, BEFORE_ALL), None
        if self.freeze_at is not None:
            self._freezes = now if self.freeze_at == "start" else max(now, home.zone.to_micros(self.freeze_at))

    def _run(self, batch: Batch, until: int, ctx: Context) -> Iterator[Batch]:
        history, more = self._history, len(batch) > 0 or self.EACH_MINUTE
        while more:
            moments, used, more = self._watcher.describe(batch, until, history.room, ctx.home, self.is_wanted)
            events, batch = (
                (batch, EMPTY) if used == len(batch) else (batch.take(slice(used)), batch.take(slice(used, None)))
            )
            if not len(moments.time):
                self.pass_by(events, ctx)
                continue
            rows = history.add(moments, moments.token == NOTHING if self.EACH_MINUTE else slice(None))
            yield self.answer(moments, rows, events, ctx)
            if not history.room:
                self._review(int(moments.time[-1]))
                history.shift()

    def pass_by(self, events: Batch, ctx: Context) -> None:
        """Events that caused no moment."""

    def _review(self, now: int) -> None:
        rows = self._history.newly_labelled(now)
        if self._learning and rows["wait"].size:
            self.review(
                rows, is_within(rows["wait"], self.seconds), rows["is_off"] & is_known(rows["wait"], self.seconds)
            )

    def _close_day(self, now: int) -> None:
        rows = self._history.first + self._history.count
        if rows == self._rows_by_yesterday:
            return
        self._rows_by_yesterday = rows
        self._review(now)
        self.end_day()
        (own, plain), self._losses_today = self._losses_today, [0.0, 0.0]
        cause = self._schedule.end_day(own / plain if plain > 1 else None)
        models, succession, traits = self.models(), self._succession, self._watcher.traits
        if succession.trial_began < now and (cause or self._schedule.day >= self._trial_ends):
            latest = self._history.recall(now, traits, since=succession.trial_began)
            self._warm_up(succession.judge(models, latest.take(slice(-_MOST_TRIAL_ROWS, None)), now))
        if cause and models and self.adapt:
            seed = self.seed + 7919 * self._schedule.day
            self._warm_up(succession.refit(models, self._history.recall(now, traits), now, cause, seed))
            self._trial_ends = self._schedule.day + max(1, self._schedule.interval // 6)

    def _fit_without_trial(self, now: int, cause: str) -> None:
        if self._history.count:
            rows = self._history.recall(now, self._watcher.traits)
            self._warm_up(self._succession.refit(self.models(), rows, now, cause, self.seed, trial=False))

    def _warm_up(self, names: list[str]) -> None:
        """A model that has just taken over gets its recurrent state from the latest rows."""
        count = self._history.count
        for name in names:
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
