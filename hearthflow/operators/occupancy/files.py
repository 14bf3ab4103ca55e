"""Rooms in a model file: each one's own part, and a part for any other room."""

from typing import TYPE_CHECKING

import numpy as np

from hearthflow.engine.times import BEFORE_ALL
from hearthflow.errors import SettingError
from hearthflow.models.model import Weights
from hearthflow.models.occupancy.samples import Samples
from hearthflow.operators.adaptation.portable import Learned, fill, flattened, parts_of
from hearthflow.operators.occupancy.room import Room
from hearthflow.operators.shared.names import room_key

if TYPE_CHECKING:
    from hearthflow.operators.occupancy.learning import RoomLearning

_ANY = "any"


def packed(operator: "RoomLearning", rooms: list[Room], now: int) -> tuple[Weights, dict[str, float]]:
    """The arrays, and each part's capacity."""
    best = max(rooms, key=lambda room: (bool(room.succession.in_use), room.lessons.count))
    shared, taught = best.succession.in_use, [room for room in rooms if room.lessons.count]
    if len(taught) > 1:
        rows = Samples.pooled([_as_a_whole(room.lessons.recall(now, BEFORE_ALL)) for room in taught])
        shared = {name: model.fit(rows, {}, operator.seed) for name, model in operator.models().items()}
    arrays = flattened(shared, f"{_ANY}/model")
    arrays |= flattened(operator.tables_for_any_room(best) if len(taught) < 2 else {}, f"{_ANY}/table")
    for room in rooms:
        arrays |= flattened(operator.tables(room), f"{room.number}/table")
        if room.succession.in_use is not shared:
            arrays |= flattened(room.succession.in_use, f"{room.number}/model")
    if not arrays:
        raise SettingError(
            "There is too little to learn from: this model needs labels of both an occupied and a vacant room. "
            "Name their column with --label, or train the model occupancy, which needs none."
        )
    return arrays, {str(room.number): room.lessons.capacity for room in rooms} | {_ANY: best.lessons.capacity}


def inherit(operator: "RoomLearning", room: Room, file: Learned) -> None:
    """A room gets what its namesake learned, or else what holds for any room."""
    facts, arrays = file["facts"], file["arrays"]
    parts = {room_key(str(name)): str(number) for number, name in enumerate(facts["rooms"])}
    part = parts.get(room_key(room.name), _ANY)
    if parts_of(arrays, f"{part}/table"):
        fill(operator.tables_for_any_room(room) if part == _ANY else operator.tables(room), arrays, f"{part}/table")
    weights = parts_of(arrays, f"{part}/model") or parts_of(arrays, f"{_ANY}/model")
    copies = {model: {name: array.copy() for name, array in own.items()} for model, own in weights.items()}
    room.succession.take_up(operator.models(), copies, Samples.to_predict(np.zeros((0, operator.width()), np.float32)))
    room.lessons.capacity = room.lessons.capacity or float(facts["capacities"][part])


def _as_a_whole(samples: Samples) -> Samples:
    """Each room counts alike, however often it reports."""
    return samples._replace(weight=samples.weight / samples.weight.sum() * 1000)
