"""Small logs with a habit that a model should find."""

import random
from datetime import datetime, timedelta

import pandas as pd

import hearthflow as hf

START = datetime(2024, 1, 1)
DAY = 86_400


def visits(days, *, cue="door", rounds=8, delay=10, first_day=0, seed=0, light="light.hall", origin=hf.Origin.DEVICE):
    """The door and the window open at random times. The `cue` is followed by the light, and the other never is."""
    chance, other = random.Random(seed), {"door": "window", "window": "door"}[cue]
    log = [(first_day * DAY, name, "off") for name in (light, "door", "window")]
    for slot in range(first_day * rounds, (first_day + days) * rounds):
        start = (slot + chance.uniform(0.01, 0.3)) * DAY / rounds
        log += [(start, cue, "on"), (start + delay, light, "on", origin), (start + 200, cue, "off")]
        later = start + 500 + chance.uniform(0, 0.4 * DAY / rounds)
        log += [(start + 300, light, "off"), (later, other, "on"), (later + 200, other, "off")]
    return log


def frame(log):
    rows = [(START + timedelta(seconds=time), sensor, state) for time, sensor, state, *_ in log]
    return pd.DataFrame(sorted(rows, key=lambda row: row[0]), columns=["time", "sensor", "state"])


def chances_after(result, log, sensor, light="light.hall"):
    """The light's chance each time that the sensor went on."""
    rows, output = frame(log), result.to_pandas()
    times = rows.time[(rows.sensor == sensor) & (rows.state == "on")]
    return output.value[(output.sensor == f"{light}/turn_on") & output.time.isin(times)].to_numpy()
