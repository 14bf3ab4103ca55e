"""Writes docs/papers.md: the four occupancy papers' figures beside ours. Finished runs are kept, so it can resume."""

import argparse
import hashlib
import json
import os
import platform
import sys
import tempfile
import textwrap
import time
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context
from pathlib import Path

from paper_sections import SECTIONS
from paper_sections.markdown import table
from paper_sections.runs import Figures, carry_out, commands
from paper_sections.simulated import TABLES

ROOT = Path(__file__).parents[1]
CACHE = ROOT / "benchmarks/.cache/papers"
OPENING = [
    "# The occupancy papers, and our figures",
    "The paper on lights is under [Light models](light-models.md#the-papers-methods). Of these four, only the first "
    "has public data. For the other three, other rooms stand in, so their figures and ours are **not of the same "
    "test**: compare our rows with each other, and the order of the models with the paper's. "
    "[Data sets](datasets.md) has the credits and licences.",
    "Our models see only the past and no scored label, except where a split is called shuffled. A paper's model is "
    "fitted once; the default, `occupancy`, adapts as it always does. `clock` knows the time and no sensor. *Forward* "
    "means that the first 60% of a room's labels are learned and the rest are scored. The seed is 0 unless a row says "
    "otherwise. Times were taken on one thread of {machine}, with other runs beside them.",
    "Each part begins with the [`evaluate`](evaluate-rooms.md) commands that give its figures. Run them in a folder "
    "with these files. `python benchmarks/papers.py --data DIR` runs them all and writes this page; with the name of "
    "a section, such as `translution`, it prints that one.",
    table(
        ["Files", "From", "In `DIR`"],
        [
            ["`data*.txt`", "`hearthflow datasets download uci-occupancy --out .`", "`formats/uci/`"],
            [
                "`aalborg_*`, `idlab_*`, `robod_*`, `uci_lab`",
                "The publishers' data as a [table](tables.md) for each room, with `time`, sensors named by kind, and "
                "`occupied` or `count`. ROBOD's indoor sensors are published 8 hours early, and were moved into place",
                "`rooms/`",
            ],
            ["`simulated_*`, `nodes_*`, `peaks_*`", "`python benchmarks/papers.py --simulate FOLDER`", None],
        ],
    ),
]


def machine():
    about = Path("/proc/cpuinfo")
    names = [line for line in about.read_text().splitlines() if line.startswith("model name")] if about.exists() else []
    return names[0].partition(":")[2].strip() if names else platform.machine()


def laid_out(parts):
    behind = {heading: runs for section in SECTIONS.values() for heading, runs in section.BEHIND.items()}
    blocks = []
    for part in parts:
        blocks.append(part if part.startswith("|") else textwrap.fill(part, 120, break_on_hyphens=False))
        blocks += [commands(behind[part])] if part in behind else []
    return "\n\n".join(blocks)


def kept_at(run):
    return CACHE / f"{run.name}.{hashlib.sha256(repr(run).encode()).hexdigest()[:12]}.json"


def measure(run, data):
    began, path = time.perf_counter(), kept_at(run)
    with tempfile.TemporaryDirectory() as folder:
        path.with_suffix(".part").write_text(json.dumps(carry_out(run, data, Path(folder))))
    path.with_suffix(".part").replace(path)
    return time.perf_counter() - began


def measure_all(runs, data, jobs):
    """A run that fails does not cost the others their turn."""
    os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    pool, failed = ProcessPoolExecutor(jobs, get_context("spawn")), 0
    try:
        started = {pool.submit(measure, run, data): run for run in runs}
        for number, own in enumerate(as_completed(started), 1):
            failed += own.exception() is not None
            outcome = f"FAILED: {own.exception()!r}" if own.exception() else f"{own.result():.0f} s"
            print(f"{number}/{len(runs)} {started[own].model} on {started[own].logs[0]}: {outcome}", file=sys.stderr)
    finally:
        pool.shutdown(cancel_futures=True)
    if failed:
        sys.exit(f"{failed} runs failed, so nothing was written. The others are kept.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help=f"print these sections, and leave the page: {', '.join(SECTIONS)}")
    parser.add_argument("--redo", action="append", default=[], metavar="NAME", help="measure this model again")
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data", help="holds rooms/ and formats/uci/")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--simulate", type=Path, metavar="FOLDER", help="only write the simulated tables")
    options = parser.parse_args()
    if options.simulate:
        options.simulate.mkdir(parents=True, exist_ok=True)
        for name, made in TABLES.items():
            made().to_csv(options.simulate / f"{name}.csv")
        return
    if unknown := set(options.only) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)!r}")
    sections = [SECTIONS[name] for name in options.only or SECTIONS]
    runs = list(dict.fromkeys(run for section in sections for run in section.RUNS.values()))
    if unknown := set(options.redo) - {run.name for run in runs}:
        parser.error(f"no run has the model {min(unknown)!r}; choose from {', '.join(sorted({r.name for r in runs}))}")
    needed = {log for run in runs for log in (*run.logs, *run.tests)} - TABLES.keys()
    if missing := [log for log in needed if not (options.data / log).is_file()]:
        parser.error(f"{options.data} has no {min(missing)}; name the data with --data")
    CACHE.mkdir(parents=True, exist_ok=True)
    for run in runs:
        if run.name in options.redo:
            kept_at(run).unlink(missing_ok=True)
    measure_all([run for run in runs if not kept_at(run).exists()], options.data, options.jobs)
    parts = [
        part
        for section in sections
        for part in section.page(
            {key: Figures(json.loads(kept_at(run).read_text())) for key, run in section.RUNS.items()}
        )
    ]
    if options.only:
        print(laid_out(parts))
    else:
        opening = [part.format(machine=machine()) for part in OPENING]
        (ROOT / "docs/papers.md").write_text(laid_out([*opening, *parts]) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
