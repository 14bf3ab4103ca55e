"""How far Home Assistant's states have been read."""

from hearthflow.engine.times import MINUTE
from hearthflow.live.hass.states import State
from hearthflow.live.ports import Position


class Cursor:
    """Time alone is no identity, so it also holds the entities that were read at that very time."""

    def __init__(self, position: Position) -> None:
        self.time: int | None = position["time"] if position else None
        self._entities: set[str] = set(position["entities"] if position else ())

    @property
    def position(self) -> Position:
        return None if self.time is None else {"time": self.time, "entities": sorted(self._entities)}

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
