"""Kills a run on a growing file at random moments, and compares its output with that of an unbroken run.

python benchmarks/kills.py --kills 200
"""

import argparse
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from multiprocessing.process import BaseProcess
from pathlib import Path

import hearthflow as hf
from hearthflow.datasets import simulate
from hearthflow.replay.archive.ledger import last_ledger
from hearthflow.replay.archive.segments import segments_of

PATIENCE = 600


class Run:
    def __init__(self, folder: Path, pipeline: str) -> None:
        folder.mkdir()
        self.log, self.out, self.state = folder / "home.txt", folder / "out.csv", folder / "state"
        self.log.touch()
        self._pipeline = pipeline

    @contextmanager
    def started(self, stop: signal.Signals) -> Iterator[BaseProcess]:
        """A forked process need not load the libraries again, so far more of the kills hit the service itself."""
        process = multiprocessing.get_context("fork").Process(target=self._serve)
        process.start()
        try:
            yield process
        finally:
            if process.is_alive():
                os.kill(process.pid, stop)
            process.join()

    def _serve(self) -> None:
        """Checkpoints come often, so that kills hit them too. No heartbeat may overtake a writer that is held up."""
        service = hf.Live(self.log, state=self.state, lateness="5m", sync_every="50ms", checkpoint_every="10m")
        service.run(self._pipeline, self.out)

    def append(self, text: bytes) -> None:
        with self.log.open("ab") as file:
            file.write(text)

    def last_write(self) -> int:
        """Each start writes to the archive once it has recovered."""
        try:
            return max((path.stat().st_mtime_ns for path in segments_of(self.state)), default=0)
        except FileNotFoundError:
            return 0

    def finish(self) -> bytes:
        def has_read_all() -> bool:
            positions = {}
            with suppress(FileNotFoundError):
                positions = last_ledger(segments_of(self.state), print).positions
            return positions.get(str(self.log), [0])[0] == self.log.stat().st_size

        before = self.last_write()
        with self.started(signal.SIGTERM) as process:
            wait_until(lambda: self.last_write() > before and has_read_all(), process)
        return self.out.read_bytes()


def wait_until(condition, process: BaseProcess) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if not process.is_alive() or time.monotonic() > deadline:
            sys.exit("The run ended by itself, or hangs.")
        time.sleep(0.02)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--days", type=int, default=6)
    parser.add_argument("--pipeline", default="auto")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    with tempfile.TemporaryDirectory() as name:
        unbroken, broken = (Run(Path(name, own), options.pipeline) for own in ("unbroken", "broken"))
        simulate(days=options.days, seed=options.seed).write_casas(unbroken.log)
        hf.Replay(unbroken.log).run(options.pipeline, Path(name, "warm-up.csv"))
        text, expected = unbroken.log.read_bytes(), unbroken.finish()
        # Cut anywhere, so that lines are half-written.
        cuts = [0, *sorted(chance.sample(range(len(text)), 10 * options.kills - 1)), len(text)]
        pieces = [text[start:end] for start, end in pairwise(cuts)]
        starting = 0.0
        for kill in range(options.kills):
            before, began, writes = broken.last_write(), time.monotonic(), chance.randrange(11)
            with broken.started(signal.SIGKILL) as process:
                if kill and chance.random() < 0.25:  # While it starts or recovers.
                    time.sleep(chance.random() * starting)
                    writes = 0
                else:
                    wait_until(lambda before=before: broken.last_write() > before, process)
                    starting = time.monotonic() - began
                for piece in pieces[10 * kill :][:writes]:
                    broken.append(piece)
                    time.sleep(chance.uniform(0, 0.12))
            broken.append(b"".join(pieces[10 * kill :][writes:10]))
        found = broken.finish()
    rows = expected.count(b"\n") - 1
    print(f"{options.kills} kills, {rows:,} rows: the outputs {'are identical' if found == expected else 'DIFFER'}.")
    sys.exit(found != expected or not rows)


if __name__ == "__main__":
    main()
