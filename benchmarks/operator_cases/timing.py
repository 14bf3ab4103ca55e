"""Cleaning, windows and river. pandas gives the same figures, but is spared origins and the order of the stream."""

from functools import partial

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from river import drift, linear_model

from hearthflow import operators as op
from operator_cases import COUNTS, Case

MINUTE = pd.Timedelta("1min")
WORDS = {"ON": "on", "detected": "on", "OFF": "off", "clear": "off", "unknown": "unavailable"}
STATES = {"on": 1, "off": 0, "unavailable": np.nan}
FEATURES, TARGET = ["binary_sensor.room0_motion", "binary_sensor.room1_motion"], "binary_sensor.room2_motion"


def by_sensor(frame):
    return frame.groupby("sensor", observed=True, sort=False)


def is_motion(frame):
    return frame.sensor.isin([name for name in frame.sensor.cat.categories if name.endswith("motion")])


def with_words(frame):
    """Motion sensors say words, as they do in a log, and have no value until those are read."""
    motion = is_motion(frame).to_numpy()
    codes = np.where(motion, np.random.default_rng(0).integers(len(WORDS), size=len(frame)), -1)
    return frame.assign(message=pd.Categorical.from_codes(codes, list(WORDS)), value=frame.value.mask(motion))


def normalise(frame):
    """On the categories' codes, which is quicker than `Series.map`. hearthflow's readers give words their values."""
    words = frame.message.cat
    standard = np.array([*(list(STATES).index(WORDS[word]) for word in words.categories), -1], np.int8)
    message = pd.Categorical.from_codes(standard.take(words.codes), list(STATES), validate=False)
    values = np.array([*STATES.values(), np.nan]).take(message.codes)
    return frame.assign(message=message, value=frame.value.where(message.codes < 0, values))


def drop_repeats(frame):
    return frame[frame.value != by_sensor(frame).value.shift()]


def debounce(frame):
    news = drop_repeats(frame)
    due = news.time + pd.Timedelta("5s")
    return drop_repeats(news.assign(time=due)[~(by_sensor(news).time.shift(-1) < due)])


def hold(frame):
    motion = is_motion(frame)
    changes = drop_repeats(frame[motion])
    due = changes.time.where(changes.value > 0, changes.time + MINUTE)
    held = changes.assign(time=due)[~(by_sensor(changes).time.shift(-1) < due)]
    return pd.concat([frame[~motion], held]).sort_values("time", kind="stable")


def throttle(frame):
    """The nearest that pandas has without a loop: each sensor's last message of each minute."""
    return frame.assign(time=frame.time.dt.ceil("min")).drop_duplicates(["time", "sensor"], keep="last")


def compress_runs(frame):
    starts = (frame.sensor != frame.sensor.shift()) | (frame.time.diff() >= MINUTE)
    return frame[(starts.groupby(starts.cumsum()).cumcount() < 2) | starts.shift(-1, fill_value=True)]


def per_minute(frame, how):
    return frame.groupby([frame.time.dt.floor("min"), "sensor"], observed=True, sort=False).value.agg(how)


def minute_table(frame, how):
    return per_minute(frame, how).unstack().asfreq("min")


def filled(frame):
    return minute_table(frame, "last").ffill()


def time_mean(frame):
    """The area under each sensor's readings so far, at each minute, and its differences."""
    edges = pd.date_range(frame.time.iloc[0].floor("min"), frame.time.iloc[-1].ceil("min"), freq="min", unit="us").asi8
    means = {}
    for sensor, own in by_sensor(frame):
        times = np.r_[own.time.to_numpy().view(np.int64), edges[-1]]
        area = np.r_[0, (np.diff(times) * own.value.to_numpy()).cumsum()]
        means[sensor] = np.diff(np.interp(edges, times, area)) / 60e6
    return pd.DataFrame(means)


def stuck(frame):
    spells = drop_repeats(frame)
    length = (by_sensor(spells).time.shift(-1) - spells.time).dt.total_seconds()
    longest = length.groupby(spells.sensor, observed=True).cummax().groupby(spells.sensor, observed=True).shift()
    return spells[length > (4 * longest).clip(lower=1800)]


def snapshot_at_each_event(frame):
    return frame.pivot(columns="sensor", values="value").ffill()


def sliding(frame, minutes, how):
    """Over each minute's figure, which is far quicker than rolling over the events."""
    if how == "max":
        return minute_table(frame, "max").rolling(minutes, min_periods=1).max()
    sums = minute_table(frame, ["sum", "count"]).rolling(minutes, min_periods=1).sum()
    return sums["sum"] / sums["count"]


def count_mean(frame, count):
    return by_sensor(frame).value.rolling(count).mean()


def count_vectors(frame):
    values = by_sensor(frame).value
    return values.rolling(20).mean(), [sliding_window_view(own.to_numpy(np.float32), 20).copy() for _, own in values]


def gap(frame):
    changes = drop_repeats(frame[is_motion(frame)])
    session = (~(by_sensor(changes).time.diff() < MINUTE)).groupby(changes.sensor, observed=True).cumsum()
    return changes.groupby(["sensor", session], observed=True).time.agg(["last", "count"])


def river_loop(frame):
    model, latest, label, chances = linear_model.LogisticRegression(), {}, None, []
    for time, sensor, value in frame[frame.sensor.isin([*FEATURES, TARGET])].itertuples(index=False):
        if sensor == TARGET:
            label = value > 0
        else:
            latest[sensor] = value
            chances.append((time, model.predict_proba_one(latest)[True]))
        if label is not None and latest:
            model.learn_one(latest, label)
    return pd.DataFrame(chances, columns=["time", "chance"])


def drift_loop(frame):
    detectors, drifts = {sensor: drift.PageHinkley() for sensor in FEATURES}, []
    for time, sensor, value in frame[frame.sensor.isin(FEATURES)].itertuples(index=False):
        detectors[sensor].update(value)
        if detectors[sensor].drift_detected:
            drifts.append((time, sensor))
    return pd.DataFrame(drifts, columns=["time", "sensor"])


CASES = [
    *(
        Case("count_window", op.CountWindow(readings=count), partial(count_mean, count=count), f"{count:,} readings")
        for count in COUNTS
    ),
    Case("normalise", op.Normalise(), normalise, recast=with_words),
    Case("drop_repeats", op.DropRepeats(), drop_repeats),
    Case("debounce", op.Debounce(wait="5s"), debounce),
    Case("hold", op.Hold(duration="1m"), hold),
    Case("throttle", op.Throttle(every="1m"), throttle),
    Case("compress_runs", op.CompressRuns(), compress_runs),
    Case("impute", op.Impute(every="1m", longest="10m"), lambda frame: minute_table(frame, "last").ffill(limit=10)),
    Case("stuck", op.Stuck(sensors="*", warm_up="10m"), stuck),
    *(
        Case(f"resample {how}", op.Resample(how=how), partial(per_minute, how=how))
        for how in ("last", "mean", "min", "max", "sum", "count")
    ),
    Case("resample time_mean", op.Resample(how="time_mean"), time_mean),
    Case("resample time_mean, filled", op.Resample(how="time_mean", fill=True), time_mean),
    Case("resample last, filled", op.Resample(fill=True), filled),
    Case("snapshot each minute", op.Snapshot(every="1m"), filled),
    Case("snapshot at each event", op.Snapshot(), snapshot_at_each_event),
    Case("tumbling_window", op.TumblingWindow(), partial(per_minute, how="mean")),
    *(
        Case(
            f"sliding_window {how}",
            op.SlidingWindow(window=length, how=how),
            partial(sliding, minutes=minutes, how=how),
            length,
        )
        for how in ("mean", "max")
        for length, minutes in (("5m", 5), ("2h", 120), ("2d", 2880))
    ),
    Case("count_window with vectors", op.CountWindow(readings=20, vector=True), count_vectors),
    Case("gap_window", op.GapWindow(gap="1m"), gap),
    Case(
        "river classifier",
        op.River(model=linear_model.LogisticRegression(), sensors=FEATURES, target=TARGET, chance_of=1),
        river_loop,
    ),
    Case("river drift", op.River(model=drift.PageHinkley(), sensors=FEATURES), drift_loop),
]
