"""The operator `switching`."""

import copy
import math
import re
from dataclasses import dataclass, field
from datetime import timedelta
from functools import lru_cache
from typing import Annotated, Any

from pydantic import Field

from hearthflow.engine.batch import Origin
from hearthflow.engine.context import Context
from hearthflow.engine.event import Event
from hearthflow.engine.operator import Operator
from hearthflow.engine.parameters import Names, PositiveDuration
from hearthflow.engine.state import Stateful
from hearthflow.engine.times import BEFORE_ALL, HOUR, MICROSECOND, MINUTE, SECOND, micros
from hearthflow.operators.lights import HORIZON, SUGGEST
from hearthflow.operators.occupancy import CHANCE, OCCUPIED
from hearthflow.operators.selection import unheard
from hearthflow.operators.shared.names import is_among, room_key
from hearthflow.operators.switching import COMMAND, PAUSE, WITHHELD
from hearthflow.operators.switching.darkness import Darkness

Lux = Annotated[float, Field(gt=0)]
_AFTERGLOW = 10 * SECOND  # A reading can be this much older than its message.
_TIME_TO_COME = HORIZON + MINUTE
_TRY_AGAIN = timedelta(minutes=5)
_SURELY_OCCUPIED = 0.5
_SENSE_PEOPLE = "motion", "co2", "sound"  # A presence sensor's kind is motion.
_STIRRING = "motion", "door", "window", "binary", "button"
_UNWATCHED = "no sensor of motion, presence, CO2 or sound works in its room"
_key_of = lru_cache(1024)(room_key)  # It is asked at every event.
_MAY_BE_A_PLUG = re.compile(r"switch\.|.*/")


@dataclass
class Lamp(Stateful):
    room: str = ""
    is_on: bool | None = None  # None while it is unavailable.
    is_ours: bool = False
    is_pretended: bool = False  # A dry run has switched it the other way.
    changed: int = BEFORE_ALL
    touched: int = BEFORE_ALL  # When someone else last switched it.
    awaits_vacancy: bool = False
    starts: list[int] = field(default_factory=list)


class Switching(Operator):
    """Decide when to switch lights, from a home's events together with `LIGHT/suggest` and `ROOM/occupied`.

    It emits `LIGHT/command`, 1 or 0, and `LIGHT/withheld` for a suggestion that it does not follow. The message of
    each is the reason. A light is its own once the change comes back with the origin `HEARTHFLOW`.

    - `lights`: names or patterns of the lights to switch on, and off again when their room empties.
    - `off_only`: those never to switch on, but off in an empty room whoever switched them on.
    - `dark_below`, `dark_below_in`: the lux below which it is dark, and that by room. `inf` is always.
    - `hands_off`: for how long a light is left alone after someone else has switched it.
    - `most_an_hour`: how often each light may be switched on.
    - `dry_run`: go on as if each command had been carried out.
    """

    lights: Names = []
    off_only: Names = []
    dark_below: Lux = 30
    dark_below_in: dict[str, Lux] = {}
    hands_off: PositiveDuration = timedelta(minutes=30)
    most_an_hour: Annotated[int, Field(ge=1)] = 6
    dry_run: bool = False

    def setup(self) -> None:
        self._lamps: dict[str, Lamp] = {}
        self._occupied: dict[str, bool] = {}  # A room that never was has no entry, as nothing may sense people there.
        self._watchers: dict[str, tuple[str, int]] = {}  # Each working sensor of people: its room, and since when.
        self._darkness = Darkness()
        self._is_paused = False
        self._is_still = False  # Nobody has stirred since hearthflow last switched a light off.

    def saved(self) -> dict[str, Any]:
        """Its state as JSON, which holds no setting and no code, and so outlasts a change of either."""
        lamps = {name: vars(lamp) for name, lamp in self._lamps.items()}
        own = {"lamps": lamps, "occupied": self._occupied, "darkness": vars(self._darkness), "paused": self._is_paused}
        return copy.deepcopy(own | {"watchers": self._watchers, "still": self._is_still})

    def restore(self, saved: dict[str, Any]) -> None:
        saved = copy.deepcopy(saved)
        self._lamps = {name: Lamp(**own) for name, own in saved["lamps"].items()}
        self._occupied, self._is_paused, self._watchers = saved["occupied"], saved["paused"], saved["watchers"]
        self._is_still = saved["still"]
        vars(self._darkness).update(saved["darkness"])

    def on_event(self, event: Event, ctx: Context) -> None:
        name, room = event.sensor, _key_of(event.room)
        if self._is_still and event.kind in _STIRRING and event.origin != Origin.SNAPSHOT:
            self._is_still = not (event.value > 0 or event.kind == "button")
        if name == PAUSE:
            self._is_paused = bool(event.value) if event.has_value else self._is_paused
            self._plan(list(self._lamps), ctx)
        elif event.kind == "light":
            self._note_light(event, room, ctx)
        elif event.kind in _SENSE_PEOPLE:
            self._note_watcher(event, room, ctx)
        elif event.kind == "illuminance":
            is_lit = any(own.is_on or ctx.clock - own.changed < _AFTERGLOW for own in self._lamps_in(room).values())
            self._darkness.note_reading(event, room, self._threshold(room), is_lit)
        elif event.kind == "sun":
            self._darkness.note_sun(event)
        elif name.endswith(SUGGEST):
            self._consider(name.removesuffix(SUGGEST), event, ctx)
        elif name.endswith(OCCUPIED) and event.kind == "result":
            self._note_room(room_key(name.removesuffix(OCCUPIED)), event.value > 0 if event.has_value else None, ctx)
        elif name.endswith(CHANCE) and event.value >= _SURELY_OCCUPIED:
            # Switching may have been turned on after the room's last change.
            self._occupied.setdefault(_key_of(name.removesuffix(CHANCE)), True)

    def on_timer(self, key: str, ctx: Context) -> None:
        lamp = self._lamps[key]
        if self._is_to_go_off(key, ctx):
            self._say(key + COMMAND, 0, "its room is empty", ctx)
            if self.dry_run:
                lamp.is_pretended = not lamp.is_pretended
            else:  # The command may be lost, or fall into a time when the service is catching up.
                ctx.set_timer(key, _TRY_AGAIN)

    def reach(self, ctx: Context) -> list[str]:
        """A line for each light that the names and patterns take in."""
        lines = []
        for light, room in _lights(ctx).items():
            if _is_named(light, self.lights + self.off_only, ctx):
                line = f"{light} may be switched {'on and off' if self._may_go_on(light, ctx) else 'off'}"
                lines.append(line if room and self._watched_since(room) else f"{line}, but so far {_UNWATCHED}")
        return lines

    def end_notes(self, ctx: Context) -> list[str]:
        lights, rooms = list(_lights(ctx)), {own for own in ctx.home.sensors.rooms if own}
        notes = []
        for own in self.lights + self.off_only:
            if not any(is_among(light, [own], ctx.home.sensors) for light in lights):
                notes.append(unheard("light", own, lights))
            elif not any(_is_named(light, [own], ctx) for light in lights):
                notes.append(f"{own!r} fits only what may be plugs. Begin the pattern as their names begin.")
        return notes + [
            unheard("room", own, rooms) for own in self.dark_below_in if room_key(own) not in map(room_key, rooms)
        ]

    def _note_light(self, event: Event, room: str, ctx: Context) -> None:
        is_first, lamp = event.sensor not in self._lamps, self._lamps.setdefault(event.sensor, Lamp())
        before, lamp.is_on, lamp.room = lamp.is_on, event.value > 0 if event.has_value else None, room
        # A first message may be a change, as switching can be turned on in the middle of a stream.
        is_change = (is_first or {before, lamp.is_on} == {False, True}) and event.origin != Origin.SNAPSHOT
        if lamp.is_on == before and event.origin != Origin.PERSON:  # A person's repeat is a new brightness or colour.
            return
        if lamp.is_on != before and True in (before, lamp.is_on):
            lamp.changed = event.micros
        lamp.is_pretended = False
        if event.origin == Origin.HEARTHFLOW:
            lamp.is_ours = bool(lamp.is_on)
            self._is_still |= not lamp.is_on
        elif is_change or event.origin == Origin.PERSON:
            lamp.is_ours, lamp.touched, lamp.awaits_vacancy = False, event.micros, self._occupied.get(room, False)
            self._is_still = False
        elif lamp.is_on is False:
            lamp.is_ours = False
        self._plan([event.sensor], ctx)

    def _note_watcher(self, event: Event, room: str, ctx: Context) -> None:
        was_in, since = self._watchers.pop(event.sensor, (None, event.micros))
        if event.has_value:
            self._watchers[event.sensor] = room, since
        if event.has_value != (was_in == room):
            self._plan(list(self._lamps_in(room)), ctx)

    def _note_room(self, room: str, is_occupied: bool | None, ctx: Context) -> None:
        if is_occupied or room in self._occupied:
            self._occupied[room] = is_occupied is not False  # Unavailable is not empty.
            for lamp in self._lamps_in(room).values():
                lamp.awaits_vacancy &= self._occupied[room]
            self._plan(list(self._lamps_in(room)), ctx)

    def _consider(self, light: str, suggestion: Event, ctx: Context) -> None:
        if not self._may_go_on(light, ctx):
            return
        if light not in self._lamps:  # Only a light that is off is suggested.
            self._lamps[light] = Lamp(room_key(suggestion.room), is_on=False)
        lamp = self._lamps[light]
        if self._seems_on(lamp) is not False:
            return
        lamp.starts = [start for start in lamp.starts if ctx.clock - start < HOUR]
        if objection := self._objection(lamp, ctx):
            self._say(light + WITHHELD, 1, objection, ctx)
            return
        self._say(light + COMMAND, 1, suggestion.word or "it was suggested", ctx)
        lamp.starts.append(ctx.clock)
        lamp.is_pretended = self.dry_run
        self._plan([light], ctx)

    def _objection(self, lamp: Lamp, ctx: Context) -> str | None:
        if self._is_paused:
            return "switching is paused"
        if not lamp.room:
            return "it has no room; give it one in Home Assistant or in the home file"
        if not self._watched_since(lamp.room):
            return _UNWATCHED
        if lamp.room not in self._occupied:
            return "its room has never been occupied, so nothing would say when to switch it off"
        if lamp.awaits_vacancy or ctx.clock < lamp.touched + micros(self.hands_off):
            return "someone has switched it off"
        if self._is_still:  # Or a light that goes off would be the reason to switch it on, and so on.
            return "nobody has stirred since hearthflow switched a light off"
        if len(lamp.starts) >= self.most_an_hour:
            return "it has been switched on too often in the last hour"
        if (threshold := self._threshold(lamp.room)) == math.inf:
            return None
        is_dark = self._darkness.is_dark(lamp.room, threshold, ctx.clock, ctx.home)
        if is_dark is None:
            return "nothing says whether it is dark; that takes a light sensor, the sun or the home's position"
        return None if is_dark else "it is not dark"

    def _plan(self, lights: list[str], ctx: Context) -> None:
        for light in lights:
            lamp = self._lamps[light]
            if self._is_to_go_off(light, ctx):
                since = max(lamp.changed, *lamp.starts[-1:], min(self._watched_since(lamp.room)))
                due = max(since + _TIME_TO_COME, ctx.clock)
                if not (lamp.is_ours or lamp.is_pretended):
                    due = max(due, lamp.touched + micros(self.hands_off))
                ctx.set_timer(light, (due - ctx.clock) * MICROSECOND)
            else:
                ctx.cancel_timer(light)

    def _is_to_go_off(self, light: str, ctx: Context) -> bool:
        lamp = self._lamps[light]
        if self._is_paused or not self._seems_on(lamp) or self._occupied.get(lamp.room, True):
            return False
        if not self._watched_since(lamp.room):  # The room then seems empty, whoever is in it.
            return False
        is_ours = lamp.is_ours or not lamp.is_on
        return _is_named(light, self.off_only + self.lights * is_ours, ctx)

    def _may_go_on(self, light: str, ctx: Context) -> bool:
        return _is_named(light, self.lights, ctx) and not is_among(light, self.off_only, ctx.home.sensors)

    def _seems_on(self, lamp: Lamp) -> bool | None:
        return not lamp.is_on if self.dry_run and lamp.is_pretended else lamp.is_on

    def _lamps_in(self, room: str) -> dict[str, Lamp]:
        return {name: lamp for name, lamp in self._lamps.items() if lamp.room == room}

    def _watched_since(self, room: str) -> list[int]:
        return [since for own, since in self._watchers.values() if own == room]

    def _threshold(self, room: str) -> float:
        return next((lux for own, lux in self.dark_below_in.items() if room_key(own) == room), self.dark_below)

    def _say(self, sensor: str, value: float, reason: str, ctx: Context) -> None:
        ctx.forward(Event(ctx.clock, sensor, value, "result", None, None, reason, Origin.HEARTHFLOW, None, ctx.now))


def _lights(ctx: Context) -> dict[str, str]:
    """With their rooms' keys."""
    own = ctx.home.sensors
    described = zip(own.names, own.kinds, own.rooms, strict=True)
    return {name: room_key(room) for name, kind, room in described if kind == "light"}


def _is_named(light: str, patterns: list[str], ctx: Context) -> bool:
    """A relay may feed a freezer, so a pattern that begins with a wildcard leaves it out."""
    if _MAY_BE_A_PLUG.match(light):
        patterns = [own for own in patterns if not own.startswith(("*", "?"))]
    return is_among(light, patterns, ctx.home.sensors)
