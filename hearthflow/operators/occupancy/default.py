"""The operator `occupancy`."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.engine.context import Context
from hearthflow.engine.home import Home
from hearthflow.engine.state import Stateful
from hearthflow.models.model import Model, Weights
from hearthflow.models.occupancy import online
from hearthflow.models.occupancy.network import pretrained
from hearthflow.models.occupancy.samples import Samples
from hearthflow.models.occupancy.trees import is_a_rule
from hearthflow.operators.adaptation.adaptive import Rows, Table
from hearthflow.operators.occupancy import CHANCE, OCCUPIED, PEOPLE, RATE, REASON
from hearthflow.operators.occupancy.columns import SLOTS, Moments
from hearthflow.operators.occupancy.estimate import Estimator
from hearthflow.operators.occupancy.features import WIDTH
from hearthflow.operators.occupancy.learning import Answers, Room, RoomLearning, Taught
from hearthflow.operators.occupancy.meanings import RoomKind
from hearthflow.operators.occupancy.reasons import PHRASES, evidence, reasons
from hearthflow.operators.occupancy.taught import TREES, Correction
from hearthflow.operators.occupancy.tracks import air_changes
from hearthflow.operators.occupancy.verdicts import VERDICT, decide, hourly


class DefaultRoom(Stateful):
    def __init__(self, kind: RoomKind) -> None:
        self.estimator, self.correction = Estimator(kind), Correction()
        self.verdict = np.array([(0, 0, np.nan, np.nan, np.nan, 0, 0)], VERDICT)
        self.latest = np.zeros((1, WIDTH), np.float32)


class Occupancy(RoomLearning):
    """Each room's chance of being occupied, a steady state and its reason. It needs no labels, and learns from any.

    >>> from hearthflow.testing import feed
    >>> output = feed(Occupancy(), [("10:00", "kitchen_motion", "on"), ("10:01", "kitchen_motion", "off")], "12:00")
    >>> [value for _, sensor, value in output if sensor == "kitchen/occupied"]
    [1.0, 0.0]
    """

    memory: Rows = 65_536

    def models(self) -> dict[str, Model[Samples]]:
        return dict(TREES)

    def width(self) -> int:
        return WIDTH

    def new_room(self, kind: RoomKind) -> DefaultRoom:
        return DefaultRoom(kind)

    def describe(self, room: Room, moments: Moments) -> Array:
        own: DefaultRoom = room.own
        return own.estimator.describe(moments, pretrained())

    def answer(self, room: Room, moments: Moments, features: Array, taught: Taught, ctx: Context) -> Answers:
        own: DefaultRoom = room.own
        in_use, own.latest[:] = room.succession.in_use, features[-1]
        logits = own.correction.logits(moments.time, features, taught, in_use.get("occupied"))
        chance, occupied, changes = decide(moments, features, logits, is_a_rule(in_use.get("occupied")), own.verdict)
        answers = {CHANCE: chance, OCCUPIED: occupied}
        if len(changes):
            answers[REASON] = np.full(len(chance), np.nan)
            words = reasons(features[changes], occupied[changes], pretrained())
            answers[REASON][changes] = [*map(ctx.home.messages.code, words)]
        if "people" in in_use:
            if_occupied = TREES["people"].predict(in_use["people"], Samples.to_predict(features), {})[:, 0]
            answers[PEOPLE] = occupied * np.maximum(np.rint(if_occupied), 1)
            answers[RATE] = hourly(moments, chance * if_occupied / max(room.lessons.capacity, 1), own.verdict)
        return answers

    def close_labelled_day(self, room: Room, now: int) -> None:
        online.end_day(room.own.correction.belief)
        super().close_labelled_day(room, now)

    def tables(self, room: Room) -> dict[str, Weights]:
        estimator: Estimator = room.own.estimator
        learned = {"habits": estimator.habits.view(np.float64), "week": estimator.week.view(np.float64)}
        return {"room": learned} | self.tables_for_any_room(room)

    def tables_for_any_room(self, room: Room) -> dict[str, Weights]:
        return {"correction": dict(vars(room.own.correction))}

    def findings(self, home: Home) -> dict[str, Table]:
        """`evidence` is of each room's last moment: the factor by which each sort of sensor changes the odds."""
        effects, air = [], []
        for room in self._rooms:
            own: DefaultRoom = room.own
            for (sort, phrases), effect in zip(PHRASES.items(), evidence(own.latest, pretrained())[0], strict=True):
                if not np.isnan(effect):
                    row = {"room": room.name, "evidence": sort, "odds_factor": round(float(np.exp(effect)), 2)}
                    effects.append(row | {"says": phrases[int(effect > 0)]})
            for slot, name in self._watcher.slots[room.number].items():
                if slot in SLOTS["co2"]:
                    habit = own.estimator.habits[slot]
                    row = {"room": room.name, "sensor": name, "baseline_ppm": round(habit["base"])}
                    air.append(row | {"air_changes_an_hour": round(air_changes(habit), 2)})
        return super().findings(home) | {name: rows for name, rows in (("evidence", effects), ("air", air)) if rows}
