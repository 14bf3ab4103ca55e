"""Sorts a home's sensors into rooms, and describes each room from moment to moment."""

from collections.abc import Callable, Iterator
from datetime import timedelta

import numpy as np

from hearthflow.arrays import Array, grown, padded
from hearthflow.engine.batch import Batch
from hearthflow.engine.changes import ON, UNKNOWN
from hearthflow.engine.context import Context
from hearthflow.engine.home import Home
from hearthflow.engine.state import Stateful
from hearthflow.engine.times import HOUR, NEVER
from hearthflow.engine.units import conversion
from hearthflow.errors import LogError
from hearthflow.operators.occupancy import HOME, watching
from hearthflow.operators.occupancy.columns import READINGS, ROLES, SLOTS, WIDTH, Moments
from hearthflow.operators.occupancy.meanings import PLAYING, USES, RoomKind, room_kind, use_of
from hearthflow.operators.occupancy.watching import PASSING, UNPLACED, Known
from hearthflow.operators.shared.grid import grid_of
from hearthflow.operators.shared.names import room_key

MAX_ROOMS = 2000
# A piece of moments costs several calls for each room in it, so it grows with the rooms, while memory allows.
_MOMENTS_A_ROOM, _SMALL_PIECE, _LARGE_PIECE = 512, 4096, 65_536
_AN_HOUR = timedelta(hours=1)


class RoomWatcher(Stateful):
    """Rooms are numbered as they are first heard. `slots` has, for each, the sensor's name in each slot that is taken.

    A model file's `wanted_slots` keep a sensor in the slot that its namesake had, whatever the order of the columns.
    """

    def __init__(self, room_kinds: dict[str, RoomKind], label_hold: int) -> None:
        self.names: list[str] = []
        self.kinds: list[RoomKind] = []
        self.slots: list[dict[int, str]] = []
        self.wanted_slots: dict[str, int] = {}
        self.left_out: list[str] = []
        self._stated_kinds, self._label_hold = {room_key(name): kind for name, kind in room_kinds.items()}, label_hold
        self._known = watching.empty()
        self._placed: dict[int, tuple[str, str]] = {}
        self._revisions_seen = 0
        self._words, self._spellings = np.zeros((0, 2)), dict[str, list[int]]()
        self._words_seen = 0
        self._by_spelling: dict[str, int] = {}

    def describe(
        self, batch: Batch, until: int, ctx: Context, is_wanted: Callable[[int], bool]
    ) -> Iterator[tuple[Moments, Array]]:
        """The moments up to `until`, in pieces, each with its flags of stuck sensors: time, sensor, and 1 or 0."""
        self._catch_up(ctx.home)
        events, grid = batch.columns, grid_of(_AN_HOUR, ctx)
        while True:
            known = Known(*self._known)
            piece = min(max(_MOMENTS_A_ROOM * len(self.names), _SMALL_PIECE), _LARGE_PIECE)
            size = len(self.names) + min(len(events[0]) + 64, piece)
            out, flags = _blank(size), np.empty((len(known.sensors) + 16, 3), np.int64)
            used, made, flagged = watching.watch(events, until, known, self._words, grid, self._label_hold, out, flags)
            if made or flagged:
                yield out.take(slice(made)), flags[:flagged]
            if used == len(events[0]) and known.house[0]["due"] > until:
                return
            events = tuple(column[used:] for column in events)  # type: ignore[assignment]
            is_next = len(events[0]) and events[0][0] < known.house[0]["due"]
            if is_next and known.sensors[code := int(events[1][0])]["use"] == UNPLACED:
                self._place(code, ctx.home, is_wanted(code))

    def _catch_up(self, home: Home) -> None:
        sensors, texts = home.sensors, home.messages.texts
        if self._revisions_seen < len(sensors.revisions):
            house, about, states, habits, *others = self._known
            about, states, habits = (grown(own, len(sensors)) for own in (about, states, habits))
            self._known = house, about, states, habits, *others
            for code in sensors.revisions[self._revisions_seen :]:
                if code not in self._placed or self._placed[code] != _description(home, code):
                    self._unplace(code, home)
            self._revisions_seen = len(sensors.revisions)
        self._words = grown(self._words, len(texts))
        for code in range(self._words_seen, len(texts)):
            spelling = room_key(texts[code])
            self._spellings.setdefault(spelling, []).append(code)
            self._words[code] = PLAYING.get(spelling, np.nan), self._by_spelling.get(spelling, -1)
        self._words_seen = len(texts)

    def _unplace(self, code: int, home: Home) -> None:
        """Its kind or its room has changed, so it leaves its place until it speaks again."""
        known = Known(*self._known)
        own = known.sensors[code]
        if self._placed.pop(code, None) is not None:
            room, use = int(own["room"]), USES[own["use"]]
            if use == "reading":
                del self.slots[room][int(own["slot"])]
                known.rows[room, own["slot"]] = np.nan
            elif use == "tracker" and room >= 0:
                known.rooms[room]["tracked"] -= 1
            elif use == "person":
                known.house[0]["people"] -= known.states[code] != UNKNOWN
                known.house[0]["home"] -= known.states[code] == ON
            elif use == "outer_door":
                known.house[0]["outer_doors"] -= known.states[code] != UNKNOWN
            elif use in ROLES:
                for links in known.rooms["first"], known.sensors["next"]:
                    links[links == code] = own["next"]
        known.sensors[code], known.states[code] = (0, NEVER, 0, UNPLACED, -1, 0, -1, 1, 0, False, False), 0

    def _place(self, code: int, home: Home, is_wanted: bool) -> None:
        use, room_name = self._placed[code] = _description(home, code)
        use = use if is_wanted or use in ("occupied", "count") else "nothing"
        room = -1 if use in ("nothing", "tracker", "person") else self._room(room_name)
        known = Known(*self._known)
        own = known.sensors[code]
        if use in SLOTS:
            if change := conversion(home.sensors.units[code] or "°C", "°C"):
                own["scale"], own["shift"] = change
            use = self._seat(own, home.sensors.names[code], room, SLOTS[use])
        elif use in ROLES:
            own["next"], known.rooms[room]["first"] = known.rooms[room]["first"], code
            is_restful = use == "presence" or self.kinds[room] == "bedroom"
            own["at_least"] = 12 * HOUR if is_restful else PASSING if self.kinds[room] == "passage" else 2 * HOUR
        own["use"], own["room"] = USES.index(use), room

    def _seat(self, own: np.void, name: str, room: int, slots: range) -> str:
        free = [slot for slot in slots if slot not in self.slots[room]]
        if not free:
            self.left_out.append(name)
            return "nothing"
        wanted = self.wanted_slots.get(short_name(name), -1)
        slot = wanted if wanted in free else free[0]
        own["slot"], self.slots[room][slot] = slot, name
        return "reading"

    def _room(self, name: str) -> int:
        spelling, count = room_key(name), len(self.names)
        if spelling in self._by_spelling:
            return self._by_spelling[spelling]
        if count == MAX_ROOMS:
            raise LogError(f"More than {MAX_ROOMS:,} rooms, which is the limit; the last is {name!r}.")
        self.names.append(name)
        self.kinds.append(self._stated_kinds.get(spelling) or room_kind(name))
        self.slots.append({})
        self._by_spelling[spelling] = self._words[self._spellings.get(spelling, []), 1] = count
        *about_sensors, rooms, rows, changed, follows = self._known
        rooms, shape = padded(rooms, (count + 1,)), (count + 1, READINGS + len(ROLES))
        for field in "hour_ends", "stirred", "touched", "moved", "labelled":
            rooms[count][field] = -NEVER
        rooms[count]["due"], rooms[count]["first"] = NEVER, -1
        rooms[count]["is_outdoors"] = self.kinds[count] == "outdoors"
        follows = follows if count < len(follows) else padded(follows, (2 * count + 1,) * 2)
        self._known = *about_sensors, rooms, padded(rows, shape, np.nan), padded(changed, shape, -NEVER), follows
        return count


def short_name(sensor: str) -> str:
    """A sensor's name without what tells it from its namesakes in other rooms."""
    return sensor.rpartition("/")[2].lower()


def _description(home: Home, code: int) -> tuple[str, str]:
    return use_of(home.sensors, code), home.sensors.rooms[code] or HOME


def _blank(size: int) -> Moments:
    time, local, fresh = np.empty((3, size), np.int64)
    occupied, people = np.empty((2, size), np.float32)
    room, row, ends_hour = np.empty(size, np.int32), np.empty((size, WIDTH), np.float32), np.empty(size, np.bool_)
    return Moments(time, local, room, row, fresh, ends_hour, occupied, people)
