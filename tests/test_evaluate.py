import json
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import hearthflow as hf
from hearthflow import operators as op
from hearthflow.comparison.lights import export
from hearthflow.errors import LogError, OperatorError, OutputError, SettingError
from support import invoke, run

START = datetime(2024, 1, 25)
DAY = 86_400
SPLIT = START + timedelta(days=4)


def at(seconds):
    return START + timedelta(seconds=float(seconds))


def frame_of(rows):
    frame = pd.DataFrame(
        [(at(time), name, str(value)) for time, name, value in rows], columns=["time", "sensor", "value"]
    )
    return frame.sort_values("time", kind="stable")


class Told(hf.Operator):
    """Repeats what the log tells it: the sensor `say_turn_on` becomes `light.a/turn_on`."""

    def on_event(self, event, ctx):
        if event.sensor.startswith("say_"):
            ctx.emit("light.a/" + event.sensor.removeprefix("say_"), event.value)


def visits(seed=0, days=12):
    """A visit every 20 minutes, with a chance that it leads to a turn-on; the log, and a table of the visits."""
    random = np.random.default_rng(seed)
    time = np.arange(600, days * DAY, 1200)
    chance = random.integers(1, 64, len(time)) / 64
    label, wait = random.random(len(time)) < chance**2, random.integers(5, 100, len(time))
    rows = [(0, "light.a", "off"), (0, "pir", "on")]
    for number, own in enumerate(time):
        rows += [(own, "say_turn_on", chance[number]), (own, "pir", "on" if number % 2 else "off")]
        rows += [(own + wait[number], "light.a", "on"), (own + 200, "light.a", "off")] * int(label[number])
    return frame_of(rows), pd.DataFrame({"time": map(at, time), "chance": chance, "label": label, "wait": wait})


def told(log, **settings):
    return hf.evaluate(log, models={"told": Told()}, **settings).to_dict()["models"]["told"]["lights"]["light.a"]


@pytest.fixture(scope="module")
def compared():
    log, truth = visits()
    return hf.evaluate(log, models={"told": Told()}, split=SPLIT), truth[truth.time > SPLIT], log


def by_scikit_learn(truth, threshold):
    flagged = truth.chance >= threshold
    return {
        "instants": len(truth),
        "base_rate": truth.label.mean(),
        "ap": metrics.average_precision_score(truth.label, truth.chance),
        "precision": metrics.precision_score(truth.label, flagged),
        "recall": metrics.recall_score(truth.label, flagged),
        "f1": metrics.f1_score(truth.label, flagged),
        "brier": metrics.brier_score_loss(truth.label, truth.chance),
        "caught": flagged[truth.label].mean(),
        "lead_seconds": truth.wait[flagged & truth.label].median(),
    }


def test_the_figures_agree_with_scikit_learn_overall_and_by_month(compared):
    result, truth, log = compared
    own = result.models["told"]["lights"]["light.a"]
    months = dict(list(truth.groupby(truth.time.dt.strftime("%Y-%m"))))
    assert list(own["months"]) == list(months) == ["2024-01", "2024-02"]
    for figures, part in [(own, truth), *zip(own["months"].values(), months.values(), strict=True)]:
        expected = by_scikit_learn(part, own["threshold"])
        assert {name: figures[name] for name in expected} == pytest.approx(expected)
    false = (truth.chance >= own["threshold"]) & ~truth.label
    assert own["false_alarms_a_day"] == pytest.approx(false.sum() / ((log.time.max() - SPLIT) / timedelta(days=1)))
    assert own["months"]["2024-01"]["false_alarms_a_day"] == pytest.approx(false[truth.time < "2024-02"].sum() / 3)
    assert result.models["told"]["mean"]["f1"] == own["f1"]


def test_calibration_is_measured_in_bands(compared):
    result, truth, _ = compared
    own, error = result.models["told"]["lights"]["light.a"], 0
    for band in own["reliability"]:
        inside = truth[truth.chance.between(band["low"], band["high"], "left")]
        expected = len(inside), inside.chance.mean(), inside.label.mean()
        assert (band["cases"], band["chance"], band["observed"]) == pytest.approx(expected)
        error += abs((inside.chance - inside.label).sum()) / len(truth)
    assert own["calibration_error"] == pytest.approx(error) != 0


def test_the_base_rate_and_counts_are_always_there_on_the_same_instants(compared):
    result, truth, _ = compared
    table = result.to_pandas().set_index("model")
    assert list(table.index) == ["told", "counts", "base-rate"]
    assert set(table.instants) == {len(truth)}
    assert table.ap["base-rate"] == pytest.approx(truth.label.mean())
    gap = result.to_pandas("differences").set_index(["model", "minus"]).loc["base-rate", "told"]
    assert (result.best, gap.difference) == ("told", pytest.approx(table.ap["base-rate"] - table.ap["told"]))
    assert gap.difference_low < gap.difference < gap.difference_high < 0
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["turn_ons"] == result.summary.turn_ons
    assert all(len(result.to_pandas(name)) for name in ("lights", "months", "reliability", "segments"))


def test_intervals_are_those_of_resampled_days_and_follow_the_seed(compared):
    result, truth, log = compared
    own = result.models["told"]["lights"]["light.a"]
    days, random = [day for _, day in truth.groupby(truth.time.dt.date)], np.random.default_rng(5)
    drawn = [pd.concat([days[n] for n in random.integers(0, len(days), len(days))]) for _ in range(300)]
    expected = np.percentile([metrics.average_precision_score(d.label, d.chance) for d in drawn], [2.5, 97.5])
    assert own["intervals"]["ap"] == pytest.approx(expected, abs=0.015)
    assert told(log, split=SPLIT) == own
    other = told(log, split=SPLIT, seed=1)
    assert other["ap"] == own["ap"]
    assert other["intervals"]["ap"] != own["intervals"]["ap"]


def test_many_distinct_chances_share_ranks_at_little_cost(compared, monkeypatch):
    result, _, log = compared
    monkeypatch.setattr("hearthflow.evaluation.chances._MOST_RANKS", 30)
    exact, coarse = result.models["told"]["lights"]["light.a"], told(log, split=SPLIT)
    assert coarse["ap"] == exact["ap"]
    assert coarse["intervals"]["ap"] == pytest.approx(exact["intervals"]["ap"], abs=0.02)


@pytest.mark.usefixtures("small_blocks")
def test_blocks_are_invisible(write, monkeypatch):
    log, _ = visits(days=2)
    monkeypatch.setattr("hearthflow.evaluation.predictions._ROWS_PER_BLOCK", 3)
    small = told(write(log.to_csv(index=False), "log.csv"))
    monkeypatch.undo()
    assert told(log) == small


def test_the_threshold_sees_nothing_that_is_scored():
    def threshold(*later):
        past = [(0, "light.a", "off"), (0, "pir", "off"), (100, "say_turn_on", 0.75), (100, "pir", "on")]
        past += [(110, "light.a", "on"), (120, "light.a", "off"), (500, "say_turn_on", 0.25)]
        past += [(990 + n, "pir", "on" if n % 2 else "off") for n in range(6)]  # Their labels come after the split.
        return told(frame_of([*past, *later, (9000, "door", "on")]), split=at(1000))["threshold"]

    assert threshold() == 0.75
    assert threshold((1010, "light.a", "on")) == 0.75
    assert threshold(*((2000 + n, "pir", "on" if n % 2 else "off") for n in range(20)), (2030, "light.a", "on")) == 0.75


BY_HAND = [
    *[(0, "light.a", "off"), (0, "pir", "off"), (0, "say_turn_on", 0.9)],
    *[(1000, "pir", "on"), (1030, "pir", "off"), (1040, "light.a", "on"), (1050, "light.a", "off")],  # Lead: 40 s.
    *[(5000, "pir", "on"), (5010, "pir", "off"), (5020, "pir", "on")],  # One false alarm, in a segment of three.
    *[(9000, "pir", "off"), (9500, "light.a", "on"), (9510, "light.a", "off")],  # False, but within the tolerance.
    *[(20_000, "say_turn_on", 0.1), (20_000, "pir", "on"), (20_060, "light.a", "on"), (10 + DAY, "pir", "off")],
]


def test_alarms_and_segments_by_hand():
    own = told(frame_of(BY_HAND), split=at(10))
    assert (own["threshold"], own["instants"], own["precision"], own["recall"]) == (0.5, 7, 2 / 6, 2 / 3)
    assert (own["alarms"], own["caught"], own["lead_seconds"]) == (3, 1 / 3, 40)
    assert own["false_alarms_a_day"] == pytest.approx(2)
    assert own["segments"]["turn_on"] == {
        "correct": {"number": 2, "mean_length": 1.5, "sd_length": 0.5, "share": 2 / 3},
        "wrong": {"number": 1, "mean_length": 3, "sd_length": 0, "share": 1 / 3},
    }
    assert told(frame_of(BY_HAND), split=at(10), tolerance="1m")["segments"]["turn_on"]["wrong"]["number"] == 2
    assert told(frame_of(BY_HAND), split=at(10), horizon="10m")["caught"] == 2 / 3


def test_suggestions_are_the_alarms_of_a_model_that_makes_any():
    own = told(frame_of([*BY_HAND, (20_010, "say_suggest", 0.1)]), split=at(10))
    assert (own["alarms"], own["caught"], own["lead_seconds"], own["false_alarms_a_day"]) == (1, 1 / 3, 50, 0)


def test_a_model_cannot_change_the_instants_and_silence_is_chance_zero():
    log = frame_of([*BY_HAND, *((time, "lux", time % 200 + 2) for time in range(100, 3000, 100)), (50, "lux", 0)])
    result = hf.evaluate(log, models={"mute": op.Binarise(sensors="lux", above=50, suffix="")}, split=at(10))
    own = result.models["mute"]["lights"]["light.a"]
    assert (own["instants"], own["ap"], own["brier"], own["alarms"]) == (7, pytest.approx(3 / 7), 3 / 7, 0)
    assert "\nmute: it emitted no LIGHT/turn_on" in repr(result)


def test_the_minute_tasks_agree_with_scikit_learn(monkeypatch):
    monkeypatch.setattr("hearthflow.evaluation.minutes._MINUTES_PER_BLOCK", 50)
    random, minutes = np.random.default_rng(1), np.arange(1, 400)
    on = np.r_[False, np.cumsum(random.random(400) < 0.15) % 2 == 1]  # At each minute, before its events.
    on[380:] = False
    said = {task: random.integers(1, 32, len(minutes)) / 32 for task in ("next_state", "next_switch", "next_turn_on")}
    said["time_to_on"] = random.integers(2, 20, len(minutes))
    rows = [(60 * minute, "light.a", "on" if on[minute + 1] else "off") for minute in range(400)]
    rows += [(60 * minute, f"say_{task}", own[minute - 1]) for task, own in said.items() for minute in minutes]
    own = told(frame_of([*rows, (400 * 60, "pir", "on")]), split=at(0))

    now, then = on[minutes], on[minutes + 1]
    moved = now != then
    for task, (label, chance) in {
        "next_state": (then, said["next_state"]),
        "persistence": (then, now * 1.0),
        "next_state_at_transitions": (then[moved], said["next_state"][moved]),
        "persistence_at_transitions": (then[moved], now[moved] * 1.0),
        "next_switch": (moved, said["next_switch"]),
        "next_turn_on": (moved & then, said["next_turn_on"]),
    }.items():
        expected = (len(label), metrics.average_precision_score(label, chance))
        expected += metrics.precision_recall_fscore_support(label, chance >= 0.5, average="binary")[:3]
        found = [own["minutes"][task][name] for name in ("cases", "ap", "precision", "recall", "f1")]
        assert found == pytest.approx(expected), task
    turn_ons = minutes[moved & then]
    ended = ~now & (minutes <= turn_ons[-1])
    wait, estimate = turn_ons[turn_ons.searchsorted(minutes[ended])] - minutes[ended], said["time_to_on"][ended]
    for task, rows in {"time_to_on": wait >= 0, "time_to_on_short": wait <= 6}.items():
        pair = wait[rows], estimate[rows]
        expected = {"cases": rows.sum(), "mae": metrics.mean_absolute_error(*pair), "r2": metrics.r2_score(*pair)}
        assert own["minutes"][task] == pytest.approx(expected)
    runs = np.diff(np.r_[0, said["next_turn_on"] >= 0.5]) == 1
    assert sum(sort["number"] for sort in own["segments"]["next_turn_on"].values()) == runs.sum()


def trained(start, end):
    model = Told()
    model.trained_span = tuple(pd.Timestamp(at(own)).value // 1000 for own in (start, end))
    return model


def test_no_model_is_scored_on_what_one_was_trained_on():
    log = frame_of(BY_HAND)
    result = hf.evaluate(log, models={"new": Told(), "old": trained(-50, 6000)}, split=at(10))
    assert set(result.to_pandas("lights").scored_from) == {at(6000).isoformat()}
    assert any("old was trained on events up to 2024-01-25T01:40" in note for note in result.summary.notes)
    elsewhere = hf.evaluate(log, models=trained(5 * DAY, 6 * DAY), split=at(10))
    assert set(elsewhere.to_pandas("lights").scored_from) == {at(10).isoformat()}
    with pytest.raises(SettingError, match="leaves nothing of this log to score"):
        hf.evaluate(log, models=trained(0, 2 * DAY))


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_the_export_has_the_features_and_labels_that_are_scored(ending, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "PIECE_CELLS", 50)
    monkeypatch.setattr(export, "_CELLS_PER_WRITE", 300)
    late = [(6000, "=Light", "off"), (7000, "door", "off"), (7100, "door", "on"), (7110, "=Light", "on")]
    log, path = frame_of(BY_HAND + late), tmp_path / f"examples.{ending}"
    result = hf.evaluate(log, models=[], split=at(2000), export=path, tz="Europe/Berlin")
    table = pd.read_csv(path, parse_dates=["time"]) if ending == "csv" else pd.read_parquet(path)
    assert set(table.light) == {"light.a", "'=Light" if ending == "csv" else "=Light"}
    assert table.time.iloc[0].isoformat() == "2024-01-25T00:16:40+01:00"
    scored, own = table[(table.scored == 1) & (table.light == "light.a")], result.models["counts"]["lights"]["light.a"]
    assert (len(scored), scored.label.mean(), (table.scored == 0).sum()) == (own["instants"], own["base_rate"], 2)
    vectors = {
        event.time: event.vector for event in hf.testing.events_from(op.LightExamples(), log.to_numpy().tolist())
    }
    assert table["door/state"].tolist() == (table.time.dt.tz_localize(None) >= at(7100)).tolist()
    assert len(table.columns) == 4 + max(map(len, vectors.values()))
    for time, row in zip(table.time, table.iloc[:, 4:].to_numpy(), strict=True):
        vector = vectors[time.tz_localize(None)]
        np.testing.assert_allclose(row, np.pad(vector, (0, len(row) - len(vector))), atol=1e-6)


def test_files_are_written_whole_or_not_at_all_and_never_over_an_input(write, tmp_path):
    log, old = write(frame_of(BY_HAND).to_csv(index=False), "log.csv"), write("old", "old.csv")
    with pytest.raises(OperatorError, match=r"^idle: The operator 1"):
        hf.evaluate(log, models={"idle": hf.Operator()}, export=old, out=tmp_path / "result.json")
    with pytest.raises(OutputError, match="is an input"):
        hf.evaluate(log, models=[], export=log)
    assert (old.read_text(), sorted(tmp_path.iterdir())) == ("old", [log, old])
    result = hf.evaluate(log, models=Told(), out=tmp_path / "result.json")
    assert json.loads((tmp_path / "result.json").read_text()) == json.loads(json.dumps(result.to_dict()))
    hf.evaluate(log, models={"=told": Told()}, out=old)
    assert list(pd.read_csv(old).model) == ["'=told", "counts", "base-rate"]


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"split": "2030-01-01"}, SettingError, "outside the log, which runs from 2024-01-25"),
        ({"split": "2020-01-01"}, SettingError, "outside the log"),
        ({"split": "soon"}, SettingError, "is not a time"),
        ({"models": "no-such-model"}, SettingError, "no-such-model"),
        ({"models": [Told(), Told()]}, SettingError, "Two models are called 'Told'"),
        ({"models": {"counts": Told()}}, SettingError, "another name"),
        ({"models": [Told]}, SettingError, r"write Told\(\)"),
        ({"models": op.Forest(), "horizon": "10m"}, SettingError, "horizon of 0:02:00, but is to be scored at 0:10"),
        ({"horizon": "0s"}, SettingError, "must be over a second"),
        ({"horizon": "1s"}, SettingError, "must be over a second"),
        ({"tolerance": "wide"}, SettingError, "not a duration"),
        ({"seed": -1}, SettingError, "seed"),
        ({"export": "features.xlsx"}, SettingError, "Cannot tell the format"),
        ({"export": "same.csv", "out": "same.csv"}, SettingError, "cannot both"),
        ({"until": "2024-01-25T00:01"}, LogError, "No light is ever switched on"),
        ({"start": "2025-01-01"}, LogError, "no event to score"),
        ({"start": "2024-01-26"}, LogError, "No light was found"),
    ],
)
def test_mistakes_are_explained(settings, error, message):
    with pytest.raises(error, match=message):
        hf.evaluate(frame_of(BY_HAND), **{"models": []} | settings)


MODEL = """
import hearthflow as hf

class Mine(hf.Operator):
    def on_event(self, event, ctx):
        print("chatter")
        for task in ("turn_on", "suggest", "next_state", "time_to_on"):
            ctx.emit(f"[red]Light/{task}", 0.5)

    def findings(self, home):
        return {"rules": [{"rule": "When [bold]pir\\x1b[2J, then on", "lift": 2.5}]}
"""


def test_the_command_reads_standard_input_once_for_all_models(write):
    text = visits(days=8)[0].to_csv(index=False).replace("light.a", "[red]Light")
    arguments = "evaluate", "-", "--model", "lights-online", "--pipeline", f"{write(MODEL, 'mine.py')}:Mine"
    models = json.loads(run(*arguments, "--json", input=text).stdout)["models"]
    assert [own["alarms_from"] for own in models.values()][1::2] == ["suggestions", "threshold"]
    assert len({own["mean"]["instants"] for own in models.values()}) == 1
    printed = invoke(*arguments, "--by-month", input=text).stdout
    for expected in ("Mean over 1 light ", "[red]Light:", "2024-02", "persistence", "MAE", r"When [bold]pir\x1b[2J"):
        assert expected in printed
