"""The default occupancy model: its accuracy on simulated rooms, its labels, its state and its files."""

import numpy as np
import pandas as pd
import pytest

import hearthflow as hf
from hearthflow import operators as op
from hearthflow.datasets import simulate, simulate_room
from hearthflow.errors import HearthflowError
from hearthflow.models.occupancy import network
from hearthflow.pretraining.fitting import pretrain
from hearthflow.replay.training import train
from hearthflow.testing import check_operator
from room_logs import MONDAY, at, balanced_accuracy, gauges, latest, moving, output_of

UNSEEN = 1_000_000  # Pre-training draws its rooms from lower seeds.


def run(table, operator="occupancy", room="office", **options):
    return hf.Replay(table, room=room).run(operator, **options)


def said(table, result="occupied", room="office", **options):
    return latest(run(table, room=room, **options).to_pandas(), f"{room}/{result}", table.index)


def backwards_room(days=12):
    """Someone is in when the unnamed reading is high, which nothing but labels could teach."""
    times = pd.date_range(MONDAY, periods=days * 96, freq="15min")
    rng = np.random.default_rng(0)
    truth = np.sin(np.arange(len(times)) / 5.3) > 0.3
    table = pd.DataFrame(
        {"co2": 450 + rng.normal(0, 5, len(times)), "mat": 3 + 4 * truth + rng.random(len(times))}, times
    )
    return table, truth


def test_chances_are_calibrated_and_states_steady_with_no_labels():
    chances, states, truths = [], [], []
    for seed, kind in enumerate(["work", "bedroom", "living", "classroom"] * 4):
        table, count = gauges(kind, 10, UNSEEN + seed)
        output = run(table, room=kind).to_pandas()
        chances += [*latest(output, f"{kind}/chance", table.index)]
        states += [*latest(output, f"{kind}/occupied", table.index)]
        truths += [*(count > 0)]
    assert balanced_accuracy(truths, states) > 0.87
    assert np.count_nonzero(np.diff(states)) < 1.3 * np.count_nonzero(np.diff(truths))
    bands = pd.Series(truths).groupby(pd.cut(chances, [0, 0.1, 0.4, 0.7, 1]), observed=True).mean()
    assert all(band.left - 0.05 <= share <= band.right + 0.05 for band, share in bands.items())


def test_a_night_shift_is_learned():
    tables, counts = zip(*(gauges("work", 14, UNSEEN + seed, ["co2"], every=15) for seed in range(5)), strict=True)
    truth = np.concatenate([count[-672:] for count in counts])
    usual, shifted = (np.concatenate([said(own.shift(freq=by))[-672:] for own in tables]) for by in ("0h", "11h"))
    assert balanced_accuracy(truth, shifted) > max(balanced_accuracy(truth, usual) - 0.04, 0.8)


@pytest.mark.parametrize(("baseline", "air_change"), [(380, 0.4), (620, 1.5)])
def test_the_baseline_and_the_air_change_are_learned(baseline, air_change):
    times, level, levels = pd.date_range(MONDAY, periods=14 * 288, freq="5min"), baseline, []
    for time in times:
        level += (600 * (9 <= time.hour < 15) - air_change * (level - baseline)) / 12
        levels.append(level)
    table = pd.DataFrame({"co2": levels + np.random.default_rng(0).normal(0, 3, len(times))}, times)
    [air] = run(table).summary.findings["air"]
    assert air["baseline_ppm"] == pytest.approx(baseline, abs=15)
    assert air["air_changes_an_hour"] == pytest.approx(air_change, rel=0.35)


def test_an_energy_meter_counts_by_its_rate():
    times = pd.date_range(MONDAY, periods=6 * 288, freq="5min")
    truth = (times.hour >= 9) & (times.hour < 16) & (times.day != 4)
    watts = (20 + 150 * truth) * np.random.default_rng(0).normal(1, 0.03, len(times))
    state = said(pd.DataFrame({"energy": 1000 + watts.cumsum() / 12}, times))
    assert balanced_accuracy(truth[288:1440], state[288:1440]) > 0.9


def test_a_simulated_home_is_followed_room_by_room(tmp_path):
    home = simulate(days=5, seed=UNSEEN)
    home.write_casas(tmp_path / "home.txt")
    output, truth = hf.Replay(tmp_path / "home.txt").run("occupancy").to_pandas(), home.occupancy()[1:]
    for room in "Bedroom", "LivingRoom", "Kitchen":
        assert balanced_accuracy(truth[room], latest(output, f"{room}/occupied", truth.index)) > 0.9
    assert balanced_accuracy(truth.sum(axis=1), latest(output, "home/occupied", truth.index)) > 0.85


def test_labels_teach_what_the_estimate_lacks_and_it_holds_when_they_stop():
    table, truth = backwards_room()
    assert balanced_accuracy(truth[600:], said(table)[600:]) < 0.6
    table["occupied"] = np.where(np.arange(len(table)) < 500, truth, np.nan)
    assert balanced_accuracy(truth[600:], said(table)[600:]) > 0.95


def test_a_few_labels_that_start_late_count_at_once():
    table, truth = backwards_room(3)
    before = said(table, "chance")
    first = np.flatnonzero(truth & (table.index >= at(2, "08:00")))[0]
    table.loc[table.index[first : first + 3], "occupied"] = 1
    after = said(table, "chance")
    assert np.array_equal(after[: first + 1], before[: first + 1])
    assert after[first + 3] > 2 * before[first + 3]


def test_labels_that_come_late_describe_an_earlier_moment():
    table, truth = backwards_room()
    table["occupied"] = np.where(np.arange(len(table)) < 700, np.r_[[np.nan] * 16, truth[:-16]], np.nan)
    assert balanced_accuracy(truth[800:], said(table, operator=op.Occupancy(label_delay="4h"))[800:]) > 0.95
    assert balanced_accuracy(truth[800:], said(table)[800:]) < 0.6


def test_a_label_that_is_sent_on_change_can_be_held():
    table, truth = backwards_room(2)
    table["occupied"] = np.where(np.diff(truth, prepend=True), truth, np.nan)
    counts = [run(table, op.Occupancy(label_hold=hold)).operators[0].samples()["office"] for hold in (None, "1d")]
    assert len(counts[0].time) == table.occupied.count()
    assert counts[1].occupied.mean() == pytest.approx(truth.mean(), abs=0.03)


def test_annotations_are_no_labels(tmp_path):
    lines = [
        f"2024-01-01 10:0{n}:00 M001 {'ON' if n % 2 else 'OFF'} Sleep {'begin' if n % 2 else 'end'}" for n in range(8)
    ]
    (tmp_path / "casas.txt").write_text("\n".join(lines))
    assert hf.Replay(tmp_path / "casas.txt").run("occupancy").operators[0].samples() == {}


def test_counts_give_people_and_an_hourly_rate(tmp_path):
    table, truth = backwards_room()
    people = truth * np.where(table.index.hour < 12, 2, 6)
    table["mat"] += people
    table["count"] = np.where(np.arange(len(table)) < 800, people, np.nan)
    (tmp_path / "home.toml").write_text("[rooms.office]\ncapacity = 8\n")
    output = hf.Replay(table, room="office", home=tmp_path / "home.toml").run("occupancy").to_pandas()
    assert np.abs(latest(output, "office/people", table.index) - people)[900:].mean() < 0.3
    rates = output[output.sensor == "office/rate"].set_index("time").value[at(10, "00:00") :]
    assert (rates.index == rates.index.floor("h")).all()
    hourly = pd.Series(people / 8, table.index).resample("h", label="right").mean()
    assert (rates - hourly).abs().mean() < 0.05


def test_a_model_file_serves_its_own_room_and_another_whatever_the_order_of_the_columns(tmp_path):
    table, truth = backwards_room()
    table["voc"] = np.random.default_rng(1).normal(50, 5, len(table))
    train(table[:700].assign(occupied=truth[:700]), out=tmp_path / "m", model="occupancy", room="office")
    later = table[700:][["voc", "mat", "co2"]]
    for room in "office", "lab":
        assert balanced_accuracy(truth[800:], said(later, room=room, model=tmp_path / "m")[100:]) > 0.95


def test_a_model_file_with_no_labels_keeps_the_rooms_air(tmp_path):
    table, _ = gauges("work", 10, UNSEEN + 1)
    table["co2"] += 200
    air = train(table, out=tmp_path / "m", model="occupancy", room="office").findings["air"][0]
    again = run(table[-2:], model=tmp_path / "m").summary.findings["air"][0]
    assert again["baseline_ppm"] == air["baseline_ppm"] > 520
    assert again["air_changes_an_hour"] == air["air_changes_an_hour"]


@pytest.mark.parametrize("settings", [{}, {"label_delay": "20m", "label_hold": "1h"}])
def test_batches_and_restores_are_invisible_with_labels(settings):
    table = simulate_room("living", 3, UNSEEN)[::40].rename(columns=lambda name: f"living_room_{name}")
    rows = [(time, name, value) for time, row in table.iterrows() for name, value in row.items()]
    rows += moving("kitchen_motion", at(0, "10:00"), at(2, "10:00"), every=9000)
    check_operator(hf.Pipeline(AsLabel(), op.Occupancy(**settings)), sorted(rows, key=lambda row: row[0]))


class AsLabel(hf.Operator):
    def on_event(self, event, ctx):
        if event.sensor.endswith("count"):
            ctx.emit("count", event.value, kind="label", room=event.room)
        else:
            ctx.forward(event)


@pytest.mark.parametrize("seed", range(4))
def test_any_readings_give_a_chance(seed):
    rng = np.random.default_rng(seed)
    times = MONDAY + pd.to_timedelta((10 ** rng.uniform(-5, 5, 400)).cumsum(), "s").round("us")
    odd = [0, -1, 1e-30, 1e14, -1e14, 1e300, np.nan, 400, 401, 900]
    names = ["co2", "temperature", "humidity", "illuminance", "sound", "power", "voc", "count"]
    output = run(pd.DataFrame(rng.choice(odd, (400, len(names))), times, names)).to_pandas()
    chances = output.value[output.sensor == "office/chance"]
    assert len(chances) >= 400
    assert chances.between(0, 1).all()
    assert output.value.notna().all()


def test_inputs_can_be_chosen():
    table, _ = gauges("work", 2, UNSEEN)
    alone = said(table[["co2"]], "chance")
    assert np.array_equal(said(table, "chance", operator=op.Occupancy(inputs="co2")), alone)
    assert np.array_equal(said(table, "chance", operator=op.Occupancy(without=["temp*", "humidity"])), alone)


def test_a_long_silence_costs_no_more_than_a_day():
    rows = [*moving("kitchen_motion", MONDAY, at(0, "00:10")), (at(20_000, "00:00"), "kitchen_motion", "on")]
    assert len(output_of(rows)) < 500


def test_too_many_rooms_are_refused(monkeypatch):
    monkeypatch.setattr("hearthflow.operators.occupancy.watcher.MAX_ROOMS", 3)
    frame = pd.DataFrame({"time": MONDAY, "room": list("abcd"), "sensor": "co2", "value": 500})
    with pytest.raises(HearthflowError, match="More than 3 rooms"):
        hf.Replay(frame).run("occupancy")


def test_pretraining_makes_weights_of_the_shipped_shapes():
    weights = pretrain(logs=3, steps=20, seed=1, say=lambda _: None)
    assert {name: own.shape for name, own in weights.items()} == {
        name: own.shape for name, own in network.pretrained().items()
    }
    assert all(np.isfinite(own).all() and own.any() for own in weights.values())


def test_a_lamps_rule_counts_only_while_its_sensor_works():
    table, truth = backwards_room(8)
    table = table[["co2"]].assign(illuminance=np.where(truth, 200.0, 4), occupied=1.0 * truth)
    table.iloc[480:, 2] = np.nan
    assert (said(table)[480:] == truth[480:]).all()
    table.iloc[600:, 1] = np.inf  # It is read as unavailable, where a blank would be no message.
    assert said(table)[620:].mean() < 0.1


def test_fahrenheit_gives_what_celsius_does():
    table, _ = gauges("work", 3, UNSEEN)
    other = table.assign(temperature=table.temperature * 1.8 + 32).rename(columns={"temperature": "temperature (°F)"})
    assert said(other, "chance") == pytest.approx(said(table, "chance"), abs=0.02)
