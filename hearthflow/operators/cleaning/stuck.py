"""The operator `stuck`."""

from datetime import timedelta
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from hearthflow.arrays import Array, grown
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.batch import Batch, Origin
from hearthflow.engine.context import Context
from hearthflow.engine.messages import UNAVAILABLE
from hearthflow.engine.parameters import PositiveDuration
from hearthflow.engine.sensors import IS_TWO_STATE, Sensors
from hearthflow.engine.times import NEVER, micros
from hearthflow.operators.selection import Derived, Selective
from hearthflow.operators.shared.merging import figures, merged
from hearthflow.operators.shared.pending import CANCELS, IGNORED, Pending

WATCHED = ("motion", "temperature", "humidity", "co2", "sound")
FEWEST_SPELLS = 3

_SPELL = np.dtype(
    [
        *[(name, "i8") for name in ("first_seen", "start", "limit", "outage_start")],
        ("reading", "f8"),
        *[(name, "?") for name in ("seen", "in_outage")],
    ],
    align=True,
)
# The longest spells of this period and of the one before, so that what is old is forgotten.
HABIT = np.dtype([(name, "i8") for name in ("longest", "longest_before", "period_start", "in_period", "spells")])


class SpellRule(NamedTuple):
    factor: float
    at_least: int
    warm_up: int
    memory: int
    zero: bool


class Stuck(Selective):
    """Emit `SENSOR/stuck` 1 when a sensor keeps one reading far longer than it ever does, and 0 when that ends.

    A spell is the time for which a reading stays the same, not counting outages. Each sensor is measured against
    its own longest recent spell, so a corridor's sensor is flagged after a time that is normal for a bedroom's.
    A flagged spell is learned only up to the limit that it broke. The readings pass on. By default it watches
    motion, temperature, humidity, CO2 and sound.

    - `factor`: how many times the longest recent spell is too long.
    - `at_least`: no shorter spell is flagged.
    - `warm_up`: a spell that starts within this time of a sensor's first reading is only learned.
    - `memory`: a spell is remembered for at least this long, and about twice that at most.
    - `zero`: also watch spells at off or 0, against their own kind. An empty home will then set it off.
    - `mask`: make a sensor unavailable while it is flagged.

    >>> from hearthflow.testing import feed
    >>> usual = [(f"2024-01-0{day} 08:0{minute}", "pir", 1 - minute) for day in (2, 3, 4) for minute in (0, 1)]
    >>> feed(Stuck(), [*usual, ("2024-01-04 22:00", "pir", "on"), ("2024-01-05 07:00", "pir", "off")])[-3:-1]
    [('2024-01-04T22:30:00', 'pir/stuck', 1.0), ('2024-01-05T07:00:00', 'pir/stuck', 0.0)]
    """

    TAKES_LABELS = False

    factor: Annotated[float, Field(ge=1, le=1000)] = 4
    at_least: PositiveDuration = timedelta(minutes=30)
    warm_up: PositiveDuration = timedelta(days=2)
    memory: PositiveDuration = timedelta(days=30)
    zero: bool = False
    mask: bool = False

    def setup(self) -> None:
        super().setup()
        self._spells = np.zeros(0, _SPELL)
        self._habits = np.zeros((0, 2), HABIT)  # At zero, and at any other reading.
        self._alarms, self._flags = Pending(), Derived()

    def by_default(self, sensors: Sensors, code: int) -> bool:
        return sensors.kinds[code] in WATCHED

    def on_batch(self, batch: Batch, ctx: Context) -> Batch:
        sensors = ctx.home.sensors
        self._spells, self._habits = grown(self._spells, len(sensors)), grown(self._habits, len(sensors))
        rule = SpellRule(
            float(self.factor), micros(self.at_least), micros(self.warm_up), micros(self.memory), self.zero
        )
        due, still_stuck, clears = _watch(
            batch.time, batch.sensor, batch.value, self.chosen(ctx), sensors.roles, rule, self._spells, self._habits
        )
        alarms = self._alarms.release(batch, due, ctx)
        if self.mask and still_stuck.any():
            value, message = (
                np.where(still_stuck, np.nan, batch.value),
                np.where(still_stuck, UNAVAILABLE, batch.message),
            )
            batch = batch.replace(value=value, message=message)
        if not (len(alarms) or clears.any()):
            return batch
        raised = self._flagged(alarms, 1, ctx)
        if self.mask:
            masks = figures(alarms.time, alarms.sensor, np.full(len(alarms), np.nan), Origin.DEVICE)
            each_after_its_flag = np.arange(len(alarms))
            raised = merged(raised, masks, (each_after_its_flag, each_after_its_flag))
        rows = clears.nonzero()[0]
        cleared = self._flagged(batch.take(rows), 0, ctx)
        return merged(raised, merged(cleared, batch, (rows, np.arange(len(batch)))))

    def _flagged(self, events: Batch, flag: int, ctx: Context) -> Batch:
        sensors = ctx.home.sensors
        codes = self._flags.codes(
            events, ctx, lambda code: ctx.claim(f"{sensors.names[code]}/stuck", "feature", sensors.rooms[code])
        )
        return Batch(events.time, codes, flag)


@inlined
def learn_spell(habit: np.void, length: int, now: int, memory: int) -> None:
    if now - habit["period_start"] >= memory and habit["in_period"] >= FEWEST_SPELLS:
        habit["longest_before"], habit["longest"], habit["in_period"] = habit["longest"], 0, 0
    if habit["in_period"] == 0:
        habit["period_start"] = now
    habit["longest"] = max(habit["longest"], length)
    habit["in_period"] += 1
    habit["spells"] += 1


@inlined
def spell_limit(habit: np.void, reading: float, known_for: int, rule: SpellRule) -> int:
    if habit["spells"] < FEWEST_SPELLS or known_for < rule.warm_up or (reading == 0 and not rule.zero):
        return NEVER
    return max(rule.at_least, int(min(rule.factor * max(habit["longest"], habit["longest_before"]), NEVER / 2)))


@kernel
def _watch(
    time: Array, sensor: Array, value: Array, chosen: Array, roles: Array, rule: SpellRule, spells: Array, habits: Array
) -> tuple[Array, Array, Array]:
    """For each message: when its spell becomes too long, whether it comes while it is, and whether it ends that."""
    due, still_stuck, clears = (
        np.empty(len(time), np.int64),
        np.zeros(len(time), np.bool_),
        np.zeros(len(time), np.bool_),
    )
    for row in range(len(time)):
        code, now, reading, due[row] = sensor[row], time[row], value[row], CANCELS
        own = spells[code]
        length = (own["outage_start"] if own["in_outage"] else now) - own["start"]
        stuck = own["seen"] and length >= own["limit"]
        if not chosen[code]:
            clears[row], own["seen"] = stuck, False
            continue
        if reading != reading:
            own["outage_start"], own["in_outage"] = own["start"] + length, True
            continue
        if roles[code] & IS_TWO_STATE:
            reading = 1.0 if reading > 0 else 0.0
        if own["seen"] and reading == own["reading"]:
            own["start"], still_stuck[row] = now - length, stuck
        else:
            if own["seen"]:
                learn_spell(habits[code, int(own["reading"] != 0)], min(length, own["limit"]), now, rule.memory)
            else:
                own["seen"], own["first_seen"] = True, now
            own["limit"] = spell_limit(habits[code, int(reading != 0)], reading, now - own["first_seen"], rule)
            own["start"], own["reading"], clears[row] = now, reading, stuck
        own["in_outage"] = False
        if own["limit"] != NEVER:
            due[row] = IGNORED if still_stuck[row] else own["start"] + own["limit"]
    return due, still_stuck, clears
