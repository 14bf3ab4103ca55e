"""How many people are in one room and next to it, minute by minute, for rooms of every kind of building."""

from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array
from hearthflow.datasets.simulator.timeline import HOUR, MINUTES_A_DAY, Spells

Rng = np.random.Generator
# The range of the share of their waking time at home that people spend there, and of a stay's usual minutes.
_HOME_ROOMS = {
    "bedroom": ((0.005, 0.15), (4, 40)),
    "living": ((0.3, 0.97), (30, 240)),
    "kitchen": ((0.12, 0.8), (15, 100)),
    "bathroom": ((0.02, 0.07), (4, 12)),
    "passage": ((0.005, 0.04), (1, 3)),
    "work": ((0.005, 0.5), (20, 150)),
}


class Use(NamedTuple):
    """Head counts for each minute from a Monday's midnight."""

    awake: Array
    asleep: Array
    nearby: Array
    crowd: float  # The number of people that the room is built for.
    is_home: bool


def draw_use(rng: Rng, kind: str, days: int) -> Use:
    if kind == "classroom":
        return _classroom(rng, days)
    return _office(rng, days) if kind == "work" and rng.random() < 0.85 else _home_room(rng, kind, days)


def switching(rng: Rng, minutes: int, on: float, off: float) -> Array:
    """True and false in turn, for spells of these mean lengths in minutes."""
    pairs = int(3 * minutes / (on + off)) + 20
    ends = (rng.lognormal(-0.4, 0.9, (pairs, 2)) * (off, on)).cumsum() - rng.uniform(0, 2 * (on + off))
    return np.asarray(ends.searchsorted(np.arange(minutes)) % 2 == 1)


def spread(rng: Rng, low: float, high: float) -> float:
    """A draw that is even on a logarithmic scale."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def daily(starts: Array, ends: Array, happens: Array | float = 1.0) -> Array:
    """For each minute, the weight of the spells under way. Each day has one, given in hours from its midnight."""
    midnights = 24 * np.arange(len(starts))
    spells = Spells(
        np.maximum(midnights + starts, 0) * HOUR, np.maximum(midnights + np.maximum(starts, ends), 0) * HOUR
    )
    return np.asarray(spells.per_minute(len(starts) * MINUTES_A_DAY, happens).round())


def _open_days(rng: Rng, days: int, holidays: float) -> Array:
    """How likely each day is to be used."""
    week = np.r_[np.ones(5), (rng.uniform(0.3, 1), rng.uniform(0, 0.7)) if rng.random() < 0.15 else (0.03, 0.02)]
    return np.asarray(np.resize(week, days) * np.where(switching(rng, days, 4, 4 / holidays), rng.uniform(0, 0.3), 1))


def _visits(rng: Rng, days: int, a_day: float, first: float, last: float, hours: float) -> Array:
    starts = rng.uniform(first, last, days)
    return daily(starts, starts + rng.exponential(hours, days), 1.0 * (rng.random(days) < a_day))


def _office(rng: Rng, days: int) -> Use:
    people, open_days = int(spread(rng, 1, 14)), _open_days(rng, days, 0.1)
    arrive, leave, lunch = rng.normal(8.7, 0.8), rng.normal(17.3, 1.0), rng.normal(12.5, 0.5)
    attendance, together, late = rng.uniform(0.35, 1), rng.random(), rng.random() < 0.2
    lunches, at_desks = lunch + rng.normal(0, 0.3, days), []
    for _ in range(people + 6):  # The last six work next door.
        come, go = arrive + rng.normal(0, 0.4), leave + rng.normal(0, 0.6) + late * rng.exponential(2)
        half = rng.choice(3, days, p=(0.8, 0.1, 0.1))
        starts = np.where(half == 1, lunch + 1, come) + rng.normal(0, 0.4, days)
        ends = np.where(half == 2, lunch, go) + rng.normal(0, 0.7, days)
        there = daily(starts, ends, 1.0 * (rng.random(days) < attendance * open_days)) > 0
        away = lunches + rng.normal(0, 0.7 * (1 - together), days)
        there &= daily(away, away + rng.uniform(0.4, 1.3, days), 1.0 * (rng.random(days) < 0.4 + 0.6 * together)) == 0
        at_desks.append(there & ~switching(rng, len(there), spread(rng, 6, 50), spread(rng, 100, 400)))
    awake = np.sum(at_desks[:people], axis=0) + _visits(rng, days, 0.2, 6, 21, 0.15)
    return Use(awake, 0 * awake, np.mean(at_desks[people:], axis=0) * people, people * attendance, False)


def _classroom(rng: Rng, days: int) -> Use:
    seats, load, open_days = spread(rng, 4, 40), rng.uniform(0.15, 0.9), _open_days(rng, days, 0.3)
    first, evenings, lingering = rng.normal(8.6, 0.6), rng.random() ** 2, rng.random()
    is_used = rng.random(days) < open_days * rng.uniform(0.6, 1.2)
    awake = _visits(rng, days, 0.2, 6, 21, 0.15)
    for session in range(6):
        starts = first + 2.1 * session + rng.normal(0, 0.4, days)
        held = is_used & (rng.random(days) < load * (evenings if session > 3 else 1))
        awake += daily(starts, starts + rng.uniform(0.8, 2.4, days), held * np.ceil(seats * rng.random(days) ** 2))
    for _ in range(3):
        few = _visits(rng, days, lingering * 0.7, 8, 19, rng.uniform(0.5, 4))
        awake += few * is_used.repeat(MINUTES_A_DAY)
    nearby = daily(np.full(days, first), rng.normal(18, 1, days), np.ceil(open_days * seats * rng.random(days) / 2))
    return Use(awake, 0 * awake, nearby, seats / 2, False)


def _home_room(rng: Rng, kind: str, days: int) -> Use:
    people, (shares, lengths) = rng.choice([1, 1, 2, 2, 2, 3, 4]), _HOME_ROOMS[kind]
    share, length = spread(rng, *shares), spread(rng, *lengths)
    share = sum(shares) - share if kind == "living" else share
    is_weekend, is_away = np.arange(days) % 7 >= 5, switching(rng, days, 2, spread(rng, 15, 200))
    rises = rng.normal(7.1, 0.8) + is_weekend * rng.uniform(0, 2) + rng.normal(0, 0.3, days)
    retires = rng.normal(23.1, 0.9) + np.roll(is_weekend, -1) * rng.uniform(0, 1.2) + rng.normal(0, 0.45, days)
    minutes, at_home = days * MINUTES_A_DAY, ~np.roll(is_away.repeat(MINUTES_A_DAY), 14 * 60)
    common, (awake, asleep, nearby) = switching(rng, minutes, length, length * (1 / share - 1)), np.zeros((3, minutes))
    outings = _visits(rng, days, 0.35, 9, 19, 2.5) > 0
    for person in range(people):
        is_up = daily(rises + rng.normal(0, 0.25, days), retires + rng.normal(0, 0.25, days)) > 0
        leaves = rises + rng.uniform(0.6, 1.6, days)
        works = ~is_weekend & (rng.random(days) < rng.choice([0.05, 0.6, 0.95, 0.95]))
        is_out = daily(leaves, leaves + rng.normal(8.5, 1.3, days), 1.0 * works) > 0
        is_in = is_up & at_home & ~is_out & ~outings & (_visits(rng, days, 0.4, 9, 19, 1.5) == 0)
        alone = switching(rng, minutes, length, length * (1 / share - 1))
        here = is_in & np.where(switching(rng, minutes, 600, 300), common, alone)
        sleeps_here = ~is_up & at_home & (kind == "bedroom" and person < 2)
        awake += here | (is_in & (kind in ("bedroom", "bathroom")) & ~(np.roll(is_up, 8) & np.roll(is_up, -8)))
        asleep += sleeps_here
        nearby += (is_in & ~here) + 0.6 * (~is_up & at_home & ~sleeps_here)
    awake += (awake > 0) * _visits(rng, days, 0.1 * (kind == "living"), 11, 19, 2) * 3
    return Use(awake, asleep, nearby, min(people, 2), True)
