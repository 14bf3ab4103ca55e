from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hearthflow as hf
from hearthflow import operators as op
from hearthflow.errors import OperatorError, SettingError
from hearthflow.operators.windows.snapshot import columns_of
from hearthflow.testing import check_operator, events_from, feed, sample_events
from made_up_logs import MIDNIGHT, emitted, frame_of, logs, of_sensor, or_none

MINUTE = timedelta(minutes=1)
HOWS = st.sampled_from(["last", "mean", "min", "max", "sum", "count"])


@pytest.mark.parametrize("how", ["last", "mean", "min", "max", "sum", "count"])
@given(logs())
def test_resample_agrees_with_pandas(how, log):
    frame = frame_of(log)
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


@pytest.mark.parametrize("fill", [False, True])
@given(logs())
def test_the_time_weighted_mean_agrees_with_pandas(fill, log):
    output, end = emitted(op.Resample(how="time_mean", fill=fill), log), pd.Timestamp(log[-1][0]).floor("min") + MINUTE
    for sensor, own in frame_of(log).groupby("sensor"):
        seconds = pd.date_range(own.time.iloc[0], end, freq="s", inclusive="left")
        held = own.drop_duplicates("time", keep="last").set_index("time").value.reindex(seconds, method="ffill")
        means = held.resample("min", label="right").mean()
        means = means if fill else means[(own.time.dt.floor("min") + MINUTE).unique()]
        assert dict(of_sensor(output, sensor)) == pytest.approx({time: or_none(mean) for time, mean in means.items()})


@pytest.mark.parametrize(("day", "hours"), [("2026-03-29", 23), ("2026-10-25", 25)])
def test_the_time_weighted_mean_of_a_day_with_a_clock_change(day, hours):
    log = [("2026-01-01 12:00", "x", 1), (f"{day} 23:00", "x", 0)]
    assert feed(op.Resample(every="1d", how="time_mean"), log, tz="Europe/Berlin")[-1][2] == (hours - 1) / hours


def assert_windows(operator, log, windows, **options):
    """`windows` gives the end and the values of each window in one sensor's rows."""
    frame, how = frame_of(log), operator.how
    events = events_from(operator, log, **options)
    for sensor, own in [("home", frame)] if operator.together else frame.groupby("sensor"):
        found = [event for event in events if event.sensor.startswith(f"{sensor}/")]
        expected = list(windows(own.set_index("time").value))
        assert [event.time for event in found] == [end for end, _ in expected]
        for event, (end, values) in zip(found, expected, strict=True):
            if len(values):
                figure = values.iloc[-1] if how == "last" else values.agg(how)
                figure = np.nan if how == "sum" and values.isna().all() else figure
            else:
                out = how == "sum" and np.isnan(own.value[own.time < end].iloc[-1])
                figure = 0 if how in ("sum", "count") and not out else np.nan
            assert float(event.value) == pytest.approx(figure, nan_ok=True)
            np.testing.assert_equal([] if event.vector is None else event.vector, values.to_numpy())


def settings(how, together):
    return {"how": how, "together": together, "vector": True, "sensors": "*"}


@given(logs(), HOWS, st.booleans())
def test_tumbling_windows_agree_with_pandas(log, how, together):
    operator = op.TumblingWindow(**settings(how, together))
    assert_windows(operator, log, lambda own: own.groupby(own.index.floor("min") + MINUTE))


@given(logs(), HOWS, st.booleans(), st.sampled_from([60, 150, 600]))
def test_sliding_windows_agree_with_pandas(log, how, together, seconds):
    length, last = timedelta(seconds=seconds), log[-1][0] + 20 * MINUTE

    def windows(own):
        held_some = False
        for end in pd.date_range(MIDNIGHT, last, freq="min"):
            values = own[(own.index >= end - length) & (own.index < end)]
            if len(values) or held_some:
                yield end, values
            held_some = len(values) > 0

    assert_windows(op.SlidingWindow(window=length, **settings(how, together)), log, windows, until=last)


@given(logs(), HOWS, st.booleans(), st.integers(1, 6), st.integers(1, 7))
def test_count_windows_agree_with_pandas(log, how, together, size, step):
    def windows(own):
        return [(values.index[-1], values) for values in own.rolling(size)][size - 1 :: step]

    assert_windows(op.CountWindow(readings=size, step=step, **settings(how, together)), log, windows)


@given(logs(values=(2, 3, -2.5, None)), HOWS, st.booleans())
def test_gap_windows_agree_with_pandas(log, how, together):
    frame = frame_of(log)
    is_change = frame.groupby("sensor").value.diff().abs() > 0

    def windows(own):
        changes = frame[is_change].set_index("time").value if together else own[own.diff().abs() > 0]
        sessions = changes.groupby(np.cumsum(changes.index.diff() >= MINUTE))
        return [(values.index[-1] + MINUTE, values) for _, values in sessions]

    assert_windows(op.GapWindow(gap="1m", **settings(how, together)), log, windows)


def test_only_a_persons_changes_are_activity():
    words = [("off",), ("on",), ("on",), (None,), ("off",), ("on", hf.Origin.SNAPSHOT), ("off", hf.Origin.AUTOMATION)]
    log = [(10 * n, "light.a", *word) for n, word in enumerate(words)]
    assert feed(op.GapWindow(gap="5m"), log) == [("00:05:10", "light.a/gap_count", 1)]


@given(logs(start=datetime(2026, 3, 27, tzinfo=UTC), gaps=(0, 3600, 40_000)), st.sampled_from([0, 210]))
def test_daily_windows_agree_with_pandas_across_clock_changes(log, days_later):
    log = [(time + timedelta(days_later), *rest) for time, *rest in log]
    values = frame_of(log).set_index("time").value.tz_convert("Europe/Berlin")
    days = values.resample("D", label="right").count()
    common = {"every": "1d", "how": "count", "together": True, "sensors": "*"}
    tumbling = emitted(op.TumblingWindow(fill=True, **common), log, tz="Europe/Berlin")
    sliding = emitted(op.SlidingWindow(window="100d", **common), log, tz="Europe/Berlin")
    assert [(time, count) for time, _, count in tumbling] == list(days.items())
    assert [(time, count) for time, _, count in sliding] == list(days.cumsum().items())


@pytest.mark.parametrize("operator", [op.TumblingWindow(), op.SlidingWindow(), op.GapWindow(gap="30s")], ids=repr)
def test_each_time_window_closes_on_a_silent_feed_and_at_the_end(operator):
    log, engine = [("10:00:10", "pir", "off"), ("10:00:30", "pir", "on")], hf.Engine(operator)
    assert [engine.send(f"2024-01-01 {time}", *message) for time, *message in log] == [[], []]
    assert engine.advance("2024-01-01 10:00:59") == []
    assert [event.time.minute for event in engine.advance("2024-01-01 10:01")] == [1]
    assert [time for time, *_ in feed(operator, log)] == ["10:01:00"]


def test_a_huge_reading_leaves_no_trace_in_a_sliding_sum():
    log = [(0, "power", 1e20), (60, "power", 0.1), (120, "power", 0.2)]
    assert feed(op.SlidingWindow(window="2m", how="sum"), log)[-1][2] == 0.1 + 0.2


@given(logs())
def test_snapshots_at_each_event_agree_with_pandas(log):
    frame, stale = frame_of(log), pd.Timedelta("30s")
    rows = frame.reset_index().pivot(columns="sensor", values="index").reindex(columns=["b", "a"]).ffill()
    expected = [
        [frame.value[row] if row == row and time - frame.time[row] <= stale else np.nan for row in latest]
        for time, latest in zip(frame.time, rows.to_numpy(), strict=True)
    ]
    events = events_from(op.Snapshot(sensors=["b", "a"], stale="30s"), log)
    np.testing.assert_equal(np.array([event.vector for event in events]), expected)
    assert [event.value for event in events] == np.isfinite(expected).sum(axis=1).tolist()


@given(logs())
def test_snapshots_at_each_step_agree_with_pandas(log):
    frame = frame_of(log).fillna({"value": np.inf})
    table = frame.groupby([frame.time.dt.ceil("min"), "sensor"]).value.last().unstack().asfreq("min").ffill()
    events = events_from(op.Snapshot(every="1m", sensors=["b", "a"]), log)
    assert [event.time for event in events] == list(table.index)
    expected = table.reindex(columns=["b", "a"]).replace(np.inf, np.nan).to_numpy()
    np.testing.assert_equal(np.array([event.vector for event in events]), expected)


def test_columns_follow_the_stream_and_hold_no_label():
    home = hf.Home()
    for name, kind in [("late_co2", None), ("activity", "label"), ("early_co2", None)]:
        home.sensors.code(name, kind)
    engine = hf.Engine(op.Snapshot(kinds=["co2", "label"]), home)
    messages = [("early_co2", 500), ("activity", 3), ("late_co2", 600)]
    first, label, second = (engine.send(MIDNIGHT, *message)[0] for message in messages)
    assert (first.vector.tolist(), label.sensor, second.vector.tolist()) == ([500], "activity", [500, 600])
    assert engine.operators[0].columns == columns_of("home/snapshot", home.sensors) == ["early_co2", "late_co2"]


def test_a_retained_copy_does_not_renew_a_column():
    log = [("03:00", "pir", "on", hf.Origin.SNAPSHOT), ("03:10", "pir", "on", hf.Origin.SNAPSHOT)]
    assert [known for *_, known in feed(op.Snapshot(stale="5m"), log)] == [1, 0]


def test_a_count_window_over_snapshots_is_a_sequence():
    pipeline = hf.Pipeline(op.Snapshot(), op.CountWindow(readings=2, vector=True))
    first, second = events_from(pipeline, [(0, "co2", 500), (1, "pir", "on"), (2, "co2", 600)])
    np.testing.assert_equal(first.vector.reshape(2, -1), [[500, np.nan], [500, 1]])
    np.testing.assert_equal(second.vector.reshape(2, -1), [[500, 1], [600, 1]])


@pytest.mark.parametrize(
    "operator",
    [
        op.Resample(every="1s", fill=True, kinds="co2"),
        op.Snapshot(every="1s", kinds="co2"),
        op.SlidingWindow(every="1s", window="1d", kinds="co2", vector=True),
    ],
    ids=lambda operator: type(operator).__name__,
)
def test_a_long_silence_is_filled_in_pieces_among_the_other_events(operator):
    engine = hf.Engine(operator)
    for sensor, message in [("door", "open"), *[("co2", 600)] * 100]:
        engine.send(MIDNIGHT, sensor, message)
    doors = hf.Batch.concat([engine.home.batch(MIDNIGHT + timedelta(hours=n), "door", "open") for n in range(1, 25)])
    pieces = [step.outputs for step in engine.steps(doors)]
    assert sum(map(len, pieces)) == 86_400 + 24
    assert max(map(len, pieces)) < 40_000
    assert max(0 if piece.vector is None else piece.vector.size for piece in pieces) < 1_100_000


def test_settings_that_cannot_work_are_refused():
    for operator, hint in [
        (op.SlidingWindow(window="1m", every="5m"), "no longer than window"),
        (op.SlidingWindow(window="1w", every="1ms"), "limit"),
        (op.CountWindow(readings=20_000, vector=True), "at most"),
    ]:
        with pytest.raises(SettingError, match=hint):
            hf.Engine(operator)
    with pytest.raises(OperatorError, match=r"gap from 1970.* limit"):
        feed(op.Snapshot(every="1m"), [("1970-01-01", "x", 1), ("2024-01-01", "x", 1)])


SOME = {"kinds": ["motion", "light", "co2"]}


@pytest.mark.parametrize(
    "part",
    [
        op.Resample(every="10m", how="time_mean", **SOME),
        op.Resample(every="30m", how="time_mean", fill=True, **SOME),
        op.TumblingWindow(every="30m", fill=True, vector=True, **SOME),
        op.SlidingWindow(window="25m", every="10m", how="min", vector=True, **SOME),
        op.CountWindow(readings=3, step=2, together=True, vector=True, **SOME),
        op.GapWindow(gap="1m", how="duration", together=True, vector=True, **SOME),
        op.Snapshot(every="10m", stale="20m", sensors=["light.hall", "sensor.*"]),
        hf.Pipeline(op.Snapshot(**SOME), op.CountWindow(readings=4, vector=True, together=True)),
    ],
    ids=lambda part: type(part).__name__,
)
def test_other_settings_pass_the_checks(part):
    check_operator(part, sample_events(200, seed=3), tz="Asia/Kolkata")
