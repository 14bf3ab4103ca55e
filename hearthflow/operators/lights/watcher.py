"""Follows a home's sensors, and describes it at each change, and at each minute if asked to."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.batch import Batch
from hearthflow.engine.changes import CHANGE, OFF, ON, REPEAT, UNKNOWN, by_machine, observe
from hearthflow.engine.home import Home
from hearthflow.engine.sensors import IS_AMBIENT, IS_ILLUMINANCE, IS_LIGHT, IS_TWO_STATE, Sensors
from hearthflow.engine.state import Stateful
from hearthflow.engine.times import BEFORE_ALL, DAY, MINUTE, NEVER
from hearthflow.engine.zone import offset_at
from hearthflow.models.lights.examples import FIRST_SWITCH, NOTHING, OTHER_SWITCH, OWN_COLUMNS, OWN_STATE
from hearthflow.operators.lights import TURN_ON, result_of, traces

# The groups that a sensor can join. A LIGHT gets chances from its first message on. It becomes a TARGET, which is
# learned, at its first change.
LIGHT, TARGET, SWITCH, ILLUMINANCE, AMBIENT = range(5)
MOST = {TARGET: 128, SWITCH: 128, ILLUMINANCE: 32, AMBIENT: 32}
_TRAITS = {SWITCH: traces.SWITCH_TRAITS, ILLUMINANCE: traces.ILLUMINANCE_TRAITS, AMBIENT: traces.AMBIENT_TRAITS}
_UNASKED, _REFUSED, _NO_GROUP = -1, -2, -1
_LONGEST_SILENCE = DAY  # Minutes are not described beyond this, as the log has an outage.


class Moments(NamedTuple):
    """Some rows. `turned_on` is 1 + the target that the row's change switched on, negated if a machine did."""

    time: Array
    local: Array
    token: Array
    features: Array
    own: Array
    is_off: Array  # By target.
    turned_on: Array
    light_is_off: Array  # By light.
    origin: Array  # Of the row's change.


class LightWatcher(Stateful):
    """`members` lists (group, name) in the order of joining, which fixes every column, token and target."""

    def __init__(self, each_minute: bool) -> None:
        self.members: list[tuple[int, str]] = []
        self.traits = np.array(traces.HOME_TRAITS, np.uint8)
        self.subjects = [""] * len(self.traits)  # The sensor that each column is about.
        self.widths_at_targets: list[int] = []  # How many columns there were when each target joined.
        self.results = np.zeros(0, np.int32)  # By light: the code of LIGHT/turn_on.
        self.lights = np.zeros(0, np.int32)  # Their codes.
        self._targets = np.zeros((0, 2), np.int32)  # Its light and its switch.
        self._states, self._slots = np.zeros(0, np.uint8), np.zeros((0, AMBIENT + 1), np.int32)
        self._switches, self._measures = np.zeros(0, traces.SWITCH), np.zeros(0, traces.MEASURE)
        self._home = np.zeros(1, traces.HOME)
        self._home["changed"] = self._home["heard"] = self._home["burst"] = BEFORE_ALL
        self._home["next_minute"] = BEFORE_ALL if each_minute else NEVER

    @property
    def light_of_target(self) -> Array:
        return self._targets[:, 0]

    def are_lights(self, sensors: Sensors) -> Array:
        """By light, whether it has spoken in this run and has not turned out to be something else."""
        return (sensors.roles[self.lights] & IS_LIGHT != 0) & (self._states[self.lights] != UNKNOWN)  # type: ignore[no-any-return]

    def names(self, group: int) -> list[str]:
        return [name for own, name in self.members if own == group]

    def describe(
        self, batch: Batch, until: int, room: int, home: Home, wanted: Callable[[str], bool]
    ) -> tuple[Moments, int, bool]:
        """Up to `room` rows, how many events they used, and whether more are due. Only `wanted` lights count."""
        sensors, zone = home.sensors, home.zone
        self._make_room(sensors)
        events = batch.time, batch.sensor, batch.value, batch.origin
        known = self._home, self._states, self._slots, self._switches, self._measures, self.lights, self._targets
        while True:
            rows, used, group = _describe(
                events, until, room, sensors.roles, (zone.starts, zone.offsets), known, len(self.traits)
            )
            # Rows have one width, so those before a newcomer go out first.
            if group == _NO_GROUP or used or len(rows[0]):
                return Moments(*rows), used, group != _NO_GROUP or len(rows[0]) == room
            code = int(batch.sensor[0])
            if self._has_room(group) and (group != LIGHT or wanted(sensors.names[code])):
                self.join(group, sensors.names[code], sensors)
                return self.describe(batch, until, room, home, wanted)
            self._slots[code, group] = _REFUSED

    def join(self, group: int, name: str, sensors: Sensors) -> None:
        code = sensors.code(name)
        self._make_room(sensors)
        name, slots = sensors.names[code], self._slots[code]  # It may have been an alias.
        if slots[group] >= 0:
            return
        if group == LIGHT:
            slots[group], self.lights = len(self.lights), np.append(self.lights, np.int32(code))
            self.results = np.append(self.results, np.int32(result_of(code, TURN_ON, sensors)))
        elif group == TARGET:
            for other in (LIGHT, SWITCH):
                self.join(other, name, sensors)
            self._targets = np.vstack([self._targets, self._slots[code, [LIGHT, SWITCH]]])
            self._slots[code, group] = len(self._targets) - 1
            self.widths_at_targets.append(len(self.traits))
        elif group == SWITCH:
            slots[group], self._switches = len(self._switches), np.append(self._switches, np.zeros(1, traces.SWITCH))
            self._switches[["went", "changes_at", "column"]][-1] = BEFORE_ALL, -1000, len(self.traits)
        else:
            slots[group], self._measures = len(self._measures), np.append(self._measures, np.zeros(1, traces.MEASURE))
            self._measures[["heard", "column", "is_lux"]][-1] = BEFORE_ALL, len(self.traits), group == ILLUMINANCE
        self.members.append((group, name))
        self.traits = np.append(self.traits, np.array(_TRAITS.get(group, []), np.uint8))
        self.subjects += [name] * len(_TRAITS.get(group, []))

    def _has_room(self, group: int) -> bool:
        return group == LIGHT or len(self.names(group)) - len(self._targets) * (group == SWITCH) < MOST[group]

    def _make_room(self, sensors: Sensors) -> None:
        self._states, self._slots = grown(self._states, len(sensors)), grown(self._slots, len(sensors), _UNASKED)


@kernel
def _describe(
    events: tuple[Array, ...],
    until: int,
    room: int,
    roles: Array,
    zone: tuple[Array, Array],
    known: tuple[Array, ...],
    width: int,
) -> tuple[tuple[Array, ...], int, int]:
    """Rows, the number of events used, and the group that the next event's sensor must first be asked into."""
    time, sensor, value, origin = events
    homes, states, slots, switches, measures, lights, targets = known
    home, count, used, group = homes[0], 0, 0, _NO_GROUP
    if home["next_minute"] == NEVER:
        room = min(room, len(time))
    rows = (
        np.empty(room, np.int64),
        np.empty(room, np.int64),
        np.empty(room, np.int16),
        np.empty((room, width), np.uint8),
        np.zeros((room, len(targets), OWN_COLUMNS), np.uint8),
        np.empty((room, len(targets)), np.bool_),
        np.empty(room, np.int16),
        np.empty((room, len(lights)), np.bool_),
    )
    origins = np.zeros(room, np.uint8)
    while count < room:
        now = time[used] if used < len(time) else until
        if home["next_minute"] <= min(now, home["heard"] + _LONGEST_SILENCE) and home["heard"] > BEFORE_ALL:
            _write(rows, count, home["next_minute"], NOTHING, 0, roles, zone, known)
            home["next_minute"], count = home["next_minute"] + MINUTE, count + 1
            continue
        if used == len(time):
            break
        code = sensor[used]
        before = states[code]
        what = observe(states, code, value[used], origin[used]) if roles[code] & IS_TWO_STATE else REPEAT
        group = _group_to_ask(slots[code], roles[code], what, value[used])
        if group != _NO_GROUP:
            states[code] = before
            break
        home["heard"], home["next_minute"] = now, max(home["next_minute"], (now // MINUTE + 1) * MINUTE)
        slot = slots[code, SWITCH]
        if what != REPEAT and slot >= 0:
            switches[slot]["on"] = states[code] == ON
        if what == CHANGE:
            is_on = states[code] == ON
            traces.note_change(home, switches, slot, code, now)
            turned_on = is_on * max(slots[code, TARGET] + 1, 0) * (-1 if by_machine(origin[used]) else 1)
            token = FIRST_SWITCH + 2 * slot + is_on if slot >= 0 else OTHER_SWITCH
            _write(rows, count, now, token, turned_on, roles, zone, known)
            origins[count] = origin[used]
            count += 1
        elif roles[code] & (IS_ILLUMINANCE | IS_AMBIENT) and value[used] == value[used]:
            slot = slots[code, ILLUMINANCE] if roles[code] & IS_ILLUMINANCE else slots[code, AMBIENT]
            if slot >= 0:
                traces.note_reading(measures[slot], value[used], now)
        used += 1
    a, b, c, d, e, f, g, h = rows
    filled = a[:count], b[:count], c[:count], d[:count], e[:count], f[:count], g[:count], h[:count], origins[:count]
    return filled, used, group


@inlined
def _group_to_ask(slots: Array, role: int, what: int, value: float) -> int:
    if role & IS_LIGHT and what != REPEAT and slots[LIGHT] == _UNASKED:
        return LIGHT
    if what == CHANGE:
        if slots[LIGHT] >= 0 and slots[TARGET] == _UNASKED:
            return TARGET
        return SWITCH if slots[SWITCH] == _UNASKED else _NO_GROUP
    group = ILLUMINANCE if role & IS_ILLUMINANCE else AMBIENT
    return group if role & (IS_ILLUMINANCE | IS_AMBIENT) and value == value and slots[group] == _UNASKED else _NO_GROUP


@inlined
def _write(
    rows: tuple[Array, ...],
    place: int,
    now: int,
    token: int,
    turned_on: int,
    roles: Array,
    zone: tuple[Array, Array],
    known: tuple[Array, ...],
) -> None:
    time, local, tokens, features, own, is_off, turn_ons, light_is_off = rows
    homes, states, _, switches, measures, lights, targets = known
    row = features[place]
    time[place], local[place] = now, now + offset_at(zone[0], zone[1], now)
    tokens[place], turn_ons[place] = token, turned_on
    traces.write_home(row, homes[0], now, local[place])
    for slot in range(len(switches)):
        traces.write_switch(row, switches[slot], homes[0], now)
    for slot in range(len(measures)):
        traces.write_measure(row, measures[slot], now)
    for light in range(len(lights)):
        light_is_off[place, light] = (states[lights[light]] == OFF) & (roles[lights[light]] & IS_LIGHT != 0)
    for target in range(len(targets)):
        is_off[place, target] = light_is_off[place, targets[target, 0]]
        traces.write_light(own[place, target], row, switches[targets[target, 1]], homes[0])
        own[place, target, OWN_STATE] *= roles[lights[targets[target, 0]]] & IS_LIGHT != 0
