"""Kills a run on a growing file at random moments, and compares its output with that of an unbroken run.

python benchmarks/kills.py --kills 200
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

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

    def start(self) -> subprocess.Popen:
        """Checkpoints come often, so that kills hit them too. No heartbeat may overtake a writer that is held up."""
        code = (
            "import sys, hearthflow as hf; log, state, pipeline, out = sys.argv[1:]; "
            "hf.Live(log, state=state, lateness='5m', sync_every='50ms', checkpoint_every='150ms').run(pipeline, out)"
        )
        return subprocess.Popen([sys.executable, "-c", code, self.log, self.state, self._pipeline, self.out])

    def append(self, text: bytes) -> None:
        with self.log.open("ab") as file:
            file.write(text)

    def segments(self) -> int:
        return len(list(self.state.glob("archive/*.events")))

    def finish(self) -> bytes:
        def has_read_all() -> bool:
            positions = last_ledger(segments_of(self.state), print).positions
            return positions.get(str(self.log), [0])[0] == self.log.stat().st_size

        before = self.segments()
        with self.start() as process:
            try:
                wait_until(lambda: self.segments() > before and has_read_all(), process)
            finally:
                process.terminate()
        return self.out.read_bytes()


def wait_until(condition, process: subprocess.Popen) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if process.poll() is not None or time.monotonic() > deadline:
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
        text, expected = unbroken.log.read_bytes(), unbroken.finish()
        # Cut anywhere, so that lines are half-written.
        cuts = [0, *sorted(chance.sample(range(len(text)), 10 * options.kills - 1)), len(text)]
        pieces = [text[start:end] for start, end in pairwise(cuts)]
        starting = 0.0
        for kill in range(options.kills):
            before, began, writes = broken.segments(), time.monotonic(), chance.randrange(11)
            with broken.start() as process:
                try:
                    if kill and chance.random() < 0.25:  # While it starts or recovers.
                        time.sleep(chance.uniform(0.5, 1) * starting)
                    else:
                        wait_until(lambda before=before: broken.segments() > before, process)
                        starting = time.monotonic() - began
                    for piece in pieces[10 * kill :][:writes]:
                        broken.append(piece)
                        time.sleep(chance.uniform(0, 0.12))
                finally:
                    process.kill()
            broken.append(b"".join(pieces[10 * kill :][writes:10]))
        found = broken.finish()
    rows = expected.count(b"\n") - 1
    print(f"{options.kills} kills, {rows:,} rows: the outputs {'are identical' if found == expected else 'DIFFER'}.")
    sys.exit(found != expected or not rows)


if __name__ == "__main__":
    main()
