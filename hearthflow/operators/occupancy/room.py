"""What an occupancy operator keeps of one room."""

from typing import Any

from hearthflow.arrays import Array
from hearthflow.engine.state import Stateful
from hearthflow.operators.adaptation.succession import Succession
from hearthflow.operators.occupancy.lessons import RoomLessons


class Room(Stateful):
    """`own` is the part that only the operator's class knows."""

    def __init__(self, number: int, name: str, own: Any, lessons: RoomLessons) -> None:
        self.number, self.name, self.own, self.lessons = number, name, own, lessons
        self.succession = Succession()
        self.judged: list[Array] = []  # Today's labelled moments: [(chance, label), moment].
        self.labelled_days = 0  # Since labels last stopped.
