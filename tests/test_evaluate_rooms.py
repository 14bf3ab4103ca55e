import json
import subprocess
import sys
from datetime import datetime, timedelta
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import hearthflow as hf
from hearthflow import operators as op
from hearthflow.cli.evaluate import evaluate as command
from hearthflow.cli.replay import replay
from hearthflow.errors import LogError, OutputError, SettingError
from support import SHARED, needs_shared

TICK = timedelta(microseconds=1)


def office(days=10, start="2024-02-25", seed=0):
    """Quarter hours. People come by day, and the CO2 follows them roughly."""
    chance = np.random.default_rng(seed)
    time = pd.date_range(start, periods=days * 96, freq="15min")
    count = (chance.integers(0, 5, days * 24).repeat(4) * time.hour.isin(range(8, 18))).astype(int)
    co2 = (450 + 70 * count + chance.normal(0, 50, len(time))).round()
    temperature = chance.normal(21, 1, len(time)).round(1)
    return pd.DataFrame(
        {"time": time, "co2": co2, "temperature": temperature, "occupied": (count > 0) * 1, "count": count}
    )


def saved(table, path):
    table.to_csv(path, index=False)
    return path


def chance_of(co2):
    return np.float32(np.clip((co2 - 350) / 400, 0, 1))


class ByCo2(hf.Operator):
    """Its rate for an hour comes from that hour's last reading."""

    hourly: bool = False

    def on_event(self, event, ctx):
        if event.kind == "co2":
            self.room, self.co2 = event.room, event.value
            ctx.set_timer("answer", event.time + TICK)
            if self.hourly and event.time.minute == 45:
                ctx.set_timer("hour", event.time + timedelta(minutes=15))

    def on_timer(self, key, ctx):
        if key == "hour":
            ctx.emit(f"{self.room}/rate", (self.co2 - 450) / 280)
        else:
            ctx.emit(f"{self.room}/chance", float(chance_of(self.co2)))
            ctx.emit(f"{self.room}/occupied", self.co2 > 510)
            ctx.emit(f"{self.room}/people", (self.co2 - 450) / 70)


class Cheat(hf.Operator):
    """It repeats any label that it gets, and counts those of its earlier runs too."""

    SEEN: ClassVar[list] = []
    learned = 0

    def on_event(self, event, ctx):
        if event.kind == "label":
            self.SEEN.append((event.room, event.time))
            self.learned += 1
            ctx.emit(f"{event.room}/occupied", event.value > 0)

    def findings(self, home):
        return {"memory": [{"learned": self.learned}]}


@pytest.fixture(autouse=True)
def _forget():
    Cheat.SEEN.clear()


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    """The last row is vacant, and so is its prediction, which would come after the log's end."""
    table = office()
    table.loc[table.index[-2:], "co2"] = 400
    return table, saved(table, tmp_path_factory.mktemp("rooms") / "office.csv")


@pytest.fixture(scope="module")
def compared(room):
    table, log = room
    return hf.evaluate(log, models={"mine": ByCo2()}, analyses=["correlations"]), table[int(len(table) * 0.6) :]


def test_the_figures_agree_with_scikit_learn(compared):
    result, scored = compared
    report = result.models["mine"]["rooms"]["office"]
    for own, rows in (report, scored), (report["months"]["2024-03"], scored[scored.time.dt.month == 3]):
        truth, decision, chance = rows.occupied, rows.co2 > 510, chance_of(rows.co2)
        expected = {
            "labels": len(rows),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, decision),
            "f1": metrics.f1_score(truth, decision),
            "precision": metrics.precision_score(truth, decision),
            "recall": metrics.recall_score(truth, decision),
            "accuracy": metrics.accuracy_score(truth, decision),
            "auroc": metrics.roc_auc_score(truth, chance),
            "ap": metrics.average_precision_score(truth, chance),
            "brier": metrics.brier_score_loss(truth, chance),
            "people_mae": metrics.mean_absolute_error(rows["count"], (rows.co2 - 450) / 70),
        }
        assert {name: own[name] for name in expected} == pytest.approx(expected, abs=1e-6)
    assert list(report["confusion"].values()) == metrics.confusion_matrix(truth, decision).ravel().tolist()
    assert sum(band["cases"] for band in report["reliability"]) == len(scored)
    assert (result.task, list(result.models)) == ("occupancy", ["mine", "clock"])


@pytest.mark.parametrize("capacity", [None, 10])
def test_the_hourly_rate_agrees_with_scikit_learn(room, write, capacity):
    table, log = room
    home = capacity and write(f"[rooms.office]\ncapacity = {capacity}", "home.toml")
    hours = table[int(len(table) * 0.6) : -4].set_index("time").resample("1h")
    truth, said = hours["count"].mean() / (capacity or 4), (hours.co2.last() - 450) / 280
    rmse = metrics.root_mean_squared_error(truth, said)
    expected = {"model": "ByCo2", "room": "office", "split": "forward", "hours": len(truth), "rmse": rmse}
    expected |= {"r2": metrics.r2_score(truth, said), "mae": metrics.mean_absolute_error(truth, said)}
    assert hf.evaluate(log, models=ByCo2(hourly=True), home=home, single_fit=True).rows("rate")[0] == pytest.approx(
        expected | {"rpd": truth.std() / rmse}
    )


def test_intervals_are_those_of_resampled_days(compared):
    result, scored = compared
    said = scored.co2 > 510
    days = pd.DataFrame({"hits": said & scored.occupied, "both": said + scored.occupied}).groupby(scored.time.dt.date)
    drawn = days.sum().to_numpy()[np.random.default_rng(1).integers(0, len(days), (20_000, len(days)))].sum(axis=1)
    expected = np.percentile(2 * drawn[:, 0] / drawn[:, 1], [2.5, 97.5])
    assert result.models["mine"]["mean"]["intervals"]["f1"] == pytest.approx(expected, abs=0.015)


def test_a_difference_is_taken_on_the_same_days(room):
    result = hf.evaluate(room[1], models={"one": ByCo2(), "twin": ByCo2()})
    gaps = result.to_pandas("differences").set_index(["model", "minus", "figure"]).sort_index()
    assert gaps.loc["one", "twin", "f1"].tolist() == [0, 0, 0]
    gap, low, high = gaps.loc["one", "clock", "f1"]
    assert low < gap == pytest.approx(result.models["one"]["mean"]["f1"] - result.models["clock"]["mean"]["f1"])
    assert gap < high


def test_one_day_has_no_interval(room):
    assert hf.evaluate(room[1], models=ByCo2(), split="2024-03-05").models["ByCo2"]["mean"]["intervals"]["f1"] is None


def test_correlations_and_stays_agree_with_pandas(room, compared):
    table, result = room[0], compared[0]
    found = result.to_pandas("correlations").set_index(["season", "first", "second"]).r
    assert found["Dec-Feb", "occupied", "co2"] == pytest.approx(table[table.time < "2024-03"].corr().occupied.co2)
    assert found["all", "co2", "temperature"] == pytest.approx(table.corr().temperature.co2, abs=1e-6)
    minutes = table.occupied.groupby((table.occupied == 0).cumsum()).sum().loc[lambda rows: rows > 0] * 15
    stays = result.rows("stays")[0]
    assert (stays["stays"], stays["median_minutes"], stays["longest_minutes"]) == (
        len(minutes),
        minutes.median(),
        minutes.max(),
    )


@pytest.mark.parametrize(("labels", "rows"), [("withheld", 576), ("flowing", 960), ("none", 0)])
def test_only_the_chosen_labels_reach_the_model(room, labels, rows):
    table, log = room
    result = hf.evaluate(log, models=Cheat(), labels=labels)
    assert [time for _, time in Cheat.SEEN] == table.time[:rows].repeat(2).tolist()
    assert (result.models["Cheat"]["mean"]["balanced_accuracy"] > 0.5) == (labels == "flowing")


@pytest.mark.parametrize("single_fit", [False, True])
def test_turning_the_withheld_labels_round_turns_the_score_round(room, single_fit):
    table = room[0].drop(columns="count")
    turned = table.assign(occupied=np.where(table.index < 576, table.occupied, 1 - table.occupied))
    results = (hf.evaluate(own, models=["occupancy", "logistic"], single_fit=single_fit) for own in (table, turned))
    one, other = (result.to_pandas().accuracy for result in results)
    assert one.min() > 0.7
    assert (one + other).tolist() == pytest.approx([1, 1, 1])


def test_a_test_file_may_be_earlier_and_another_room_and_scores_as_a_model_file_does(room, tmp_path):
    lab = saved(office(3, "2023-05-01", seed=1), tmp_path / "lab.csv")
    result = hf.evaluate(room[1], models={"fit": "logistic", "cheat": Cheat()}, test=lab)
    assert {name for name, _ in Cheat.SEEN} == {"office"}
    assert result.rows("memory") == [{"model": "cheat", "learned": 2 * 960}]
    hf.train(room[1], model="logistic", out=tmp_path / "office.model")
    summary = hf.Replay(lab).run("occupancy", model=f"{tmp_path / 'office.model'}:freeze_at=start").summary
    report = result.models["fit"]["rooms"]["lab"]
    assert (report["labels"], report["f1"]) == (288, summary.rooms["lab"].f1)
    assert report["f1"] > 0.7


def test_a_room_is_never_scored_on_what_was_trained_on_but_its_neighbour_is(room, tmp_path):
    table, log = room
    model, neighbour = tmp_path / "office.model", saved(office(seed=1), tmp_path / "lab.csv")
    hf.train(log, model="clock", until="2024-03-04", out=model)
    rooms = hf.evaluate(log, neighbour, models={"file": model}).models["file"]["rooms"]
    assert {name: own["labels"] for name, own in rooms.items()} == {"office": 192, "lab": 384}
    scores = hf.Replay(log, neighbour).run(model=model).summary.rooms
    assert (scores["office"].labels, scores["lab"].labels) == (192, len(table))
    with pytest.raises(SettingError, match="trained on office up to"):
        hf.evaluate(log, models=[], test=log)


def test_a_room_that_is_left_out_is_unknown_to_the_model(room, tmp_path):
    nights = office(4, seed=1).assign(time=lambda own: own.time + timedelta(hours=12))
    result = hf.evaluate(room[1], saved(nights, tmp_path / "bedroom.csv"), models=Cheat(), leave_one_room_out=True)
    assert [own["learned"] for own in result.rows("memory")] == [2 * 960, 2 * 384]
    rooms = result.to_pandas("rooms").set_index(["model", "room"])
    assert rooms.labels["clock"].to_dict() == {"bedroom": 384, "office": 960}
    assert rooms.recall["clock"].max() == 0  # Each has the other's timetable.


class Threshold(op.Selective):
    """It makes its model in `setup`, and fits it when the log ends."""

    def setup(self):
        super().setup()
        self.model, self.rows, self.labels = LogisticRegression(), [], []

    def on_event(self, event, ctx):
        if event.sensor.endswith("occupied"):
            self.rows.append([self.co2])
            self.labels.append(event.value)
        elif self.chosen(ctx)[ctx.home.sensors.find(event.sensor, -1)]:
            self.co2 = event.value / 100
            if hasattr(self.model, "coef_"):
                ctx.emit(f"{event.room}/occupied", self.co2 * self.model.coef_.item() + self.model.intercept_[0] > 0)

    def on_finish(self, ctx):
        self.model.fit(self.rows, self.labels)


@pytest.mark.parametrize("plan", ["test", "leave_one_room_out"])
def test_an_operator_is_tested_with_the_model_that_it_made_in_setup(room, tmp_path, plan):
    table = office(3, "2023-05-01", seed=1).assign(humidity=40)[["time", "humidity", "temperature", "co2", "occupied"]]
    lab, models = saved(table, tmp_path / "lab.csv"), {"mine": Threshold(kinds="co2")}
    logs, settings = ([room[1]], {plan: lab}) if plan == "test" else ([room[1], lab], {plan: True})
    fitted = LogisticRegression().fit(room[0][["co2"]] / 100, room[0].occupied)
    found = hf.evaluate(*logs, models=models, **settings).models["mine"]["rooms"]["lab"]["f1"]
    assert 0.8 < found == pytest.approx(metrics.f1_score(table.occupied, fitted.predict(table[["co2"]] / 100)))


def test_a_river_model_is_tested_as_it_was_trained(room):
    model = op.River(model="naive_bayes.GaussianNB", kinds="co2", target="occupied", chance_of=1, name="lab/chance")
    result = hf.evaluate(room[0], models=model, test=office(2, "2023-05-01", seed=1), room="lab")
    assert (result.models["River"]["mean"]["auroc"] > 0.9, result.summary.notes) == (True, [])


def test_what_is_forgotten_is_neither_learned_nor_scored(room):
    result = hf.evaluate(room[1], models=Cheat(), forget=["2024-02-26..2024-02-27", "2024-03-04..2024-03-05"])
    assert not [time for _, time in Cheat.SEEN if datetime(2024, 2, 26) < time < datetime(2024, 2, 27)]
    assert result.models["Cheat"]["rooms"]["office"]["labels"] == 8 * 96 - int(8 * 96 * 0.6)


def test_a_single_fit_serves_rooms_of_different_periods(room, tmp_path):
    later = saved(office(5, "2024-06-03", seed=2), tmp_path / "lab.csv")
    both = hf.evaluate(room[1], later, models={"once": "logistic:adapt=false"}).models["once"]
    alone = hf.evaluate(later, models="logistic", single_fit=True).models["logistic"]
    assert both["rooms"]["lab"] == alone["rooms"]["lab"]
    assert len(both["findings"]["room_adaptations"]) == 2
    assert both["mean"]["f1"] == pytest.approx(np.mean([own["f1"] for own in both["rooms"].values()]))


def test_subsets_and_placements_find_the_sensor_that_tells(room):
    table = room[0].assign(co2_window=np.random.default_rng(0).normal(450, 20, 960).round())
    result = hf.evaluate(table, models="logistic", analyses=["subsets", "placements", "cost"])
    auroc = result.to_pandas().set_index("model").auroc
    assert min(auroc["logistic (only co2)"], auroc["logistic (co2 from co2)"]) > 0.9
    assert max(auroc["logistic (only temperature)"], auroc["logistic (co2 from co2_window)"]) < 0.65
    cost = result.to_pandas("cost").set_index("model")
    assert (cost.index.tolist(), cost.isna().any().any()) == (auroc.index.tolist(), False)
    assert 0 < cost.bytes["logistic"] < 10_000


def test_entropy_stands_beside_amplitude(room):
    table = room[0][:480].assign(co2=450.0, sound=lambda own: 40 + own.occupied * own.temperature)
    auroc = hf.evaluate(table, models="co2-sound-forest:trees=5", analyses="sound").to_pandas().auroc.tolist()
    assert len(auroc) == 5
    assert auroc[3] == 0.5 < 0.9 < min(auroc[:3])


def test_the_shuffled_split_stands_beside_the_forward_one_by_that_name(room):
    result = hf.evaluate(room[1], models={"forest": "rate-forest:trees=10"}, single_fit=True)
    rates = result.to_pandas("rate").query("model == 'forest'")
    assert (rates.split.tolist(), rates.hours.tolist()) == (["forward", "shuffled 60/40"], [95, 96])
    assert rates.r2.min() > 0.7 > result.models["clock-rate"]["mean"]["rate_r2"] > 0.2
    assert result.rows("importance")[0]["input"] == "co2"


def test_the_task_follows_the_models_and_then_the_log(room):
    table = room[0].assign(**{"light.desk": lambda own: own.occupied.map({0: "off", 1: "on"})})
    both = hf.evaluate(table, models=[])
    assert (both.task, "--task lights" in both.summary.notes[-1]) == ("occupancy", True)
    assert hf.evaluate(table, models="counts").task == hf.evaluate(table, models=[], task="lights").task == "lights"
    assert hf.evaluate(table.drop(columns=["occupied", "count"]), models=[]).task == "lights"
    assert list(hf.evaluate(room[1]).models)[:2] == ["occupancy", "clock"]


def test_train_chooses_occupancy_where_there_is_no_light(room, tmp_path):
    summary = hf.train(room[1], out=tmp_path / "office.model")
    assert (type(hf.load_model(tmp_path / "office.model")).__name__, list(summary.rooms)) == ("Occupancy", ["office"])


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"models": ["occupancy", "counts"]}, SettingError, "counts is for lights and the model occupancy for occ"),
        ({"models": "logistic", "export": "rows.csv"}, SettingError, "--export is for lights"),
        ({"models": "counts", "labels": "none"}, SettingError, "--labels for occupancy"),
        ({"models": {"clock": ByCo2()}}, SettingError, "another name"),
        ({"labels": "some"}, SettingError, "withheld"),
        ({"analyses": ["placements"], "models": "logistic"}, SettingError, "two sensors of one kind"),
        ({"analyses": ["sound"], "models": "logistic"}, SettingError, "the model co2-sound-forest"),
        ({"leave_one_room_out": True}, SettingError, "only 'office' has any"),
        ({"test": office(1), "split": "2024-03-01"}, SettingError, "cannot go with --split"),
        ({"test": office(1)[["time", "co2"]]}, LogError, "test 1 has no occupancy label"),
        ({"single_fit": True, "labels": "flowing"}, SettingError, "cannot go with --labels flowing"),
    ],
)
def test_mistakes_are_explained(room, settings, error, message):
    with pytest.raises(error, match=message):
        hf.evaluate(room[1], **{"models": []} | settings)


def test_a_test_file_is_never_overwritten(room, tmp_path):
    lab = saved(office(1), tmp_path / "lab.csv")
    with pytest.raises((OutputError, SettingError), match="is an input"):
        hf.evaluate(room[1], test=lab, out=lab)


def test_the_command_takes_several_test_files_and_keeps_names_as_text(room, tmp_path):
    tests = [saved(office(2, seed=3), tmp_path / name) for name in ("=lab.csv", "[red]\x1b[2J.csv")]
    arguments = [str(own) for own in (room[1], "--test", *tests, "--model", "logistic", "--out", tmp_path / "out.csv")]
    result = json.loads(CliRunner().invoke(command, [*arguments, "--json"]).stdout)
    assert (result["plan"], result["events_in"], len(result["models"]["clock"]["rooms"])) == ("test", 4 * 960, 2)
    assert pd.read_csv(tmp_path / "out.csv").room[0] == "'=lab"
    analyses = [word for own in ("stays", "correlations", "cost") for word in ("--analysis", own)]
    printed = CliRunner().invoke(command, [*arguments, *analyses, "--by-month"]).stdout
    for expected in (r"[red]\x1b[2J:", "Mean over 2 rooms", "2024-02", "(all labels)", "Dec-Feb", "Bytes", "frozen"):
        assert expected in printed


@pytest.mark.parametrize("block", [4, 32_768])
def test_a_replay_reports_its_rooms(room, monkeypatch, block):
    for module in (
        "replay.merge.BATCH_ROWS",
        "evaluation.room_labels.BATCH_ROWS",
        "evaluation.predictions._ROWS_PER_BLOCK",
    ):
        monkeypatch.setattr(f"hearthflow.{module}", block + 1)
    table = room[0][:200].assign(occupied=lambda own: own.occupied.where(own.index % 7 > 0))
    table.loc[table.index[-2:], "co2"] = 400
    score, said = hf.Replay(table, room="office").run(ByCo2()).summary.rooms["office"], table.co2 > 510
    truth = table["count"] > 0  # It stands in where `occupied` is blank.
    assert (score.labels, score.stays) == (200, (said & ~said.shift(fill_value=False)).sum())
    expected = said[:-1].mean(), metrics.balanced_accuracy_score(truth, said), metrics.f1_score(truth, said)
    assert (score.occupied, score.balanced_accuracy, score.f1) == pytest.approx(expected)


def test_a_replay_of_rooms_does_not_miss_the_lights(room):
    printed = CliRunner().invoke(replay, [str(room[1])]).stdout
    assert ("Balanced accuracy" in printed, "No light" in printed) == (True, False)


@needs_shared
def test_it_agrees_with_the_independent_scorer(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(SHARED / "tools")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    from score_occupancy import product, score

    # The scorer calls the command, which is run here in this process.
    monkeypatch.setattr(subprocess, "run", lambda words, **_: CliRunner().invoke(replay, list(map(str, words[2:]))))
    log = SHARED / "data/rooms/aalborg_1_bedroom.csv"
    renamed = saved(pd.read_csv(log), tmp_path / "bedroom.csv")
    for labels in "withheld", "none":
        mean = hf.evaluate(renamed, labels=labels).models["occupancy"]["mean"]
        expected = score(product, [log], labelled=labels == "withheld").iloc[0].tolist()
        assert [mean["balanced_accuracy"], mean["f1"]] == pytest.approx(expected)
