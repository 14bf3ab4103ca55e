"""What each occupancy model costs: a full fit, its size, and inference in a batch and one sample at a time."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

import hearthflow as hf
from hearthflow.datasets import simulate
from hearthflow.predictors import is_for_rooms, load_model
from hearthflow.predictors.files import model_bytes
from hearthflow.predictors.names import MODELS

DAYS, SINGLE_SAMPLES = 7, 300
SENSORS = {"Simulated-CO2": "co2", "Control4-Temperature": "temperature", "Simulated-Humidity": "humidity"}
SENSORS |= {"Control4-LightSensor": "illuminance", "Simulated-Sound": "sound"}


class Keeps(hf.Operator):
    batches = []

    def on_batch(self, batch, ctx):
        self.batches.append(batch)
        return batch.take(slice(0))


def simulated_room(days: int) -> pd.DataFrame:
    """The most used room of a simulated home, with a row each minute."""
    home = simulate(days=days)
    people = home.occupancy("1min").drop(columns="Outside", errors="ignore")
    room = people.mean().idxmax()
    events = home.events[(home.events.room == room) & home.events.type.isin(SENSORS)]
    readings = events.assign(message=events.message.astype(float)).pivot_table("message", "time", "type", observed=True)
    table = readings.rename(columns=SENSORS).ffill().reindex(people.index, method="ffill").bfill()
    return table.assign(occupied=(people[room] > 0) * 1, count=people[room]).rename_axis("time")


def timed(job):
    """Processor time, which other work on the machine disturbs less."""
    start = time.process_time()
    result = job()
    return result, time.process_time() - start


def costs(name: str, labelled: Path, unlabelled: Path, rows: int) -> list[str]:
    file = labelled.with_name("model")
    seen = hf.Replay(labelled).run(load_model(f"{name}:adapt=false"), keep=False)
    content, training = timed(lambda: model_bytes(seen.operators[0], seen.home))
    file.write_bytes(content)
    source = hf.Replay(unlabelled).run(Keeps())
    batch = hf.Batch.concat(source.operators[0].batches)

    def engine():
        return hf.Engine(load_model(f"{file}:freeze_at=start"), source.home)

    batched = min(timed(lambda own=engine(): list(own.steps(batch)))[1] for _ in range(3))  # noqa: B008
    live, columns, seconds = engine(), len(batch) // rows, []
    for first in range(0, SINGLE_SAMPLES * columns, columns):
        sample = batch.take(slice(first, first + columns))
        seconds.append(timed(lambda own=sample: list(live.steps(own, int(own.time[-1]) + 1)))[1])
    figures = f"{training:.2f} s", f"{len(content) / 1e3:,.0f} kB", f"{batched / rows * 1e6:,.1f} µs"
    return [f"`{name}`", *figures, f"{statistics.median(seconds) * 1e3:.2f} ms"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="names; by default all for rooms")
    names = parser.parse_args().models or [name for name in MODELS if is_for_rooms(load_model(name))]
    table = simulated_room(2 * DAYS)
    past, future = table[: len(table) // 2], table[len(table) // 2 :].drop(columns=["occupied", "count"])
    print(f"One simulated room, one thread. Fitted on {len(past):,} samples, and run on the next {len(future):,}.")
    print("Inference is from events to results.\n")
    print("| Model | Training | File | A sample, in a batch | A sample alone, median |\n|---|--:|--:|--:|--:|")
    # Loaded here, so that no model is charged for them, and so that the limit reaches their threads.
    import sklearn.ensemble  # noqa: F401
    import torch._dynamo  # noqa: F401

    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        labelled, unlabelled = Path(folder, "room.csv"), Path(folder, "next_week.csv")
        past.to_csv(labelled)
        future.to_csv(unlabelled)
        for name in names:
            print(f"| {' | '.join(costs(name, labelled, unlabelled, len(future)))} |", flush=True)


if __name__ == "__main__":
    main()
