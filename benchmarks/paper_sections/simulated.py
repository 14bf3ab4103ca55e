"""Tables from the home simulator, for the tests that no public data allows."""

from datetime import date
from functools import cache

import numpy as np
import pandas as pd

from hearthflow.datasets import simulate

DAYS = 28
NODES = {"a": "LivingRoom", "b": "Kitchen", "c": "Hallway"}
_TYPES = {
    "co2": "Simulated-CO2",
    "temperature": "Control4-Temperature",
    "humidity": "Simulated-Humidity",
    "sound": "Simulated-Sound",
}
# Decibels above the noise floor. They are as far apart as the paper's -67, -60 and -50 dBFS.
_THRESHOLDS = {"peaks_quiet": 3, "peaks_medium": 10, "peaks_loud": 20}


@cache
def _home():
    return simulate(days=DAYS, seed=0, start=date(2023, 1, 30))


def _table(room, every, columns):
    """`columns` are (heading, kind, the room of the sensor). Each has its latest reading."""
    counts, events = _home().occupancy(every)[room], _home().events
    table = pd.DataFrame(index=counts.index)
    for heading, kind, place in columns:
        own = events[(events.room == place) & (events.type == _TYPES[kind])].drop_duplicates("time")
        table[heading] = own.set_index("time").message.astype(float).reindex(counts.index, method="ffill")
    return table.assign(occupied=counts.clip(upper=1)).dropna()


def _air(room):
    return _table(room, "15min", [(kind, kind, room) for kind in ("co2", "temperature", "humidity")])


def _nodes():
    columns = [(f"{kind}_{node}", kind, room) for node, room in NODES.items() for kind in ("co2", "sound")]
    return _table("LivingRoom", "5min", columns)


def _with_peaks():
    """The simulator has levels only, so the counts are drawn at a rate that rises as the level passes a threshold."""
    table = _table("LivingRoom", "5min", [(kind, kind, "LivingRoom") for kind in ("co2", "sound")])
    above, chance = table.sound - table.sound[:288].quantile(0.1), np.random.default_rng(0)
    return table.assign(
        **{name: chance.poisson(30 / (1 + np.exp((own - above) / 2))) for name, own in _THRESHOLDS.items()}
    )


TABLES = {
    "simulated_bedroom": lambda: _air("Bedroom"),
    "simulated_livingroom": lambda: _air("LivingRoom"),
    "nodes_livingroom": _nodes,
    "peaks_livingroom": _with_peaks,
}
