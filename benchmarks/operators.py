"""Every operator beside the same job in pandas, on a small and a large stream that are already in memory."""

import argparse
from collections import deque
from functools import partial

import numpy as np
import pandas as pd

import hearthflow as hf
from in_process import best_of
from operator_cases import numeric, timing

SIZES = (1000, 2_000_000)
MEASURES = [f"sensor.room{room}_{kind}" for room in range(4) for kind in ("co2", "temperature", "humidity")]
SWITCHES = [f"binary_sensor.room{room}_motion" for room in range(4)]


def stream(rows):
    """Twelve measures that wander and four motion sensors, with an event every two seconds on average."""
    chance = np.random.default_rng(rows)
    names = [*MEASURES, *SWITCHES]
    sensor = chance.integers(len(names), size=rows)
    wander = pd.Series(chance.normal(size=rows)).groupby(sensor).cumsum().round(1) + 500
    return pd.DataFrame(
        {
            "time": np.datetime64("2024-01-01", "us") + chance.integers(1, 4_000_000, rows).cumsum(),
            "sensor": pd.Categorical.from_codes(sensor, names),
            "value": np.where(sensor < len(MEASURES), wander, chance.integers(2, size=rows)),
        }
    )


def in_hearthflow(operator, frame):
    """A whole run in a new engine, on a home that knows its sensors already, as a DataFrame does."""
    home = hf.Home()
    home.position = (52.5, 13.4)
    codes = np.array([home.sensors.describe(name) for name in frame.sensor.cat.categories])
    batch = hf.Batch(frame.time.to_numpy().view(np.int64), codes[frame.sensor.cat.codes], frame.value.to_numpy())

    def run():
        engine = hf.Engine(operator, home)
        deque(engine.steps(batch), 0)
        deque(engine.last_steps(), 0)

    return run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="the starts of some cases' names")
    only = tuple(parser.parse_args().only) or ""
    frames = [stream(rows) for rows in SIZES]
    print("| Operator |" + "".join(f" {rows:,} events | Against pandas |" for rows in SIZES))
    print("|---" * (1 + 2 * len(SIZES)) + "|")
    for case in [*numeric.CASES, *timing.CASES]:
        if case.name.startswith(only):
            times = [best_of(in_hearthflow(case.operator, own), partial(case.in_pandas, own)) for own in frames]
            cells = "".join(f" {1000 * ours:,.2f} ms | {theirs / ours:,.1f}x |" for ours, theirs in times)
            print(f"| {case.name} |{cells}", flush=True)


if __name__ == "__main__":
    main()
