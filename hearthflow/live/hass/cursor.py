"""How far Home Assistant's states have been read."""

from hearthflow.engine.times import MINUTE
from hearthflow.live.hass.states import State
from hearthflow.live.ports import Position


class Cursor:
    """Time alone is no identity, so it also holds the entities that were read at that very time.

    It `is_whole` if every entity's state until then has been read, also of those that have no history.
    """

    def __init__(self, position: Position) -> None:
        self.time: int | None = position["time"] if position else None
        self._entities: set[str] = set(position["entities"] if position else ())
        self.is_whole = bool(position and position["whole"])

    @property
    def position(self) -> Position:
        if self.time is None:
            return None
        return {"time": self.time, "entities": sorted(self._entities), "whole": self.is_whole}

    def is_before(self, state: State) -> bool:
        if self.time is None or state.time > self.time:
            return True
        return state.time == self.time and state.entity not in self._entities

    def advance(self, state: State) -> None:
        # Events overtake each other by moments. A longer step back is a clock that was set, and is followed.
        if self.time is None or not self.time - MINUTE < state.time <= self.time:
            self.time, self._entities = state.time, set()
        if state.time == self.time:
            self._entities.add(state.entity)

    def rename(self, renames: dict[str, str]) -> None:
        self._entities = {renames.get(entity, entity) for entity in self._entities}
