"""Turns the rooms' answers into events, and adds those of the whole home."""

import numpy as np

from hearthflow.arrays import Array, grown, sealed
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.batch import Batch
from hearthflow.engine.context import Context
from hearthflow.engine.messages import NUMBER
from hearthflow.engine.state import Stateful
from hearthflow.operators.occupancy import CHANCE, HOME, OCCUPIED, PEOPLE, RATE, REASON, RESULTS
from hearthflow.operators.occupancy.columns import ANYONE_HOME, MOTION, PRESENCE, Moments
from hearthflow.operators.shared.merging import merged

_CHANCE, _OCCUPIED, _PEOPLE, _RATE, _REASON = map(RESULTS.index, (CHANCE, OCCUPIED, PEOPLE, RATE, REASON))
_OUTDOORS, _INDOORS, _IS_HOME, _IS_HOME_AND_SEES = range(4)  # The last two hold the sensors that have no room.


class RoomResults(Stateful):
    """A chance goes out at each moment, a rate at each hour's end, and the rest when it changes."""

    def __init__(self) -> None:
        # Row 0 is the whole home's.
        self._codes, self._last = np.zeros((0, len(RESULTS)), np.int32), np.zeros((0, len(RESULTS)))
        self._places, self._rooms = np.zeros(0, np.uint8), 0

    def add_room(self, name: str, is_outdoors: bool, ctx: Context) -> None:
        self._rooms += 1
        self._codes, self._last = grown(self._codes, self._rooms + 1), grown(self._last, self._rooms + 1, np.nan)
        self._places = grown(self._places, self._rooms + 1)
        self._places[self._rooms] = _IS_HOME if name.lower() == HOME else _OUTDOORS if is_outdoors else _INDOORS
        for row, own in (0, HOME), (self._rooms, name):
            self._codes[row] = [ctx.home.sensors.code(own + suffix, "result", own) for suffix in RESULTS]

    def events(self, moments: Moments, answers: Array, flags: Array, ctx: Context) -> Batch:
        """`answers` are [moment, result], NaN where there is none. A reason is its message's code."""
        state = self._codes, self._last, self._places
        events = Batch(*map(sealed, _as_events(moments, answers, *state)))
        if not len(flags):
            return events
        sensors = ctx.home.sensors
        codes = [sensors.code(f"{sensors.names[code]}/stuck", "result", sensors.rooms[code]) for code in flags[:, 1]]
        return merged(Batch(flags[:, 0], codes, flags[:, 2]), events)


@kernel
def _as_events(
    moments: Moments, answers: Array, codes: Array, last: Array, places: Array
) -> tuple[Array, Array, Array, Array]:
    most, count = len(answers) * (answers.shape[1] + 2), 0
    time, sensor, value = np.empty(most, np.int64), np.empty(most, np.int32), np.empty(most)
    message, whole = np.full(most, NUMBER, np.int32), np.empty(2)
    for row in range(len(answers)):
        room, now = moments.room[row] + 1, moments.time[row]
        seen = moments.row[row]
        if places[room] == _IS_HOME and (seen[MOTION] >= 0 or seen[PRESENCE] >= 0 or seen[0] >= 0):
            places[room] = _IS_HOME_AND_SEES
        for result in range(answers.shape[1]):
            said = np.rint(answers[row, result] * 1e4) / 1e4
            if said != said or (result == _RATE and not moments.ends_hour[row]):
                continue
            is_due = result in (_CHANCE, _RATE) or said != last[room, result]
            last[room, result] = said
            if is_due and not (places[room] >= _IS_HOME and result <= _OCCUPIED):
                time[count], sensor[count], value[count] = now, codes[room, result], said
                if result == _REASON:
                    value[count], message[count] = last[room, _OCCUPIED], said
                count += 1
        if row + 1 < len(answers) and moments.time[row + 1] == now:
            continue
        is_a_home = _sum_up(last, places, whole)
        if seen[ANYONE_HOME]:
            whole[_CHANCE], whole[_OCCUPIED] = max(whole[_CHANCE], np.rint(seen[ANYONE_HOME] * 100) / 100), 1
        for result in range(len(whole) * is_a_home):
            if whole[result] != last[0, result]:
                time[count], sensor[count] = now, codes[0, result]
                value[count] = last[0, result] = whole[result]
                count += 1
    return time[:count], sensor[:count], value[:count], message[:count]


@inlined
def _sum_up(last: Array, places: Array, whole: Array) -> bool:
    """The highest chance and state indoors, and whether these are a home. One room is not, unless it is called so."""
    chance, occupied, indoors, home = 0.0, 0.0, 0, 0
    for room in range(1, len(last)):
        if last[room, _OCCUPIED] >= 0 and places[room] == _INDOORS:
            chance, occupied = max(chance, last[room, _CHANCE]), max(occupied, last[room, _OCCUPIED])
            indoors += 1
        elif last[room, _OCCUPIED] >= 0 and places[room] >= _IS_HOME:
            home = room
    # Beside real rooms, a meter or a relay that is in none says too little.
    if home and (places[home] == _IS_HOME_AND_SEES or not indoors):
        chance, occupied = max(chance, last[home, _CHANCE]), max(occupied, last[home, _OCCUPIED])
    whole[_CHANCE], whole[_OCCUPIED] = chance, occupied
    return home > 0 or indoors > 1
