"""What a room's two-state sensors, and those of its neighbours, show of people."""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.times import SECOND
from hearthflow.operators.occupancy import columns as c
from hearthflow.operators.occupancy import features as f
from hearthflow.operators.occupancy.columns import SINCE, Moments
from hearthflow.operators.occupancy.features import fading, squashed

RECENT = np.dtype([("at", "i8"), ("moves", "f8"), ("rates", "f8", 3), ("hold", "f8")])
_SECONDS = np.array([120.0, 900.0, 7200.0])


@kernel
def describe_activity(moments: Moments, recents: Array, kind: int, longest_shut_in: float, out: Array) -> None:
    for at in range(len(out)):
        row, own = moments.row[at], out[at]
        own[f.ROOM + kind] = 1
        for role, block in (
            (c.MOTION, f.MOTION),
            (c.PRESENCE, f.PRESENCE),
            (c.DOOR, f.DOOR),
            (c.LIGHT, f.LIGHT),
            (c.MEDIA, f.MEDIA),
        ):
            if row[role] >= 0:
                own[block], own[block + f.IS_ON] = 1, 2 * row[role]
                age = squashed(row[role + SINCE] / 60)
                own[block + 2] = age if row[role] else -age if block == f.MEDIA else 0
                if block != f.MEDIA:
                    own[block + 3] = 0 if row[role] else age
        if row[c.WINDOW] >= 0:
            own[f.WINDOW], own[f.WINDOW + f.IS_ON] = 1, 2 * row[c.WINDOW]
        own[f.TOUCH], own[f.TOUCH + 1] = _lately(row[c.SINCE_TOUCH], 60), _lately(row[c.SINCE_TOUCH], 1200)
        if row[c.MOTION] >= 0 or row[c.PRESENCE] >= 0:
            _describe_motion(moments.time[at], row, recents[0], longest_shut_in, own)


@inlined
def _lately(seconds: float, half: float) -> float:
    return 3 * max(fading(seconds, half) - fading(86_400, half), 0) if seconds < 86_400 else 0.0


@inlined
def _describe_motion(now: int, row: Array, recent: np.void, longest_shut_in: float, own: Array) -> None:
    role = c.MOTION if row[c.MOTION] >= 0 else c.PRESENCE
    seconds, moves = (now - recent["at"]) / SECOND, (row[c.MOVES] - recent["moves"]) % c.TOTALS_WRAP
    recent["at"], recent["moves"] = now, row[c.MOVES]
    for place in range(len(_SECONDS)):
        recent["rates"][place] = recent["rates"][place] * np.exp(-seconds / _SECONDS[place]) + moves
        own[f.MOTION + 4 + place] = squashed(4 * recent["rates"][place]) * (role == c.MOTION)
    quiet = 0 if row[role] else row[role + SINCE]
    if 0 < quiet < row[c.SINCE_MOVE] < 86_400:  # A sensor that is on for longer than this has seen another movement.
        recent["hold"] = min(recent["hold"] or np.inf, row[c.SINCE_MOVE] - quiet)
    if row[c.DOOR] == 0 and row[c.DOOR + SINCE] < 86_400 and quiet < longest_shut_in:
        shut = row[c.DOOR + SINCE]
        own[f.SEALED] = 3 * (row[c.SINCE_MOVE] < shut or quiet + max(1.5 * recent["hold"], 300) < shut)
        own[f.SEALED + 1] = squashed((shut - row[c.SINCE_MOVE]) / 10)
    if row[c.SINCE_ELSEWHERE] >= 0:
        own[f.NEIGHBOURS], own[f.HANDOVER] = 1, 3 * row[c.HANDOVER]
        own[f.NEIGHBOURS + 2] = squashed(4 * row[c.MOVES_ELSEWHERE])
        own[f.NEIGHBOURS + 3] = squashed(row[c.SINCE_ELSEWHERE] / 60)
        own[f.NEIGHBOURS + 4] = 2 * (row[c.MOVES_ELSEWHERE] == 0)
    if row[c.SINCE_EXIT] >= 0:
        own[f.NEIGHBOURS + 5] = 1
        own[f.NEIGHBOURS + 6] = 2 * (row[c.SINCE_EXIT] < row[c.SINCE_MOVE])
