"""Counts turn-ons, and scores any pipeline's `LIGHT/turn_on` chances against them.

A light is scored at each change of another activity sensor while it is off, by its latest chance. The label
is a turn-on within two minutes. Left out are instants under a second before a turn-on, which give no time to
act, and those up to the light's median turn-on, while a model is still learning.
"""

from dataclasses import dataclass

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import kernel
from hearthflow.engine.changes import by_machine
from hearthflow.engine.engine import Step
from hearthflow.engine.home import Home
from hearthflow.engine.times import BEFORE_ALL, DAY, NEVER, SECOND
from hearthflow.evaluation.instants import Instants
from hearthflow.evaluation.metrics import CHANCE_BINS, average_precision, chance_bins
from hearthflow.operators.lights import HORIZON
from hearthflow.spool import Spool

LEAD = SECOND
MIN_TURN_ONS = 20
ALARM_CHANCE = 0.5

_TALLY = np.dtype([(name, "i8") for name in ("next", "quiet_until", "false_alarms", "caught", "last_caught")])
_LIGHTS_PER_PASS = 64  # Bounds the memory of the counts in a home with very many lights.


@dataclass(frozen=True)
class LightScore:
    """How one light was predicted after `scored_from`. A figure is None where nothing defines it.

    An alarm is a chance of at least ALARM_CHANCE, at most once in two minutes. `caught` is the share of
    turn-ons that had such a chance in the two minutes before them.
    """

    turn_ons: int
    scored_from: str | None = None
    instants: int = 0
    base_rate: float | None = None
    ap: float | None = None
    caught: float | None = None
    false_alarms_a_day: float | None = None


class LightScorer:
    """Watches a run's steps. The median turn-on is known only at the end, so the instants are spooled."""

    def __init__(self, home: Home, spool: Spool) -> None:
        self._home, self._spool = home, spool
        self._instants = Instants(home, spool)

    def watch(self, step: Step) -> None:
        self._instants.watch(step)

    def scores(self, end: int) -> dict[str, LightScore]:
        """The scores of a run whose last event came at `end`."""
        self._instants.close()
        sensors = self._home.sensors
        lights = sorted(self._instants.lights(), key=sensors.names.__getitem__)
        if not self._spool.rows:
            return {sensors.names[light]: LightScore(len(self._instants.turn_ons(light)[0])) for light in lights}
        scores = []
        for first in range(0, len(lights), _LIGHTS_PER_PASS):
            scores += self._score(lights[first : first + _LIGHTS_PER_PASS], end)
        return {sensors.names[light]: score for light, score in zip(lights, scores, strict=True)}

    def notes(self) -> list[str]:
        sensors = self._home.sensors
        return [
            f"{sensors.names[code]!r} looked like a light until its readings made it {sensors.kinds[code]}. "
            "If it is a dimmer, give it the kind 'light' in a home file (--home)."
            for code in self._instants.mistaken_for_lights()
        ]

    def _score(self, lights: list[int], end: int) -> list[LightScore]:
        turn_ons = [self._instants.turn_ons(light) for light in lights]
        medians = np.array([_median(times) for times, _ in turn_ons])
        # All lights' turn-ons in one array, each light's closed by NEVER.
        all_times = np.concatenate([part for times, _ in turn_ons for part in (times, [NEVER])])
        all_origins = np.concatenate([part for _, origins in turn_ons for part in (origins, np.zeros(1, np.uint8))])
        tallies = np.zeros(len(lights), _TALLY)
        tallies["next"] = np.cumsum([0, *(len(times) + 1 for times, _ in turn_ons[:-1])])
        tallies["quiet_until"] = tallies["last_caught"] = BEFORE_ALL
        slots = np.full(len(self._home.sensors), -1)
        slots[lights] = range(len(lights))
        counts = np.zeros((len(lights), CHANCE_BINS, 2), np.int64)
        for block in range(len(self._spool.rows)):
            time, light, chance = self._spool.read(block)
            if time[-1] > medians.min():
                bins = chance_bins(chance)
                _label(time, slots.take(light), chance, bins, medians, all_times, all_origins, tallies, counts)
        return [self._summarise(*own, end) for own in zip(turn_ons, medians.tolist(), tallies, counts, strict=True)]

    def _summarise(
        self, turn_ons: tuple[Array, Array], median: int, tally: np.void, counts: Array, end: int
    ) -> LightScore:
        times, origins = turn_ons
        instants = int(counts.sum())
        if not instants:
            return LightScore(len(times))
        later = sum(
            count
            for origin, count in enumerate(np.bincount(origins[times > median]).tolist())
            if not by_machine(origin)
        )
        return LightScore(
            turn_ons=len(times),
            scored_from=self._home.zone.to_datetime(median).isoformat(),
            instants=instants,
            base_rate=int(counts[:, 1].sum()) / instants,
            ap=average_precision(counts),
            caught=int(tally["caught"]) / later if later else None,
            false_alarms_a_day=int(tally["false_alarms"]) * DAY / (end - median),
        )


def mean_ap(scores: dict[str, LightScore]) -> float | None:
    """The mean over the lights that have enough turn-ons to be judged."""
    judged = [score.ap or 0.0 for score in scores.values() if score.instants and score.turn_ons >= MIN_TURN_ONS]
    return sum(judged) / len(judged) if judged else None


def _median(times: Array) -> int:
    return int(times[(len(times) - 1) // 2] + times[len(times) // 2]) // 2 if len(times) else NEVER


@kernel
def _label(
    time: Array,
    slot: Array,
    chance: Array,
    bins: Array,
    medians: Array,
    turn_ons: Array,
    origins: Array,
    tallies: Array,
    counts: Array,
) -> None:
    for row in range(len(time)):
        if slot[row] < 0 or time[row] <= medians[slot[row]]:
            continue
        own = tallies[slot[row]]
        while turn_ons[own["next"]] <= time[row]:
            own["next"] += 1
        wait = turn_ons[own["next"]] - time[row]
        comes_true = wait <= HORIZON
        if wait < LEAD or (comes_true and by_machine(origins[own["next"]])):
            continue
        counts[slot[row], bins[row], int(comes_true)] += 1
        if chance[row] < ALARM_CHANCE:
            continue
        if comes_true:
            own["caught"] += own["last_caught"] != own["next"]
            own["last_caught"] = own["next"]
        if time[row] >= own["quiet_until"]:
            own["quiet_until"] = time[row] + HORIZON
            own["false_alarms"] += not comes_true
