from datetime import timedelta
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import hearthflow as hf
from hearthflow import operators as op
from hearthflow.errors import SettingError
from hearthflow.testing import check_operator, events_from, feed, sample_events
from made_up_logs import MIDNIGHT, emitted, frame_of, logs, of_sensor, or_none

SNAPSHOT = hf.Origin.SNAPSHOT


def test_normalise_gives_states_one_spelling_and_leaves_numbers():
    log = [(0, "x", word) for word in ["ON", "Close", "true", "unknown", "", "50", "Cloudy", "HEAT"]]
    events = events_from(op.Normalise(words={"Heat": 2}), log)
    assert [event.message for event in events] == [
        "on",
        "closed",
        "on",
        "unavailable",
        "unavailable",
        "50",
        "cloudy",
        "heat",
    ]
    np.testing.assert_equal([event.value for event in events], [1, 0, 1, np.nan, np.nan, 50, np.nan, 2])


def test_clean_keeps_an_outage_and_text_states():
    words = ["off", "OFF", "unavailable", "unknown", "off", "sunny", "Sunny", "rainy"]
    events = events_from(hf.load_pipeline("clean"), [(n, "x", word) for n, word in enumerate(words)])
    assert [event.message for event in events] == ["off", "unavailable", "off", "sunny", "rainy"]


def news_in(log):
    return [row for n, row in enumerate(log) if [r[2] for r in log[:n] if r[1] == row[1]][-1:] != [row[2]]]


@given(logs())
def test_drop_repeats_keeps_exactly_the_news(log):
    assert emitted(op.DropRepeats(), log) == news_in(log)


@given(logs())
def test_debounce_agrees_with_its_definition(log):
    wait, news = timedelta(seconds=3), news_in(log)
    held = [
        (time + wait, sensor, value)
        for n, (time, sensor, value) in enumerate(news)
        if not any(other == sensor and later < time + wait for later, other, _ in news[n + 1 :])
    ]
    assert emitted(op.Debounce(wait=wait), log) == news_in(held)


def test_debounce_does_not_turn_a_swallowed_outage_into_a_change():
    log = [(0, "light.hall", "off"), (60, "light.hall", None), (61, "light.hall", "on")]
    assert [(e.value, e.origin) for e in events_from(op.Debounce(wait="5s"), log)] == [
        (0, hf.Origin.DEVICE),
        (1, hf.Origin.SNAPSHOT),
    ]


@given(logs(values=(0, 1)))
def test_hold_is_on_while_the_sensor_was_on_within_the_duration(log):
    output, duration = emitted(op.Hold(duration="1m", sensors="*"), log), timedelta(minutes=1)
    for sensor in "ab":
        own, held = of_sensor(log, sensor), of_sensor(output, sensor)
        offs = [time for (_, before), (time, value) in pairwise(own) if before and not value]
        for now in {time + shift for time, _ in own for shift in (0 * duration, duration * 0.99, duration)}:
            on = [value for time, value in own if time <= now][-1] or any(off <= now < off + duration for off in offs)
            assert [value for time, value in held if time <= now][-1] == on


def test_a_hold_ends_on_time_on_a_silent_feed_and_in_a_replay():
    log = [("23:00", "pir", "on"), ("23:01", "pir", "off")]
    engine = hf.Engine(op.Hold(duration="5m"))
    for time, *message in log:
        engine.send(f"2024-01-01 {time}", *message)
    assert engine.advance("2024-01-01 23:05:59") == []
    assert [event.message for event in engine.advance("2024-01-01 23:06")] == ["off"]
    replayed = feed(op.Hold(duration="5m"), [*log, ("2024-01-02 06:00", "pir", "on")])
    assert replayed[1:] == [("23:06:00", "pir", 0), ("2024-01-02T06:00:00", "pir", 1)]


@pytest.mark.parametrize("late", [("on", SNAPSHOT), ("off", SNAPSHOT), ("off",)])
def test_a_retained_message_or_a_repeat_extends_no_hold(late):
    log = [("03:00", "pir", "on"), ("03:01", "pir", "off"), ("03:04", "pir", *late), ("03:05", "pir", "off")]
    assert feed(op.Hold(duration="5m"), log, until="04:00") == [("03:00:00", "pir", 1), ("03:06:00", "pir", 0)]


def test_hold_neither_holds_an_off_of_unknown_age_nor_hides_an_outage():
    assert feed(op.Hold(), [("03:00", "pir", "on"), ("03:01", "pir", "off", SNAPSHOT)])[1] == ("03:01:00", "pir", 0)
    log = [("03:00", "pir", "on"), ("03:01", "pir", "off"), ("03:02", "pir", None)]
    assert feed(op.Hold(), log)[1:] == [("03:06:00", "pir", None)]


@given(logs())
def test_throttle_agrees_with_its_definition(log):
    every, output = timedelta(seconds=30), emitted(op.Throttle(every="30s"), log)
    for sensor in "ab":
        expected = []
        for time, value in of_sensor(log, sensor):
            if expected and expected[-1][0] > time:
                expected[-1] = expected[-1][0], value
            else:
                expected.append((max(time, expected[-1][0] + every) if expected else time, value))
        assert of_sensor(output, sensor) == expected


@given(logs())
def test_compress_runs_agrees_with_pandas(log):
    frame, pause = frame_of(log), pd.Timedelta("1min")
    starts = (frame.sensor != frame.sensor.shift()) | (frame.time.diff() >= pause)
    early, last = frame.groupby(starts.cumsum()).cumcount() < 2, starts.shift(-1, fill_value=True)
    over = pd.concat([frame.time + pause, frame.time.shift(-1)], axis=1).min(axis=1)
    kept = frame.assign(time=frame.time.where(early, over))[early | last]
    expected = [(time, sensor, or_none(value)) for time, sensor, value in kept.itertuples(index=False)]
    assert emitted(op.CompressRuns(keep=3, gap="1m"), log) == expected


@pytest.mark.parametrize(
    "operator", [op.Throttle(), op.CompressRuns(keep=2), op.Impute(sensors="*"), op.Hold(sensors="*")], ids=repr
)
@pytest.mark.parametrize("middle", [(None,), ("on", hf.Origin.AUTOMATION), ("on", SNAPSHOT)])
def test_what_is_left_out_makes_no_persons_turn_on(operator, middle):
    events = events_from(operator, [(0, "light.a", "off"), (1, "light.a", *middle), (2, "light.a", "on")])
    turn_ons = [now for before, now in pairwise(events) if before.value == 0 and now.value]
    assert events[-1].value == 1
    assert all(event.origin > hf.Origin.PERSON for event in turn_ons)


@given(logs(gaps=(60, 60, 120, 420)))
def test_impute_agrees_with_pandas(log):
    end = log[-1][0] + timedelta(minutes=10)
    output = emitted(op.Impute(every="1m", longest="3m", sensors="*"), log, until=end)
    for sensor, own in frame_of(log).groupby("sensor"):
        minutes = pd.date_range(own.time.iloc[0], end, freq="min")
        filled = own.set_index("time").value.reindex(minutes).ffill(limit=3)
        said = filled.notna() | filled.shift().notna() | minutes.isin(own.time)
        assert of_sensor(output, sensor) == [(time, or_none(value)) for time, value in filled[said].items()]


def test_impute_by_the_mean_of_the_local_hour():
    log = [("09:50", "co2", 100), ("10:10", "co2", 600), ("10:40", "co2", 700), ("10:50", "co2", None)]
    assert feed(op.Impute(every="1h", how="mean"), log, tz="Asia/Kolkata")[-1][2] == 650


def test_a_retained_copy_does_not_lengthen_what_is_imputed():
    log = [("03:00", "co2", 600), ("03:10", "co2", 600, SNAPSHOT)]
    assert feed(op.Impute(every="5m", longest="12m"), log, until="04:00")[-1] == ("03:15:00", "co2", None)


def test_a_long_gap_is_imputed_in_pieces_and_an_endless_one_refused():
    engine = hf.Engine(op.Impute(every="1s", longest="1d"))
    engine.send(MIDNIGHT, "co2", 600)
    sizes = [len(step.outputs) for step in engine.steps(engine.home.batch("2024-01-05", "co2", 700))]
    assert (sum(sizes), max(sizes)) == (86_402, 32_768)
    with pytest.raises(SettingError, match="limit"):
        hf.Engine(op.Impute(every="1ms", longest="1d"))


def nights(count):
    """A corridor whose spells last a minute, and a bedroom radar that is on every night."""
    for day in range(count):
        for hour, sensor, word in [
            *((hour + late / 60, "corridor_pir", 1 - late) for hour in (8, 12, 18, 21) for late in (0, 1)),
            *((hour + late / 6, "bedroom_presence", 1 - late) for hour in (9, 19) for late in (0, 1)),
            (22, "bedroom_presence", 1),
            (31, "bedroom_presence", 0),
        ]:
            yield 3600 * (24 * day + hour), sensor, word


def with_stuck_corridor(*days):
    faults = [(3600 * (24 * day + hour), "corridor_pir", int(hour < 31)) for day in days for hour in (22, 25, 31)]
    return sorted([*nights(max(days) + 1), *faults])


def flags(rows):
    return [row for row in rows if row[1].endswith("/stuck")]


def test_a_stuck_corridor_is_flagged_and_a_sleeper_is_not():
    assert flags(feed(op.Stuck(), with_stuck_corridor(4))) == [
        ("2024-01-05T22:30:00", "corridor_pir/stuck", 1),
        ("2024-01-06T07:00:00", "corridor_pir/stuck", 0),
    ]


def test_a_stuck_sensor_is_masked_until_it_clears_and_can_be_flagged_again():
    rows = feed(op.Stuck(mask=True), with_stuck_corridor(4, 6))
    night = [
        value for time, sensor, value in rows if sensor == "corridor_pir" and "2024-01-05T22" <= time < "2024-01-06T09"
    ]
    assert night == [1, None, None, 0, 1, 0]
    assert [value for *_, value in flags(rows)] == [1, 0, 1, 0]
    assert None not in [value for _, sensor, value in rows if sensor == "bedroom_presence"]


def test_a_frozen_measure_is_flagged_on_a_silent_feed_and_outages_do_not_count():
    wander = [(600 * n, "co2", 600 + n % 7) for n in range(25)]
    frozen = [("04:10", "co2", None), ("05:10", "co2", 603, SNAPSHOT), ("05:20", "co2", 603)]
    assert flags(feed(op.Stuck(warm_up="1h"), wander + frozen, until="09:00")) == [("05:40:00", "co2/stuck", 1)]


def test_a_sensor_that_stays_off_is_flagged_only_if_asked():
    log = sorted(nights(4))
    assert flags(feed(op.Stuck(), log, until="2024-02-01")) == []
    assert len(flags(feed(op.Stuck(zero=True), log, until="2024-02-01"))) == 2


def test_a_simulated_home_raises_few_alarms(simulated):
    frame = hf.Replay(simulated[1]).run(op.Stuck()).to_pandas()
    alarms = (frame.sensor.str.endswith("/stuck") & (frame.value == 1)).sum()
    watched = frame.sensor[frame.sensor.str.fullmatch(r"(MA?|T|H|CO2|SND)\d+")].nunique()
    assert alarms < watched * 30 / 100


SOME = {"kinds": ["motion", "light", "binary", "co2"]}


@pytest.mark.parametrize(
    "operator",
    [
        op.Debounce(wait="20s", **SOME),
        op.Hold(duration="1m", **SOME),
        op.Throttle(every="10m", **SOME),
        op.CompressRuns(keep=2, gap="10m", rooms="hall"),
        op.Impute(every="10m", longest="30m", how="mean", **SOME),
        op.Stuck(warm_up="1m", at_least="10s", memory="10m", factor=1, zero=True, mask=True, **SOME),
    ],
    ids=lambda operator: type(operator).__name__,
)
def test_other_settings_pass_the_checks_and_leave_other_sensors_alone(operator):
    log = sample_events(200, seed=3)
    check_operator(operator, log, tz="Asia/Kolkata")
    found, given = (
        [event for event in events_from(part, log) if "temperature" in event.sensor or "door" in event.sensor]
        for part in (operator, hf.Pipeline())
    )
    assert found == given


def test_a_sensor_that_stops_being_chosen_leaves_nothing_waiting():
    log = [(0, "x", 0), (1, "x", 1), (2, "x", 0), (3, "x", 55)]
    for operator in [op.Hold, op.Throttle, op.CompressRuns, op.Debounce, op.Impute, op.Resample]:
        assert feed(operator(kinds="binary"), log, until=9000)[-1] == ("00:00:03", "x", 55)
