"""What each model learns from, and what it is scored on."""

from collections import Counter
from datetime import datetime
from typing import NamedTuple

from hearthflow.comparison.entrants import Entrant
from hearthflow.comparison.passes import Shown, split_time
from hearthflow.comparison.rooms.scene import Scene
from hearthflow.comparison.settings import Settings
from hearthflow.engine.times import BEFORE_ALL, NEVER
from hearthflow.errors import LogError, SettingError
from hearthflow.evaluation.room_report import Target
from hearthflow.evaluation.training_spans import room_seen_until
from hearthflow.operators.shared.names import room_key

KNOWN = 0.6  # The share of a room's label rows that come before its split.
FORWARD, TEST, LEAVE_ONE_OUT = "forward", "test", "leave-one-room-out"


class Trial(NamedTuple):
    """One pass of a model over a scene, on which it is scored. A single fit is made at `fit_at`."""

    scene: Scene
    shown: Shown
    targets: dict[str, Target]
    fit_at: datetime | None = None


class Round(NamedTuple):
    """If there is `training`, a model first learns from that part of the log, and is frozen for the trials."""

    training: Shown | None
    trials: list[Trial]


def check_plan(settings: Settings, has_tests: bool, has_split: bool) -> None:
    apart = {"--test": has_tests, "--leave-one-room-out": settings.leave_one_room_out}
    given = [name for name, is_given in apart.items() if is_given]
    others = given[1:] + ["--split"] * has_split + [f"--labels {settings.labels}"] * (settings.labels != "withheld")
    if given and others:
        raise SettingError(
            f"{given[0]} scores whole rooms with their labels withheld, so it cannot go with {others[0]}."
        )
    if settings.single_fit and settings.labels != "withheld":
        raise SettingError(f"--single-fit learns up to the split, so it cannot go with --labels {settings.labels}.")


class RoomPlan:
    """`targets` are the rooms that are scored, by the names under which they are shown.

    No model is scored on what a model file in the `field` has learned from.
    """

    def __init__(
        self, log: Scene, tests: dict[str, Scene], settings: Settings, split: datetime | None, field: list[Entrant]
    ) -> None:
        self.log, self.settings, self._labels = log, settings, settings.labels
        self.kind = TEST if tests else LEAVE_ONE_OUT if settings.leave_one_room_out else FORWARD
        self.notes: list[str] = []
        self._split = split_time(split, log.calendar)
        self._trained = [span for own in field for span in own.trained_rooms]
        self._trained += [(room, own.time[0], own.time[-1]) for room, own in log.truths.items() if tests]
        for name, scene in (tests or {"The log": log}).items():
            if not scene.truths:
                raise LogError(
                    f"{name} has no occupancy label to score against. Call its column `occupied` or `count`, "
                    "or name it with --label."
                )
        if self.kind == LEAVE_ONE_OUT and len(log.truths) < 2:
            raise SettingError(f"--leave-one-room-out needs labels of two rooms, and only {min(log.truths)!r} has any.")
        namesakes = Counter(room for scene in tests.values() for room in scene.truths)
        self.scenes: dict[str, Scene] = {}
        self.targets: dict[str, Target] = {}
        for file, scene in (tests or {"": log}).items():
            for room in scene.truths:
                self._add(f"{room} in {file}" if namesakes[room] > 1 else room, room, scene)
        if not self.targets:
            raise SettingError("\n".join(["No label is left to score.", *self.notes]))

    def rounds(self, single_fit: bool) -> list[Round]:
        log, targets = self.log, self.targets
        every_label = dict.fromkeys(log.truths, NEVER)
        if self.kind == TEST:
            trials = [
                Trial(
                    scene, scene.shown({}), {name: own for name, own in targets.items() if self.scenes[name] is scene}
                )
                for scene in dict.fromkeys(self.scenes.values())
            ]
            return [Round(log.shown(every_label), trials)]
        if self.kind == LEAVE_ONE_OUT:
            return [
                Round(
                    log.shown({room: NEVER for room in log.truths if room != name}, hidden=[name]),
                    [Trial(log, log.shown({}), {name: target})],
                )
                for name, target in targets.items()
            ]
        splits = {name: target.split for name, target in targets.items()}
        if self._labels != "withheld" or not single_fit:
            until = {"withheld": every_label | splits, "flowing": every_label, "none": {}}[self._labels]
            return [Round(None, [Trial(log, log.shown(until), targets)])]
        return [Round(None, [self._fitted_at(split) for split in sorted(set(splits.values()))])]

    def _fitted_at(self, split: int) -> Trial:
        """An operator freezes all its rooms at once, so each split takes a pass. The last label is learned first."""
        targets = {name: target for name, target in self.targets.items() if target.split == split}
        shown = self.log.shown(dict.fromkeys(targets, split), hidden=self.log.truths.keys() - targets.keys())
        return Trial(self.log, shown, targets, self.log.home.zone.to_datetime(split + 2))

    def _add(self, name: str, room: str, scene: Scene) -> None:
        truth, calendar = scene.truths[room], scene.calendar
        split = int(truth.time[0]) - 1
        if self.kind == FORWARD:
            known = int(len(truth.time) * KNOWN)
            split = self._split if self._split is not None else int(truth.time[known - 1]) if known else split
        if (seen := room_seen_until(self._trained, room, int(truth.time[0]), int(truth.time[-1]))) > split:
            split = int(seen)
            self.notes.append(
                f"A model is trained on {room} up to {calendar.iso(split)}, so none is scored before then."
            )
        if split >= truth.time[-1]:
            self.notes.append(f"{name} has no label after {calendar.iso(split)}, so it is not scored.")
            return
        capacity = scene.home.capacities.get(room) or self._highest_count(room, split) or truth.people.max(initial=1)
        self.scenes[name] = scene
        self.targets[name] = Target(room, truth.after(split), split, calendar.last, float(capacity), calendar.zone)

    def _highest_count(self, room: str, split: int) -> float:
        """Among the labels that the models get, so that the true rate is on their scale."""
        until = NEVER if self.kind == TEST else split if self._labels == "withheld" else BEFORE_ALL
        truths = (own for name, own in self.log.truths.items() if room_key(name) == room_key(room))
        return max((float(own.people[own.counted_at <= until].max(initial=0)) for own in truths), default=0.0)
