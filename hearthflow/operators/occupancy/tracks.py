"""What each of a room's readings is doing, measured against what that sensor usually does.

For CO2 that includes a mass balance, dC/dt = source - air change * (C - baseline), whose baseline and air change are
learned. The source is what people breathe out, and it stops when they leave, long before the level has fallen.
"""

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.times import HOUR, MINUTE
from hearthflow.operators.occupancy import features as f
from hearthflow.operators.occupancy.columns import READINGS, SORT_OF_SLOT, Moments
from hearthflow.operators.occupancy.features import EACH, SENSED, fading, squashed

_CO2, _TEMPERATURE, _HUMIDITY, _ILLUMINANCE, _SOUND, _POWER, _OTHER = range(len(SENSED) + 1)
_SORTS = np.array([SENSED.index(sort) if sort in SENSED else _OTHER for sort in SORT_OF_SLOT])
_UNITS = np.array([10.0, 0.05, 0.2, 0, 0, 0, 0])  # A small change. Where scales differ by make, the noise stands in.
_MINUTES = np.array([3.0, 10.0, 30.0, 90.0, 270.0])  # By which the means lag.
_FROZEN_AFTER = np.array([4, 24, 24, 24, 4, 24, 24]) * HOUR
_FRESH_AIR, _LEAST_CO2, _MOST_CO2 = 500.0, 150.0, 40_000.0

# What is worth keeping from one run to the next, and what is not.
HABITS = np.dtype(
    [
        *[(name, "f8") for name in ("base", "top", "usual", "noise", "period", "hours", "readings", "rises", "falls")],
        *[(name, "f8") for name in ("decay", "decay_weight")],
        ("by_hour", "f8", 24),
    ]
)
TRACK = np.dtype(
    [
        *[(name, "i8") for name in ("at", "heard", "changed", "hour", "in_a_row")],
        *[(name, "f8") for name in ("said", "value", "floor", "peak", "step", "hour_sum", "hour_minutes", "level")],
        ("means", "f8", len(_MINUTES)),
        ("jitter", "f8", 2),
        ("lows", "f8", 24),
        ("features", "f4", EACH),
        *[(name, "?") for name in ("begun", "working", "is_meter")],
    ],
    align=True,
)


@kernel
def describe_readings(moments: Moments, tracks: Array, habits: Array, out: Array) -> None:
    working = np.zeros(len(SENSED) + 1, np.float32)
    for row in range(len(out)):
        now, own = moments.time[row], out[row]
        working[:], hours, period = 0, 0.0, 0.0
        for slot in range(READINGS):
            track, habit, sort, said = tracks[slot], habits[slot], _SORTS[slot], float(moments.row[row, slot])
            if said != said or (sort == _CO2 and not _LEAST_CO2 < said < _MOST_CO2):
                track["working"] = False
                continue
            is_fresh = moments.fresh[row] >> slot & 1
            if not (is_fresh or track["working"]):
                continue
            # A sensor that reports only changes has held its value until about one of its periods ago.
            held_until = now - int(habit["period"] * MINUTE)
            is_overdue = track["working"] and held_until - track["at"] >= MINUTE
            if is_overdue:
                _advance(track, habit, sort, held_until, moments.local[row])
            if is_fresh:
                _take(track, habit, sort, now, said)
                _advance(track, habit, sort, now, moments.local[row])
            if is_fresh or is_overdue:
                _describe(track, habit, sort)
            # A reading that never varies is stuck, unless it is the lowest that the sensor gives.
            if now - track["changed"] > _FROZEN_AFTER[sort] and track["value"] > habit["base"]:
                continue
            own[f.LEVELS + slot], working[sort] = track["level"], working[sort] + 1
            if sort != _OTHER:
                hours, period = max(hours, habit["hours"]), max(period, habit["period"] * (sort == _CO2))
                for column in range(EACH):
                    own[sort * EACH + column] += track["features"][column]
        for sort in range(len(SENSED)):
            for column in range(EACH * (working[sort] > 1)):
                own[sort * EACH + column] /= working[sort]
        own[f.NEWNESS], own[f.CO2_PERIOD] = 2 * fading(hours, 24), squashed(period)


@inlined
def _take(track: np.void, habit: np.void, sort: int, now: int, said: float) -> None:
    minutes, value, was_meter = (now - track["heard"]) / MINUTE, said, track["is_meter"]
    if track["begun"] and sort == _POWER:  # An energy meter only rises, but for a reset, and its rate is what counts.
        is_reset = said < 0.3 * track["said"] and track["in_a_row"] >= 8
        habit["rises"] += said > track["said"]
        habit["falls"] += said < track["said"] and not is_reset
        track["in_a_row"] = 0 if said < track["said"] else track["in_a_row"] + (said > track["said"])
        track["is_meter"] = habit["rises"] > 12 + 20 * habit["falls"]
        value = max(said - track["said"], 0) / max(minutes, 0.01) if track["is_meter"] else said
    if not track["begun"] or track["is_meter"] != was_meter:
        _begin(track, habit, sort, value, track["begun"])
    if not track["working"] or (minutes * MINUTE > _FROZEN_AFTER[sort]) or track["is_meter"] != was_meter:
        track["means"][:] = track["peak"] = track["value"] = value
        track["at"], track["step"] = now, 0
    else:
        _learn_pace(track, habit, sort, minutes, value - track["value"])
    track["changed"] = now if said != track["said"] or not track["begun"] else track["changed"]
    track["said"], track["value"], track["heard"], track["begun"], track["working"] = said, value, now, True, True


@inlined
def _begin(track: np.void, habit: np.void, sort: int, value: float, anew: bool) -> None:
    if anew or not habit["hours"]:
        habit["base"] = min(value, _FRESH_AIR) if sort == _CO2 else 0 if sort == _ILLUMINANCE else value
        habit["by_hour"][:] = habit["top"] = habit["usual"] = habit["noise"] = habit["hours"] = habit["readings"] = 0
    track["lows"][:] = track["floor"] = min(value, habit["base"]) if habit["hours"] or sort == _ILLUMINANCE else value


@inlined
def _learn_pace(track: np.void, habit: np.void, sort: int, minutes: float, change: float) -> None:
    period, size = habit["period"], abs(change)
    habit["period"] = min(minutes, 60, 1.05 * period) if minutes > period > 0 else min(0.3 * minutes + 0.7 * period, 60)
    habit["period"] = habit["period"] if period else min(minutes, 60)
    is_switched = sort == _POWER and size > 3 * min(track["value"], track["value"] + change) >= 0
    if size and not is_switched:  # Towards the lower quartile of the changes.
        habit["readings"] += 1
        pace = max(0.02, 1 / habit["readings"])
        habit["noise"] = habit["noise"] * (1 + pace / 3 if size > habit["noise"] else 1 / (1 + pace)) or size
    if size > 0.2 * habit["top"] + 4 * _unit(habit, sort):
        track["step"] = 1 if change > 0 else -1
    for place, lag in enumerate((10.0, 60.0)):
        track["jitter"][place] += size * min(minutes, period) / (lag + min(minutes, period))


@inlined
def _advance(track: np.void, habit: np.void, sort: int, until: int, local: int) -> None:
    minutes, value, means = min((until - track["at"]) / MINUTE, 1440), track["value"], track["means"]
    track["at"] = until
    for place in range(len(_MINUTES)):
        means[place] += (value - means[place]) * minutes / (minutes + _MINUTES[place])
    track["peak"] = max(value, value + (track["peak"] - value) * fading(minutes, 90 if sort == _CO2 else 15))
    track["step"] *= fading(minutes, 360)
    track["jitter"][0] *= fading(minutes, 10)
    track["jitter"][1] *= fading(minutes, 60)
    if local // HOUR != track["hour"]:
        _end_hour(track, habit)
        track["hour"] = local // HOUR
    smooth, cell = means[2] if sort == _CO2 else means[1], int(habit["hours"]) % 24
    track["lows"][cell], track["floor"] = min(track["lows"][cell], smooth), min(track["floor"], smooth)
    habit["base"] = min(habit["base"], track["floor"])
    habit["top"] = max(habit["top"], means[2] - track["floor"])
    track["hour_sum"] += (value - track["floor"]) * min(minutes, 60)
    track["hour_minutes"] += min(minutes, 60)
    excess, fall = means[2] - track["floor"], means[2] - means[1]
    if sort == _CO2 and fall > 0.03 * excess and means[1] < means[3] and means[0] < means[1] and excess > 40:
        weight = min(minutes, 30) * min(excess / 150, 1) / 60  # It is clearly decaying, so nobody is adding to it.
        habit["decay_weight"] = min(habit["decay_weight"] + weight, 30)
        habit["decay"] += (min(fall / excess * 3, 6) - habit["decay"]) * weight / (habit["decay_weight"] + 1e-9)


@inlined
def _end_hour(track: np.void, habit: np.void) -> None:
    if not track["hour_minutes"]:
        return
    habit["hours"] += 1
    excess, hours, hour = track["hour_sum"] / track["hour_minutes"], habit["hours"], track["hour"] % 24
    track["hour_sum"] = track["hour_minutes"] = 0
    track["lows"][int(hours) % 24], track["floor"] = track["means"][2], np.inf
    for low in track["lows"]:
        track["floor"] = min(track["floor"], low)
    habit["base"] += (track["floor"] - habit["base"]) / min(hours + 12, 72)
    habit["usual"] += (excess - habit["usual"]) / min(hours, 240)
    habit["top"] *= 1 - 1 / 480
    # The low side of what this hour of the day brings, such as daylight or traffic.
    low = habit["by_hour"][hour]
    habit["by_hour"][hour] += (excess - low) * (0.5 if excess < low else max(0.06, 0.4 * fading(hours, 24)))


@inlined
def _unit(habit: np.void, sort: int) -> float:
    return float(_UNITS[sort] or max(habit["noise"], 0.01 * habit["top"], 1e-9))


@inlined
def _describe(track: np.void, habit: np.void, sort: int) -> None:
    out, value, means, floor = track["features"], track["value"], track["means"], track["floor"]
    unit, excess = _unit(habit, sort), value - floor
    top = max(habit["top"], 0.5 * excess) + 3 * unit
    out[f.IS_THERE], out[f.ABOVE_FLOOR] = 1, squashed(excess / unit)
    track["level"] = out[f.SHARE_OF_TOP] = max(3 * excess / top, -f.LIMIT)
    if sort == _OTHER:
        return
    out[f.ABOVE_USUAL] = squashed(8 * (means[0] - floor) / (abs(habit["usual"]) + unit))
    out[f.ABOVE_HOUR] = squashed((excess - habit["by_hour"][track["hour"] % 24]) / (unit + 0.02 * top))
    for place in range(len(means)):
        out[f.TRENDS + place] = squashed(3 * ((means[place - 1] if place else value) - means[place]) / unit)
    out[f.PEAK] = squashed((track["peak"] - (value if sort == _CO2 else floor)) / unit)
    for place in range(2):
        out[f.JITTER + place] = squashed(track["jitter"][place] / max(habit["noise"], 0.2 * unit))
    out[f.STEP], out[f.TOP] = 2 * track["step"], squashed(top / unit) / 2
    out[f.NOISE] = squashed(4 * habit["noise"] / unit) if _UNITS[sort] else 0
    out[f.ABOVE_BASE] = squashed((value - habit["base"]) / unit)
    if sort == _ILLUMINANCE:
        out[f.LEVEL] = min(0.6 * np.log(1 + max(value, 0)), f.LIMIT)
        track["level"] = min(0.01 + np.sqrt(max(value, 0)) / 6, f.LIMIT)  # A lamp gives the same lux each day.
    if sort == _CO2:
        out[f.LEVEL], air_change = squashed((value - 420) / 50), air_changes(habit)
        for place in range(3):
            slope = (means[place] - means[place + 1]) * 60 / (_MINUTES[place + 1] - _MINUTES[place])
            out[f.SOURCE + place] = squashed((slope + air_change * (means[place + 1] - floor)) / unit)
        heading_for = means[2] - floor + (means[1] - means[2]) * 3 / air_change
        out[f.SOURCE + 3], out[f.AIR_CHANGE] = squashed(10 * heading_for / top), squashed(4 * air_change)


@inlined
def air_changes(habit: np.void) -> float:
    """An hour. Until decays have been seen, it is that of a usual room."""
    return float((habit["decay"] * habit["decay_weight"] + 0.7 * 0.5) / (habit["decay_weight"] + 0.5))
