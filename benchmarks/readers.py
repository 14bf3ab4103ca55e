"""Every reader beside pandas and polars, on a small and a large file, in one warm process."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from hearthflow import Home
from hearthflow.replay.files import LogFile
from hearthflow.replay.log import Log
from hearthflow.replay.options import ReadOptions
from hearthflow.spool import Spool
from in_process import best_of
from reader_cases import CASES

SMALL = 1000


def in_hearthflow(log):
    """Recognise, parse, sort and stream the log, as a replay does before its first operator."""
    with Spool() as spool:
        pieces = Log([LogFile(log) if isinstance(log, Path) else log], Home(), ReadOptions(), spool, lambda done: None)
        yield from (piece.batch.value for piece in pieces)


def measure(case, events, folder):
    path = Path(folder, f"{case.name} {events}")
    if not path.exists():
        frame = case.write(events, path)
    log = path if path.exists() else frame
    read = case.read or (lambda frame: frame)
    ours, theirs = np.concatenate(list(in_hearthflow(log))), case.to_events(read(log)).iloc[:, -1]
    assert np.allclose(ours, theirs), f"{case.name}: the events differ"
    jobs = {
        "ours": lambda: sum(map(len, in_hearthflow(log))),
        "read": case.read and (lambda: read(log)),
        "events": lambda: case.to_events(read(log)),
        "polars": case.in_polars and (lambda: case.in_polars(log)),
    }
    wanted = {name: job for name, job in jobs.items() if job}
    times = dict(zip(wanted, best_of(*wanted.values()), strict=True))
    ratios = [f"{times[peer] / times['ours']:.1f}x" if peer in times else "" for peer in ("read", "events", "polars")]
    return [f"{events:,}", f"{1000 * times['ours']:,.1f} ms", *ratios]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="the starts of some cases' names")
    parser.add_argument("--folder", help="keep the files here, and use those that it holds")
    options = parser.parse_args()
    print(
        "| Input | Events | Time | Against pandas: reading | To events | Against polars: reading |\n" + "|---" * 6 + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for case in CASES:
            for events in (SMALL, case.large) * case.name.startswith(tuple(options.only) or ""):
                print(f"| {' | '.join([case.name, *measure(case, events, options.folder or folder)])} |", flush=True)


if __name__ == "__main__":
    main()
