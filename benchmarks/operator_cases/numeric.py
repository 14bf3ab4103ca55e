"""The operators that give a figure for each reading or step.

pandas leaves its figures as a column beside the events, or in groups, and so is spared putting them in time order.
"""

import math
from functools import partial

import numpy as np
import pandas as pd
from scipy import signal

from hearthflow import operators as op
from operator_cases import COUNTS, Case


def has(frame, word):
    return frame.sensor.cat.categories.str.contains(word)[frame.sensor.cat.codes]


def measures(frame):
    return frame[~has(frame, "motion")]


def by_sensor(frame):
    return frame.value.groupby(frame.sensor, observed=True)


def rolling(frame, window):
    own = measures(frame)
    return by_sensor(own.set_index("time") if isinstance(window, str) else own).rolling(window, min_periods=1)


def each_sensor(job):
    return lambda frame: [job(own) for _, own in measures(frame).groupby("sensor", observed=True)]


def select(frame):
    return frame[has(frame, "co2")]


def rename(frame):
    """Relabelling categories touches no row, so its time is the same at any size."""
    return frame.assign(sensor=frame.sensor.cat.rename_categories(lambda name: name.removeprefix("sensor.")))


def rename_text(frame):
    return frame.assign(sensor=frame.sensor.str.removeprefix("sensor."))


def with_text_names(frame):
    """As `read_csv` gives them."""
    return frame.astype({"sensor": str})


def rescale(frame):
    return frame.assign(value=frame.value.where(has(frame, "motion"), frame.value * 0.1 - 40))


def look_up(frame):
    return frame.assign(value=frame.value.where(has(frame, "motion"), frame.value.replace({500: np.nan, 501: 0})))


def convert(frame):
    values = frame.value.mask(has(frame, "temperature"), ((frame.value - 32) / 1.8).round(10))
    names = frame.sensor.cat.rename_categories(lambda name: name + "/C" * name.endswith("temperature"))
    return frame.assign(sensor=names, value=values)


def binarise(frame):
    own = measures(frame)
    decided = (own.value > 505).astype(float).where((own.value > 505) | (own.value <= 495))
    return decided.groupby(own.sensor, observed=True).ffill().fillna(0)


def z_score(own):
    return (own.value - own.value.expanding().mean()) / own.value.expanding().std()


def min_max(frame):
    own = measures(frame)
    groups = by_sensor(own)
    low = groups.cummin()
    return (own.value - low) / (groups.cummax() - low)


def cap(own, count):
    past = own.value.rolling(count, min_periods=min(100, count), closed="left")
    return own.value.clip(past.quantile(0.01), past.quantile(0.99))


def despike(own, count):
    level = own.value.rolling(count, min_periods=1, closed="left").median()
    distance = (own.value - level).abs()
    spike = distance > 3 * 1.4826 * distance.rolling(count, min_periods=3, closed="left").median()
    return own.value.mask(spike & ~(spike.shift(1, fill_value=False) & spike.shift(2, fill_value=False)), level)


def exponential_average(own):
    return own.value.ewm(halflife="5min", times=own.time).mean()


def slope(own, window):
    own = own.set_index("time")
    seconds = pd.Series((own.index - own.index[0]).total_seconds(), own.index).rolling(window, min_periods=2)
    return seconds.cov(own.value) / seconds.var()


def derivative(frame):
    own = measures(frame)
    steps = own.groupby("sensor", observed=True).diff()
    return steps.value / steps.time.dt.total_seconds()


def savitzky_golay(own, count):
    """A fixed filter, which takes the readings to be evenly spaced and gives nothing useful until it is full."""
    return signal.convolve(own.value.to_numpy(), signal.savgol_coeffs(count, 2, pos=count - 1))[: len(own)]


def entropy(own, count):
    values = own.value.to_numpy()
    first, second, third = values[:-2], values[1:-1], values[2:]
    ranking = 2 * ((second < first) + (third < first).astype(int)) + (third < second)
    shares = pd.DataFrame(np.eye(6)[ranking]).rolling(count - 2, min_periods=1).mean().to_numpy()
    return -(shares * np.log2(np.maximum(shares, 1e-300))).sum(axis=1) / math.log2(6)


def steps_of(frame, every):
    return pd.date_range(frame.time.iloc[0].ceil(every), frame.time.iloc[-1], freq=every, unit="us")


def changes(frame):
    """For each motion sensor, the times of its changes, and those at which a figure is wanted."""
    steps = steps_of(frame, "1min")
    for _, own in frame[has(frame, "motion")].groupby("sensor", observed=True):
        yield pd.DatetimeIndex(own.time[own.value.diff().abs() > 0]), steps.union(own.time)


def time_since(frame):
    return [
        (wanted.to_series() - changed.to_series().reindex(wanted, method="ffill")).dt.total_seconds()
        for changed, wanted in changes(frame)
    ]


def decayed_count(frame):
    """pandas has no decayed sum at uneven times, so this is its decayed mean, which is the same work."""
    return [
        pd.Series(wanted.isin(changed), dtype=float).ewm(halflife="10min", times=wanted).mean()
        for changed, wanted in changes(frame)
    ]


def among_events(frame, steps, **features):
    """Features of the clock have no events to stand beside, so they are merged in."""
    names = pd.CategoricalDtype([*frame.sensor.cat.categories, *features])
    known = len(frame.sensor.cat.categories)
    added = {
        "time": steps.repeat(len(features)),
        "sensor": pd.Categorical.from_codes(np.tile(known + np.arange(len(features)), len(steps)), dtype=names),
        "value": np.column_stack(list(features.values())).ravel(),
    }
    return pd.concat([pd.DataFrame(added), frame.astype({"sensor": names})]).sort_values("time", kind="stable")


def clock(frame):
    steps = steps_of(frame, "1min")
    weekday = steps.day_of_week
    return among_events(frame, steps, hour=steps.hour + steps.minute / 60, weekday=weekday, weekend=weekday >= 5)


def season(frame):
    steps = steps_of(frame, "1D")
    return among_events(frame, steps, day=steps.day_of_year, index=steps.month // 3 % 4)


def sun(frame):
    steps = steps_of(frame, "5min")
    declination = np.radians(-23.44) * np.cos(2 * np.pi * (steps.day_of_year.to_numpy() + 10) / 365)
    angle, north = np.radians(15 * (steps.hour + steps.minute / 60 - 12).to_numpy() + 13.4), np.radians(52.5)
    height = np.sin(north) * np.sin(declination) + np.cos(north) * np.cos(declination) * np.cos(angle)
    elevation = np.degrees(np.arcsin(height))
    return among_events(frame, steps, elevation=elevation, daylight=elevation > -0.833)


def statistic(name, *arguments):
    return lambda frame, window: getattr(rolling(frame, window), name)(*arguments)


def per_sensor(job):
    return lambda frame, window: each_sensor(lambda own: job(own, window))(frame)


BY_TIME_OR_COUNT = {
    "moving_average": statistic("mean"),
    "rolling_max": statistic("max"),
    "rolling_min": statistic("min"),
    "rolling_quantile": statistic("median"),
    "slope": per_sensor(slope),
}
BY_COUNT = BY_TIME_OR_COUNT | {
    "savitzky_golay": per_sensor(savitzky_golay),
    "permutation_entropy": per_sensor(entropy),
    "cap": per_sensor(cap),
    "despike": per_sensor(despike),
}
CASES = [
    Case("select", op.Select(kinds="co2"), select),
    Case("rename, categorical names", op.Rename(pattern="^sensor[.]"), rename),
    Case("rename, names as text", op.Rename(pattern="^sensor[.]"), rename_text, recast=with_text_names),
    Case("map, scale", op.Map(scale=0.1, offset=-40), rescale),
    Case("map, table", op.Map(table={500: None, 501: 0}), look_up),
    Case("convert_units", op.ConvertUnits(assume="F", to="C"), convert),
    Case("binarise", op.Binarise(above=505, below=495), binarise),
    Case("z_score", op.ZScore(), each_sensor(z_score)),
    Case("min_max", op.MinMax(), min_max),
    Case("exponential_average", op.ExponentialAverage(), each_sensor(exponential_average)),
    Case("derivative", op.Derivative(), derivative),
    Case("time_since", op.TimeSince(), time_since),
    Case("decayed_count", op.DecayedCount(), decayed_count),
    Case("clock", op.Clock(), clock),
    Case("season", op.Season(), season),
    Case("sun", op.Sun(), sun),
    *(
        Case(f"{name}, 10m", op.OPERATORS[name](window="10m"), partial(job, window="10min"))
        for name, job in BY_TIME_OR_COUNT.items()
    ),
    *(
        Case(name, op.OPERATORS[name](readings=count), partial(job, window=count), f"{count:,} readings")
        for name, job in BY_COUNT.items()
        for count in COUNTS
    ),
]
