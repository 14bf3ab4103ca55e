import io
import json
import random
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import hearthflow as hf
from hearthflow import operators as op
from hearthflow.models.lights.examples import OWN_COLUMNS, OWN_STATE, Examples
from hearthflow.models.lights.next_minute import next_minute_labels
from hearthflow.models.survival import completed
from hearthflow.testing import check_operator, events_from, sample_events
from hearthflow.testing.feeding import moment

DAY, MINUTE = 86_400, 60_000_000
SMALL = "hidden=16,batch=64,rate=0.01"
SMALL_LSTM = f"{SMALL},units=16,max_steps=150"
LAST_DAY = "2024-01-04"
FIT_ONCE = f"adapt=false,freeze_at={LAST_DAY}T00:00"


def habits(days=4):
    """The hall is lit a minute after the door opens, for three minutes. The porch is lit at 19:00 and 19:05."""
    chance, log = random.Random(0), [(0, name, "off") for name in ("light.hall", "light.porch", "door")]
    for start in range(0, days * DAY, 1800):
        opens = start + 60 * chance.randrange(20) + 20
        log += [(opens, "door", "on"), (opens + 5, "door", "off")]
        log += [(opens + 60, "light.hall", "on"), (opens + 240, "light.hall", "off")]
    for evening in range(19 * 3600 + 30, days * DAY, DAY):
        for lit in (evening, evening + 300):
            log += [(lit, "light.porch", "on"), (lit + 120, "light.porch", "off")]
    return sorted(log)


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("habits") / "home.csv"
    path.write_text("time,sensor,state\n" + "".join(f"{moment(at)},{name},{state}\n" for at, name, state in habits()))
    return path


def last_day(log, model):
    """A row for each instant, and a column for each result."""
    frame = hf.Replay(log).run(hf.load_model(model)).to_pandas()
    return frame[frame.time >= LAST_DAY].pivot_table("value", "time", "sensor", "last", observed=True)


def minutes_after_the_door(table):
    """The whole minutes, numbered from 0 for the first after the door has opened."""
    opened = pd.DatetimeIndex([moment(at) for at, *message in habits() if message == ["door", "on"]])
    table = table[table.index.second == 0]
    return table.set_axis((table.index - opened[opened.searchsorted(table.index) - 1]).seconds // 60)


def rows_of(states, wait, minutes=None, number=None):
    """One light. A state is 1, 0, or None for unknown."""
    count, own = len(states), np.zeros((len(states), 1, OWN_COLUMNS), np.uint8)
    own[:, 0, OWN_STATE] = [255 * (state == 1) for state in states]
    return Examples(
        number=np.array(number or range(count)),
        local=np.array(minutes or range(count)) * MINUTE,
        token=np.zeros(count, np.int16),
        features=np.zeros((count, 0), np.uint8),
        own=own,
        is_off=np.array([[state == 0] for state in states]),
        wait=np.array(wait, np.float32)[:, None],
        weight=np.ones(count, np.float32),
        traits=np.zeros(0, np.uint8),
    )


@pytest.mark.parametrize("name", ["prior", "prior-focal", "prior-paper"])
def test_the_prior_learns_the_time_of_day(log, name):
    table = last_day(log, f"{name}:{SMALL},max_steps=300,lights=light.porch,{FIT_ONCE}")
    chance = table["light.porch/turn_on"]
    assert chance[moment(f"{LAST_DAY}T19:00")] > 0.1 > 10 * chance[: f"{LAST_DAY} 16:00"].mean()
    assert list(table) == ["light.porch/next_state"] * (name == "prior-paper") + ["light.porch/turn_on"]


@pytest.mark.parametrize(
    ("name", "result", "true_at"),
    [
        ("state-lstm", "next_state", {0, 1, 2}),
        ("switch-lstm", "next_switch", {0, 3}),
        ("turn-on-lstm", "next_turn_on", {0}),
    ],
)
def test_each_lstm_learns_its_own_task(log, name, result, true_at):
    table = minutes_after_the_door(last_day(log, f"{name}:{SMALL_LSTM},{FIT_ONCE}"))
    assert len(table) > 1400
    assert ((table[f"light.hall/{result}"] > 0.5) == table.index.isin(true_at)).mean() > 0.99
    chance = table["light.hall/turn_on"]
    assert chance[0].mean() > 0.5 > 5 * chance[chance.index > 5].mean()


@pytest.mark.parametrize("model", ["time-to-on:cap=30m", f"time-to-on-mlp:{SMALL},max_steps=400,cap=30m"])
def test_the_wait_is_short_after_the_door_has_opened(log, model):
    table = minutes_after_the_door(last_day(log, f"{model},{FIT_ONCE}"))
    wait, chance, suggested = (table[f"light.hall/{name}"] for name in ("time_to_on", "turn_on", "suggest"))
    assert wait[0].mean() < 4 < 12 < wait[5].mean()
    assert wait[[1, 2, 3]].isna().all()
    assert suggested[0].notna().mean() > 0.7
    assert (wait[suggested.notna()] <= 5).all()
    assert suggested.dropna().equals(chance[suggested.notna()])
    assert (np.diff(table.sort_values("light.hall/time_to_on")["light.hall/turn_on"].dropna()) <= 1e-6).all()


def test_a_light_is_suggested_once_in_a_horizon_with_a_reason():
    events = events_from(op.TimeToOn(threshold="1000m", horizon="7m", lights="light.porch"), habits(2))
    suggestions = [event for event in events if event.sensor == "light.porch/suggest"]
    assert min(np.diff([event.time for event in suggestions])) == timedelta(minutes=7)
    assert {event.word for event in suggestions} == {"usually switched on soon"}


def test_a_change_repeats_the_chance_of_the_latest_minute(log):
    chance = last_day(log, f"time-to-on:{FIT_ONCE}")["light.porch/turn_on"][: f"{LAST_DAY} 18:00"]
    assert (chance.index.second != 0).sum() > 100
    assert chance.nunique() > 10
    assert (chance.to_numpy() == chance[chance.index.floor("min")].to_numpy()).all()


def test_completed_waits_average_to_the_restricted_mean():
    # Survival is 1 until 2, then 4/5 until 6, and then 4/5 * 1/3 until the cap.
    wait, ended, weight = np.array([2.0, 4, 6, 8]), np.array([True, False, True, False]), np.array([1.0, 1, 2, 1])
    assert np.average(completed(wait, ended, weight, 12), weights=weight) == pytest.approx(2 + 4 * 0.8 + 6 * 0.8 / 3)


@pytest.mark.parametrize("name", ["time-to-on:cap=60m", f"time-to-on-mlp:{SMALL},epochs=300,max_steps=400,cap=60m"])
def test_an_open_wait_is_neither_ended_nor_dropped(name):
    # Of rows that look alike, a third ended at 10 minutes, a third were open at 5, and a third were open at the cap.
    # The answer is 35. Dropping the open ones gives 10, and taking them as ended gives 25.
    rows, model = rows_of([0] * 300, [600, -300, -9000] * 100, minutes=[0] * 300), hf.load_model(name).model()
    assert model.predict(model.fit(rows, {}, 0), rows, {}) == pytest.approx(35, abs=2)


@pytest.mark.parametrize(
    ("rows", "is_learned"),
    [
        (rows_of([0, 1], [30, -60]), True),
        (rows_of([0, 1], [-30, -60]), False),  # A machine switched it on.
        (rows_of([0, 1], [900, 840]), False),  # It was found on, with no change.
        (rows_of([0, None], [30, -60]), False),
        (rows_of([0, 1], [30, -60], minutes=[0, 3000]), False),
        (rows_of([0, 1], [30, -60], number=[0, 33]), False),
    ],
)
def test_only_a_persons_turn_on_in_the_very_next_minute_is_learned(rows, is_learned):
    for task in ("next_state", "next_switch", "next_turn_on"):
        label, counts = next_minute_labels(rows, task)
        assert counts[:, 0].tolist() == [is_learned, False]
        assert label[0, 0] or not is_learned


def with_newcomers_and_an_outage():
    """It spans three refits. A light and a sensor first appear after the first."""
    late = [(DAY + time, *rest) for time, *rest in sample_events(40, seed=1)]
    after = [(3 * DAY + 3 * 3600 + time, *rest) for time, *rest in habits(1) if time < 2 * 3600]
    return [*((DAY - 6 * 3600 + time, *rest) for time, *rest in habits(1) if time < 6 * 3600), *late, *after]


@pytest.mark.parametrize(
    ("model", "tolerance"),
    [
        ("prior-paper:hidden=8,max_steps=3", 1e-4),
        ("switch-lstm:hidden=8,units=8,batch=16,max_steps=3", 1e-4),
        ("time-to-on:depth=3,threshold=20m", 0),
        ("time-to-on-mlp:hidden=8,max_steps=3", 1e-3),
    ],
)
def test_the_output_does_not_depend_on_how_it_is_run(model, tolerance, monkeypatch):
    monkeypatch.setattr("hearthflow.testing.conformance._MOST_POINTS", 3)
    monkeypatch.setattr("hearthflow.operators.lights.lessons._ROWS_FOR_TEN_MINUTES", 512)
    operator, messages = hf.load_model(model), with_newcomers_and_an_outage()
    messages = [(0, "light.hall", "on"), *messages]
    answered = {
        event.sensor.split("/")[0] for event in events_from(operator, messages) if "/turn_on" not in event.sensor
    }
    assert answered >= {"light.hall", "light.kitchen"}
    check_operator(operator, messages, tolerance=tolerance)


@pytest.mark.parametrize("model", ["prior:max_steps=3", "state-lstm:units=8,max_steps=3", "time-to-on"])
def test_fitted_state_is_saved_without_pickle(model):
    engine = hf.Engine(hf.load_model(model), hf.Home())
    for time, *rest in habits(2)[:230]:
        engine.send(moment(time), *rest)
    with np.load(io.BytesIO(engine.save())) as archive:
        index = archive["index"].tobytes()
    assert b"calibration" in index
    assert all(set(part) == {"dict"} for part in json.loads(index)["parts"].values())


@pytest.mark.parametrize(
    ("model", "misfit"), [(f"turn-on-lstm:{SMALL_LSTM}", "units=8"), ("time-to-on", "estimator=mlp")]
)
def test_a_trained_file_predicts_from_the_first_minute(log, tmp_path, model, misfit):
    file = tmp_path / "home.model"
    hf.train(log, model=f"{model},adapt=false" if ":" in model else f"{model}:adapt=false", out=file)
    events = events_from(hf.load_model(f"{file}:freeze_at=start"), habits()[:7])
    chances = {event.time: event.value for event in events if event.sensor == "light.hall/turn_on"}
    assert max(chances, key=chances.get) == moment(habits()[3][0] + 40)
    with pytest.raises(hf.HearthflowError, match=r"does not fit|cannot be changed"):
        events_from(hf.load_model(f"{file}:{misfit}"), habits()[:7])


def test_evaluate_shows_persistence_beside_the_state_model(log):
    table = hf.evaluate(log, models={"state-lstm": f"state-lstm:{SMALL_LSTM},{FIT_ONCE}"}, split=LAST_DAY)
    f1 = table.to_pandas("minutes").query("model == 'state-lstm' and light == 'light.hall'").set_index("task").f1
    assert f1["next_state"] > 0.95
    assert f1["persistence"] == pytest.approx(2 / 3, abs=0.02)
