"""What single events cost within a running process: per_event.py LOG"""

import statistics
import sys
import time
from itertools import islice
from pathlib import Path

import hearthflow as hf


class Counts(hf.Operator):
    seen = 0

    def on_event(self, event, ctx):
        self.seen += 1


class Emits(hf.Operator):
    def on_event(self, event, ctx):
        ctx.emit(event.sensor, event.value)


class Keeps(hf.Operator):
    batches = []

    def on_batch(self, batch, ctx):
        self.batches.append(batch)
        return batch.take(slice(0))


def one_at_a_time(log: str, pipeline: str) -> None:
    engine, every, predicting = hf.Engine(hf.load_pipeline(pipeline)), [], []
    with Path(log).open() as lines:
        for line in islice(lines, 100_000):
            stamp, sensor, _, _, message, _ = line.split("\t")
            start = time.perf_counter()
            chances = engine.send(stamp, sensor, message)
            every.append(time.perf_counter() - start)
            predicting += every[-1:] if chances else []
    for name, seconds in (("any event", every), ("an event that yields chances", predicting)):
        cuts = [cut * 1e6 for cut in statistics.quantiles(seconds, n=100)]
        print(f"| `{pipeline}`, {name}, from text to events | median {cuts[49]:.0f} µs, 99% {cuts[98]:.0f} µs |")


def in_batches(log: str) -> None:
    source = hf.Replay(log).run(Keeps())
    batch = hf.Batch.concat(source.operators[0].batches)
    for operator, does in ((Counts(), "counts"), (Emits(), "emits each event")):
        seconds = []
        for _ in range(5):
            start = time.perf_counter()
            for _ in hf.Engine(operator, source.home).steps(batch):
                pass
            seconds.append(time.perf_counter() - start)
        print(
            f"| An `on_event` operator that {does} | {statistics.median(seconds) / len(batch) * 1e6:.2f} µs an event |"
        )


def carried_and_windowed(log: str) -> None:
    """The same network, fitted once and then frozen, with the description of the home included."""
    rates = {}
    for name, window in (("carrying its state", None), ("rereading 50 events", 50)):
        source = hf.Replay(log).run(Keeps())
        batch = hf.Batch.concat(source.operators[0].batches)
        fitted = source.home.zone.to_datetime(int(batch.time[10_000]))
        model = hf.operators.EventLstm(window=window, adapt=False, freeze_at=fitted, max_steps=5)
        engine = hf.Engine(model, source.home)
        list(engine.steps(batch.take(slice(20_000))))
        start = time.perf_counter()
        steps = list(engine.steps(batch.take(slice(20_000, 120_000))))
        rates[name] = len({*hf.Batch.concat([step.outputs for step in steps]).time}) / (time.perf_counter() - start)
    for name, rate in rates.items():
        print(f"| `event-lstm`, {name} | {rate:,.0f} changes a second, {rate / min(rates.values()):.1f}x |")


if __name__ == "__main__":
    for pipeline in ("lights-online", "lights"):
        one_at_a_time(sys.argv[1], pipeline)
    carried_and_windowed(sys.argv[1])
    in_batches(sys.argv[1])
