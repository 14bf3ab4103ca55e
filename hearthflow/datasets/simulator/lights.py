"""When the residents switch a room's lamp."""

import random
from collections.abc import Iterator, Sequence
from enum import IntEnum
from operator import itemgetter

import numpy as np

from hearthflow.arrays import Array
from hearthflow.datasets.simulator.activities import SLEEP, WALK
from hearthflow.datasets.simulator.chance import Chance
from hearthflow.datasets.simulator.movement import Stay
from hearthflow.datasets.simulator.timeline import MINUTE, Spells

# Factors on a resident's chance of switching on.
WHEN_PASSING, BESIDE_A_SLEEPER, IN_DAYLIGHT = 0.45, 0.2, 0.02


class Cue(IntEnum):
    BEGINS = 0
    CONSIDERS_LAMP = 1
    PASSES_SWITCH = 2
    ENDS = 3


def lit_spells(chance: Chance, stays: Sequence[Stay], daylight: Array) -> Spells:
    """When the lamp is on, given one room's stays in time order. The last end may be infinite."""
    delays, rng = chance.scalars("delays"), chance.scalars("choices")
    cues = [(time, cue, stay) for stay in stays for time, cue in _cues(delays, stay, daylight)]
    present: dict[int, Stay] = {}
    switches: list[float] = []
    for time, cue, stay in sorted(cues, key=itemgetter(0)):
        lit = len(switches) % 2 == 1
        if cue is Cue.BEGINS:
            present[stay.resident] = stay
        elif cue is Cue.ENDS:
            del present[stay.resident]
        elif cue is Cue.CONSIDERS_LAMP and stay.activity is not SLEEP:
            if not lit and rng.random() < _chance_of_switching_on(stay, present, _at(daylight, time)):
                switches.append(time)
        elif lit and not _needed_by_another(stay, present):
            forgets = not _anyone_asleep(present) and rng.random() < stay.habits.forgets_lamp
            if not forgets:
                switches.append(time)
    if len(switches) % 2:
        switches.append(np.inf)
    return Spells(np.array(switches[::2]), np.array(switches[1::2]))


def _cues(rng: random.Random, stay: Stay, daylight: Array) -> Iterator[tuple[float, Cue]]:
    delay = min(stay.habits.switch_delay * rng.lognormvariate(0, 0.35), (stay.end - stay.start) / 2)
    last_moment = stay.end - rng.uniform(0.2, 1)
    yield stay.start, Cue.BEGINS
    yield stay.start + delay, Cue.CONSIDERS_LAMP
    dusk = _dusk(stay, daylight) + rng.uniform(0, 5 * MINUTE)
    if dusk < last_moment:
        yield dusk, Cue.CONSIDERS_LAMP
    if stay.leaves:
        yield last_moment, Cue.PASSES_SWITCH
    yield stay.end, Cue.ENDS


def _dusk(stay: Stay, daylight: Array) -> float:
    """When a stay that began in daylight gets dark."""
    first, last = int(stay.start // MINUTE), int(stay.end // MINUTE)
    if last == first or daylight[first] < stay.habits.dark_below:
        return np.inf
    dark = daylight[first : last + 1] < stay.habits.dark_below
    return (first + int(dark.argmax())) * MINUTE if dark.any() else np.inf


def _chance_of_switching_on(stay: Stay, present: dict[int, Stay], daylight: float) -> float:
    chance = stay.habits.switches_on
    if daylight >= stay.habits.dark_below:
        chance *= IN_DAYLIGHT
    if stay.activity is WALK:
        chance *= WHEN_PASSING
    if _anyone_asleep(present):
        chance *= BESIDE_A_SLEEPER
    return chance


def _anyone_asleep(present: dict[int, Stay]) -> bool:
    return any(stay.activity is SLEEP for stay in present.values())


def _needed_by_another(stay: Stay, present: dict[int, Stay]) -> bool:
    return any(other is not stay and other.activity is not SLEEP for other in present.values())


def _at(series: Array, time: float) -> float:
    return float(series[min(int(time // MINUTE), len(series) - 1)])
