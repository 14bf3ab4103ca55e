"""hearthflow beside the peers in ../shared/peers, whole process, in one run."""

import argparse
import json
import tempfile
from pathlib import Path

import inputs
from inputs import HERE, PEERS
from processes import Timing, side_by_side, timed

CLEAN_JOB = HERE / "clean_job.toml"
FROM_PYTHON = """
import sys, hearthflow as hf
values = hf.Replay(sys.argv[1]).run(sys.argv[2]).to_pandas().value
print("%d %.1f" % (len(values), values.sum()))
"""
FROM_PARQUET = "import sys, pandas as pd; v = pd.read_parquet(sys.argv[1]).value; print('%d %.1f' % (len(v), v.sum()))"


def replay(log: Path, pipeline: object, *more: object) -> list[object]:
    return ["-m", "hearthflow", "replay", log, "--pipeline", pipeline, "--json", *more]


def show(title: str, timings: dict[str, Timing], peer: str | None = None) -> None:
    print(
        f"\n| {title} | Time | Peak memory |" + (f" Speed against {peer} |\n|---" if peer else "\n") + "|---|---|---|"
    )
    for name, own in timings.items():
        ratio = f" {timings[peer].seconds / own.seconds:.2f}x |" if peer else ""
        print(f"| {name} | {own.seconds:.2f} s | {own.megabytes:,.0f} MB |{ratio}", flush=True)


def cleaning(log: Path) -> None:
    out = log.with_name("out")
    timings = side_by_side(
        {
            "hearthflow": replay(log, CLEAN_JOB),
            "hearthflow, writing Parquet": replay(log, CLEAN_JOB, "--out", f"{out}.parquet"),
            "hearthflow, writing CSV": replay(log, CLEAN_JOB, "--out", f"{out}.csv"),
            "hearthflow from Python, to a DataFrame": ["-c", FROM_PYTHON, log, CLEAN_JOB],
            **{peer: [PEERS / "clean_job.py", peer, log] for peer in ("polars", "pandas", "plain")},
        },
        rounds=5,
    )
    results = [timing.printed for name, timing in timings.items() if not timing.printed.startswith("{")]
    results.append(timed("-c", FROM_PARQUET, f"{out}.parquet").printed)
    assert len(set(results)) == 1, f"the results differ: {results}"
    assert json.loads(timings["hearthflow"].printed)["events_out"] == int(results[0].split()[0])
    show("Cleaning job", timings, "polars")


def lights(log: Path) -> None:
    timings = side_by_side({"lights-online": replay(log, "lights-online")}, rounds=3)
    timings["lights"] = timed(*replay(log, "lights"))
    timings["river"] = timed(PEERS / "river_lights.py", log)
    show("Lights", timings, "river")
    for name in ("lights-online", "lights"):
        predictions = json.loads(timings[name].printed)["events_out"]
        assert predictions >= 0.99 * int(timings["river"].printed), f"{name} did less of the job than river"
    decisions = json.loads(timings["lights"].printed)["findings"]["adaptations"]
    print(f"\n`lights` judged {len(decisions)} new models, on {len({own['time'] for own in decisions})} days.")


def growth(log: Path) -> None:
    """Ten copies of the log, 16 years apart so that leap days stay valid, span 2011 to 2161."""
    longer = log.with_name("longer.txt")
    with longer.open("wb") as out:
        for copy in range(10):
            with log.open("rb") as lines:
                out.writelines(b"%d%b" % (int(line[:4]) + 16 * copy, line[4:]) for line in lines)
    for name, pipeline in (("Cleaning job", CLEAN_JOB), ("Lights", "lights-online")):
        show(name, side_by_side({"the log": replay(log, pipeline), "ten times as long": replay(longer, pipeline)}, 1))
    longer.unlink()


def small(log: Path) -> None:
    show("Start-up", side_by_side({"`--help`": ["-m", "hearthflow", "--help"]}, rounds=9))
    print("\n| In a running process | Cost |\n|---|---|\n" + timed(HERE / "per_event.py", head(log, 1_000_000)).printed)


def head(log: Path, lines: int) -> Path:
    return inputs.head(log, lines, log.with_name(f"first_{lines}.txt"))


PARTS = {part.__name__: part for part in (cleaning, lights, growth, small)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--log", type=Path, help="a log from make_log.py, in place of the usual one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log.txt")
        log.symlink_to((options.log or inputs.log("long.txt")).absolute())
        for pipeline in (CLEAN_JOB, "lights-online", "lights"):  # Fills the cache of compiled code.
            timed(*replay(head(log, 50_000), pipeline, "--out", Path(folder, "out.csv")))
        for name in options.only or PARTS:
            PARTS[name](log)


if __name__ == "__main__":
    main()
