"""Every command on inputs of many shapes: start-up, throughput, peak memory and growth. Each is one whole process."""

import argparse
import tempfile
import time
from contextlib import chdir
from functools import cache
from pathlib import Path

import inputs
from processes import Timing, timed
from wide_jobs import JOBS, PYTHON

TIMES = "\N{MULTIPLICATION SIGN}"
DAYS = {"1000-lines.txt": 1, "36-days.txt": 36, "year.txt": 365}


@cache
def measured(name: str, log_name: str, in_python: bool = False) -> Timing:
    """A run that had to compile a kernel does not count."""
    began, timing = time.time(), _run(name, log_name, in_python)
    has_compiled = any(own.stat().st_mtime > began for own in (inputs.HERE.parent / "hearthflow").rglob("*.nbi"))
    return _run(name, log_name, in_python) if has_compiled else timing


def _run(name: str, log_name: str, in_python: bool) -> Timing:
    job, log = JOBS[name], inputs.log(log_name).absolute()
    with tempfile.TemporaryDirectory() as folder, chdir(folder), log.open("rb") as stream:
        Path("homes").mkdir()
        for home in "ab":
            Path("homes", f"{home}-{log.name}").symlink_to(log)
        given = {"LOG": log, "HOMES": "homes", "DAYS": DAYS.get(log_name, 0)}
        command = ["-m", "hearthflow", *(given.get(word, word) for word in job.command.split())]
        return timed(*(["-c", PYTHON + job.python, *given.values()] if in_python else command), stdin=stream)


def cost(timing: Timing) -> str:
    return f"{timing.seconds:.{1 + (timing.seconds < 3)}f} s, {timing.megabytes:,.0f} MB"


def growth(large: Timing, small: Timing) -> str:
    return f"{large.seconds / small.seconds:.1f}{TIMES}, {large.megabytes / small.megabytes:.1f}{TIMES}"


def rate(name: str, log_name: str) -> str:
    return f"{JOBS[name].homes * events_in(log_name) / measured(name, log_name).seconds:,.0f}"


@cache
def events_in(log_name: str) -> int:
    with inputs.log(log_name).open("rb") as lines:
        return sum(1 for _ in lines)


def start(name: str) -> dict[str, str]:
    return _both(name, "1,000 lines", "1000-lines.txt")


def month(name: str) -> dict[str, str]:
    return {"36 days": cost(measured(name, "36-days.txt")), "Events a second": rate(name, "36-days.txt")}


def year(name: str) -> dict[str, str]:
    return {"A year": cost(measured(name, "year.txt"))} | _growth(name, "year.txt", "36-days.txt")


def long(name: str) -> dict[str, str]:
    return _both(name, "11.7 million events", "long.txt") | _growth(name, "long.txt", "tenth-of-long.txt")


def _both(name: str, title: str, log_name: str) -> dict[str, str]:
    return {title: cost(measured(name, log_name)), "In Python": cost(measured(name, log_name, in_python=True))}


def _growth(name: str, whole: str, tenth: str) -> dict[str, str]:
    grown = growth(measured(name, whole), measured(name, tenth))
    return {"Events a second": rate(name, whole), "Growth from a tenth": grown}


def forms(name: str) -> dict[str, str]:
    logs = {"A year": "year.txt", "Shuffled": "unsorted.txt", "In gzip": "year.txt.gz"}
    return {title: cost(measured(name, log)) for title, log in logs.items()}


def breadth(name: str) -> dict[str, str]:
    usual, sensors, lights = (measured(name, f"{own}.csv") for own in ("200-sensors", "2000-sensors", "100-lights"))
    return {
        "200 sensors, 10 lights": cost(usual),
        "2,000 sensors": cost(sensors),
        "Growth with the sensors": growth(sensors, usual),
        "100 lights": cost(lights),
        "Growth with the lights": growth(lights, usual),
    }


# Each table, and the jobs that it has by default. Left out are those that would only repeat others, or take long.
TABLES = {
    start: [*JOBS],
    month: ["auto", "evaluate", "train", "report", "demo"],
    year: ["inspect", "clean", "lights-online", "lights", "occupancy", "run", "state", "fleet", "datasets"],
    long: ["inspect", "clean", "csv", "jsonl", "parquet", "lights-online"],
    forms: ["inspect", "clean", "lights-online"],
    breadth: ["inspect", "csv", "lights-online", "lights", "occupancy", "run", "online-report"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=[table.__name__ for table in TABLES], action="append", help="a table")
    parser.add_argument("--job", choices=JOBS, action="append", help="these jobs, in place of each table's own")
    options = parser.parse_args()
    for table, usual in TABLES.items():
        if table.__name__ not in (options.only or [table.__name__]):
            continue
        for number, name in enumerate(options.job or usual):
            row = {"Command": f"`{JOBS[name].command}`"} | table(name)
            heading = f"\n| {' | '.join(row)} |\n|---|{'--:|' * (len(row) - 1)}\n" * (number == 0)
            print(f"{heading}| {' | '.join(row.values())} |", flush=True)


if __name__ == "__main__":
    main()
