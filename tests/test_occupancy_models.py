"""The published occupancy methods and their baselines."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.signal import savgol_coeffs
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import f1_score
from sklearn.svm import SVC

import hearthflow as hf
from hearthflow import operators as op
from hearthflow.errors import SettingError, StateError
from hearthflow.models.occupancy.papers.learner import Job, Part
from hearthflow.models.occupancy.papers.random_forest import RandomForest
from hearthflow.models.occupancy.papers.svm import Svm
from hearthflow.models.occupancy.papers.validation import best_threshold, split_forward
from hearthflow.models.training import trained
from hearthflow.operators.occupancy.columns import SLOTS
from hearthflow.operators.occupancy.papers.base import OneModel
from hearthflow.predictors import load_model
from hearthflow.predictors.names import MODELS
from hearthflow.replay.training import train
from hearthflow.testing import check_operator, feed
from hearthflow.testing.feeding import moment

NAMES = [name for name, (operator, _) in MODELS.items() if issubclass(op.OPERATORS[operator], OneModel)]
SMALL = {"max_steps": 60, "epochs": 99, "rate": 0.01, "trees": 8, "dimension": 8, "feedforward": 8, "blocks": 1}


def small(name, **settings):
    operator, preset = MODELS[name]
    kind = op.OPERATORS[operator]
    sizes = {key: value for key, value in SMALL.items() if hasattr(kind, key)}
    return kind(**preset | sizes | ({"filters": 4} if operator == "translution" else {}) | settings)


def office(days=3, every="15min", seed=0):
    """People are in from 8 to 17, with more in the afternoon, from a Monday on."""
    time = pd.date_range("2024-01-01", f"2024-01-{1 + days:02}", freq=every, inclusive="left")
    noise = np.random.default_rng(seed).standard_normal((4, len(time)))
    count = np.where((time.hour >= 8) & (time.hour < 17), np.where(time.hour < 12, 2, 4), 0)
    readings = {
        "co2": 450 + 150 * count + 15 * noise[0],
        "temperature": 21 + 0.3 * noise[1],
        "illuminance": 20 + 400 * (count > 0) + 5 * noise[2],
        "sound": 35 + 4 * count + noise[3],
    }
    return pd.DataFrame({"time": time, **readings, "occupied": (count > 0) * 1, "count": count}).round(
        dict.fromkeys(readings, 2)
    )


@pytest.fixture
def saved(tmp_path):
    def saved(table, name="office"):
        table.to_csv(tmp_path / f"{name}.csv", index=False)
        return tmp_path / f"{name}.csv"

    return saved


def said(result, sensor):
    frame = result.to_pandas()
    return frame[frame.sensor == sensor].set_index("time").value


def accuracy(result, table, room):
    decisions = said(result, f"{room}/occupied").asof(pd.DatetimeIndex(table.time) + pd.Timedelta("1s"))
    return (decisions.to_numpy() == table.occupied).mean()


def remembered(log, operator):
    """The features of each labelled row."""
    return hf.Replay(log).run(operator).operators[0].samples()["office"].features


@pytest.mark.parametrize("name", NAMES)
def test_a_model_file_serves_a_room_of_another_name(name, saved, tmp_path):
    train(saved(office()), model=small(name, adapt=False), out=tmp_path / "model")
    table = office(days=1, seed=1)
    unlabelled = table[["time", "sound", "illuminance", "temperature", "co2"]]
    result = hf.Replay(saved(unlabelled, "studio")).run(load_model(f"{tmp_path / 'model'}:freeze_at=start"))
    assert result.operators[0]._rooms[0].own.ruled == 0
    assert said(result, "studio/chance").between(0, 1).all()
    assert accuracy(result, table, "studio") > (0.65 if name == "one-class-svm" else 0.85)


@pytest.mark.parametrize("name", ["clock", "translution", "svm", "cnn-resnet-forest-25", "co2-sound-forest"])
def test_refits_depend_on_no_batch_restore_point_or_later_event(name, saved, monkeypatch):
    """The log is irregular and has motion, so there are moments without a reading."""
    monkeypatch.setattr("hearthflow.testing.conformance._MOST_POINTS", 2)
    make_home = hf.Home

    def labelled_home(tz):
        home = make_home(tz)
        home.sensors.code("office/occupied", "label", "office")
        return home

    monkeypatch.setattr("hearthflow.testing.conformance.Home", labelled_home)
    chance, log = np.random.default_rng(0), []
    for second in np.sort(chance.integers(0, 5 * 3600, 24)).tolist():
        is_in = int(second // 3600 % 2)
        log += [(second, "office_co2", 450 + 300 * is_in + second % 47), (second, "office/occupied", is_in)]
        log += [(second, "office_motion", "on" if is_in else "off")] * (second % 3 == 0)
    budget = {"max_steps": 2} if hasattr(op.OPERATORS[MODELS[name][0]], "max_steps") else {}
    operator = small(name, **budget)
    engine = hf.Engine(operator, labelled_home(None))
    chances = {event.value for time, *rest in log for event in engine.send(moment(time), *rest)}
    assert chances - {0, 0.2, 0.7, 1}, "only the rule of thumb spoke"
    check_operator(operator, log, tolerance=2e-4 if name == "translution" else 0)


@pytest.mark.parametrize("every", ["30s", "1h"])
@pytest.mark.parametrize("name", ["translution-small", "logistic", "rate-forest", "co2-sound-forest"])
def test_any_sampling_rate_will_do(name, every, saved):
    table = office(every=every)
    result = hf.Replay(saved(table)).run(small(name, adapt=False, freeze_at="2024-01-03", max_rows=500))
    assert accuracy(result, table[table.time >= "2024-01-03"], "office") > 0.85


def test_before_a_fit_a_rule_answers_and_a_note_says_so(saved):
    table = office(days=1)
    result = hf.Replay(saved(table.drop(columns=["occupied", "count"]))).run(op.Translution())
    assert accuracy(result, table, "office") == 1
    assert any("a fixed rule on CO2 and motion gave all results for 'office'" in own for own in result.summary.notes)


def test_translution_does_without_a_sensor_that_it_was_trained_with(saved, tmp_path):
    train(saved(office()), model=small("translution", adapt=False, drop_sensors=0.3), out=tmp_path / "model")
    table = office(days=1, seed=1)
    for missing in (["illuminance"], ["co2", "sound"]):
        log = saved(table.drop(columns=[*missing, "occupied", "count"]))
        assert accuracy(hf.Replay(log).run(load_model(tmp_path / "model")), table, "office") > 0.9


def test_a_refit_fine_tunes_the_network_in_use_on_a_short_budget(saved):
    operator = hf.Replay(saved(office())).run(small("translution", adapt=False, refit_steps=1)).operators[0]
    rows, whole, short = (
        operator.samples()["office"],
        *(own["translution"] for own in (operator.models(), operator.models_to_refit())),
    )
    start = whole.fit(rows, {}, 0)
    tuned, afresh = short.fit(rows, start, 1), short.fit(rows, {}, 1)
    assert 0 < abs(tuned["network.output.weight"] - start["network.output.weight"]).max() < 0.011
    assert short.loss(tuned, rows) < short.loss(afresh, rows) / 2


def test_each_ablation_lacks_its_part():
    def parts(name):
        network = load_model(name).learner(is_refit=False).build((10, 5))
        return {key.split(".")[2] for key in network.state_dict() if key.startswith("blocks")}

    whole = parts("translution")
    assert whole - parts("translution-no-gate") == {"gate"}
    assert whole - parts("translution-no-conv") == {"gate", "local"}
    assert whole - parts("translution-no-attention") == {"gate", "distant"}


def test_a_window_counts_readings_and_not_the_ends_of_hours(saved):
    table = office(days=1, every="40min")
    windows = remembered(saved(table), op.Translution(window=4, adapt=False)).reshape(len(table), 4, -1)
    assert windows[-1, :, SLOTS["co2"][0]] == pytest.approx(table.co2[-4:])
    assert windows[1, :, SLOTS["co2"][0]] == pytest.approx(table.co2[[0, 0, 0, 1]])


@pytest.mark.parametrize(("every", "readings"), [("1min", 15), ("1h", 2)])
def test_the_slope_is_of_15_minutes_or_the_last_two_readings(every, readings, saved):
    table = office(days=1, every=every)
    last = remembered(saved(table), op.Residential(adapt=False))[-1]
    line = np.polyfit(np.arange(readings) * pd.Timedelta(every).seconds, table.co2[-readings:], 1)
    assert last[~np.isnan(last)] == pytest.approx([*table.iloc[-1][["co2", "temperature"]], line[0], 1, 0, 0, 0], 1e-3)


def test_the_threshold_has_the_best_f1_on_later_rows_of_both_classes():
    chance = np.random.default_rng(0)
    target = np.r_[chance.random(120) < 0.3, np.zeros(80)]
    earlier, later = split_forward(Part(np.arange(200), target, np.ones(200)), 0.25)
    assert earlier.inputs.max() < later.inputs.min()
    assert later.target.sum() >= target.sum() / 4
    scores = later.target + chance.standard_normal(len(later.target))
    threshold, f1 = best_threshold(scores, later)
    assert f1 == pytest.approx(f1_score(later.target, scores > threshold))
    assert f1 == pytest.approx(max(f1_score(later.target, scores > own) for own in scores))
    assert split_forward(Part(np.arange(4), np.array([0, 0, 0, 1]), np.ones(4)), 0.25) is None


@pytest.mark.parametrize(("name", "settings"), [("svm", 2), ("attention-lstm", 3)])
def test_tuned_settings_are_reported_and_travel_in_the_file(name, settings, saved, tmp_path):
    log = saved(office())
    train(log, model=small(name, adapt=False, tune=2, window=3, max_steps=10), out=tmp_path / "model")
    result = hf.Replay(log).run(load_model(f"{tmp_path / 'model'}:freeze_at=start"))
    assert len(result.operators[0].findings(result.home)["tuned"]) == settings


def test_tuning_mends_a_bad_setting(saved):
    rows = hf.Replay(saved(office())).run(op.Residential(adapt=False)).operators[0].samples()["office"]
    noisy = np.random.default_rng(0).standard_normal(rows.features.shape, np.float32)
    rows = rows._replace(features=np.where(np.isnan(rows.features), noisy, rows.features))
    model = load_model("svm:gamma=10,tune=6").models()["residential"]
    assert model.fit(rows, {}, 0)["tuned"][1] < 5


def test_training_stops_early_and_keeps_the_best_weights():
    checked = []

    def merit(network, tensor):
        checked.append(network.bias.item())
        return -abs(len(checked) - 2)

    weights = trained(
        lambda: torch.nn.Linear(1, 1), {}, lambda net, _: net.bias.sum(), steps=500, rate=0.1, seed=0, merit=merit
    )
    assert (len(checked), weights["bias"][0]) == (6, checked[1])


@pytest.mark.parametrize(("labels", "capacity", "rate"), [("count", "", 3 / 8), ("count", 12, 3 / 12), ("", 12, 0.75)])
def test_an_hours_row_has_its_means(labels, capacity, rate, saved, write):
    time = pd.date_range("2024-01-01 10:00", periods=9, freq="15min")
    count = np.array([0, 2, 2, 8, *[np.nan] * 5])
    table = pd.DataFrame({"time": time, "co2": [400, 500, 600, 900, *[700] * 5], "occupied": np.sign(count)})
    home = write(f"[rooms.office]\ncapacity = {capacity}\n" if capacity else "", "home.toml")
    log = saved(table.assign(count=count) if labels else table)
    rows = hf.Replay(log, home=home).run(op.HourlyRate(adapt=False)).operators[0].samples()["office"]
    assert rows.features[~np.isnan(rows.features)] == pytest.approx([10.5, 600])
    assert [*rows.occupied, *rows.rate] == pytest.approx([0.75, rate])


def test_the_rate_is_of_the_hour_that_ended_and_comes_with_importances(saved):
    result = hf.Replay(saved(office(days=5))).run(small("rate-forest", leaf=1, inputs=["co2", "temperature"]))
    rates = said(result, "office/rate")["2024-01-05"]
    assert (rates.index.minute == 0).all()
    assert rates.iloc[[8, 9, 12, 13, 17, 18]].to_numpy() == pytest.approx([0, 0.5, 0.5, 1, 1, 0], abs=0.2)
    importance = {row["input"]: row["importance"] for row in result.operators[0].findings(result.home)["importance"]}
    assert (next(iter(importance)), sorted(importance)) == ("co2", ["co2", "hour", "temperature"])
    assert sum(importance.values()) == pytest.approx(1)


def test_caps_come_from_the_rows_of_the_fit(saved):
    operator = hf.Replay(saved(office())).run(small("rate-cnn", adapt=False, max_steps=5)).operators[0]
    rows, model = operator.samples()["office"], operator.models()["rate"]
    weights, wild = model.fit(rows, {}, 0), rows.features[:2].copy()
    wild[:] = wild[0]
    wild[:, 1 + SLOTS["co2"][0]] = 1100, 1e6
    first, second = model.predict(weights, rows.to_predict(wild), {})
    assert first == pytest.approx(second)


def test_co2_is_filtered_as_published_but_with_windows_that_end_now(saved):
    table = office(days=1, every="30s")[:1600]
    last = remembered(saved(table), load_model("co2-sound-forest:sound=none,adapt=false"))[-1]
    curve = pd.Series(np.convolve(table.co2, savgol_coeffs(350, 2, pos=349), "valid"))
    level = curve.rolling(60).mean()
    slope = (level.diff() * 120).rolling(40).mean().rolling(40).mean()
    wanted = [own.iloc[-1] for own in (table.co2, level, slope, slope.diff() * 120)]
    assert last[~np.isnan(last)] == pytest.approx(wanted, 1e-4)


@pytest.mark.parametrize(
    ("sound", "figures"), [("entropy", [50, 9, 1, 0]), ("amplitude", [50, 9, 3, 0]), ("level", [50]), ("none", [])]
)
def test_each_choice_of_sound_features(sound, figures, saved):
    turns = np.arange(80) % 2
    peaks = {"peaks_quiet": 9 * turns, "peaks_medium": 3 * turns, "peaks_loud": 0}
    table = office(days=1, every="30s")[:80][["time", "co2", "occupied"]].assign(sound=30 + 20 * turns, **peaks)
    last = remembered(saved(table), load_model(f"co2-sound-forest:sound={sound},adapt=false"))[-1]
    assert last[~np.isnan(last)][4:] == pytest.approx(figures, abs=1e-5)


@pytest.mark.parametrize(("fill", "minutes"), [("never", [0, 1, 2, 6, 7]), ("5m", [0, 1, 12])])
def test_a_short_absence_is_filled_and_a_long_one_is_late_by_that_time(fill, minutes):
    co2 = [(60 * minute, "office_co2", 900 if minute in (1, 6) else 450) for minute in range(20)]
    changes = [time for time, sensor, _ in feed(op.AirAndSound(fill=fill), co2) if sensor == "office/occupied"]
    assert [int(time[3:5]) for time in changes] == minutes


def test_exported_estimators_score_as_scikit_learns_do():
    inputs = np.random.default_rng(0).standard_normal((300, 4), np.float32)
    target = (inputs[:, 0] * inputs[:, 1] > 0) * 1.0
    job = Job(Part(inputs[:200, None], target[:200], np.ones(200)), np.arange(4), {}, 0)
    forest = RandomForestRegressor(5, max_features="sqrt", random_state=0).fit(inputs[:200], target[:200], np.ones(200))
    machine = SVC(gamma=1 / 4).fit(inputs[:200], target[:200])
    ours = RandomForest(max_rows=200, trees=5), Svm(max_rows=200)
    for learner, theirs in zip(ours, (forest.predict, machine.decision_function), strict=True):
        assert learner.scores(learner.fit(job), inputs[200:, None]) == pytest.approx(theirs(inputs[200:]), abs=1e-6)


@pytest.mark.parametrize("name", ["clock", "random-forest", "svm", "logistic", "rnn", "cnn-forest"])
def test_unsound_weights_are_refused(name, saved):
    operator = hf.Replay(saved(office(days=2))).run(small(name, adapt=False)).operators[0]
    rows, (model,) = operator.samples()["office"], operator.models().values()
    weights = model.fit(rows, {}, 0)
    assert model.check(weights, rows)
    for key, array in weights.items():
        wild = np.full_like(array, np.nan if array.dtype.kind == "f" else 10**6)
        for wrong in wild, array[None], array.astype(np.int8):
            assert not model.check(weights | {key: wrong}, rows), key
        assert not model.check({other: own for other, own in weights.items() if other != key}, rows), key
    if "links" in weights:
        assert not model.check(weights | {"links": np.zeros_like(weights["links"])}, rows), "a walk that never ends"


def test_a_model_file_keeps_the_settings_that_its_weights_need(saved, tmp_path):
    train(saved(office(days=2)), model=small("co2-sound-forest", adapt=False, sound="none"), out=tmp_path / "model")
    with pytest.raises(StateError, match="trained with sound=none"):
        load_model(f"{tmp_path / 'model'}:sound=level")


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("translution:heads=5", "must be a multiple of heads"),
        ("translution-no-conv:attention=false", "cannot both be false"),
        ("translution:window=0", "window cannot be '0'"),
        ("translution:kernels=3,x", "kernels cannot be 'x'"),
        ("svm:tune=5,validation=0", "validation must be above 0"),
        ("co2-sound-forest:sound=entropi", "Did you mean 'entropy'"),
    ],
)
def test_a_wrong_setting_is_named(spec, cause):
    with pytest.raises(SettingError, match=cause):
        feed(load_model(spec), [("10:00", "office_co2", 400)])


def test_naming_a_model_loads_no_heavy_library():
    code = f"import sys, hearthflow as hf; [hf.load_model(name).models() for name in {NAMES}]; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "sklearn", "optuna"} & set(loaded)
