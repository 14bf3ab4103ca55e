"""What there is to predict in a log."""

import copy
from typing import NamedTuple

from hearthflow.engine.engine import Engine
from hearthflow.engine.pipeline import Pipeline
from hearthflow.evaluation.instants import Instants
from hearthflow.evaluation.room_labels import RoomLabels
from hearthflow.replay.log import Log
from hearthflow.replay.replay import Replay
from hearthflow.spool import Spool


class Contents(NamedTuple):
    has_lights: bool
    has_occupancy_labels: bool


def contents_of(replay: Replay, log: Log) -> Contents:
    """It takes a pass, since a sensor's kind can depend on what it says."""
    engine = Engine(Pipeline(), copy.deepcopy(log.home))
    with Spool() as spool:
        instants, labels = Instants(engine.home, spool), RoomLabels(engine.home, spool)
        for step in replay.steps(log, engine):
            instants.watch(step, wanted=False)
            labels.watch(step)
        labels.close()
        return Contents(bool(instants.lights()), bool(labels.rooms()))
