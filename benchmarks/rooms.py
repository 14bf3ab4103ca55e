"""The default occupancy model on the real rooms, by the independent scorer, beside that scorer's baselines."""

import os
import sys
from pathlib import Path

SHARED = Path(__file__).parents[2] / "shared"
sys.path += [str(SHARED / "tools"), str(SHARED / "peers")]
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # The scorer runs `hearthflow`.


def main():
    from occupancy_baselines import BASELINES
    from score_occupancy import product, score

    rooms = sorted((SHARED / "data/rooms").glob("*.csv"))
    rows = {
        "**`occupancy`, with labels**": (product, True, False),
        "A forest on sensors and clock, with labels": (BASELINES["both_forest"], True, False),
        "**`occupancy`, no labels**": (product, False, False),
        "A timetable by kind of room": (BASELINES["timetable"], False, False),
        "**`occupancy`, no labels, clock 7 hours off**": (product, False, True),
        "The timetable, 7 hours off": (BASELINES["timetable"], False, True),
    }
    for number, (title, (detect, labelled, shift)) in enumerate(rows.items()):
        table = score(detect, rooms, labelled, shift)
        if number == 0:
            print(f"| Model | {' | '.join(table.index)} | Mean |\n" + "|---" * (len(table) + 2) + "|")
        cells = ["{:.2f} / {:.2f}".format(*own) for own in table.to_numpy()]
        print(f"| {title} | {' | '.join(cells)} | {'{:.3f} / {:.3f}'.format(*table.mean())} |", flush=True)


if __name__ == "__main__":
    main()
