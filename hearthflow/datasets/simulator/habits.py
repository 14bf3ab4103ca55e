"""Each resident's habits, how they drift, and how they change at a stroke."""

import math
import random
from dataclasses import dataclass, replace
from typing import Literal

from hearthflow.datasets.simulator.activities import DESK, POTTER, READ, WATCH, Activity
from hearthflow.datasets.simulator.chance import Chance
from hearthflow.datasets.simulator.floor_plan import KITCHEN, LIVING_ROOM, FloorPlan
from hearthflow.datasets.simulator.timeline import wandering

Job = Literal["commuter", "home worker", "retired"]
JOB_SHARES: dict[Job, float] = {"commuter": 0.7, "home worker": 0.15, "retired": 0.15}
DRIFT_HOURS, DRIFT_MEMORY_DAYS = 0.5, 60.0


@dataclass(frozen=True)
class Pastime:
    activity: Activity
    room: str
    minutes: float


@dataclass(frozen=True)
class Habits:
    """One resident on one day. Clock times are in hours."""

    job: Job
    bedroom: str
    bathroom: str
    day_bathroom: str
    desk_room: str
    dining_room: str
    wakes_at: float
    dines_at: float
    hours_awake: float
    hours_at_work: float
    weekend_lie_in: float
    irregularity: float  # The spread of clock times from day to day.
    evenings_out: frozenset[int]  # Monday is 0.
    night_trips: float
    showers_in_morning: bool
    cooks: float  # The chance of cooking dinner.
    likings: dict[Pastime, float]
    pace: float  # Metres a second.
    dark_below: float  # The daylight, on the light sensors' scale, under which a lamp is wanted.
    switches_on: float  # The chance of then using it.
    forgets_lamp: float
    switch_delay: float  # Seconds from the doorway to the switch.


def habits_by_day(chance: Chance, plan: FloorPlan, resident: int, days: int, change_on: int | None) -> list[Habits]:
    own = chance.of(resident)
    dinner_time = chance.scalars("dinner").uniform(18, 20)
    before = _draw_habits(own.scalars("before"), plan, plan.bedrooms[resident], dinner_time)
    # One shift for the household, so that the residents' changes do not cancel out.
    shift = chance.scalars("shift").choice([-1.5, 2.0, 2.5, 3.0])
    after = _changed(own.scalars("after"), plan, before, shift)
    clock_drift = DRIFT_HOURS * wandering(own.arrays("clock"), days, DRIFT_MEMORY_DAYS)
    taste_drift = 0.5 * wandering(own.arrays("taste"), days, DRIFT_MEMORY_DAYS)
    return [
        _drifted(before if change_on is None or day < change_on else after, hours, taste)
        for day, (hours, taste) in enumerate(zip(clock_drift.tolist(), taste_drift.tolist(), strict=True))
    ]


def _draw_habits(rng: random.Random, plan: FloorPlan, bedroom: str, dinner_time: float) -> Habits:
    desk_room = rng.choice(plan.named("office") or [bedroom, LIVING_ROOM])
    pastimes = [
        (Pastime(WATCH, LIVING_ROOM, 45), 3.0),
        (Pastime(DESK, desk_room, 35), 1.5),
        (Pastime(READ, LIVING_ROOM, 30), 1.0),
        (Pastime(READ, bedroom, 25), 0.7),
        (Pastime(POTTER, KITCHEN, 4), 2.0),
        *((Pastime(POTTER, room, 4), 0.2) for room in plan.rooms),
    ]
    likings = dict.fromkeys((pastime for pastime, _ in pastimes), 0.0)
    for pastime, popularity in pastimes:
        likings[pastime] += popularity * rng.lognormvariate(0, 0.7)
    return Habits(
        job=rng.choices(list(JOB_SHARES), list(JOB_SHARES.values()))[0],
        bedroom=bedroom,
        bathroom=plan.nearest("bathroom", bedroom),
        day_bathroom=plan.nearest("bathroom", LIVING_ROOM),
        desk_room=desk_room,
        dining_room=(plan.named("dining") or [rng.choice([KITCHEN, KITCHEN, LIVING_ROOM])])[0],
        wakes_at=rng.uniform(6, 7.8),
        dines_at=dinner_time,
        hours_awake=rng.uniform(15.5, 17),
        hours_at_work=rng.uniform(7.5, 9.5),
        weekend_lie_in=rng.uniform(0.7, 2),
        irregularity=rng.uniform(0.1, 0.4),
        evenings_out=frozenset(rng.sample(range(7), rng.randint(0, 2))),
        night_trips=rng.uniform(0.1, 1.2),
        showers_in_morning=rng.random() < 0.65,
        cooks=rng.uniform(0.3, 0.95),
        likings=likings,
        pace=rng.uniform(0.6, 1.1),
        dark_below=rng.uniform(10, 24),
        switches_on=rng.uniform(0.75, 0.98),
        forgets_lamp=rng.uniform(0.02, 0.15),
        switch_delay=rng.uniform(1.5, 4),
    )


def _changed(rng: random.Random, plan: FloorPlan, old: Habits, shift: float) -> Habits:
    """A new job, other hours, and tastes drawn afresh."""
    return replace(
        _draw_habits(rng, plan, old.bedroom, old.dines_at + shift),
        job="home worker" if old.job == "commuter" else "commuter",
        wakes_at=old.wakes_at + shift,
        showers_in_morning=not old.showers_in_morning,
        pace=old.pace,
    )


def _drifted(habits: Habits, hours: float, taste: float) -> Habits:
    """The day moves by `hours`, and `taste` tilts free time towards the living room or away from it."""
    return replace(
        habits,
        wakes_at=habits.wakes_at + hours,
        dines_at=habits.dines_at + hours / 2,
        likings={
            pastime: liking * math.exp(taste) if pastime.room == LIVING_ROOM else liking
            for pastime, liking in habits.likings.items()
        },
    )
