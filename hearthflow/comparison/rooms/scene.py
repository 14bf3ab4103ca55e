"""A log with what is true of its rooms, and the parts of it that a model may see."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from hearthflow.arrays import Array
from hearthflow.comparison.passes import Passes, Shown
from hearthflow.engine.pipeline import Pipeline
from hearthflow.engine.times import BEFORE_ALL, NEVER
from hearthflow.evaluation.correlations import correlations
from hearthflow.evaluation.predictions import Predictions
from hearthflow.evaluation.room_labels import RoomLabels, room_of
from hearthflow.operators.occupancy.meanings import use_of
from hearthflow.operators.shared.names import room_key
from hearthflow.spool import Spool


class Scene:
    """`truths` are by room. `inputs` has the name, kind and room of each sensor that says something of a room."""

    def __init__(self, passes: Passes) -> None:
        self.passes, engine = passes, passes.engine(Pipeline())
        with Spool() as spool:
            labels = RoomLabels(engine.home, spool)
            self.summary, self.calendar = passes.survey(engine, labels.watch)
            labels.close()
            self.truths = {room: labels.whole(room) for room in labels.rooms()}
        self.home, sensors = engine.home, engine.home.sensors
        codes = [sensors.find(name, -1) for name in sorted(passes.log.sensors)]
        self.inputs = [
            (sensors.names[code], sensors.kinds[code], room_key(room_of(sensors, code)))
            for code in codes
            if sensors.kinds[code] != "label" and use_of(sensors, code) != "nothing"
        ]

    def shown(self, labels_until: Mapping[str, int], hidden: Iterable[str] = ()) -> Shown:
        """Each room's labels up to its time, and none of a room that is not named. Nothing of the `hidden` rooms.

        Annotations tell of any room, so they end with the first of those times. What is withheld is left out and not
        blanked, since the time of a label can give it away.
        """
        sensors, ends = self.home.sensors, {room_key(room): end for room, end in labels_until.items()}
        annotations_end = min((ends.get(room_key(room), BEFORE_ALL) for room in self.truths), default=NEVER)
        until, hidden = np.full(len(sensors), NEVER), set(map(room_key, hidden))
        for code in range(len(sensors)):
            room = room_key(room_of(sensors, code))
            if sensors.kinds[code] == "label":
                until[code] = annotations_end if use_of(sensors, code) == "nothing" else ends.get(room, BEFORE_ALL)
            if room in hidden:
                until[code] = BEFORE_ALL
        return lambda batch: batch.take(batch.time <= until[batch.sensor])

    def correlations(self, room: str) -> Iterator[dict[str, Any]]:
        """Of the labels and each sensor's latest reading at all of the room's label rows."""
        truth, engine = self.truths[room], self.passes.engine(Pipeline())
        columns: list[tuple[str, Array]] = [("occupied", truth.occupied)]
        with Spool() as spool:
            readings = Predictions(engine.home, spool, ("",))
            for step in self.passes.steps(engine):
                readings.watch(step)
            readings.close()
            names = (name for name, _, place in self.inputs if place == room_key(room))
            columns += [(name, readings.latest(name, otherwise=np.nan)(truth.time)) for name in names]
        if len(truth.people):
            place = truth.counted_at.searchsorted(truth.time).clip(None, len(truth.people) - 1)
            columns.insert(1, ("count", np.where(truth.counted_at[place] == truth.time, truth.people[place], np.nan)))
        return correlations(truth.time + self.home.zone.offsets_at(truth.time), columns)
