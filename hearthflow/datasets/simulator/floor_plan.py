"""The rooms and the doorways between them."""

import random
from dataclasses import dataclass

OUTSIDE, HALLWAY, KITCHEN, LIVING_ROOM = "Outside", "Hallway", "Kitchen", "LivingRoom"

FLOOR_AREAS = {  # Square metres, by kind of room.
    "hall": (4, 10),
    "kitchen": (7, 16),
    "living": (16, 35),
    "dining": (9, 16),
    "office": (7, 13),
    "bedroom": (9, 18),
    "bathroom": (3.5, 8),
}
WINDOWLESS_SHARE = {"hall": 0.5, "bathroom": 0.5}


@dataclass(frozen=True)
class Room:
    name: str
    kind: str
    entered_from: str  # The next room on the way to the front door.
    area: float  # m²
    volume: float  # m³
    air_changes: float  # An hour, with outdoor air, while the window is shut.
    doorway_flow: float  # m³ an hour each way, while the door is open.
    window: float  # How well daylight gets in, from 0 (no window) to 1.
    sunniest_hour: float


@dataclass(frozen=True)
class FloorPlan:
    """A tree of rooms whose root is the hallway."""

    rooms: dict[str, Room]
    bedrooms: list[str]  # One entry for each resident.

    def named(self, kind: str) -> list[str]:
        return [room.name for room in self.rooms.values() if room.kind == kind]

    def route(self, origin: str, goal: str) -> list[str]:
        """The rooms on the way, with both ends."""
        outward, inward = self._way_out(origin), self._way_out(goal)
        turn = next(room for room in outward if room in inward)
        return outward[: outward.index(turn) + 1] + inward[: inward.index(turn)][::-1]

    def nearest(self, kind: str, origin: str) -> str:
        return min(self.named(kind), key=lambda room: len(self.route(origin, room)))

    def _way_out(self, room: str) -> list[str]:
        return [room] if room == OUTSIDE else [room, *self._way_out(self.rooms[room].entered_from)]


def draw_floor_plan(rng: random.Random, residents: int) -> FloorPlan:
    ceiling, draughtiness = rng.uniform(2.3, 3.0), rng.lognormvariate(-0.6, 0.4)
    rooms: dict[str, Room] = {}

    def add(name: str, kind: str, *entered_from: str) -> str:
        area = rng.uniform(*FLOOR_AREAS[kind])
        extractor = 2 if kind in ("kitchen", "bathroom") else 1
        rooms[name] = Room(
            name=name,
            kind=kind,
            entered_from=rng.choice(entered_from),
            area=area,
            volume=area * ceiling,
            air_changes=draughtiness * extractor * rng.uniform(0.7, 1.4),
            doorway_flow=rng.uniform(25, 90),
            window=0.0 if rng.random() < WINDOWLESS_SHARE.get(kind, 0) else rng.uniform(0.45, 1),
            sunniest_hour=rng.uniform(8, 17),
        )
        return name

    add(HALLWAY, "hall", OUTSIDE)
    add(LIVING_ROOM, "living", HALLWAY)
    add(KITCHEN, "kitchen", HALLWAY, HALLWAY, LIVING_ROOM)
    if rng.random() < 0.35:
        add("DiningRoom", "dining", KITCHEN, LIVING_ROOM)
    night_hall = add("Corridor", "hall", HALLWAY, LIVING_ROOM) if rng.random() < 0.5 else HALLWAY
    if rng.random() < 0.6:
        add("Office", "office", HALLWAY, night_hall, LIVING_ROOM)
    add("Bathroom", "bathroom", night_hall)
    bedrooms = [add("Bedroom", "bedroom", night_hall)]
    if residents > 1 and rng.random() < 0.7:
        bedrooms.append("Bedroom")
    while len(bedrooms) < residents:
        bedrooms.append(add(f"Bedroom{len(set(bedrooms)) + 1}", "bedroom", night_hall))
    if residents > 3 or rng.random() < 0.25:
        add("EnSuite", "bathroom", "Bedroom")
    return FloorPlan(rooms, bedrooms)
