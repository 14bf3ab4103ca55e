import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import hearthflow as hf
from hearthflow.datasets import simulate, simulate_room
from hearthflow.errors import OperatorError, SettingError

SENSORS = ["co2", "temperature"]


@pytest.fixture(scope="module")
def table():
    return simulate_room("work", days=5, seed=1)[[*SENSORS, "count"]][::10]


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("estimators") / "home.txt"
    simulate(days=6, seed=1).write_casas(path)
    return path


def test_a_room_estimator_scores_as_it_does_by_itself(table):
    training, test = table[:432], table[432:]
    mine = hf.RoomEstimator(classifier=LogisticRegression())
    result = hf.evaluate(training, test=test, models={"mine": mine}, single_fit=True, analyses="cost")
    alone = make_pipeline(StandardScaler(), LogisticRegression()).fit(training[SENSORS], training["count"] > 0)
    mean, truth = result.models["mine"]["mean"], test["count"] > 0
    assert mean["accuracy"] == pytest.approx(alone.score(test[SENSORS], truth))
    assert 0.8 < mean["auroc"] == pytest.approx(roc_auc_score(truth, alone.decision_function(test[SENSORS])), abs=0.001)
    assert result.rows("cost")[0]["bytes"] > 500


def test_it_is_refitted_as_days_pass_and_follows_the_seed(table):
    mine = hf.RoomEstimator(classifier=RandomForestClassifier(5), window=3)
    one, twin = (hf.Replay(table).run(mine) for _ in range(2))
    pd.testing.assert_frame_equal(one.to_pandas(), twin.to_pandas())
    assert len(one.summary.findings["room_adaptations"]) > 1


def test_a_light_estimator_learns_from_the_features(log):
    classifiers = {"trees": RandomForestClassifier(40, min_samples_leaf=5), "blind": DummyClassifier()}
    once = {"lights": "L003", "adapt": False, "freeze_at": "2024-01-05"}
    models = {name: hf.LightEstimator(classifier=own, **once) for name, own in classifiers.items()}
    light = hf.evaluate(log, models=models, split="2024-01-05").to_pandas("lights").query("light == 'L003'")
    trees, blind, _, base_rate = light.itertuples()
    assert trees.ap > 2 * blind.ap
    assert blind.calibration_error == pytest.approx(base_rate.calibration_error, abs=0.003)


class OneColumn:
    def fit(self, inputs, labels):
        pass

    def predict_proba(self, inputs):
        return np.zeros(len(inputs))


def test_mistakes_are_explained(table, tmp_path):
    with pytest.raises(SettingError, match=r"hf\.LightEstimator or hf\.RoomEstimator"):
        hf.evaluate(table, models={"mine": LogisticRegression()})
    with pytest.raises(SettingError, match="SVC needs the methods fit and predict_proba"):
        hf.RoomEstimator(classifier=SVC())
    with pytest.raises(SettingError, match=r"write LogisticRegression\(\)"):
        hf.LightEstimator(classifier=LogisticRegression)
    with pytest.raises(OperatorError, match="a column a class"):
        hf.evaluate(table, models=hf.RoomEstimator(classifier=OneColumn()))
    with pytest.raises(SettingError, match="has no model file"):
        hf.train(table, model=hf.RoomEstimator(classifier=LogisticRegression()), out=tmp_path / "mine.model")
