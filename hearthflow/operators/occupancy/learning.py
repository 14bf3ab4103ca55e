"""What every occupancy model's operator does: describe the rooms, predict, remember, and refit."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import numpy as np

from hearthflow.arrays import Array
from hearthflow.engine.batch import EMPTY, Batch
from hearthflow.engine.context import Context
from hearthflow.engine.home import Home
from hearthflow.engine.parameters import DurationOrNever, Names
from hearthflow.engine.state import Stateful
from hearthflow.engine.times import BEFORE_ALL, NEVER, micros
from hearthflow.errors import SettingError
from hearthflow.models.model import Model, Weights, log_loss
from hearthflow.models.occupancy.samples import Samples
from hearthflow.operators.adaptation.adaptive import Adaptive, Table
from hearthflow.operators.adaptation.memory import Memory
from hearthflow.operators.adaptation.portable import Learned, fill, flattened, from_a_file, parts_of
from hearthflow.operators.adaptation.succession import Succession
from hearthflow.operators.occupancy import CHANCE, RESULTS
from hearthflow.operators.occupancy.columns import Moments
from hearthflow.operators.occupancy.lessons import RoomLessons
from hearthflow.operators.occupancy.meanings import RoomKind
from hearthflow.operators.occupancy.results import RoomResults
from hearthflow.operators.occupancy.watcher import RoomWatcher, short_name

Answers = dict[str, Array]  # By result, such as CHANCE: a value for each moment, or NaN.
_MOST_TRIAL_ROWS = 16_384
_ANY_ROOM = "any"


class Room(Stateful):
    """All that an operator keeps of one room. `own` is the subclass's part."""

    def __init__(self, number: int, name: str, own: Any, lessons: RoomLessons) -> None:
        self.number, self.name, self.own, self.lessons = number, name, own, lessons
        self.succession = Succession()
        self.judged: list[Array] = []  # Today's labelled moments: [(chance, label), moment].


class Taught(NamedTuple):
    """For each moment: the label that follows its prediction, or NaN, and the features that the label describes."""

    features: Array
    occupied: Array
    people: Array


class RoomLearning(Adaptive):
    """Each room has its own weights. A subclass names its `models`, and says how to `describe` and `answer`.

    - `inputs`, `without`: the kinds, names or patterns of the sensors to use and to leave out. By default it is all.
    - `room_kinds`: the kinds of rooms whose names do not say it, such as `{"605" = "work"}`.
    - `label_delay`: a label describes the room as it was this long before.
    - `label_hold`: a label holds for this long, or until the next. Without it, it counts for its own instant.
    """

    FOR_ROOMS = True

    inputs: Names = []
    without: Names = []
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
            if not room.judged:
                continue
            (chance, label), room.judged = np.concatenate(room.judged, axis=1), []
            room.lessons.settle()
            models, succession = self.models_to_refit(), room.succession
            cause = succession.schedule.end_day(log_loss(chance, label, np.ones(len(label))))
            if succession.is_due(now, cause):
                latest = room.lessons.recall(now, succession.trial_began)
                succession.judge(models, latest.take(slice(-_MOST_TRIAL_ROWS, None)), now)
            if cause and self.adapt:
                succession.refit(models, room.lessons.recall(now, BEFORE_ALL), now, cause, succession.todays(self.seed))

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
        now = self._last + 2
        if self._learning:
            self.fit_without_trial(now, "training")
        best = max(self._rooms, key=lambda room: (bool(room.succession.in_use), room.lessons.count))
        shared, taught = best.succession.in_use, [room for room in self._rooms if room.lessons.count]
        if len(taught) > 1:
            rows = Samples.pooled([_as_a_whole(room.lessons.recall(now, BEFORE_ALL)) for room in taught])
            shared = {name: model.fit(rows, {}, self.seed) for name, model in self.models().items()}
        arrays = flattened(shared, f"{_ANY_ROOM}/model")
        for room in self._rooms:
            arrays |= flattened(self.tables(room), f"{room.number}/table")
            if room.succession.in_use is not shared:  # A room without weights of its own takes those.
                arrays |= flattened(room.succession.in_use, f"{room.number}/model")
        arrays |= flattened(self.tables_for_any_room(best) if len(taught) < 2 else {}, f"{_ANY_ROOM}/table")
        if not arrays:
            raise SettingError(
                "There is too little to learn from: this model needs labels of both an occupied and a vacant room. "
                "Name their column with --label, or train the model occupancy, which needs none."
            )
        slots = {short_name(name): slot for own in self._watcher.slots for slot, name in own.items()}
        capacities = {str(room.number): room.lessons.capacity for room in self._rooms} | {
            _ANY_ROOM: best.lessons.capacity
        }
        facts = {"rooms": self._watcher.names, "slots": slots, "capacities": capacities}
        return {"facts": facts | {"span": self.span_until(self._last)}, "arrays": arrays}

    def samples(self) -> dict[str, Samples]:
        """By room, the labelled rows that it remembers."""
        return {room.name: room.lessons.recall(self._last, BEFORE_ALL) for room in self._rooms if room.lessons.count}

    def findings(self, home: Home) -> dict[str, Table]:
        rows = [{"room": room.name} | own for room in self._rooms for own in room.succession.table(home.zone)]
        return {"room_adaptations": rows} if rows else {}

    def end_notes(self, ctx: Context) -> list[str]:
        left_out = self._watcher.left_out
        if not left_out:
            return []
        return [
            f"{left_out[0]!r}{f' and {len(left_out) - 1:,} more' * (len(left_out) > 1)} did not count, as a room has "
            "place for four sensors of a kind. Choose with `inputs`, or give them rooms in a home file."
        ]

    def _answers(self, room: Room, moments: Moments, ctx: Context) -> Answers:
        features = self.describe(room, moments)
        occupied, people = self.labels(room, moments)
        has_features, described = room.lessons.described(moments.time, features)
        taught = Taught(described, np.where(has_features & self._learning, occupied, np.float32("nan")), people)
        answers = self.answer(room, moments, features, taught, ctx)
        if len(rows := np.flatnonzero(taught.occupied >= 0)):
            room.lessons.add(moments.time[rows], described[rows], occupied[rows], people[rows])
            chance = answers[CHANCE][rows] if CHANCE in answers else np.full(len(rows), np.nan)
            room.judged.append(np.array([chance, occupied[rows] > 0], np.float64))
        return answers

    def _is_wanted(self, home: Home, code: int) -> bool:
        name, kind = home.sensors.names[code], home.sensors.kinds[code]
        used, unused = (
            any(own in (name, kind) or own.lower() == short_name(name) or fnmatchcase(name, own) for own in given)
            for given in (self.inputs, self.without)
        )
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
                self._inherit(room, self._file["facts"], self._file["arrays"])

    def _inherit(self, room: Room, facts: dict[str, Any], arrays: Weights) -> None:
        """A room gets what its namesake learned, or else what holds for any room."""
        part = str(facts["rooms"].index(room.name)) if room.name in facts["rooms"] else _ANY_ROOM
        if parts_of(arrays, f"{part}/table"):
            fill(self.tables_for_any_room(room) if part == _ANY_ROOM else self.tables(room), arrays, f"{part}/table")
        weights = parts_of(arrays, f"{part}/model") or parts_of(arrays, f"{_ANY_ROOM}/model")
        copies = {model: {name: array.copy() for name, array in own.items()} for model, own in weights.items()}
        room.succession.take_up(self.models(), copies, Samples.to_predict(np.zeros((0, self.width()), np.float32)))
        room.lessons.capacity = room.lessons.capacity or float(facts["capacities"][part])


def _by_room(rooms: Array) -> Iterator[tuple[int, slice | Array]]:
    if len(rooms) and (rooms == rooms[0]).all():
        yield int(rooms[0]), slice(None)
    elif len(rooms):
        order = rooms.argsort(kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(rooms[order])) + 1):
            yield int(rooms[rows[0]]), rows


def _as_a_whole(samples: Samples) -> Samples:
    """Each room counts alike, however often it reports."""
    return samples._replace(weight=samples.weight / samples.weight.sum() * 1000)
