"""The default occupancy model on the real rooms, by the independent scorer, beside that scorer's baselines.

Last, as a check on motion and doors, how often it finds a CASAS home's rooms occupied during some annotated activities.
"""

import os
import sys
from pathlib import Path

import pandas as pd

import hearthflow as hf

SHARED = Path(__file__).parents[2] / "shared"
sys.path += [str(SHARED / "tools"), str(SHARED / "peers")]
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # The scorer runs `hearthflow`.
ACTIVITIES = {"Sleep": "Bedroom", "Watch_TV": "LoungeChair", "Relax": "LoungeChair", "Cook_.*": "LoungeChair"}


def during_activities(log):
    """A minute has an activity if the events on both sides of it do."""
    events = pd.read_csv(log, sep=" ", names=["date", "time", "area", "sensor", "message", "activity"])
    said = events.activity.set_axis(pd.to_datetime(events.date + " " + events.time, format="ISO8601")).sort_index()
    before, after = said.resample("min").ffill(), said.resample("min").bfill()
    output = hf.Replay(log).run("occupancy").to_pandas().set_index("time")
    for activity, room in ACTIVITIES.items():
        minutes = before.index[(before == after) & before.str.fullmatch(activity, na=False)]
        share = output.value[output.sensor == f"{room}/occupied"].asof(minutes).mean()
        print(f"{activity}: {room} is occupied in {share:.0%} of {len(minutes):,} minutes")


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
    during_activities(SHARED / "data/homes/casas_al.txt.gz")


if __name__ == "__main__":
    main()
