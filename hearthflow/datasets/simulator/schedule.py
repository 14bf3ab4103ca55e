"""From habits to what one resident does, and where, day after day."""

import random
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from hearthflow.datasets.simulator.activities import (
    AWAY,
    COOK,
    DESK,
    DRESS,
    EAT,
    POTTER,
    SHOWER,
    SLEEP,
    TOILET,
    Activity,
)
from hearthflow.datasets.simulator.floor_plan import HALLWAY, KITCHEN, OUTSIDE
from hearthflow.datasets.simulator.habits import Habits
from hearthflow.datasets.simulator.timeline import DAY, HOUR, MINUTE

DAY_OFF_SHARE, ERRAND_SHARE = 0.05, 0.6


class Task(NamedTuple):
    """It begins when the task before it ends."""

    end: float
    room: str
    activity: Activity
    habits: Habits


def draw_schedule(rng: random.Random, habits_by_day: Sequence[Habits], start: date) -> list[Task]:
    """Everyone is asleep at the first midnight."""
    tasks = [Task(MINUTE, habits_by_day[0].bedroom, SLEEP, habits_by_day[0])]
    for day, habits in enumerate(habits_by_day):
        _Day(rng, habits, day * DAY, tasks).live(weekday=(start.weekday() + day) % 7)
    return tasks


class _Day:
    """Appends one day's tasks, from the night's sleep to the next bedtime."""

    def __init__(self, rng: random.Random, habits: Habits, midnight: float, tasks: list[Task]) -> None:
        self.rng, self.habits, self.midnight, self.tasks = rng, habits, midnight, tasks

    @property
    def now(self) -> float:
        return self.tasks[-1].end

    def live(self, weekday: int) -> None:
        habits = self.habits
        works = weekday < 5 and habits.job != "retired" and self.rng.random() > DAY_OFF_SHARE
        self.sleep(self.around(habits.wakes_at + (habits.weekend_lie_in if weekday >= 5 else 0)))
        self.get_up()
        if not works:
            self.day_off()
        elif habits.job == "commuter":
            self.go_out(self.rng.gauss(habits.hours_at_work, 0.4) * 60)
        else:
            self.work_at_home()
        self.dine()
        if weekday in habits.evenings_out and self.rng.random() < 0.85:
            self.go_out(self.roughly(110))
        late_night = habits.weekend_lie_in / 2 if weekday in (4, 5) else 0
        self.relax(self.around(habits.wakes_at + habits.hours_awake + late_night))
        self.go_to_bed()

    def sleep(self, alarm: float) -> None:
        habits = self.habits
        # Trips start after midnight, so that a day's habits never reach into the day before.
        trip = max(self.now, self.midnight)
        while (trip := trip + self.rng.expovariate(habits.night_trips / (7 * HOUR))) < alarm - HOUR / 2:
            self.do_until(SLEEP, habits.bedroom, trip)
            self.do(TOILET, habits.bathroom, 3)
            if self.rng.random() < 0.15:
                self.do(POTTER, KITCHEN, 2)
        self.do_until(SLEEP, habits.bedroom, alarm)

    def get_up(self) -> None:
        habits = self.habits
        self.do(DRESS, habits.bedroom, 1.5)
        self.do(TOILET, habits.bathroom, 4)
        if habits.showers_in_morning:
            self.do(SHOWER, habits.bathroom, 9)
        self.do(DRESS, habits.bedroom, 6)
        self.have_meal(cooking=6, eating=13)
        self.do(TOILET, habits.bathroom, 3)

    def day_off(self) -> None:
        lunchtime = self.habits.wakes_at + 5.5
        self.maybe_run_errand(lunchtime - 3, lunchtime - 1)
        self.relax(self.around(lunchtime))
        self.have_meal(cooking=14, eating=20)
        self.maybe_run_errand(lunchtime + 1, lunchtime + 3.5)

    def maybe_run_errand(self, earliest: float, latest: float) -> None:
        if self.rng.random() < ERRAND_SHARE:
            self.relax(self.around(self.rng.uniform(earliest, latest)))
            self.go_out(self.roughly(90))

    def work_at_home(self) -> None:
        self.work_at_desk(self.now + self.habits.hours_at_work / 2 * HOUR)
        self.have_meal(cooking=12, eating=20)
        self.work_at_desk(self.now + self.habits.hours_at_work / 2 * HOUR)

    def work_at_desk(self, until: float) -> None:
        while self.now < until - 10 * MINUTE:
            self.do_until(DESK, self.habits.desk_room, min(self.now + self.roughly(55) * MINUTE, until))
            if self.rng.random() < 0.5:
                self.do(POTTER, KITCHEN, 4)
            else:
                self.do(TOILET, self.habits.day_bathroom, 3)

    def dine(self) -> None:
        dinner = self.around(self.habits.dines_at)
        if self.rng.random() < self.habits.cooks:
            self.relax(dinner - 30 * MINUTE)
            self.have_meal(cooking=30, eating=28)
        else:
            self.relax(dinner)
            self.do(EAT, self.habits.dining_room, 28)
        self.do(POTTER, KITCHEN, 8)

    def go_to_bed(self) -> None:
        if not self.habits.showers_in_morning:
            self.do(SHOWER, self.habits.bathroom, 9)
        self.do(TOILET, self.habits.bathroom, 5)
        self.do(DRESS, self.habits.bedroom, 5)

    def have_meal(self, cooking: float, eating: float) -> None:
        self.do(COOK, KITCHEN, cooking)
        self.do(EAT, self.habits.dining_room, eating)

    def go_out(self, minutes: float) -> None:
        self.do(DRESS, HALLWAY, 1.2)
        self.do_until(AWAY, OUTSIDE, self.now + minutes * MINUTE)
        self.do(DRESS, HALLWAY, 0.8)

    def relax(self, until: float) -> None:
        pastimes, likings = list(self.habits.likings), list(self.habits.likings.values())
        while self.now < until - MINUTE:
            pastime = self.rng.choices(pastimes, likings)[0]
            end = min(self.now + self.roughly(pastime.minutes) * MINUTE, until)
            toilet_chance = (end - self.now) / (3 * HOUR)
            self.do_until(pastime.activity, pastime.room, end)
            if self.rng.random() < toilet_chance:
                self.do(TOILET, self.habits.day_bathroom, 3)

    def do(self, activity: Activity, room: str, minutes: float) -> None:
        self.do_until(activity, room, self.now + self.roughly(minutes) * MINUTE)

    def do_until(self, activity: Activity, room: str, end: float) -> None:
        if end > self.now:
            self.tasks.append(Task(end, room, activity, self.habits))

    def roughly(self, minutes: float) -> float:
        return minutes * self.rng.lognormvariate(0, 0.35)

    def around(self, hour: float) -> float:
        return self.midnight + self.rng.gauss(hour, self.habits.irregularity) * HOUR
