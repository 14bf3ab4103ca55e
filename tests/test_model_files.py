import json
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import hearthflow as hf
from habit_logs import chances_after, frame, visits
from hearthflow.errors import HearthflowError, OutputError, SettingError, StateError
from hearthflow.predictors import files
from support import run

# Its sensors first speak in another order, and one of them is new.
LATER = [(20 * 86_400 - 9, "pir", "off"), (20 * 86_400 - 5, "pir", "on"), *visits(1, first_day=20, seed=1)[::-1]]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "home.model"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hearthflow.operators.lights.default._LSTM_ROWS", 0)  # So the file has all of its members.
        hf.train(frame(visits(8)), out=path)
    return path


def rewrite(path, target, change):
    """A copy with changes, and a checksum that fits them."""
    with safe_open(path, "np") as file:
        about = json.loads(file.metadata()["hearthflow"])
    arrays = {name: own.copy() for name, own in load_file(path).items() if name != "sha256"}
    change(about, arrays)
    save_file(
        arrays | {"sha256": files._checksum(json.dumps(about), arrays)}, target, {"hearthflow": json.dumps(about)}
    )
    return target


@pytest.mark.parametrize("settings", ["", ":freeze_at=start"])
def test_a_trained_model_is_right_from_the_first_event_of_another_run(trained, settings):
    result = hf.Replay(frame(LATER)).run(model=f"{trained}{settings}")
    assert chances_after(result, LATER, "door")[1:].min() > 0.6
    assert chances_after(result, LATER, "window").max() < 0.2
    assert "light.hall/suggest" in set(result.to_pandas().sensor)
    assert result.summary.notes == []


@pytest.mark.parametrize("model", ["counts", "forest", "apriori", "event-lstm", "event-lstm:window=4,max_steps=30"])
def test_every_model_has_a_file(model, tmp_path):
    hf.train(frame(visits(8)), out=tmp_path / "own.model", model=model)
    result = hf.Replay(frame(LATER)).run(model=tmp_path / "own.model")
    assert chances_after(result, LATER, "door")[1:].min() > chances_after(result, LATER, "window").max()


def test_in_another_home_it_goes_on_to_learn_that_homes_lights(trained):
    log = visits(10, cue="window", first_day=30, light="light.desk")
    result = hf.Replay(frame(log)).run(model=trained)
    assert set(result.summary.lights) == {"light.desk"}
    assert chances_after(result, log, "window", "light.desk")[-8:].min() > 0.6


def test_it_is_not_scored_on_what_it_was_trained_on(trained):
    summary = hf.Replay(frame(visits(10))).run(model=trained).summary
    assert "so none before is scored" in summary.notes[0]
    assert summary.lights["light.hall"].scored_from > "2024-01-08T21"
    assert hf.Replay(frame(visits(2))).run(model=trained).summary.mean_ap is None
    compared = hf.evaluate(frame(visits(10)), models=[trained])
    assert compared.to_pandas("lights").scored_turn_ons.max() == 16


def test_the_command_writes_the_same_file_each_time(tmp_path):
    frame(visits(3)).to_csv(tmp_path / "log.csv", index=False)
    done = run("train", tmp_path / "log.csv", "--model", "forest", "--out", tmp_path / "a.model", "--json")
    assert json.loads(done.stdout)["turn_ons"] == {"light.hall": 24}
    hf.train(tmp_path / "log.csv", out=tmp_path / "b.model", model="forest")
    assert (tmp_path / "a.model").read_bytes() == (tmp_path / "b.model").read_bytes()


@pytest.mark.parametrize("seed", range(12))
def test_a_damaged_file_is_refused(trained, tmp_path, seed):
    content, chance = bytearray(trained.read_bytes()), np.random.default_rng(seed)
    place = int(len(content) ** chance.random())
    content[place : None if seed % 3 == 0 else place + 1] = bytes([content[place] ^ 1])
    (tmp_path / "bad.model").write_bytes(content)
    with pytest.raises(StateError, match=r"damaged|format"):
        hf.load_model(tmp_path / "bad.model")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda about, arrays: about.update(format=2), "this release reads format 1"),
        (lambda about, arrays: about.update(operator="map"), "no predictor"),
        (lambda about, arrays: about["facts"]["members"].pop(), "does not fit"),
        (lambda about, arrays: arrays["model/forest/0.nodes"][:4].fill(255), "forest does not fit"),
        (lambda about, arrays: arrays["model/event-lstm/columns"].fill(9999), "event-lstm does not fit"),
        (lambda about, arrays: arrays["model/rules/0.items"].fill(9999), "rules does not fit"),
        (lambda about, arrays: arrays.pop("table/blend/weights"), "does not fit"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(trained, tmp_path, change, message):
    with pytest.raises(HearthflowError, match=message):
        hf.Replay(frame(LATER)).run(model=rewrite(trained, tmp_path / "odd.model", change))


def test_mistakes_lose_nothing(trained, tmp_path):
    before, log = trained.read_bytes(), tmp_path / "log.csv"
    frame([(0, "door", "on"), (1, "light.hall", "off")]).to_csv(log, index=False)
    with pytest.raises(SettingError, match="no light was switched"):
        hf.train(log, out=trained)
    with pytest.raises(OutputError, match="is an input"):
        hf.train(log, out=log)
    with pytest.raises(StateError, match="horizon=120s"):
        hf.load_model(f"{trained}:horizon=5m")
    with pytest.raises(SettingError, match="Set --horizon to match"):
        hf.evaluate(log, models=[trained], horizon="5m")
    assert trained.read_bytes() == before
    assert not list(Path(trained).parent.glob(".*"))


@pytest.mark.parametrize("model", ["forest", "apriori"])
def test_a_short_run_does_not_undo_what_the_file_knew(model, tmp_path):
    hf.train(frame(visits(8)), out=tmp_path / "a.model", model=model)
    others = visits(1, cue="window", first_day=10, light="light.desk") + visits(1, cue="window", first_day=11, rounds=1)
    hf.train(frame(others), out=tmp_path / "b.model", model=tmp_path / "a.model")
    assert chances_after(hf.Replay(frame(LATER)).run(model=tmp_path / "b.model"), LATER, "door")[1:].min() > 0.6


def test_aliases_rename_a_files_sensors_but_cannot_merge_them(trained, write):
    renamed = write('[sensors."light.new"]\naliases = ["light.hall"]', "renamed.toml")
    result = hf.Replay(frame(LATER), home=renamed).run("lights", model=trained)
    assert set(result.to_pandas().sensor) == {"light.new/turn_on", "light.new/suggest"}
    assert {rule["light"] for rule in result.summary.findings["rules"]} == {"light.new"}
    with pytest.raises(HearthflowError, match="makes one sensor of two"):
        hf.Replay(frame(LATER), home=write('[sensors.door]\naliases = ["window"]', "merged.toml")).run(model=trained)


def test_no_file_is_written_without_a_model_in_it(tmp_path):
    with pytest.raises(SettingError, match="too little to learn from"):
        hf.train(frame([(0, "light.a", "off"), (5, "light.a", "on")]), out=tmp_path / "a.model", model="forest")
    assert not list(tmp_path.iterdir())
