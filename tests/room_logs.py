"""Made-up rooms for the occupancy tests."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd

import hearthflow as hf
from hearthflow.datasets import simulate_room

MONDAY = datetime(2024, 1, 1)


def at(day, clock):
    hours, minutes, *seconds = map(int, clock.split(":"))
    return MONDAY + timedelta(day, sum(seconds), hours=hours, minutes=minutes)


def moving(sensor, start, end, every=180, hold=60):
    """An infrared sensor that is set off at intervals."""
    starts = [start + timedelta(seconds=n) for n in range(0, int((end - start).total_seconds()), every)]
    return [row for on in starts for row in ((on, sensor, "on"), (on + timedelta(seconds=hold), sensor, "off"))]


def passing(door, time):
    return [(time, door, "open"), (time + timedelta(seconds=5), door, "closed")]


def output_of(messages, operator="occupancy", until=None, **reading):
    """A last message from nowhere keeps the clock running."""
    rows = sorted([*messages, *([(until, "weather.forecast", "cloudy")] if until else [])], key=lambda row: row[0])
    frame = pd.DataFrame(rows, columns=["time", "sensor", "value"]).astype({"value": str})
    return hf.Replay(frame, **reading).run(operator).to_pandas()


def latest(output, sensor, times, column="value"):
    own = output[output.sensor == sensor]
    places = own.time.to_numpy().searchsorted(np.array(times, "M8[us]") + np.timedelta64(1, "us"), "right")
    return np.array([np.nan, *own[column]], object if column == "message" else float)[places]


def gauges(kind, days, seed, columns=("co2", "temperature", "humidity"), every=5):
    """A simulated room's table, and whether it was occupied."""
    table = simulate_room(kind, days, seed)[::every]
    return table[list(columns)].copy(), table["count"]


def balanced_accuracy(truth, guess):
    truth, guess = np.asarray(truth) > 0, np.asarray(guess) > 0
    return (guess[truth].mean() + (~guess[~truth]).mean()) / 2
