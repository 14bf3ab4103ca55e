"""What each sensor has done lately, and how that is written as a row of bytes."""

import math

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import inlined
from hearthflow.engine.times import DAY, FIRST_MONDAY, SECOND, WEEK
from hearthflow.models.lights.examples import OWN_CHANGES_SINCE, OWN_USE, Trait, doublings, recency

HOME_TRAITS = [
    *[Trait.RUN, Trait.TIME_OF_DAY, Trait.TIME_OF_DAY, *[Trait.DAY_WAVE] * 4, Trait.WEEKEND, Trait.WEEKDAY],
    *[Trait.GAP] * 2,
    *[Trait.BUSY, Trait.BURST, Trait.LULL] * 3,
]
SWITCH_TRAITS = [
    *[Trait.STATE, Trait.WENT_ON, Trait.WENT_OFF, Trait.WENT_ON_BEFORE, Trait.WENT_OFF_BEFORE, Trait.SPELL],
    *[Trait.ACTIVITY] * 3,
    Trait.CHANGES_SINCE,
]
AMBIENT_TRAITS = [Trait.TREND, Trait.HEARD]
ILLUMINANCE_TRAITS = [*AMBIENT_TRAITS, Trait.DARKNESS]
GAP_COLUMN, _FIRST_BUSY = HOME_TRAITS.index(Trait.GAP), HOME_TRAITS.index(Trait.BUSY)

_BUSY_SECONDS = (30.0, 300.0, 3000.0)
_LULL_SECONDS = (120.0, 900.0, 7200.0)  # A silence of this length ends a burst of activity.
_COUNT_SECONDS = (60.0, 600.0, 3600.0, 6 * 3600.0, 3 * 86400.0)  # The last two are shown for lights only.
_TREND_SECONDS, _USUAL_SECONDS = 600.0, 7 * 86400.0

HOME = np.dtype([
    *((name, "i8") for name in ("changed", "changes", "sensor", "run", "next_minute", "heard")),
    ("gaps", "f8", 2), ("busy", "f8", 3), ("burst", "i8", 3), ("lull", "f8", 3),
])  # fmt: skip
SWITCH = np.dtype([
    ("went", "i8", (2, 2)),  # [the last time or the one before, on or off]
    ("counts", "f8", 5), ("spell", "f8"), ("changes_at", "i8", 2), ("column", "i8"), ("on", "?"),
], align=True)  # fmt: skip
MEASURE = np.dtype([
    ("heard", "i8"), ("column", "i8"), ("weights", "f8", 2), ("means", "f8", 2), ("variance", "f8"),
    ("trend", "u1"), ("darkness", "u1"), ("is_lux", "?"),
], align=True)  # fmt: skip


@inlined
def note_change(home: np.void, switches: Array, slot: int, sensor: int, now: int) -> None:
    """`slot` is negative for a sensor without columns. Its `on` is set already."""
    gap = (now - home["changed"]) / SECOND
    home["gaps"][1], home["gaps"][0] = home["gaps"][0], gap
    home["run"] = home["run"] + 1 if sensor == home["sensor"] else 1
    home["changed"], home["changes"], home["sensor"] = now, home["changes"] + 1, sensor
    for scale in range(3):
        home["busy"][scale] = home["busy"][scale] * math.exp(-gap / _BUSY_SECONDS[scale]) + 1
        if gap > _LULL_SECONDS[scale]:
            home["burst"][scale], home["lull"][scale] = now, gap
    for scale in range(len(_COUNT_SECONDS)):
        decay = math.exp(-gap / _COUNT_SECONDS[scale])
        for other in range(len(switches)):
            count = switches[other]["counts"][scale] * decay
            switches[other]["counts"][scale] = (count if count > 1e-6 else 0.0) + (
                other == slot and switches[other]["on"]
            )
    if slot >= 0:
        own, side = switches[slot], int(not switches[slot]["on"])
        own["spell"] = (now - own["went"][0, 1 - side]) / SECOND
        own["went"][1, side], own["went"][0, side] = own["went"][0, side], now
        own["changes_at"][side] = home["changes"]


@inlined
def note_reading(own: np.void, value: float, now: int) -> None:
    gap, value = (now - own["heard"]) / SECOND, min(max(value, -1e30), 1e30)
    own["heard"] = now
    for scale, seconds in enumerate((_TREND_SECONDS, _USUAL_SECONDS)):
        own["weights"][scale] = own["weights"][scale] * math.exp(-gap / seconds) + 1
        own["means"][scale] += (value - own["means"][scale]) / own["weights"][scale]
    own["variance"] += ((value - own["means"][1]) ** 2 - own["variance"]) / own["weights"][1]
    rise = 4 * (value - own["means"][0])
    own["trend"] = 128 + 127 * rise / (abs(rise) + math.sqrt(own["variance"]) + 1e-9)
    own["darkness"] = 255 / (1 + math.sqrt(max(value, 0.0) / 10))


@inlined
def write_home(row: Array, home: np.void, now: int, local: int) -> None:
    turn, weekday = local % DAY / DAY, (local - FIRST_MONDAY) % WEEK // DAY
    row[0], row[1], row[2] = min(home["run"], 255), turn * 256, (turn + 0.5) % 1 * 256
    for wave in range(4):
        row[3 + wave] = 128 + 127 * math.sin(math.tau * (turn * (1 + wave // 2) + wave % 2 / 4))
    row[7], row[8] = 255 * (weekday >= 5), 42 * weekday
    row[GAP_COLUMN], row[GAP_COLUMN + 1] = recency(home["gaps"][0]), recency(home["gaps"][1])
    for scale in range(3):
        first = _FIRST_BUSY + 3 * scale
        row[first], row[first + 1] = _amount(home["busy"][scale]), _since(home["burst"][scale], now)
        row[first + 2] = recency(home["lull"][scale])


@inlined
def write_switch(row: Array, own: np.void, home: np.void, now: int) -> None:
    first = own["column"]
    row[first], row[first + 5] = 255 * own["on"], recency(own["spell"])
    for place in range(4):
        row[first + 1 + place] = _since(own["went"][place // 2, place % 2], now)
    for scale in range(3):
        row[first + 6 + scale] = _amount(own["counts"][scale])
    row[first + 9] = max(255 - 32 * doublings(home["changes"] - own["changes_at"][0]), 0.0)


@inlined
def write_measure(row: Array, own: np.void, now: int) -> None:
    row[own["column"]], row[own["column"] + 1] = own["trend"], _since(own["heard"], now)
    if own["is_lux"]:
        row[own["column"] + 2] = own["darkness"]


@inlined
def write_light(columns: Array, row: Array, own: np.void, home: np.void) -> None:
    """A light's own columns, but for its habits and rates. `row` is written already."""
    for place in range(OWN_USE - 1):
        columns[place] = row[own["column"] + place]
    for scale in range(3):
        columns[OWN_USE - 1 + scale] = _amount(own["counts"][2 + scale])
    columns[OWN_CHANGES_SINCE] = min(20 * doublings(home["changes"] - own["changes_at"][1]), 255.0)


@inlined
def _since(then: int, now: int) -> int:
    return recency((now - then) * (1 / SECOND))


@inlined
def _amount(count: float) -> int:
    return int(min(28 * doublings(count), 255.0))
