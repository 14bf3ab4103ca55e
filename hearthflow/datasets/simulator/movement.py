"""From a schedule to an unbroken path through adjoining rooms."""

import math
import random
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from hearthflow.datasets.simulator.activities import WALK, Activity
from hearthflow.datasets.simulator.floor_plan import FloorPlan
from hearthflow.datasets.simulator.habits import Habits
from hearthflow.datasets.simulator.schedule import Task
from hearthflow.datasets.simulator.timeline import Spells

SHORTEST_TASK = 15  # Seconds, when the walk has used up a task's time.


class Stay(NamedTuple):
    """One resident doing one thing in one room, or outside."""

    start: float
    end: float
    resident: int
    room: str
    activity: Activity
    habits: Habits
    leaves: bool  # False if the resident's next stay is in the same room.


def walk(rng: random.Random, plan: FloorPlan, resident: int, tasks: Sequence[Task]) -> list[Stay]:
    route = cache(plan.route)
    stays = []
    now = 0.0
    for task, following in zip(tasks, [*tasks[1:], tasks[-1]], strict=True):
        end = max(task.end, now + SHORTEST_TASK)
        leaves = following.room != task.room
        stays.append(Stay(now, end, resident, task.room, task.activity, task.habits, leaves))
        now = end
        for room in route(task.room, following.room)[1:-1]:
            metres = 1.5 + math.sqrt(plan.rooms[room].area)
            end = now + metres / task.habits.pace * rng.uniform(0.8, 1.4)
            stays.append(Stay(now, end, resident, room, WALK, task.habits, leaves=True))
            now = end
    return stays


def spells_of(stays: Sequence[Stay]) -> Spells:
    return Spells(np.array([stay.start for stay in stays]), np.array([stay.end for stay in stays]))
