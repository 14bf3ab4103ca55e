"""Every light model on every real log, by the independent scorer; and adapting beside frozen."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hearthflow.datasets import simulate
from hearthflow.predictors import is_for_rooms, load_model
from hearthflow.predictors.names import MODELS

SHARED = Path(__file__).parents[2] / "shared"
HOMES = SHARED / "data/homes"
LOGS = ["casas_al.txt.gz", "casas_hh113_lights.csv", "argus_home1.csv.gz", "argus_home4.csv.gz", "ha_history"]
FIGURES = {"calibration_error": "{:.3f}", "alarms": "{:,}", "alarm_precision": "{:.0%}", "caught": "{:.0%}"}
FIGURES |= {"lead_seconds": "{:.0f}", "false_alarms_a_day": "{:.2f}"}
MINOR = "prior-focal", "prior-paper", "event-lstm-plain", "event-lstm-time"  # Variants that run only when named.


def output_of(*arguments):
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}  # Runs go side by side.
    command = [sys.executable, *map(str, arguments)]
    return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL, env=one_thread)


def score(model, log):
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "chances.csv")
        output_of("-m", "hearthflow", "replay", HOMES / log, "--model", model, "--out", out)
        return float(output_of(SHARED / "tools/score_lights.py", HOMES / log, out).split()[-1])


def table(models, pool):
    print(f"| Model | {' | '.join(log.split('.')[0] for log in LOGS)} | Mean |\n" + "|---" * (len(LOGS) + 2) + "|")
    rows = {model: [pool.submit(score, model, log) for log in LOGS] for model in models}
    for model, row in rows.items():
        scores = [own.result() for own in row]
        print(f"| `{model}` | {' | '.join(f'{own:.3f}' for own in [*scores, sum(scores) / len(scores)])} |", flush=True)


def against_frozen(name, log, frozen_on, scored_from):
    frozen = f"lights:freeze_at={frozen_on}"
    printed = output_of(
        "-m", "hearthflow", "evaluate", log, "--model", "lights", "--model", frozen, "--split", scored_from, "--json"
    )
    result = json.loads(printed)
    adapting, still = (result["models"][own]["mean"]["ap"] for own in ("lights", frozen))
    gain = next(row for row in result["differences"] if (row["model"], row["minus"]) == ("lights", frozen))
    gap = [f"{gain[end]:.3f}" for end in ("difference_low", "difference_high")]
    return f"| {name} | {frozen_on} | {adapting:.3f} | {still:.3f} | {' to '.join(gap)} |"


def adaptation(pool):
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "changing.txt")
        simulate(days=90, seed=21, residents=1, habits_change_on=45).write_casas(log)
        cases = [
            ("`casas_hh113_lights`", HOMES / LOGS[1], "2012-01-01", "2012-01-01"),
            ("Simulated, new habits from day 45 of 90", log, "2024-02-15", "2024-02-15"),
        ]
        print("\n| Home | Frozen on | Adapting | Frozen | Gain, 95% interval |\n|---|---|---|---|---|")
        print(*pool.map(lambda case: against_frozen(*case), cases), sep="\n")


def suggestions(pool):
    def row(log):
        mean = json.loads(output_of("-m", "hearthflow", "evaluate", HOMES / log, "--json"))["models"]["lights"]["mean"]
        cells = ["-" if mean[key] is None else form.format(mean[key]) for key, form in FIGURES.items()]
        return f"| {log.split('.')[0]} | {' | '.join(cells)} |"

    print(f"\n| Log | {' | '.join(FIGURES)} |\n" + "|---" * (len(FIGURES) + 1) + "|", *pool.map(row, LOGS), sep="\n")


PARTS = {"suggestions": suggestions, "adaptation": adaptation}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="some models, `suggestions` or `adaptation`")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    for_lights = [own for own in MODELS if own not in MINOR and not is_for_rooms(load_model(own))]
    wanted = options.only or [*for_lights, "lights-online", *PARTS]
    with ThreadPoolExecutor(options.jobs) as pool:
        if models := [own for own in wanted if own not in PARTS]:
            table(models, pool)
        for name in wanted:
            if name in PARTS:
                PARTS[name](pool)


if __name__ == "__main__":
    main()
