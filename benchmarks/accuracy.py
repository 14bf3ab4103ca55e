"""Scores `lights-online` on the real logs, by the independent scorer and by hearthflow's own summary."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

SHARED = Path(__file__).parents[2] / "shared"
LOGS = ["casas_al.txt.gz", "casas_hh113_lights.csv", "argus_home1.csv.gz", "argus_home4.csv.gz", "ha_history"]


def output_of(*arguments: object) -> str:
    return subprocess.check_output([sys.executable, *map(str, arguments)], text=True, stderr=subprocess.DEVNULL)


def main() -> None:
    print("| Log | AP by the scorer | AP by the summary |\n|---|---|---|")
    scores = []
    with tempfile.TemporaryDirectory() as folder:
        for name in LOGS:
            log, out = SHARED / "data/homes" / name, Path(folder, "chances.csv")
            summary = output_of(
                "-m", "hearthflow", "replay", log, "--pipeline", "lights-online", "--out", out, "--json"
            )
            scored = output_of(SHARED / "tools/score_lights.py", log, out)
            scores.append((float(scored.split()[-1]), json.loads(summary)["mean_ap"]))
            print(f"| {name} | {scores[-1][0]:.3f} | {scores[-1][1]:.3f} |", flush=True)
    print("| mean | {:.3f} | {:.3f} |".format(*(sum(column) / len(scores) for column in zip(*scores, strict=True))))


if __name__ == "__main__":
    main()
