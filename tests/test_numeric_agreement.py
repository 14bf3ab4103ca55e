"""Each numeric operator against pandas, SciPy, antropy or astral."""

from datetime import UTC, datetime, timedelta

import astral
import astral.sun
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.polynomial import Polynomial
from numpy.testing import assert_allclose
from scipy import signal

import hearthflow as hf
from hearthflow import operators as op
from hearthflow.testing import events_from

START = np.datetime64("2031-03-29T22:00", "us")
MEASURES = ["hall_co2", "kitchen_co2", "hall_temperature"]
quick = settings(max_examples=25)


@st.composite
def logs(draw, gaps=(0, 0, 1, 1, 2, 7, 30, 400), outages=0.1, names=MEASURES):
    """`value` is `small` on top of a large offset. Both are exact, so references can work on the small one."""
    chance, rows = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.integers(1, 200))
    small = np.rint(chance.normal(size=rows) * draw(st.sampled_from([0.6, 5, 1000]))) / 4
    small[chance.random(rows) < outages] = np.nan
    offset = draw(st.sampled_from([0.0, -500.0, 1e9]))
    time = START + chance.choice(gaps, rows).cumsum() * 1_000_000
    return pd.DataFrame(
        {"time": time, "sensor": chance.choice(names, rows), "small": small, "offset": offset, "value": small + offset}
    ).assign(cut=chance.random(rows) < draw(st.sampled_from([0, 0.1, 1])))


extents = st.sampled_from([{"readings": 5}, {"readings": 24}, {"window": "10s"}, {"window": "600s"}])


def output_of(operator, log, tz=None):
    engine = hf.Engine(operator, hf.Home(tz))
    codes = [engine.home.sensors.describe(name) for name in log.sensor]
    batch = hf.Batch(log.time.to_numpy().view(np.int64), codes, log.value, log.value.isna())
    parts = np.split(np.arange(len(log)), np.flatnonzero(log.cut))
    output = hf.Batch.concat([step.outputs for rows in parts for step in engine.steps(batch.take(rows))])
    names = np.array(engine.home.sensors.names)[output.sensor]
    return pd.DataFrame({"time": output.time.view("M8[us]"), "sensor": names, "value": output.value})


def agrees(operator, log, reference, shifted=False, atol=1e-9):
    """`reference` gets one sensor's available readings, by time. A `shifted` figure includes the offset."""
    output, expected = output_of(operator, log), np.full(len(log), np.nan)
    for _, own in log.dropna().groupby("sensor"):
        expected[own.index] = reference(own.set_index("time").small)
    if len(output) > len(log):
        assert output.sensor[::2].tolist() == log.sensor.tolist()
        assert_allclose(output.value[::2], log.value, rtol=0)
        output = output[1::2]
    offset = log.offset[0] * shifted
    assert_allclose(output.value - offset, expected, rtol=1e-8, atol=atol + abs(offset) * 1e-15)


def rolling(own, extent, least=1):
    return own.rolling(*extent.values(), min_periods=least) if extent else own.expanding(least)


def earlier(own, extent):
    """For each reading, those before it in its window."""
    with_itself = {"readings": extent["readings"] + 1} if "readings" in extent else extent
    return [window.to_numpy()[:-1] for window in rolling(own, with_itself)]


def seconds(times):
    return (times - times[-1]).total_seconds().to_numpy()


@pytest.mark.parametrize(
    ("operator", "how"), [(op.MovingAverage, "mean"), (op.RollingMax, "max"), (op.RollingMin, "min")]
)
@quick
@given(logs(), extents)
def test_means_and_extremes(operator, how, log, extent):
    agrees(operator(**extent), log, lambda own: rolling(own, extent).agg(how), shifted=True)


@given(logs(), extents, st.sampled_from([0, 0.01, 0.5, 0.9, 1]))
def test_quantiles(log, extent, share):
    operator = op.RollingQuantile(quantile=share, **extent)
    agrees(operator, log, lambda own: rolling(own, extent).quantile(share), shifted=True)


@quick
@given(logs(), extents | st.just({}))
def test_z_scores(log, extent):
    def reference(own):
        windows = rolling(own, extent)
        flat = (windows.max() == windows.min()) & (windows.count() > 1)
        return ((own - windows.mean()) / windows.std()).mask(flat, 0)

    agrees(op.ZScore(**extent), log, reference, atol=1e-6)


@quick
@given(logs(), extents | st.just({}))
def test_min_max(log, extent):
    def reference(own):
        windows = rolling(own, extent)
        return ((own - windows.min()) / (windows.max() - windows.min())).fillna(0)

    agrees(op.MinMax(**extent), log, reference)


@quick
@given(logs(), extents)
def test_capping(log, extent):
    def reference(own):
        pairs = zip(own, earlier(own, extent), strict=True)
        return [np.clip(value, *np.percentile(past, [10, 95])) if len(past) >= 3 else value for value, past in pairs]

    agrees(op.Cap(lower=10, upper=95, warm_up=3, **extent), log, reference, shifted=True)


@quick
@given(logs(), extents, st.integers(1, 3), st.sampled_from([0, 1]))
def test_despiking(log, extent, longest, tolerance):
    def medians(own, least):
        return pd.Series(
            [np.median(past) if len(past) >= least else np.nan for past in earlier(own, extent)], own.index
        )

    def reference(own):
        level = medians(own, 1)
        usual = medians((own - level).abs().fillna(0), 3)
        limit = np.maximum((2 * 1.4826 * usual).mask(usual == 0, 0.05 * (level + log.offset[0]).abs()), tolerance)
        side = np.sign(own - level).where((own - level).abs() > limit, 0)
        run = side.groupby((side != side.shift()).cumsum().to_numpy()).cumcount() + 1
        return np.where((side != 0) & (run <= longest), level, own)

    agrees(op.Despike(threshold=2, in_a_row=longest, tolerance=tolerance, **extent), log, reference, shifted=True)


@quick
@given(logs(), st.sampled_from(["1s", "90s"]))
def test_exponential_averages(log, half_life):
    operator = op.ExponentialAverage(half_life=half_life)
    agrees(operator, log, lambda own: own.ewm(halflife=half_life, times=own.index).mean(), shifted=True, atol=1e-5)


def fitted(window, degree, deriv):
    degree = min(degree, window.index.nunique() - 1)
    if degree < max(deriv, 1):
        return np.nan if deriv else window.mean()
    return Polynomial.fit(seconds(window.index), window.to_numpy(), degree).deriv(deriv)(0)


@quick
@given(logs(), extents)
def test_slopes(log, extent):
    agrees(
        op.Slope(per="1m", **extent), log, lambda own: [60 * fitted(w, 1, 1) for w in rolling(own, extent)], atol=1e-6
    )


@quick
@given(logs(gaps=(0, 1, 2, 7)), extents, st.integers(0, 2))
def test_savitzky_golay_at_uneven_times(log, extent, deriv):
    operator = op.SavitzkyGolay(deriv=deriv, **extent)
    agrees(operator, log, lambda own: [fitted(w, 2, deriv) for w in rolling(own, extent)], not deriv, atol=1e-5)


@given(logs(gaps=[30], outages=0, names=["co2"]), st.integers(0, 4), st.integers(0, 2), st.sampled_from([5, 16, 61]))
def test_savitzky_golay_is_scipys_filter_at_even_times(log, degree, deriv, count):
    deriv = min(deriv, degree)
    output = output_of(op.SavitzkyGolay(readings=count, degree=degree, deriv=deriv, suffix="smooth"), log)
    taps = signal.savgol_coeffs(count, degree, deriv, delta=30, pos=count - 1)
    expected = signal.lfilter(taps, 1, log.small) + log.offset * (deriv == 0)
    assert_allclose(output.value[1::2][count - 1 :], expected[count - 1 :], rtol=0, atol=1e-5)


@quick
@given(logs(), st.integers(1, 2))
def test_derivatives(log, order):
    def reference(own):
        for past in own.expanding():
            latest = past[~past.index.duplicated("last")][-order - 1 :]
            yield 60**order * fitted(latest, order, order)

    agrees(op.Derivative(order=order, per="1m"), log, lambda own: list(reference(own)), atol=1e-5)


@quick
@given(logs(), extents, st.sampled_from([(2, 1), (3, 1), (3, 2), (5, 1)]), st.booleans())
def test_permutation_entropy(log, extent, shape, normalise):
    from antropy import perm_entropy

    order, delay = shape

    def entropy(window):
        return perm_entropy(window, order, delay, normalise) if len(window) > (order - 1) * delay else np.nan

    operator = op.PermutationEntropy(order=order, delay=delay, normalise=normalise, **extent)
    agrees(operator, log, lambda own: [entropy(window.to_numpy()) for window in rolling(own, extent)], atol=1e-8)


@quick
@given(logs())
def test_hysteresis(log):
    operator = op.Binarise(above=log.offset[0] + 0.25, below=log.offset[0] - 0.25)
    agrees(operator, log, lambda own: (1.0 * (own > 0.25)).where((own > 0.25) | (own <= -0.25)).ffill().fillna(0))


@quick
@given(logs())
def test_maps_and_conversions(log):
    offset = log.offset[0]
    operator = op.Map(table={offset: None, offset + 0.25: offset - 7}, offset=-offset, function=np.square)
    agrees(operator, log, lambda own: own.replace({0: np.nan, 0.25: -7}) ** 2)
    table = {key / 4: key % 3 for key in range(-9, 12, 2)}
    agrees(op.Map(table=table), log.assign(value=log.small), lambda own: own.replace(table))
    converted = output_of(op.ConvertUnits(sensors="*", assume="F", to="C"), log)
    assert_allclose(converted.value, (log.value - 32) / 1.8, rtol=1e-10, atol=1e-9)


@quick
@given(logs(names=["hall_motion", "front_door"]), st.sampled_from(["change", "on", "off"]))
def test_time_since_and_decayed_counts(log, of):
    log = log.assign(value=(1.0 * (log.small > 0)).where(log.small.notna()))
    since = output_of(op.TimeSince(of=of, suffix="figure"), log)
    count = output_of(op.DecayedCount(of=of, half_life="100s", suffix="figure"), log)
    steps = pd.date_range(log.time[0].floor("min"), log.time.max(), freq="min", unit="us")
    for name, own in log.groupby("sensor"):
        counted = own.value.diff().isin({"change": [-1, 1], "on": [1], "off": [-1]}[of]).to_numpy()
        moments = [(time, row + 1) for row, time in enumerate(own.time)]
        moments += [(step, (own.time < step).sum()) for step in steps[steps > own.time.min()]]
        expected = []
        for time, rows in sorted(moments):
            ages = (time.to_numpy() - own.time.to_numpy()[:rows][counted[:rows]]) / np.timedelta64(1, "s")
            figures = (ages[-1] if len(ages) else np.nan, (0.5 ** (ages / 100)).sum())
            expected.append(np.array(figures) + 0 * own.value.iloc[rows - 1])
        found = [output.value[output.sensor == f"{name}/figure"] for output in (since, count)]
        assert_allclose(np.transpose(found), expected, atol=1e-12)


@quick
@given(logs(gaps=(0, 50, 4000, 10**6)), st.sampled_from(["Europe/Berlin", "Asia/Kolkata", "America/Santiago"]))
def test_clock_and_season(log, tz):
    clock = op.Clock(every="6h", features=["hour", "weekday", "weekend", "hour_cos", "week_sin"])
    season = op.Season(every="6h", features=["day", "month", "index", "summer", "year_sin"])
    output = output_of(hf.Pipeline(clock, season, op.Select(kinds="feature")), log, tz)
    table = output.pivot(index="time", columns="sensor", values="value")
    local = table.index.tz_localize("UTC").tz_convert(tz)
    hour = local.hour + local.minute / 60 + local.second / 3600
    expected = {
        "clock/hour": hour,
        "clock/weekday": local.day_of_week,
        "clock/weekend": local.day_of_week >= 5,
        "clock/hour_cos": np.cos(hour * np.pi / 12),
        "clock/week_sin": np.sin((local.day_of_week + hour / 24) * 2 * np.pi / 7),
        "season/day": local.day_of_year,
        "season/month": local.month,
        "season/index": np.take([0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 0], local.month - 1),
        "season/summer": local.month.isin([6, 7, 8]),
        "season/year_sin": np.sin((local.day_of_year - 1 + hour / 24) * 2 * np.pi / (365 + local.is_leap_year)),
    }
    assert_allclose(table[list(expected)], np.array(list(expected.values()), float).T, atol=1e-9)


@given(st.datetimes(datetime(1980, 1, 1), datetime(2080, 1, 1)), st.floats(-89, 89), st.floats(-180, 180))
def test_the_suns_elevation(time, latitude, longitude):
    time = time.replace(tzinfo=UTC)
    sun = op.Sun(latitude=latitude, longitude=longitude, every="5h", features="elevation")
    for event in events_from(sun, [(time, "door", "open")], until=time + timedelta(days=1)):
        if event.kind == "feature":
            expected = astral.sun.elevation(astral.Observer(latitude, longitude), event.time, with_refraction=False)
            assert event.value == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("count", [3, 2000])
def test_long_runs_do_not_drift_and_a_wild_reading_leaves_no_trace(count):
    chance, rows = np.random.default_rng(0), 100_000
    small = np.rint(chance.normal(size=rows) * 64) / 64
    log = pd.DataFrame({"time": START + np.arange(rows) * 10**6, "sensor": "co2", "value": small + 1e9})
    log.loc[1000, "value"], log["cut"] = 1e200, chance.random(rows) < 0.001 * (log.index < 50_000)
    last = pd.Series(small[-count:], pd.DatetimeIndex(log.time[-count:]))
    for operator, expected in [
        (op.Slope(readings=count), fitted(last, 1, 1)),
        (op.ZScore(readings=count), (small[-1] - last.mean()) / last.std()),
        (op.RollingQuantile(readings=count), last.median() + 1e9),
    ]:
        assert output_of(operator, log).value.iloc[-1] == pytest.approx(expected, rel=1e-11, abs=1e-15)


@pytest.mark.parametrize("extent", [{"readings": 700}, {"window": "20m"}])
def test_long_windows_through_trends_ties_and_silences(extent):
    chance = np.random.default_rng(5)
    values = np.r_[np.arange(2000), -np.arange(2000), chance.integers(3, size=2000), chance.normal(size=2000)] + 0.5
    seconds = chance.choice([1, 2, 900, 2000], len(values), p=[0.6, 0.398, 0.001, 0.001]).cumsum()
    series = pd.Series(values, pd.to_datetime(seconds, unit="s"))
    rolling = series.rolling(extent.get("readings", "20min"), min_periods=1)
    for operator, expected in [
        *((op.RollingQuantile(quantile=q, suffix="", **extent), rolling.quantile(q)) for q in (0, 0.37, 1)),
        (op.MovingAverage(**extent), rolling.mean()),
        (op.RollingMax(suffix="", **extent), rolling.max()),
    ]:
        engine = hf.Engine(operator)
        batch = hf.Batch(seconds * 10**6, engine.home.sensors.describe("co2"), values)
        steps = [step for row in range(0, len(batch), 333) for step in engine.steps(batch.take(slice(row, row + 333)))]
        assert_allclose(np.concatenate([step.outputs.value for step in steps]), expected, atol=1e-8)
