import io
import json
from datetime import timedelta
from functools import cache

import numpy as np
import pytest
import torch

import hearthflow as hf
from habit_logs import DAY, chances_after, frame, visits
from hearthflow import operators as op
from hearthflow.errors import SettingError
from hearthflow.models import blend, forest
from hearthflow.models.forest_growth import grow
from hearthflow.models.lights import event_network
from hearthflow.models.lights.event_lstm import EventLstm
from hearthflow.models.lights.lstm_steps import facts_of, run_through
from hearthflow.testing import check_operator, events_from, feed

LOG = visits(14)
WINDOWED = "window=4,max_steps=30,rate=0.01"


@cache
def replayed(model):
    return hf.Replay(frame(LOG)).run(model=model)


@pytest.mark.parametrize(
    "model",
    [
        "lights",
        "counts",
        "forest",
        "apriori",
        "event-lstm",
        f"event-lstm-paper:{WINDOWED}",
        f"event-lstm-plain:{WINDOWED}",
    ],
)
def test_each_model_learns_what_precedes_a_turn_on(model):
    assert chances_after(replayed(model), LOG, "door")[-8:].min() > 0.7
    assert chances_after(replayed(model), LOG, "window")[-8:].max() < 0.2


def test_the_default_predicts_on_the_first_day():
    assert chances_after(replayed("lights"), LOG, "door")[5] > 2 * chances_after(replayed("lights"), LOG, "window")[5]


@pytest.mark.parametrize(
    ("model", "tolerance"), [("lights", 0), ("event-lstm:denoise=true", 0), ("event-lstm:window=3,denoise=true", 1e-5)]
)
def test_refits_trials_and_the_memory_do_not_show_batches_restores_or_the_future(model, tolerance, monkeypatch):
    monkeypatch.setattr("hearthflow.operators.lights.lessons._ROWS_FOR_TEN_MINUTES", 64)
    monkeypatch.setattr("hearthflow.testing.conformance._MOST_POINTS", 3)
    monkeypatch.setattr("hearthflow.models.lights.event_network._FEWEST_STEPS", 1)
    monkeypatch.setattr("hearthflow.operators.lights.default._LSTM_ROWS", 0)
    late = [
        (2.2 * DAY + 40 * n, *event)
        for n, event in enumerate([("light.new", "off"), ("lux", 4), ("light.new", "on"), ("light.new", "off")] * 4)
    ]
    check_operator(hf.load_model(model), sorted(visits(4) + late, key=lambda row: row[0]), tolerance=tolerance)


def test_the_state_of_the_default_holds_no_pickle(monkeypatch):
    monkeypatch.setattr("hearthflow.operators.lights.default._LSTM_ROWS", 0)
    engine = hf.Engine(op.Lights(freeze_at="2025-01-01"))
    for time, sensor, state in frame(visits(3)).itertuples(index=False):
        engine.send(time.to_pydatetime(), sensor, state)
    assert engine.operators[0].findings(engine.home)["adaptations"]
    parts = json.loads(np.load(io.BytesIO(engine.save()))["index"].tobytes())["parts"]
    assert not any("pickle" in part for part in parts.values())


@pytest.mark.parametrize("model", ["lights", "forest", "apriori", "event-lstm", "counts"])
def test_nothing_is_learned_from_turn_ons_that_a_machine_made(model):
    events = events_from(hf.load_model(model), visits(4, origin=hf.Origin.HEARTHFLOW))
    assert max(event.value for event in events) < 0.1


def test_a_sensor_and_a_light_that_appear_later_are_learned():
    log = visits(4) + visits(16, cue="window", first_day=4, light="light.desk")
    log = [(row[0], "hatch", *row[2:]) if row[1] == "window" and row[0] >= 4 * DAY else row for row in log]
    result = hf.Replay(frame(log)).run(model="event-lstm")
    assert chances_after(result, log, "hatch", "light.desk")[-8:].min() > 0.6


def test_one_light_can_be_chosen():
    log = sorted(visits(2) + visits(2, light="light.desk"), key=lambda row: row[0])
    assert {name for _, name, _ in feed(op.EventLstm(lights="*desk"), log)} == {"light.desk/turn_on"}
    assert "no light is named L9" in hf.Replay(frame(log)).run(op.Counts(lights="L9")).summary.notes[0]


def test_more_lights_than_are_learned_still_get_chances():
    log = [(n, f"light.{n % 150}", ["on", "off"][n // 150 % 2]) for n in range(600)]
    assert len({name for _, name, _ in feed(op.Lights(), log)}) == 150


def test_the_compiled_lstm_agrees_with_torch():
    settings, chance = EventLstm(120), np.random.default_rng(0)
    torch.manual_seed(0)
    network = event_network._Network(settings, 9, 5, 3).eval()
    torch.nn.init.normal_(network.shortcut.weight, std=0.1)
    weights = {name: own.numpy() for name, own in network.state_dict().items()}
    tokens = chance.integers(9, size=40)
    facts = facts_of(chance.integers(256, size=(40, 8), dtype=np.uint8), np.arange(5), np.ones(5, np.float32), True)
    expected = network(torch.tensor(tokens)[None], torch.tensor(facts)[None], 40)[0][0, :, :, 0].sigmoid()
    np.testing.assert_allclose(run_through(weights, tokens, facts, {}), expected.detach(), rtol=1e-3)


def test_training_leaves_the_callers_torch_as_it_was():
    threads, state = torch.get_num_threads(), torch.get_rng_state()
    feed(op.EventLstm(), visits(2))
    assert torch.get_num_threads() == threads
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("seed", range(3))
def test_trees_find_an_interaction_and_honour_weights(seed):
    chance = np.random.default_rng(seed)
    rows = chance.integers(256, size=(4000, 12), dtype=np.uint8)
    inside = (rows[:, 3] > 128) & (rows[:, 7] < 128)
    label = inside & (chance.random(4000) < 0.5)
    nodes = grow(rows[:3000], label[:3000], label[:3000], np.where(label[:3000], 1.0, 3.0), 40, chance)
    found = forest.mean_of_trees(rows[3000:], nodes, 40)
    assert forest.is_sound(nodes, 40, 12)
    assert 0.2 < found[inside[3000:]].mean() < 0.42  # Without the weights it would be 0.5.
    assert found[~inside[3000:]].mean() < 0.02
    row = rows[3000:][inside[3000:]][0]
    assert nodes["value"][0] + forest.contributions(row, nodes, 40).sum() == pytest.approx(
        found[inside[3000:]][0], abs=1e-5
    )


def test_the_blend_moves_to_the_member_with_the_least_loss_and_calibrates_it():
    chance, start = np.random.default_rng(0), np.array([0.8, 0.2])
    own = blend.with_room(None, 1, start)
    for _ in range(40):
        truth = chance.beta(0.5, 4, (20_000, 1))
        said = np.stack([chance.beta(0.5, 4, truth.shape), truth / (3 - 2 * truth)], 2).astype(np.float32)
        blend.learn(own, said, chance.random(truth.shape) < truth, np.ones(truth.shape, bool))
        blend.end_day(own, start)
    assert own.weights[0, 0] < 0.05
    assert abs(blend.predict(own, said, np.ones(truth.shape, bool)) - truth).mean() < 0.01


def test_rules_are_in_words_with_their_figures():
    best = replayed("apriori").summary.findings["rules"][0]
    assert best["rule"].startswith("If door ")
    assert best["rule"].endswith(", light.hall is about to be switched on.")
    # The light is off at four changes of each round, and one of them leads to a turn-on.
    assert (best["support"], best["confidence"], best["lift"]) == pytest.approx((0.25, 1, 4), rel=0.05)
    assert best["later_precision"] == 1


def test_state_rules_say_what_is_on_with_the_light_and_not_what_precedes_it():
    best = replayed("apriori-paper").summary.findings["rules"][0]
    assert best["rule"] == "If door is on, light.hall is on."
    assert best["confidence"] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("event-lstn", "Did you mean 'event-lstm'"),
        ("lights:precison=0.5", "Did you mean 'precision'"),
        ("lights:precision=70", "less than 1"),
        ("forest:freeze_at=soon", "freeze_at"),
    ],
)
def test_a_wrong_model_is_named(spec, message):
    with pytest.raises(SettingError, match=message):
        hf.load_model(spec)


def test_a_model_replaces_the_default_within_a_pipeline():
    history = hf.Replay(frame(visits(1)))
    operators = history.run(hf.Pipeline(op.DropRepeats(), op.Lights()), model="counts").operators
    assert [type(own) for own in operators] == [op.DropRepeats, op.Counts]
    with pytest.raises(SettingError, match="this pipeline does not have"):
        history.run("clean", model="counts")


@pytest.mark.parametrize(
    "spec", ["~nobody9/x", "forest:self=1", "x" * 300, "forest:freeze_at=2024", "lights-online:horizon=5m"]
)
def test_an_odd_model_is_a_wrong_setting(spec):
    with pytest.raises(SettingError):
        hf.load_model(spec, horizon=timedelta(minutes=2))


def test_a_model_that_was_never_fitted_says_so():
    assert (
        "adapt=false and no freeze_at" in hf.Replay(frame(visits(2))).run(model="forest:adapt=false").summary.notes[0]
    )


@pytest.mark.parametrize("model", ["lights", "lights-online"])
def test_a_sensor_that_turns_out_to_be_a_light_has_no_chances_before_that(model):
    log = [
        (0, "light.a", "off"),
        (0, "pir", "off"),
        *((n, "lamp", own) for n, own in enumerate(["closed", "open", "closed", "off"])),
    ]
    check_operator(
        hf.load_model(model), [*log, (10, "pir", "on"), (20, "pir", "off"), (30, "lamp", "on"), (40, "lamp", "off")]
    )


def test_a_light_that_turns_out_to_be_a_light_sensor_is_left_alone():
    log = [(60 * n + 5, "hall_light", level) for n, level in enumerate([0, 1, 0, 1, 37, 45, 20])]
    assert not any("withheld" in note for note in hf.Replay(frame(log)).run().summary.notes)


def test_trees_stay_calibrated_when_they_see_only_some_of_the_misses(simulated, monkeypatch):
    monkeypatch.setattr("hearthflow.models.lights.trees._ROWS_OF_EACH_SORT", 1000)
    result = hf.evaluate(
        simulated[1],
        models=op.Forest(trees=1, adapt=False, freeze_at="2024-01-12"),
        split="2024-01-12",
        until="2024-01-19",
    )
    bands = result.to_pandas("reliability").query("model == 'Forest' and light == '(mean)'")
    assert (bands.chance @ bands.cases) / (bands.observed @ bands.cases) == pytest.approx(1, abs=0.25)
