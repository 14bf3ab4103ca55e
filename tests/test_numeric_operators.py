"""What the value and feature operators promise, besides their numbers."""

import re
import zipfile
from io import BytesIO

import numpy as np
import pytest

import hearthflow as hf
from hearthflow import operators as op
from hearthflow.engine.batch import BATCH_ROWS
from hearthflow.errors import OperatorError, SettingError
from hearthflow.operators import features, values
from hearthflow.operators.shared.transform import Transform
from hearthflow.testing import check_operator, events_from, feed, sample_events
from typical import typical

NAMES = [name for name, cls in op.OPERATORS.items() if cls.__name__ in (*values.__all__, *features.__all__)]
TRANSFORMS = [name for name in NAMES if issubclass(op.OPERATORS[name], Transform)]


def values_of(sensor, output):
    return [value for _, name, value in output if name == sensor]


def series(sensor, *messages):
    return [(second, sensor, message) for second, message in enumerate(messages)]


def engine_with(part, **units):
    engine = hf.Engine(part)
    for name, unit in units.items():
        engine.home.sensors.code(name, unit=unit)
    return engine


@pytest.mark.parametrize(
    "part",
    [
        op.Select(rooms="hall", drop=True),
        op.Map(sensors="*", table={"on": 5, 0: None}, scale=2, function=np.sqrt, suffix="mapped"),
        op.Binarise(above=20, invert=True, suffix=""),
        op.ZScore(window="5m"),
        op.MinMax(readings=3, suffix=""),
        op.Cap(lower=20, upper=80, window="1h", warm_up=2),
        op.Despike(readings=4, threshold=0.5, in_a_row=1, suffix="calm"),
        op.MovingAverage(window="1h", readings=4, sensors="*"),
        op.SavitzkyGolay(readings=9, degree=3, deriv=2),
        op.Derivative(order=2),
        op.RollingQuantile(quantile=0.9, readings=5),
        op.PermutationEntropy(window="2h", order=3, delay=2),
        op.TimeSince(of="on", every=None),
        op.DecayedCount(sensors="*", every="17m"),
        op.Clock(every="7m", features=["hour_sin", "weekend"]),
        op.Sun(latitude=-33, longitude=151, every="1h"),
        hf.Pipeline(op.Rename(pattern="^.*[.]"), op.Resample(every="10m"), op.Season(every="1h"), op.Slope()),
        hf.Branch(op.ConvertUnits(assume="C", to="K"), op.RollingMax(), op.TimeSince(every="1h")),
    ],
    ids=lambda part: type(part).__name__,
)
def test_other_settings_conform(part):
    check_operator(part, sample_events(80, seed=3), tz="Australia/Lord_Howe")


@pytest.mark.parametrize("name", NAMES)
def test_state_is_saved_without_pickle(name):
    engine = hf.Engine(typical(name), hf.Home("UTC"))
    for minute in range(3):
        engine.send(f"2024-01-01 10:0{minute}", "hall_temperature", 20 + minute)
        engine.send(f"2024-01-01 10:0{minute}", "hall_motion", minute % 2)
    assert b'"pickle"' not in zipfile.ZipFile(BytesIO(engine.save())).read("index.npy")


@pytest.mark.parametrize("name", TRANSFORMS)
def test_outages_origins_and_other_sensors_are_kept_and_nothing_is_infinite(name):
    readings = series("hall_temperature", 20, 1.7e308, -1.7e308, 1.7e308, 21, None, "error")
    messages = [*[(*reading, hf.Origin.AUTOMATION) for reading in readings], (9, "hall_motion", "ON")]
    *events, motion = events_from(typical(name), messages)
    assert (motion.sensor, motion.message) == ("hall_motion", "ON")
    assert {(event.origin, event.room) for event in events} == {(hf.Origin.AUTOMATION, "hall")}
    assert not any(np.isinf(event.value) for event in events)
    assert not any(event.has_value for event in events if event.time.second >= 5)


@pytest.mark.parametrize("operator", [op.MovingAverage, op.Slope, op.TimeSince])
def test_a_label_is_no_input_to_a_feature_even_by_name(operator):
    engine = hf.Engine(operator(sensors="count"))
    engine.home.sensors.describe("count", "label")
    events = [event for people in (2, 4) for event in engine.send("2024-01-01", "count", people)]
    assert [(event.sensor, event.value) for event in events] == [("count", 2), ("count", 4)]


def test_what_restates_a_label_is_a_label():
    engine = hf.Engine(hf.Pipeline(op.Binarise(sensors="count", above=0), op.Rename(names={"count": "people"})))
    engine.home.sensors.describe("count", "label")
    assert [(e.sensor, e.kind) for e in engine.send("2024-01-01", "count", 2)] == [
        ("people", "label"),
        ("count/on", "label"),
    ]


def test_a_suffix_overrides_either_default():
    co2 = series("co2", 400, 500)
    assert feed(op.MovingAverage(suffix="mean"), co2)[2:] == [("00:00:01", "co2", 500), ("00:00:01", "co2/mean", 450)]
    assert feed(op.Slope(suffix=""), co2) == [("00:00:00", "co2", None), ("00:00:01", "co2", 100)]
    assert [event.kind for event in events_from(op.Slope(), co2)] == ["co2", "feature"] * 2


def test_vectors_stay_with_their_events():
    engine = hf.Engine(op.RollingMax())
    codes = [engine.home.sensors.describe(name) for name in ("co2", "hall_motion")]
    batch = hf.Batch([0, 1], codes, [400, 1], vector=np.array([[1.0], [2.0]]))
    assert [event.vector and event.vector[0] for event in engine.emitted(engine.steps(batch))] == [1, None, 2]


def test_memory_follows_what_the_windows_hold():
    engine = hf.Engine(op.RollingQuantile(window="1s", readings=10**9))
    for number in range(40):  # Each sensor has a burst, of which its window keeps little.
        times = (number * BATCH_ROWS + np.arange(BATCH_ROWS)) * 10**6
        list(engine.steps(hf.Batch(times, engine.home.sensors.describe(f"co2_{number}"), 400)))
    assert len(engine.save()) < 5 * BATCH_ROWS * 40


def test_a_renamed_sensor_follows_its_sources_kind():
    events = events_from(op.Rename(names={"hall_thing": "x"}), series("hall_thing", None, 0, 23.5))
    assert [(event.kind, event.room) for event in events] == [
        (kind, "hall") for kind in ("unknown", "binary", "number")
    ]


def test_renaming_does_not_mix_units():
    with pytest.raises(OperatorError, match="exists with the unit kW, not W"):
        engine_with(op.Rename(names={"a": "b"}), a="W", b="kW").send("2024-01-01", "a", 5)


def test_conversion_goes_by_each_sensors_unit_and_leaves_the_source_described_as_it_was():
    engine = engine_with(op.ConvertUnits(to="W"), oven_power="kW", oven_energy="kWh")
    events = [event for name in ("oven_power", "oven_energy") for event in engine.send("2024-01-01", name, 1.5)]
    assert [(e.sensor, e.value, e.unit, e.kind) for e in events] == [
        ("oven_power/W", 1500, "W", "power"),
        ("oven_energy", 1.5, "kWh", "power"),
    ]
    assert engine.home.sensors.units[0] == "kW"


@pytest.mark.parametrize(("units", "message"), [({}, "Give it as assume"), ({"meter": "kWh"}, "cannot be converted")])
def test_a_chosen_sensor_that_cannot_be_converted_is_an_error(units, message):
    with pytest.raises(OperatorError, match=message):
        engine_with(op.ConvertUnits(sensors="meter", to="W"), **units).send("2024-01-01", "meter", 5)


def test_a_table_matches_any_spelling_and_leaves_other_words():
    events = events_from(op.Map(table={"Heat": 2, "on": 7}), series("mode", "HEAT", "cool", "true", "OFF", None))
    assert [event.message for event in events] == ["2", "cool", "7", "OFF", "unavailable"]


def test_a_return_from_an_outage_is_no_turn_on():
    pipeline = hf.Pipeline(op.Binarise(above=5, kind="light"), op.DecayedCount(of="on", every=None))
    output = feed(pipeline, series("power", 2, None, 60, 2, 60))
    assert values_of("power/on/on_count", output) == [0, None, 0, 0, 1]


def test_repeats_and_snapshots_are_not_activity_but_each_press_is():
    door = [*series("door", "closed", "closed"), (2, "door", "open", hf.Origin.SNAPSHOT)]
    assert values_of("door/change_count", feed(op.DecayedCount(), door)) == [0, 0, 0]
    presses = series("event.bell", "press", "press", None, "press", "press")
    assert values_of("event.bell/since_change", feed(op.TimeSince(), presses)) == [0, 0, None, 2, 0]


def test_a_sensor_that_turns_out_to_be_numeric_gets_no_more_steps():
    assert values_of("x/since_change", feed(op.TimeSince(), series("x", 0, 1, 7.5), until="00:05")) == [None, 0]


def test_days_start_at_local_midnight_across_a_clock_change():
    output = feed(
        op.Season(features="day"), [("2024-03-30 12:00", "door", "open")], "2024-04-01 01:00", "Europe/Berlin"
    )
    assert [time for time, *_ in output[2:]] == ["2024-03-31T00:00:00+01:00", "2024-04-01T00:00:00+02:00"]


def test_the_homes_position_gives_the_hemisphere_and_the_sun():
    home = hf.Home("Australia/Sydney")
    home.position = (-33.9, 151.2)
    engine = hf.Engine(hf.Pipeline(op.Season(features="summer"), op.Sun(features="daylight")), home)
    assert [event.value for event in engine.send("2024-01-01 19:30", "door", "open")] == [1, 1, 1]


@pytest.mark.parametrize(
    ("sun", "tz", "message"),
    [(op.Sun(), "UTC", "position is not known"), (op.Sun(latitude=1, longitude=2), None, "--tz")],
)
def test_the_sun_needs_a_place_and_a_zone(sun, tz, message):
    with pytest.raises(OperatorError, match=message):
        feed(sun, [("10:00", "door", "open")], tz=tz)


@pytest.mark.parametrize("operator", [op.Clock, op.TimeSince])
def test_a_long_silence_is_filled_in_pieces_and_an_endless_one_refused(operator):
    engine = hf.Engine(operator(every="1s"))
    batch = hf.Batch([0, 10**11], engine.home.sensors.describe("door"), [0, 1])
    sizes = [len(step.outputs) for step in engine.steps(batch)]
    assert max(sizes) <= BATCH_ROWS + 4 < 100_000 < sum(sizes)
    with pytest.raises(OperatorError, match="10,000,000"):
        engine.advance("2024-01-01")


@pytest.mark.parametrize(
    ("operator", "parameters", "message"),
    [
        (op.MovingAverage, {"window": 60}, 'window="60s" for a duration, or readings=60'),
        (op.MovingAverage, {"window": "60"}, "not a duration"),
        (op.MovingAverage, {"readings": "10m"}, "readings cannot be '10m'"),
        (op.Slope, {"readings": 1}, "at least 2"),
        (op.SavitzkyGolay, {"degree": 1, "deriv": 2}, "must not exceed degree"),
        (op.PermutationEntropy, {"readings": 4, "delay": 2}, "at least 5"),
        (op.Cap, {"lower": 0.01, "upper": 0.99}, "did you mean 99?"),
        (op.Cap, {"readings": 10, "warm_up": 20}, "at least 20"),
        (op.Binarise, {"above": 1, "below": 2}, "must not exceed above"),
        (op.ConvertUnits, {"to": "celcius"}, "Did you mean 'celsius'?"),
        (op.ConvertUnits, {"to": "W", "assume": "kWh"}, "cannot be converted"),
        (op.Map, {"table": {"unknown": 0}}, "unavailable cannot be given a value"),
        (op.Rename, {}, "give names"),
        (op.Rename, {"pattern": "*"}, "not a regular expression"),
        (op.Rename, {"pattern": "a", "replacement": r"\1"}, "replacement"),
        (op.Clock, {"features": ["huor"]}, "Did you mean 'hour'?"),
        (op.Sun, {"latitude": 52}, "both latitude and longitude"),
    ],
)
def test_wrong_parameters_are_explained(operator, parameters, message):
    with pytest.raises(SettingError, match=re.escape(message)):
        hf.Engine(operator(**parameters))
