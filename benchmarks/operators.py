"""Every operator beside the same job in pandas, on a small and a large stream that are already in memory."""

import argparse
from collections import deque
from functools import partial
from itertools import groupby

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
    home = hf.Home(tz="UTC")
    home.position = (52.5, 13.4)
    sensor, message, value = frame.sensor.astype("category").cat, 0, frame.value.to_numpy()
    codes = np.array([home.sensors.describe(name) for name in sensor.categories])
    if "message" in frame:
        words = np.array([*map(home.messages.code, frame.message.cat.categories), 0])
        message = words[frame.message.cat.codes]
        value = np.where(message, home.messages.values[message], value)
    batch = hf.Batch(frame.time.to_numpy().view(np.int64), codes[sensor.codes], value, message)

    def run():
        engine = hf.Engine(operator, home)
        deque(engine.steps(batch), 0)
        deque(engine.last_steps(), 0)

    return run


def measured(case, frame):
    """Our time, and how many times as long pandas takes."""
    frame = case.recast(frame)
    ours, theirs = best_of(in_hearthflow(case.operator, frame), partial(case.in_pandas, frame))
    return ours, theirs / ours


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def print_heading(*cells):
    print_row(*cells)
    print("|---" * len(cells) + "|")


def by_size(cases, frames):
    print_heading("Operator", *(cell for rows in SIZES for cell in (f"{rows:,} events", "Against pandas")))
    for case in cases:
        results = [measured(case, frame) for frame in frames]
        print_row(
            case.name, *(cell for ours, ratio in results for cell in (f"{1000 * ours:,.2f} ms", f"{ratio:,.1f}x"))
        )


def by_window(cases, frames):
    """A table for each series of windows. Growth is the time at the last window over that at the first."""
    rows = [list(own) for _, own in groupby(cases, lambda case: case.name)]
    for windows, table in groupby(rows, lambda row: [case.window for case in row]):
        print(f"\nAt {SIZES[-1]:,} events, with the ratio against pandas:\n")
        print_heading("Operator", *windows, "Growth", f"Lowest ratio at {SIZES[0]:,} events")
        for row in table:
            small, large = ([measured(case, frame) for case in row] for frame in frames)
            cells = (f"{1000 * ours:,.0f} ms ({ratio:,.1f}x)" for ours, ratio in large)
            lowest = min(ratio for _, ratio in small)
            print_row(row[0].name, *cells, f"{large[-1][0] / large[0][0]:.1f}", f"{lowest:.1f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="the starts of some cases' names")
    only = tuple(parser.parse_args().only) or ""
    frames = [stream(rows) for rows in SIZES]
    cases = [case for case in [*numeric.CASES, *timing.CASES] if case.name.startswith(only)]
    by_size([case for case in cases if not case.window], frames)
    by_window([case for case in cases if case.window], frames)


if __name__ == "__main__":
    main()
