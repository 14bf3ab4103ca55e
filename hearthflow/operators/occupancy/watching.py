"""The kernel that turns a home's events into its rooms' moments."""

from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.batch import Columns
from hearthflow.engine.changes import CHANGE, OFF, ON, REPEAT, UNKNOWN, by_machine, observe
from hearthflow.engine.times import DAY, HOUR, MINUTE, NEVER, SECOND
from hearthflow.engine.zone import offset_at
from hearthflow.operators.cleaning.stuck import HABIT, SpellRule, learn_spell, spell_limit
from hearthflow.operators.occupancy import columns as c
from hearthflow.operators.occupancy.columns import READINGS, ROLES, Moments
from hearthflow.operators.occupancy.meanings import USES
from hearthflow.operators.shared.grid import Grid, step_end
from hearthflow.operators.shared.origins import SNAPSHOT, is_fresh

_MOTION, _PRESENCE, _DOOR, _WINDOW, _LIGHT, _MEDIA, _BUTTON, _OUTER_DOOR = range(8)
_TRACKER, _PERSON, _OCCUPIED, _COUNT, _READING, _NOTHING = range(8, len(USES))
_ROLES = len(ROLES)
_FIRST_LUX, _END_OF_LUX = c.SLOTS["illuminance"].start, c.SLOTS["illuminance"].stop
UNPLACED = -1
SILENCE = DAY  # A reading is forgotten after this long, and a room that is silent for as long has no more moments.
_SOONEST, _LATEST = 20 * SECOND, 5 * MINUTE  # The time between a silent room's moments, if it has two-state sensors.
_HANDOVER_WITHIN, _LONGEST_TRACKED, _SPELLS_KEPT = 2 * MINUTE, DAY // 2, 30 * DAY
_TRACKED, _SHUT_IN, _LONGEST_STILL = 0.99, 0.9, DAY // 6  # Chances for the whole home. Not every way out is watched.
_LONGEST_LIT, _LONGEST_PLAYING, _A_WORKING_DAY, PASSING = 12 * HOUR, 8 * HOUR, 9 * HOUR, 30 * MINUTE

SENSOR = np.dtype(
    [
        *[(name, "i8") for name in ("since", "sticks_at", "at_least")],
        *[(name, "i4") for name in ("use", "room", "slot", "next")],  # `next` chains a room's two-state sensors.
        *[(name, "f8") for name in ("scale", "shift")],
        ("stuck", "?"),
        ("by_machine", "?"),  # Its state was set by an automation or by hearthflow, and shows nobody.
    ],
    align=True,
)
ROOM = np.dtype(
    [
        *[(name, "i8") for name in ("due", "hour_ends", "heard", "stirred", "touched", "moved", "fresh")],
        *[(name, "i8") for name in ("moves", "home_moves", "labelled", "tracked_since")],
        *[(name, "f4") for name in ("occupied", "people", "handover", "most_followed")],
        *[(name, "i4") for name in ("first", "tracked")],
        ("is_outdoors", "?"),
    ],
    align=True,
)
HOUSE = np.dtype(
    [
        *[(name, "i8") for name in ("due", "moves", "room", "moved", "moved_before", "exit", "inside")],
        *[(name, "i8") for name in ("people", "home", "outer_doors")],  # Counts of sensors that are available.
    ]
)


class Known(NamedTuple):
    house: Array  # One row.
    sensors: Array
    states: Array
    habits: Array  # Of each sensor's spells.
    rooms: Array
    rows: Array  # [room, column], up to the last role.
    changed: Array  # [room, column]: when a slot was last heard, or a role's state changed.
    follows: Array  # [room, room]: how often motion in the second came next.


def empty() -> tuple[Array, ...]:
    rooms, width = np.zeros(0, ROOM), READINGS + _ROLES
    house = np.array([(NEVER, 0, -1, -NEVER, -NEVER, -NEVER, -NEVER, 0, 0, 0)], HOUSE)
    about_sensors = np.zeros(0, SENSOR), np.zeros(0, np.uint8), np.zeros(0, HABIT)
    about_rooms = np.zeros((0, width), np.float32), np.zeros((0, width), np.int64), np.zeros((0, 0), np.float32)
    return house, *about_sensors, rooms, *about_rooms


@kernel
def watch(
    events: Columns, until: int, known: Known, words: Array, grid: Grid, label_hold: int, out: Moments, flags: Array
) -> tuple[int, int, int]:
    """Returns the events used, the moments made and the `flags` of stuck sensors: time, sensor, and 1 or 0.

    It stops at an unplaced sensor, and when an output is nearly full. `words` are [message, (value, room)].
    """
    time, sensor, value, message, origin = events
    house, made, flagged = known.house[0], 0, 0
    for row in range(len(time) + 1):
        now = time[row] if row < len(time) else until
        while house["due"] <= now:
            if made + len(known.rooms) > len(out.time) or flagged + len(known.sensors) > len(flags):
                return row, made, flagged
            due, house["due"] = house["due"], NEVER
            for room in range(len(known.rooms)):
                if known.rooms[room]["due"] == due:
                    flagged = _flag_stuck(known, room, due, flags, flagged)
                    _describe(known, room, due, grid, label_hold, out, made)
                    made += 1
                house["due"] = min(house["due"], known.rooms[room]["due"])
        if row == len(time) or known.sensors[sensor[row]]["use"] == UNPLACED:
            return row, made, flagged
        code = sensor[row]
        own = known.sensors[code]
        if own["use"] == _READING:
            # float32 would make a huge reading infinite.
            reading = float(np.float32(value[row] * own["scale"] + own["shift"])) if abs(value[row]) < 1e15 else np.nan
            if is_fresh(reading, origin[row], known.rows[own["room"], own["slot"]]) or reading != reading:
                known.rows[own["room"], own["slot"]] = reading
                known.changed[own["room"], own["slot"]] = now
                known.rooms[own["room"]]["fresh"] |= 1 << own["slot"]
                _hear(known, own["room"], now)
        elif own["use"] == _OCCUPIED or own["use"] == _COUNT:
            _label(known, own, now, value[row])
        elif own["use"] == _TRACKER:
            _track(known, own, now, int(words[message[row], 1]))
        elif own["use"] != _NOTHING:
            said = value[row] if value[row] == value[row] or own["use"] != _MEDIA else words[message[row], 0]
            _switch(known, code, now, said, message[row], origin[row])
    return len(time), made, flagged


@inlined
def _hear(known: Known, room: int, now: int) -> None:
    known.rooms[room]["due"], known.rooms[room]["heard"] = now + 1, now
    known.house[0]["due"] = now + 1


@inlined
def _label(known: Known, own: np.void, now: int, value: float) -> None:
    room = known.rooms[own["room"]]
    if value >= 0:
        if room["labelled"] != now:
            room["labelled"], room["occupied"], room["people"] = now, np.nan, np.nan
        if own["use"] == _COUNT:
            room["people"] = min(value, 1e6)
        if own["use"] == _OCCUPIED or room["occupied"] != room["occupied"]:
            room["occupied"] = 1 if value > 0 else 0
        _hear(known, own["room"], now)


@inlined
def _track(known: Known, own: np.void, now: int, room: int) -> None:
    if room == own["room"]:
        return
    for place, step in (int(np.int64(own["room"])), -1), (room, 1):
        if place >= 0:
            there = known.rooms[place]
            there["tracked"], there["stirred"] = there["tracked"] + step, now
            there["tracked_since"] = now if step > 0 else there["tracked_since"]
            _hear(known, place, now)
    own["room"] = room


@inlined
def _switch(known: Known, code: int, now: int, value: float, message: int, origin: int) -> None:
    own, house, before = known.sensors[code], known.house[0], known.states[code]
    use, what = own["use"], observe(known.states, code, value, origin)
    state = known.states[code]
    if use == _PERSON:
        house["people"] += int(state != 0) - int(before != 0)
        house["home"] += int(state == ON) - int(before == ON)
        if what != REPEAT and len(known.rooms):  # The whole home is told of at its rooms' moments.
            _hear(known, 0, now)
        return
    if use == _OUTER_DOOR:
        house["outer_doors"] += int(state != UNKNOWN) - int(before != UNKNOWN)
    if use == _BUTTON:
        what = CHANGE if origin != SNAPSHOT and (value == value or message > 1) else REPEAT
    room = known.rooms[own["room"]]
    if what == REPEAT:
        return
    _hear(known, own["room"], now)
    own["by_machine"] = use == _LIGHT and state == ON and (by_machine(origin) or (own["by_machine"] and what != CHANGE))
    if what == CHANGE and not by_machine(origin):
        room["stirred"] = now
        if use > _PRESENCE and use != _MEDIA:
            room["touched"] = now
        if use == _OUTER_DOOR:
            house["exit"] = now
    if use in (_LIGHT, _MEDIA) and state != UNKNOWN:  # What is on for good, as a router's relay is, shows nobody.
        for_at_most = HOUR if what != CHANGE else _LONGEST_LIT if use == _LIGHT else _LONGEST_PLAYING
        own["sticks_at"] = NEVER if state == OFF else min(own["sticks_at"], now + for_at_most)
    if use > _PRESENCE:
        return
    # An outage neither ends a spell nor starts one, so a sensor that is stuck stays so.
    if state == ON and own["sticks_at"] == NEVER:
        rule = SpellRule(4.0, own["at_least"], 0, _SPELLS_KEPT, False)
        limit = spell_limit(known.habits[code], 1.0, 0, rule)
        if limit == NEVER:  # Its habits are not known yet.
            limit = HOUR if own["at_least"] == PASSING else max(own["at_least"], _A_WORKING_DAY)
        own["since"], own["sticks_at"] = now, now + limit
        own["sticks_at"], room["stirred"] = min(own["sticks_at"], now + SILENCE - MINUTE), now
        _move(known, own["room"], now)
    elif state == OFF and own["sticks_at"] != NEVER:
        if now < own["sticks_at"] or own["at_least"] != PASSING:  # Elsewhere, a long spell may be a new habit.
            learn_spell(known.habits[code], min(now, own["sticks_at"]) - own["since"], now, _SPELLS_KEPT)
        own["sticks_at"] = NEVER


@inlined
def _move(known: Known, here: int, now: int) -> None:
    house, room = known.house[0], known.rooms[here]
    if house["room"] != here:
        last = house["room"]
        if now - house["moved"] < _HANDOVER_WITHIN:
            known.follows[last, here] += 1
            known.rooms[last]["most_followed"] = max(known.rooms[last]["most_followed"], known.follows[last, here])
        house["room"], house["moved_before"] = here, house["moved"]
    for place in range(len(known.rooms)):
        other = known.rooms[place]
        if now - other["moved"] < _HANDOVER_WITHIN or known.rows[place, c.MOTION] > 0:
            usual = (known.follows[place, here] + 1) / (other["most_followed"] + 2)
            other["handover"] = max(other["handover"], usual)
    house["moved"], house["moves"] = now, house["moves"] + 1
    house["inside"] = house["inside"] if room["is_outdoors"] else now
    room["moved"], room["moves"], room["home_moves"], room["handover"] = now, room["moves"] + 1, house["moves"], 0


@inlined
def _flag_stuck(known: Known, room: int, now: int, flags: Array, flagged: int) -> int:
    code = known.rooms[room]["first"]
    while code >= 0:
        own = known.sensors[code]
        is_stuck = own["use"] <= _PRESENCE and own["sticks_at"] <= now and (own["stuck"] or known.states[code] == ON)
        if is_stuck != own["stuck"]:
            own["stuck"], flags[flagged, 0], flags[flagged, 1], flags[flagged, 2] = is_stuck, now, code, is_stuck
            flagged += 1
            column = READINGS + own["use"]  # It has shown nothing since it went on.
            known.rows[room, column], known.changed[room, column] = 0, own["since"]
        code = own["next"]
    return flagged


@inlined
def _update_roles(known: Known, place: int, now: int) -> bool:
    """It says whether a machine has lit the room."""
    room, working, on, by_a_machine = known.rooms[place], 0, 0, False
    code = room["first"]
    while code >= 0:
        own = known.sensors[code]
        bit, by_a_machine = 1 << own["use"], by_a_machine or own["by_machine"]
        if known.states[code] and now < own["sticks_at"] and not own["by_machine"]:
            working, on = working | bit, on | bit * (known.states[code] == ON)
        code = own["next"]
    if room["tracked"] > 0 and now - room["tracked_since"] < _LONGEST_TRACKED:
        working, on = working | 1 << _PRESENCE, on | 1 << _PRESENCE
    for role in range(_ROLES):
        column, state = READINGS + role, (on >> role & 1) if working >> role & 1 else np.nan
        before = known.rows[place, column]
        if abs(state - before) == 1 or (state == 1 and before != before and role <= _PRESENCE):
            known.changed[place, column] = now
        known.rows[place, column] = state
    return bool(by_a_machine)


@inlined
def _describe(known: Known, place: int, now: int, grid: Grid, label_hold: int, out: Moments, at: int) -> None:
    house, room, row = known.house[0], known.rooms[place], out.row[at]
    lit_by_a_machine = _update_roles(known, place, now)
    for slot in range(READINGS):
        reading = known.rows[place, slot]
        row[slot] = reading if now - known.changed[place, slot] < SILENCE or reading == 0 else np.nan
    if lit_by_a_machine:  # The lamp would otherwise keep itself on.
        row[_FIRST_LUX:_END_OF_LUX] = np.nan
    for column in range(READINGS, READINGS + _ROLES):
        row[column], row[column + c.SINCE] = known.rows[place, column], _seconds(now, known.changed[place, column])
    elsewhere = house["moved_before"] if house["room"] == place else house["moved"]
    row[c.SINCE_TOUCH], row[c.SINCE_MOVE] = _seconds(now, room["touched"]), _seconds(now, room["moved"])
    row[c.MOVES] = room["moves"] % c.TOTALS_WRAP
    # The silence of a sensor that does not work is no sign that nobody passed it.
    sees_elsewhere = elsewhere != -NEVER and _sees_another_room(known, place)
    sees_exits = house["exit"] != -NEVER and house["outer_doors"] > 0
    row[c.SINCE_ELSEWHERE] = _seconds(now, elsewhere) if sees_elsewhere else np.nan
    row[c.MOVES_ELSEWHERE], row[c.HANDOVER] = house["moves"] - room["home_moves"], room["handover"]
    row[c.SINCE_EXIT] = _seconds(now, house["exit"]) if sees_exits else np.nan
    is_shut_in = sees_exits and house["inside"] > max(house["exit"] + _SOONEST, now - _LONGEST_STILL)
    row[c.ANYONE_HOME] = _TRACKED * (house["home"] > 0) if house["people"] else _SHUT_IN * is_shut_in
    is_labelled = now - room["labelled"] <= label_hold + 1
    out.occupied[at], out.people[at] = (room["occupied"], room["people"]) if is_labelled else (np.nan, np.nan)
    out.time[at], out.local[at], out.room[at] = now, now + offset_at(grid[1], grid[2], now), place
    out.fresh[at], out.ends_hour[at], room["fresh"] = room["fresh"], now == room["hour_ends"], 0
    if now >= room["hour_ends"]:
        room["hour_ends"] = step_end(now, grid)
    room["due"] = room["hour_ends"]
    if room["first"] >= 0 or room["tracked"] > 0:
        room["due"] = min(room["due"], now + min(max((now - room["stirred"]) // 4, _SOONEST), _LATEST))
    if now - room["heard"] >= SILENCE:
        room["due"], row[: READINGS + _ROLES] = NEVER, np.nan


@inlined
def _sees_another_room(known: Known, here: int) -> bool:
    for place in range(len(known.rooms)):
        if place != here and (known.rows[place, c.MOTION] >= 0 or known.rows[place, c.PRESENCE] >= 0):
            return True
    return False


@inlined
def _seconds(now: int, then: int) -> float:
    return min(now - then, DAY) / SECOND
