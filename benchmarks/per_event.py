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


def one_at_a_time(log: str) -> None:
    engine, every, predicting = hf.Engine(hf.load_pipeline("lights-online")), [], []
    with Path(log).open() as lines:
        for line in islice(lines, 100_000):
            stamp, sensor, _, _, message, _ = line.split("\t")
            start = time.perf_counter()
            chances = engine.send(stamp, sensor, message)
            every.append(time.perf_counter() - start)
            predicting += every[-1:] if chances else []
    for name, seconds in (("any event", every), ("an event that yields chances", predicting)):
        cuts = [cut * 1e6 for cut in statistics.quantiles(seconds, n=100)]
        print(f"| `lights-online`, {name}, from text to events | median {cuts[49]:.0f} µs, 99% {cuts[98]:.0f} µs |")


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


if __name__ == "__main__":
    one_at_a_time(sys.argv[1])
    in_batches(sys.argv[1])
