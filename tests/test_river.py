import subprocess
import sys
from datetime import timedelta

import numpy as np
import pytest
from river import anomaly, base, drift, evaluate, linear_model, metrics, multioutput, preprocessing, stream, tree

import hearthflow as hf
from hearthflow import operators as op
from hearthflow.errors import OperatorError, SettingError
from hearthflow.testing import check_operator, events_from, feed, sample_events
from made_up_logs import MIDNIGHT

CHANCE = np.random.default_rng(0)
ROWS = [
    ({"time": MIDNIGHT + timedelta(seconds=int(second)), "co2": co2, "sound": sound}, co2 + 10 * sound > 1100)
    for second, co2, sound in zip(
        CHANCE.integers(1, 90, 200).cumsum(), CHANCE.normal(700, 100, 200), CHANCE.normal(40, 5, 200), strict=True
    )
]
# The label comes first in each instant, where it would be easiest to leak.
LOG = [(x["time"], *pair) for x, y in ROWS for pair in [("busy", int(y)), ("co2", x["co2"]), ("sound", x["sound"])]]


def results(part, log, name):
    return [event.value for event in events_from(part, log) if event.sensor == name]


def features(x):
    return {"co2": x["co2"], "sound": x["sound"]}


class Recorder(base.Classifier):
    def __init__(self):
        self.calls = []

    def learn_one(self, x, y):
        self.calls.append((x, y))

    def predict_proba_one(self, x):
        self.calls.append(x)
        return {}


def calls(log, before=(), **settings):
    engine = hf.Engine(hf.Pipeline(*before, op.River(model=Recorder(), **settings)))
    for second, *message in log:
        engine.send(MIDNIGHT + timedelta(seconds=second), *message)
    engine.finish()
    return engine.operators[-1].model.calls


def lessons(log, **settings):
    return [call for call in calls(log, **settings) if isinstance(call, tuple)]


@pytest.mark.parametrize("seconds", [0, 45, 600])
def test_a_classifier_agrees_with_rivers_progressive_validation(seconds):
    model, delay = preprocessing.StandardScaler() | linear_model.LogisticRegression(), timedelta(seconds=seconds)
    found = results(op.River(model=model, target="busy", delay=delay, chance_of=1), LOG, "busy/chance")
    expected = []
    for _, x, y in stream.simulate_qa(ROWS, "time", delay):
        if y is None:
            expected.append(model.predict_proba_one(features(x))[True])
        else:
            model.learn_one(features(x), y)
    assert found == pytest.approx(expected)


def test_a_regressor_by_name_scores_as_in_river():
    steps = ["preprocessing.StandardScaler", {"use": "linear_model.LinearRegression", "intercept_lr": 0.1}]
    found = results(op.River(model=steps, target="co2", sensors="sound"), LOG, "co2/predicted")
    model = preprocessing.StandardScaler() | linear_model.LinearRegression(intercept_lr=0.1)
    rows = [({"sound": x["sound"]}, x["co2"]) for x, _ in ROWS]
    error = evaluate.progressive_val_score(rows, model, metrics.MAE()).get()
    assert np.abs(np.subtract(found, [y for _, y in rows])).mean() == pytest.approx(error)


@pytest.mark.parametrize(
    "model",
    [
        tree.ISOUPTreeRegressor(),
        multioutput.RegressorChain(preprocessing.StandardScaler() | linear_model.LinearRegression()),
        preprocessing.StandardScaler() | multioutput.PerOutputRegressor(linear_model.LinearRegression()),
        multioutput.ClassifierChain(preprocessing.StandardScaler() | linear_model.LogisticRegression()),
        multioutput.MultiClassEncoder(tree.HoeffdingTreeClassifier()),
    ],
)
def test_a_model_of_several_outputs_learns_the_target(model):
    twin, expected = model.clone(), []
    for x, y in ROWS:
        expected.append((twin.predict_one(features(x)) or {}).get("busy"))
        twin.learn_one(features(x), {"busy": y})
    found = results(op.River(model=model, target="busy"), LOG, "busy/predicted")
    np.testing.assert_allclose(np.array(found, float), np.array(expected, float))


def test_an_anomaly_detector_agrees_with_a_plain_loop():
    model = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(n_trees=3, height=3, window_size=20, seed=1)
    found, expected = results(op.River(model=model, kinds=["co2", "sound"]), LOG, "home/anomaly"), []
    for x, _ in ROWS:
        expected.append(model.score_one(features(x)))
        model.learn_one(features(x))
    assert found == pytest.approx(expected)
    assert any(found)


@pytest.mark.parametrize(
    "model",
    [
        "anomaly.GaussianScorer",
        {"use": "anomaly.QuantileFilter", "q": 0.9, "anomaly_detector": {"use": "anomaly.GaussianScorer"}},
    ],
)
def test_a_supervised_anomaly_detector_scores_the_target(model):
    log = [*LOG, ("2024-01-02", "co2", 5000), ("2024-01-02", "sound", 40)]
    assert results(op.River(model=model, target="co2"), log, "co2/anomaly")[-1] > 0.999


def test_a_drift_detector_watches_each_sensor_by_itself():
    values = [
        (n, sensor, n % 2 + 10.0 * (n > 100 and sensor == "co2")) for n in range(200) for sensor in ("co2", "lux")
    ]
    detector, drifts = drift.ADWIN(), []
    found = events_from(op.River(model=detector), values)
    for second, _, value in values[::2]:
        detector.update(value)
        drifts += [second] * detector.drift_detected
    assert drifts
    expected = [(second + late, "co2/drift", 1 - late) for second in drifts for late in (0, 1)]
    assert [((event.time - MIDNIGHT).seconds, event.sensor, event.value) for event in found] == expected


def test_a_horizon_pairs_features_with_a_later_label_that_is_learned_only_afterwards():
    log = [(0, "y", 0), (0, "co2", 500), (60, "y", 1), (60, "co2", 600), (61, "co2", 700)]
    assert calls(log, target="y", horizon="1m") == [{"co2": 500}, {"co2": 600}, ({"co2": 500}, True), {"co2": 700}]


def test_unknown_stale_and_automated_labels_are_not_learned():
    labels = [("off",), (None,), ("off",), ("on", hf.Origin.AUTOMATION), ("on",), ("off", hf.Origin.PERSON)]
    log = [row for n, label in enumerate(labels) for row in [(n, "light.a", *label), (n, "co2", 500 + n)]]
    found = lessons([*log, (100, "co2", 900)], target="light.a", stale="1m")
    assert found == [({"co2": value}, False) for value in (500, 502, 505)]


def test_nothing_is_learned_once_the_labels_have_stopped():
    engine = hf.Engine(op.River(model=Recorder(), target="occupied"))
    engine.home.sensors.describe("occupied", "label")
    for row in range(10):
        engine.send(MIDNIGHT + timedelta(minutes=5 * row), "co2", 400 + row)
        if row < 4:
            engine.send(MIDNIGHT + timedelta(minutes=5 * row), "occupied", row // 2)
    engine.finish()
    assert [own[0]["co2"] for own in engine.operators[0].model.calls if isinstance(own, tuple)] == [*range(400, 405)]


def test_a_model_by_name_has_a_seed():
    forest = op.River(
        model={"use": "forest.ARFClassifier", "n_models": 2, "grace_period": 5}, target="busy", chance_of=1
    )
    assert results(forest, LOG[:150], "busy/chance")[1:] == results(forest, LOG[:150], "busy/chance")[1:]


def test_an_unavailable_feature_is_left_out():
    assert calls([(0, "co2", 500), (0, "lux", 3), (1, "co2", None), (2, "y", 1)], target="y")[1] == {"lux": 3}


def test_a_snapshots_columns_are_features_by_name_but_never_the_target():
    log = [(0, "light.a", "on"), (0, "co2", 500)]
    both = hf.Branch(op.Snapshot(), hf.Pipeline(), op.CountWindow(readings=1, sensors="light.a"))
    assert lessons(log, before=[both], target="light.a", kinds="feature") == [({"co2": 500}, True)]


def test_words_are_classes_and_labels_are_no_features():
    home = hf.Home()
    for label in ("activity", "count"):
        home.sensors.code(label, "label")
    engine = hf.Engine(op.River(model="naive_bayes.GaussianNB", target="activity", sensors=["co2", "count"]), home)
    events = []
    for n in range(20):
        word, co2 = [("Sleep", 900 + n), ("Cook", 500 + n)][n % 2]
        for message in [("activity", word), ("count", n), ("co2", co2)]:
            events += engine.send(MIDNIGHT + timedelta(minutes=n), *message)
    predicted = [event.message for event in events + engine.finish() if event.sensor == "activity/predicted"]
    assert (predicted[0], predicted[-2:]) == ("unavailable", ["Sleep", "Cook"])
    assert list(engine.operators[0].model.gaussians["Cook"]) == ["co2"]


@pytest.mark.parametrize(
    ("settings", "hint"),
    [
        ({"model": "linear_model.LogisticRegresion"}, "Did you mean 'LogisticRegression'"),
        ({"model": "LogisticRegression"}, "Write a name like"),
        ({"model": "datasets.Phishing"}, "river has no"),
        ({"model": {"use": "drift.ADWIN", "delat": 1}}, "delat"),
        ({"model": {"delta": 1}}, "needs the key 'use'"),
        ({"model": "preprocessing.StandardScaler"}, "is no classifier"),
        ({"model": linear_model.LinearRegression}, "not a class"),
        ({"model": "linear_model.LinearRegression"}, "needs a target"),
        ({"model": "drift.ADWIN", "target": "x"}, "target means nothing"),
    ],
)
def test_a_wrong_model_is_explained(settings, hint):
    with pytest.raises(SettingError, match=hint):
        feed(op.River(**settings), [])


@pytest.mark.parametrize(
    "part",
    [
        op.River(model="naive_bayes.GaussianNB", target="weather.home", horizon="1m", delay="10m", stale="1h"),
        op.River(model={"use": "drift.DummyDriftDetector", "t_0": 5}, kinds="motion"),
        hf.Pipeline(op.Snapshot(every="10m"), op.River(model=["preprocessing.MaxAbsScaler", "anomaly.OneClassSVM"])),
    ],
    ids=["classifier", "drift", "anomaly"],
)
def test_other_settings_pass_the_checks(part):
    check_operator(part, sample_events(120, seed=3), tolerance=1e-9)


def test_river_is_not_loaded_until_it_is_used():
    code = "import sys, hearthflow.operators; sys.exit('river' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_target_that_never_arrives_is_an_error():
    with pytest.raises(OperatorError, match="Did you mean 'busy'"):
        feed(op.River(model=Recorder(), target="bussy"), LOG[:9])
    with pytest.raises(OperatorError, match="earlier operator took"):
        feed(hf.Pipeline(op.Snapshot(), op.River(model=Recorder(), target="co2")), LOG[:9])


def test_what_the_target_was_derived_from_is_no_feature():
    engine = hf.Engine(hf.Pipeline(op.Binarise(sensors="co2", above=700), op.River(model=Recorder(), target="co2/on")))
    for message in LOG[:9]:
        engine.send(*message)
    learned = [call[0] for call in engine.operators[1].model.calls if isinstance(call, tuple)]
    assert {name for features in learned for name in features} == {"busy", "sound"}


@pytest.mark.parametrize(
    ("operator", "message"),
    [
        (op.River(model="linear_model.LogisticRegression", target="people"), "knows only 0 and 1, and the target is 2"),
        (op.River(model="dummy.PriorClassifier", target="people"), "more than 1,000 classes"),
        (op.River(model="drift.binary.DDM"), "takes only 0 and 1, and 'co2' is 400"),
    ],
)
def test_a_model_that_cannot_fit_its_values_is_refused(operator, message):
    with pytest.raises(OperatorError, match=message):
        feed(operator, [(n, sensor, value) for n in range(1100) for sensor, value in [("co2", 400), ("people", n)]])


@pytest.mark.parametrize(
    "model",
    [
        "naive_bayes.GaussianNB",
        ["preprocessing.StandardScaler", "linear_model.SoftmaxRegression"],
        {"use": "multiclass.OneVsRestClassifier", "classifier": {"use": "linear_model.LogisticRegression"}},
        {"use": "ensemble.BaggingClassifier", "model": {"use": "tree.HoeffdingTreeClassifier"}, "seed": 1},
        {"use": "ensemble.VotingClassifier", "models": [{"use": "naive_bayes.GaussianNB"}] * 2},
    ],
)
def test_words_are_learned_as_classes(model):
    doings = ["Sleep", "Cook", "Read"]
    log = [
        (n, *message)
        for n in range(300)
        for message in [("activity", doings[n % 3]), *((f"power_{k}", 3 * (k == n % 3) + n % 7 / 50) for k in range(3))]
    ]
    events = events_from(op.River(model=model, target="activity"), log)
    assert [event.message for event in events if event.sensor == "activity/predicted"][-3:] == doings
