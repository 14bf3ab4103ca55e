"""What a room learns of itself with no labels, from what its sensors alone have shown.

That is its own week, the shift by which it follows the usual week of its kind, and how each reading looks when the room
seems occupied. Motion and the other sensors are thus weak labels for each reading.
"""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.times import DAY, FIRST_MONDAY, HOUR, MINUTE, WEEK
from hearthflow.operators.occupancy import features as f
from hearthflow.operators.occupancy.columns import Moments
from hearthflow.operators.occupancy.features import EACH, SENSED, is_sensed, squashed

_SIGNALS = np.array([*(sort * EACH + f.ABOVE_FLOOR for sort in range(len(SENSED))), f.SOURCE + 1])
_MINUTES = np.array([10.0, 60.0, 240.0, 1440.0])
_SHIFTS = np.log(np.array([0.6, 0.1, *[0.2 / 21] * 21, 0.1]))  # Before anything is known: by hours, 0 to 23.
_TRUST, _KEPT_AN_HOUR, _KEPT_A_DAY = 0.7, 1 - 1 / (24 * 21), 1 - 1 / 21

WEEK_SO_FAR = np.dtype(
    [
        ("shifts", "f8", 24),
        *[(name, "f8", (2, 24)) for name in ("seen", "occupied")],  # On weekdays and at weekends.
        *[(name, "f8") for name in ("hours", "share", "spread")],
        *[(name, "f8", len(_SIGNALS)) for name in ("mean", "variance", "covariance")],
    ]
)
THIS_HOUR = np.dtype(
    [
        *[(name, "i8") for name in ("at", "hour")],
        *[(name, "f8") for name in ("minutes", "chance", "as_usual", "held", "is_sensed")],
        *[(name, "f8", len(_SIGNALS)) for name in ("signals", "held_signals")],
        ("recent", "f8", len(_MINUTES)),
        ("ahead", "f8", (4, 3)),  # Four guesses at the last hour, this one and the next.
    ]
)


@kernel
def describe_rhythm(moments: Moments, sensed: Array, usual: Array, weeks: Array, hours: Array, out: Array) -> None:
    """`sensed` is the logit from the sensors alone, and `usual` the chance for each hour of the week from Monday."""
    week, this = weeks[0], hours[0]
    for row in range(len(out)):
        own, local = out[row], moments.local[row] - FIRST_MONDAY
        minutes, this["at"] = min((moments.time[row] - this["at"]) / MINUTE, 15), moments.time[row]
        _add_held(this, minutes)
        if local // HOUR != this["hour"]:
            _end_hour(week, this, usual)
            this["hour"] = local // HOUR
            _look_ahead(week, this, usual)
        this["held"], this["is_sensed"] = 1 / (1 + np.exp(-sensed[row])), is_sensed(own)
        own[f.SO_FAR] = min(max(sensed[row], -f.LIMIT), f.LIMIT)
        for place in range(len(_MINUTES)):
            own[f.SO_FAR + 1 + place] = 3 * this["recent"][place]
        for place, column in enumerate(_SIGNALS):
            this["held_signals"][place] = own[column]
            slope = week["covariance"][place] / (week["variance"][place] + 0.05)
            own[f.SO_FAR + 5 + place] = squashed(10 * slope * (own[column] - week["mean"][place]))
        past_half = local % HOUR / HOUR - 0.5
        for guess in range(4):
            here, beside = this["ahead"][guess, 1], this["ahead"][guess, 2 if past_half > 0 else 0]
            own[f.RHYTHM + guess] = here + abs(past_half) * (beside - here)
        own[f.RHYTHM + 4] = this["ahead"][1, 2] - this["ahead"][1, 0]
        own[f.RHYTHM + 5], own[f.RHYTHM + 6] = 2 * this["as_usual"], 4 * week["share"]
        own[f.RHYTHM + 7], own[f.RHYTHM + 8] = 2 * f.fading(week["hours"], 72), 6 * np.sqrt(week["spread"])
        day = local % DAY / DAY
        own[f.CLOCK], own[f.CLOCK + 1], own[f.CLOCK + 2] = 11 * day - 5.5, _wave(day), _wave(day + 0.25)
        own[f.WEEKDAY], own[f.IS_WEEKEND] = local % WEEK // DAY - 3, 3 * (local % WEEK >= 5 * DAY)


@inlined
def _add_held(this: np.void, minutes: float) -> None:
    """The last moment's values have held until now."""
    counted = minutes * this["is_sensed"]
    this["minutes"], this["chance"] = this["minutes"] + counted, this["chance"] + counted * this["held"]
    for place in range(len(_MINUTES)):
        this["recent"][place] += (this["held"] - this["recent"][place]) * minutes / (minutes + _MINUTES[place])
    for place in range(len(_SIGNALS)):
        this["signals"][place] += counted * this["held_signals"][place]


@inlined
def _wave(day: float) -> float:
    return 12 * abs(day % 1 - 0.5) - 3


@inlined
def _usual_at(usual: Array, hour: int, shift: int) -> float:
    """A shift of over 12 hours is one of under 12 the other way."""
    return float(usual[(hour - (shift + 11) % 24 + 11) % 168])


@inlined
def _end_hour(week: np.void, this: np.void, usual: Array) -> None:
    minutes, hour = this["minutes"], this["hour"]
    if minutes >= 10:
        week["hours"] += 1
        chance, pace, typical = this["chance"] / minutes, 1 / min(week["hours"], 24 * 21), usual.sum() / len(usual)
        surprise, cell = chance - week["share"], (int(hour % 168 >= 120), hour % 24)
        week["share"] += pace * surprise
        week["spread"] = (1 - pace) * (week["spread"] + pace * surprise**2)
        week["seen"][cell] = week["seen"][cell] * _KEPT_A_DAY + 1
        week["occupied"][cell] = week["occupied"][cell] * _KEPT_A_DAY + chance
        for shift in range(24):
            fit = surprise * (_usual_at(usual, hour, shift) - typical) * 4
            week["shifts"][shift] = week["shifts"][shift] * _KEPT_AN_HOUR + _TRUST * fit
        for place in range(len(_SIGNALS)):
            change = this["signals"][place] / minutes - week["mean"][place]
            week["mean"][place] += pace * change
            week["variance"][place] = (1 - pace) * (week["variance"][place] + pace * change**2)
            week["covariance"][place] = (1 - pace) * (week["covariance"][place] + pace * change * surprise)
    this["minutes"] = this["chance"] = this["signals"][:] = 0


@inlined
def _look_ahead(week: np.void, this: np.void, usual: Array) -> None:
    best = -np.inf
    for shift in range(24):
        best = max(best, week["shifts"][shift] + _SHIFTS[shift])
    for step in range(3):
        hour, total, shifted, unshifted = this["hour"] + step - 1, 0.0, 0.0, 0.0
        for shift in range(24):
            belief = np.exp(week["shifts"][shift] + _SHIFTS[shift] - best)
            total, unshifted = total + belief, unshifted + belief * ((shift + 1) % 24 <= 2)
            shifted += belief * _usual_at(usual, hour, shift)
        this["as_usual"] = unshifted / total
        sort, seen, occupied = int(hour % 168 >= 120), week["seen"], week["occupied"]
        any_day = (occupied[0, hour % 24] + occupied[1, hour % 24] + 0.5 * week["share"]) / (
            seen[0, hour % 24] + seen[1, hour % 24] + 0.5
        )
        this_sort = (occupied[sort, hour % 24] + 0.5 * any_day) / (seen[sort, hour % 24] + 0.5)
        for guess, chance in enumerate((usual[hour % 168], shifted / total, any_day, this_sort)):
            this["ahead"][guess, step] = np.log((chance + 0.01) / (1.01 - chance))
