"""The metrics, and the scores in a replay's summary."""

import json
from datetime import datetime, timedelta
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, f1_score

import hearthflow as hf
from hearthflow.errors import OperatorError
from hearthflow.evaluation.metrics import CHANCE_BINS, Cases, average_precision, best_threshold, chance_bins, counted
from hearthflow.evaluation.segments import Segments, segment_table
from support import invoke


@given(st.lists(st.tuples(st.integers(0, 200), st.booleans()), min_size=1).filter(lambda rows: any(r[1] for r in rows)))
def test_average_precision_agrees_with_scikit_learn(rows):
    chances, labels = np.array([row[0] / 200 for row in rows]), np.array([int(row[1]) for row in rows])
    counts = np.zeros((CHANCE_BINS, 2), int)
    np.add.at(counts, (chance_bins(chances), labels), 1)
    assert average_precision(counts) == pytest.approx(average_precision_score(labels, chances))


class ByHand(hf.Operator):
    def on_event(self, event, ctx):
        if event.sensor == "guess":
            ctx.emit("light.a/turn_on", event.value)


@pytest.mark.usefixtures("small_blocks")
def test_the_summary_follows_the_scoring_rules(write):
    log = [
        *[(0, "light.a", "off"), (0, "pir", "off"), (0, "guess", 0.9), (5, "pir", "on")],
        *[(10, "light.a", "on"), (20, "light.a", "off"), (1000, "light.a", "on")],  # The median turn-on.
        *[(1010, "pir", "off"), (1020, "light.a", "off")],  # On, and then its own change: neither is asked.
        *[(2000, "pir", "on"), (2060, "pir", "off")],  # Two negatives, and one false alarm.
        *[(3000, "pir", "on"), (3000, "guess", 0.1)],  # A negative, by the chance of the same instant.
        *[(4000, "guess", 0.6), (4000, "pir", "off"), (4099.5, "pir", "on")],  # A positive, and one too late to act on.
        *[(4100, "light.a", "on"), (1000 + 43_200, "guess", 0)],
    ]
    lines = [f"{datetime(2024, 1, 1) + timedelta(seconds=time)},{sensor},{value}\n" for time, sensor, value in log]
    score = hf.Replay(write("time,sensor,value\n" + "".join(lines))).run(ByHand()).summary.lights["light.a"]
    assert (score.turn_ons, score.scored_from, score.instants) == (3, "2024-01-01T00:16:40", 4)
    assert (score.base_rate, score.ap, score.caught, score.false_alarms_a_day) == (0.25, pytest.approx(1 / 3), 1, 2)


@given(st.lists(st.tuples(st.integers(1, 30), st.booleans()), min_size=1).filter(lambda rows: any(r[1] for r in rows)))
def test_the_threshold_has_the_best_f1(rows):
    chances, labels = np.array([row[0] / 30 for row in rows], np.float32), np.array([row[1] for row in rows])
    threshold = best_threshold(counted([Cases(labels, chances, labels)]))
    best = max(f1_score(labels, chances >= own) for own in set(chances))
    assert f1_score(labels, chances >= threshold) == pytest.approx(best)


@given(st.lists(st.tuples(st.integers(1, 4), st.booleans())), st.sets(st.integers(0, 60)), st.integers(1, 9))
def test_segments_do_not_depend_on_blocks(rows, events, block):
    time, positive = np.cumsum([row[0] for row in rows], dtype=np.int64), np.array([row[1] for row in rows], bool)
    segments = Segments(np.array(sorted(events), np.int64), tolerance=2, longest_gap=3)
    for start in range(0, len(rows), block):
        segments.add(time[start : start + block], positive[start : start + block])
    stretch = np.cumsum([gap > 3 for gap, _ in rows])
    runs = [list(own) for (_, yes), own in groupby(range(len(rows)), lambda n: (stretch[n], positive[n])) if yes]
    for sort, figures in segment_table(segments.sums(), len(events)).items():
        near = [any(time[own[0]] - 2 <= event <= time[own[-1]] + 2 for event in events) for own in runs]
        lengths = [len(own) for own, correct in zip(runs, near, strict=True) if correct == (sort == "correct")]
        assert figures["number"] == len(lengths)
        if lengths:
            assert (figures["mean_length"], figures["sd_length"]) == pytest.approx(
                (np.mean(lengths), np.std(lengths)), abs=1e-6
            )


SUGGESTING = """
import numpy as np
import hearthflow as hf

class Model(hf.Operator):
    def on_event(self, event, ctx):
        ctx.emit("light.a/turn_on", 0.9)
        if event.sensor == "door" and event.value:
            ctx.emit("light.a/suggest", 0.2)

    def findings(self, home):
        return {"rules": [{"rule": "the door", "support": np.int64(2), "lift": float("nan")}]}
"""


def test_the_summary_counts_suggestions_where_there_are_any_and_has_the_findings(write):
    log = [
        *[(0, "light.a", "off"), (0, "pir", "off"), (0, "door", "off")],
        *[(10, "light.a", "on"), (20, "light.a", "off"), (30, "light.a", "on"), (40, "light.a", "off")],
        *[(50, "light.a", "on"), (60, "light.a", "off")],  # The median turn-on.
        *[(1000, "door", "on"), (1010, "light.a", "on"), (1020, "light.a", "off")],  # Caught.
        *[(2000, "pir", "on"), (2010, "light.a", "on"), (2020, "light.a", "off")],  # A high chance, but no suggestion.
        *[(3000, "door", "off"), (4000, "door", "on"), (50 + 86_400, "pir", "off")],  # One false suggestion.
    ]
    lines = [f"{datetime(2024, 1, 1) + timedelta(seconds=time)},{sensor},{value}\n" for time, sensor, value in log]
    arguments = (
        "replay",
        write("time,sensor,value\n" + "".join(lines)),
        "--pipeline",
        f"{write(SUGGESTING, 'm.py')}:Model",
    )
    summary = json.loads(invoke(*arguments, "--json").stdout)
    score = summary["lights"]["light.a"]
    assert (summary["alarms_from"], score["caught"], score["false_alarms_a_day"]) == ("suggestions", 0.5, 1)
    assert summary["findings"] == {"rules": [{"rule": "the door", "support": 2, "lift": None}]}
    assert "An alarm is a suggestion" in invoke(*arguments).stdout


def test_findings_that_fail_name_their_operator(write):
    class Broken(ByHand):
        def findings(self, home):
            return {"rules": 1 / 0}

    with pytest.raises(OperatorError, match="The findings of Broken failed: ZeroDivisionError"):
        hf.Replay(write("time,sensor,value\n2024-01-01,pir,on\n")).run(Broken())


@pytest.mark.parametrize("silent_days", [0, 30])
def test_days_with_no_event_do_not_thin_out_the_false_alarms(write, silent_days):
    lines = ["time,sensor,state", "2024-01-01,light.hall,off", "2024-01-01,pir,off", "2024-01-01,guess,0.9"]
    lines += ["2024-01-01 23:00,light.hall,on", "2024-01-01 23:01,light.hall,off"]
    for day in datetime(2024, 1, 2), datetime(2024, 1, 3) + timedelta(silent_days):
        lines += [f"{day + timedelta(hours=hour)},pir,{('on', 'off')[hour % 2]}" for hour in range(24)]

    class Eager(hf.Operator):
        def on_event(self, event, ctx):
            ctx.emit("light.hall/turn_on", 0.9)

    log = write("\n".join(lines), "log.csv")
    compared = hf.evaluate(log, models=Eager()).models["Eager"]["lights"]["light.hall"]
    assert hf.Replay(log).run(Eager()).summary.lights["light.hall"].false_alarms_a_day == pytest.approx(24)
    assert compared["false_alarms_a_day"] == pytest.approx(24)
