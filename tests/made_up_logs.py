"""Short logs with several sensors, ties in time and outages, for property tests."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from hearthflow.testing import events_from

MIDNIGHT = datetime(2024, 1, 1)


@st.composite
def logs(draw, values=(0, 1, -2.5, 7, None), start=MIDNIGHT, gaps=(0, 1, 2, 3, 30, 60, 200)):
    steps = st.tuples(st.sampled_from(gaps), st.sampled_from("ab"), st.sampled_from(values))
    gaps, sensors, values = zip(*draw(st.lists(steps, min_size=1, max_size=40)), strict=True)
    return list(zip([start + timedelta(seconds=s) for s in np.cumsum(gaps).tolist()], sensors, values, strict=True))


def emitted(operator, log, **options):
    return [(e.time, e.sensor, e.value if e.has_value else None) for e in events_from(operator, log, **options)]


def frame_of(log):
    return pd.DataFrame(log, columns=["time", "sensor", "value"]).astype({"value": float})


def of_sensor(log, sensor):
    return [(time, value) for time, name, value in log if name == sensor]


def or_none(value):
    return None if pd.isna(value) else value
