"""What every occupancy model's operator does: describe the rooms, predict, remember, and refit."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BeforeValidator

from hearthflow.arrays import Array
from hearthflow.engine.batch import EMPTY, Batch
from hearthflow.engine.context import Context
from hearthflow.engine.home import Home
from hearthflow.engine.parameters import DurationOrNever
from hearthflow.engine.times import BEFORE_ALL, NEVER, micros
from hearthflow.errors import SettingError, some_of
from hearthflow.models.model import Model, Weights, log_loss
from hearthflow.models.occupancy.samples import Samples
from hearthflow.operators.adaptation.adaptive import Adaptive, Table
from hearthflow.operators.adaptation.memory import Memory
from hearthflow.operators.adaptation.portable import Learned, from_a_file
from hearthflow.operators.occupancy import CHANCE, RESULTS, files
from hearthflow.operators.occupancy.columns import Moments
from hearthflow.operators.occupancy.lessons import RoomLessons
from hearthflow.operators.occupancy.meanings import RoomKind
from hearthflow.operators.occupancy.results import RoomResults
from hearthflow.operators.occupancy.room import Room as Room
from hearthflow.operators.occupancy.watcher import RoomWatcher, short_name
from hearthflow.operators.selection import unheard

Answers = dict[str, Array]  # By result, such as CHANCE: a value for each moment, or NaN.
_DAYS_OF_A_CAMPAIGN = 2
_Listed = Annotated[list[str], BeforeValidator(lambda given: given.split(",") if isinstance(given, str) else given)]


class Taught(NamedTuple):
    """For each moment: the label that follows its prediction, or NaN, and the features that the label describes."""

    features: Array
    occupied: Array


class RoomLearning(Adaptive):
    """Each room has its own weights. A subclass names its `models`, and says how to `describe` and `answer`.

    - `inputs`, `without`: the kinds, names or patterns of the sensors to use and to leave out. By default it is all.
    - `room_kinds`: the kinds of rooms whose names do not say it, such as `{"605" = "work"}`.
    - `label_delay`: a label describes the room as it was this long before.
    - `label_hold`: a label holds for this long, or until the next. Without it, it counts for its own instant.
    """

    FOR_ROOMS = True

    inputs: _Listed = []
    without: _Listed = []
    room_kinds: dict[str, RoomKind] = {}
    label_delay: DurationOrNever = None
    label_hold: DurationOrNever = None

    def models(self) -> dict[str, Model[Samples]]:
        raise NotImplementedError

    def models_to_refit(self) -> dict[str, Model[Samples]]:
        """The same models, as they are fitted on schedule. That happens often, so they may have a shorter budget."""
        return self.models()

    def width(self) -> int:
        """The number of features."""
        raise NotImplementedError

    def new_room(self, kind: RoomKind) -> Any:
        """A room's state, as plain data."""

    def describe(self, room: Room, moments: Moments) -> Array:
        """[moment, feature] of float32, from the room's next moments. It must not read their labels."""
        raise NotImplementedError

    def answer(self, room: Room, moments: Moments, features: Array, taught: Taught, ctx: Context) -> Answers:
        raise NotImplementedError

    def labels(self, room: Room, moments: Moments) -> tuple[Array, Array]:
        """For each moment, what to learn: whether the room is occupied and by how many, or NaN."""
        return moments.occupied, moments.people

    def tables(self, room: Room) -> dict[str, Weights]:
        """What is learned of a room beside the models' weights, as the arrays in use."""
        return {}

    def tables_for_any_room(self, room: Room) -> dict[str, Weights]:
        """Those of the `tables` that a model file also gives to a room of another name."""
        return {}

    def setup(self) -> None:
        super().setup()
        self._watcher = RoomWatcher(self.room_kinds, micros(self.label_hold) if self.label_hold else 0)
        self._results, self._rooms = RoomResults(), list[Room]()
        self._file: Learned | None = None
        self._last = BEFORE_ALL

    def run(self, batch: Batch, until: int, ctx: Context) -> Iterator[Batch]:
        for moments, flags in self._watcher.describe(batch, until, ctx, lambda code: self._is_wanted(ctx.home, code)):
            while len(self._rooms) < len(self._watcher.names):
                self._add_room(ctx)
            answers = np.full((len(moments.time), len(RESULTS)), np.nan)
            for number, rows in _by_room(moments.room):
                for result, said in self._answers(self._rooms[number], moments.take(rows), ctx).items():
                    answers[rows, RESULTS.index(result)] = said
            yield self._results.events(moments, answers, flags, ctx)
        self._last = int(batch.time[-1]) if len(batch) else self._last

    def on_finish(self, ctx: Context) -> Batch:
        return EMPTY if self._began == NEVER else Batch.concat([*self.run(EMPTY, ctx.clock + 1, ctx)])

    def close_day(self, now: int) -> None:
        for room in self._rooms:
            if room.judged:
                self.close_labelled_day(room, now)
            elif room.labelled_days >= _DAYS_OF_A_CAMPAIGN and self.adapt and not room.succession.is_from_a_file:
                # No label will judge a trial now, or bring the next refit.
                room.labelled_days, rows = 0, room.lessons.recall(now, BEFORE_ALL)
                room.succession.refit(self.models_to_refit(), rows, now, "labels stopped", self.seed, trial=False)

    def close_labelled_day(self, room: Room, now: int) -> None:
        (chance, label), room.judged = np.concatenate(room.judged, axis=1), []
        room.lessons.settle()
        room.labelled_days += 1
        if self.adapt:
            recall, loss = partial(room.lessons.recall, now), log_loss(chance, label, np.ones(len(label)))
            room.succession.close_day(self.models_to_refit(), recall, now, loss, self.seed)

    def fit_without_trial(self, now: int, cause: str) -> None:
        for room in self._rooms:
            if room.lessons.count:
                rows = room.lessons.recall(now, BEFORE_ALL)
                room.succession.refit(self.models(), rows, now, cause, self.seed, trial=False)

    def take_up(self, learned: Learned, home: Home) -> None:
        with from_a_file():
            self._watcher.wanted_slots = {str(name): int(slot) for name, slot in learned["facts"]["slots"].items()}
        self._file = learned

    def learned(self, home: Home) -> Learned:
        if not self._rooms:
            raise SettingError("There is nothing to learn from: no sensor in this log says anything of a room.")
        if self._learning:
            self.fit_without_trial(self._last + 2, "training")
        arrays, capacities = files.packed(self, self._rooms, self._last + 2)
        slots = {short_name(name): slot for own in self._watcher.slots for slot, name in own.items()}
        facts = {"rooms": self._watcher.names, "slots": slots, "capacities": capacities}
        return {"facts": facts | {"span": self.span_until(self._last)}, "arrays": arrays}

    @property
    def trained_rooms(self) -> list[str]:
        """Those that its model file has learned from."""
        return list(self._from_file["facts"].get("rooms", [])) if self._from_file else []

    def samples(self) -> dict[str, Samples]:
        """By room, the labelled rows that it remembers."""
        return {room.name: room.lessons.recall(self._last, BEFORE_ALL) for room in self._rooms if room.lessons.count}

    def findings(self, home: Home) -> dict[str, Table]:
        rows = [{"room": room.name} | own for room in self._rooms for own in room.succession.table(home.zone)]
        return {"room_adaptations": rows} if rows else {}

    def end_notes(self, ctx: Context) -> list[str]:
        sensors, left_out = ctx.home.sensors, self._watcher.left_out
        heard = {sensors.names[code]: sensors.kinds[code] for code in ctx.heard.codes()}
        notes = [
            unheard("sensor or kind", given, {*heard, *heard.values()})
            for given in (*self.inputs, *self.without)
            if heard and not any(_fits(given, name, kind) for name, kind in heard.items())
        ]
        if left_out:
            notes.append(
                f"{some_of([*map(repr, left_out)])} did not count, as a room "
                "has place for four readings of a kind. Choose with `inputs`, or give them rooms in a home file."
            )
        return notes

    def _answers(self, room: Room, moments: Moments, ctx: Context) -> Answers:
        features = self.describe(room, moments)
        occupied, people = self.labels(room, moments)
        has_features, described = room.lessons.described(moments.time, features)
        taught = Taught(described, np.where(has_features & self._learning, occupied, np.float32("nan")))
        answers = self.answer(room, moments, features, taught, ctx)
        if len(rows := np.flatnonzero(taught.occupied >= 0)):
            room.lessons.add(moments.time[rows], described[rows], occupied[rows], people[rows])
            chance = answers[CHANCE][rows] if CHANCE in answers else np.full(len(rows), np.nan)
            room.judged.append(np.array([chance, occupied[rows] > 0], np.float64))
        return answers

    def _is_wanted(self, home: Home, code: int) -> bool:
        name, kind = home.sensors.names[code], home.sensors.kinds[code]
        used, unused = (any(_fits(own, name, kind) for own in given) for given in (self.inputs, self.without))
        return (used or not self.inputs) and not unused

    def _add_room(self, ctx: Context) -> None:
        number = len(self._rooms)
        name, kind = self._watcher.names[number], self._watcher.kinds[number]
        memory = Memory(self.memory, micros(self.half_life), self.seed)
        lessons = RoomLessons(
            memory, micros(self.label_delay) if self.label_delay else 0, ctx.home.capacities.get(name)
        )
        self._rooms.append(room := Room(number, name, self.new_room(kind), lessons))
        self._results.add_room(name, kind == "outdoors", ctx)
        if self._file is not None:
            with from_a_file():
                files.inherit(self, room, self._file)


def _fits(given: str, name: str, kind: str) -> bool:
    return (
        given.strip() in (name, kind) or given.strip().lower() == short_name(name) or fnmatchcase(name, given.strip())
    )


def _by_room(rooms: Array) -> Iterator[tuple[int, slice | Array]]:
    if len(rooms) and (rooms == rooms[0]).all():
        yield int(rooms[0]), slice(None)
    elif len(rooms):
        order = rooms.argsort(kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(rooms[order])) + 1):
            yield int(rooms[rows[0]]), rows
