"""Has a model fitted once, where it would refit as days pass."""

import copy
from datetime import datetime

from hearthflow.engine.pipeline import Part, Pipeline
from hearthflow.operators.occupancy.learning import RoomLearning


def learners(part: Part) -> list[RoomLearning]:
    return [own for own in Pipeline(part).operators() if isinstance(own, RoomLearning)]


def awaits_a_fit(part: Part) -> bool:
    """Whether it was told not to adapt, and not when to make its one fit."""
    return any(not own.adapt and own.freeze_at is None and own.trained_span is None for own in learners(part))


def fitted_once(part: Part, at: datetime | None) -> Part:
    part = copy.deepcopy(part)
    for own in learners(part):
        own.adapt, own.freeze_at = False, own.freeze_at or at
    return part
