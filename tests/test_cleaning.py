from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hearthflow as hf
from hearthflow import operators as op
from hearthflow.errors import OperatorError
from hearthflow.testing import events_from, feed

MIDNIGHT = datetime(2024, 1, 1)


@st.composite
def logs(draw):
    steps = st.tuples(
        st.sampled_from([0, 1, 2, 3, 30, 60, 200]), st.sampled_from("ab"), st.sampled_from([0, 1, -2.5, 7, None])
    )
    gaps, sensors, values = zip(*draw(st.lists(steps, min_size=1, max_size=40)), strict=True)
    return list(zip([MIDNIGHT + timedelta(seconds=s) for s in np.cumsum(gaps).tolist()], sensors, values, strict=True))


def emitted(operator, log):
    return [(e.time, e.sensor, e.value if e.has_value else None) for e in events_from(operator, log)]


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


@pytest.mark.parametrize("how", ["last", "mean", "min", "max", "sum", "count"])
@given(logs())
def test_resample_agrees_with_pandas(how, log):
    frame = pd.DataFrame(log, columns=["time", "sensor", "value"]).astype({"value": float})
    groups = frame.groupby([frame.time.dt.floor("min") + pd.Timedelta("1min"), "sensor"]).value
    expected = groups.agg(how, **{"sum": {"min_count": 1}, "last": {"skipna": False}}.get(how, {}))
    found = {(time, sensor): value for time, sensor, value in emitted(op.Resample(every="1m", how=how), log)}
    assert found == pytest.approx({key: None if np.isnan(value) else value for key, value in expected.items()})


def test_fill_holds_the_last_reading_and_not_across_an_outage():
    log = [("10:00:10", "t", 5), ("10:00:20", "t", 3), ("10:02:30", "t", None), ("10:04:30", "t", 4)]
    assert [value for *_, value in feed(op.Resample(how="max", fill=True), log)] == [5, 3, None, None, 4]
    assert [value for *_, value in feed(op.Resample(how="sum", fill=True), log)] == [8, 0, None, None, 4]


def test_a_window_closes_on_a_silent_feed():
    engine = hf.Engine(op.Resample())
    engine.send("2024-01-01 10:00:30", "t", 1)
    assert engine.advance("2024-01-01 10:00:59") == []
    assert [event.time for event in engine.advance("2024-01-01 10:01")] == [datetime(2024, 1, 1, 10, 1)]


@pytest.mark.parametrize(("first", "hours"), [("2026-03-28", [24, 23, 24]), ("2026-10-24", [24, 25, 24])])
def test_days_follow_the_local_clock(first, hours):
    times = pd.date_range(first, periods=sum(hours), freq="h", tz="Europe/Berlin").to_pydatetime()
    days = events_from(op.Resample(every="1d", how="count"), [(time, "x", 1) for time in times], tz="Europe/Berlin")
    assert [(day.time.hour, day.value) for day in days] == [(0, count) for count in hours]


def test_weeks_end_on_monday():
    assert feed(op.Resample(every="1w"), [("2024-01-03", "x", 1)]) == [("2024-01-08T00:00:00", "x", 1)]


def test_an_endless_gap_is_refused_before_it_is_filled():
    with pytest.raises(OperatorError, match=r"gap from 1970.* limit"):
        feed(op.Resample(fill=True), [("1970-01-01", "x", 1), ("2024-01-01", "x", 1)])


@pytest.mark.parametrize("how", ["last", "max", "min"])
@pytest.mark.parametrize(
    ("middle", "origin"),
    [
        ([(70, "light.a", None), (80, "light.a", "on")], hf.Origin.SNAPSHOT),
        ([(65, "light.a", "off"), (70, "light.a", None), (130, "light.a", "on")], hf.Origin.SNAPSHOT),
        ([(65, "light.a", "off"), (80, "light.a", "on", hf.Origin.HEARTHFLOW)], hf.Origin.HEARTHFLOW),
        ([(80, "light.a", "on")], hf.Origin.DEVICE),
    ],
)
def test_resample_makes_no_persons_turn_on_of_what_was_none(how, middle, origin):
    events = events_from(op.Resample(how=how, fill=True), [(0, "light.a", "off"), *middle], until=300)
    assert next(event.origin for event in events if event.value) == origin
