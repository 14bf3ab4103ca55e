"""Synthetic files in every format, and how pandas and polars read each.

`read` is the one call that loads the file, with its times parsed. `to_events` goes on to what hearthflow's readers
give: rows of time, sensor and value in time order.
"""

import json
import sqlite3
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from recorders import SCHEMA

WORDS = {"on": 1.0, "off": 0.0, "ON": 1.0, "OFF": 0.0, True: 1.0, False: 0.0}
COLUMNS = 10


class Case(NamedTuple):
    name: str
    large: int  # Events in the large file.
    write: Callable
    read: Callable
    to_events: Callable
    in_polars: Callable | None = None


def long_frame(events):
    chance = np.random.default_rng(events)
    sensor = chance.integers(60, size=events)
    names = np.array([f"sensor.room_{n}_co2" if n % 2 else f"binary_sensor.room_{n}_motion" for n in range(60)])
    numbers = chance.normal(600, 150, events).round(1).astype(str)
    value = np.where(sensor % 2, numbers, chance.choice(["on", "off"], events))
    return pd.DataFrame({"time": _times(chance, events), "sensor": names[sensor], "value": value})


def wide_frame(events):
    chance, rows = np.random.default_rng(events), events // COLUMNS
    readings = {f"co2_{n}": chance.normal(600, 150, rows).round(2) for n in range(COLUMNS)}
    return pd.DataFrame({"time": _times(chance, rows), **readings})


def _times(chance, rows):
    return np.datetime64("2024-01-01", "ms") + chance.integers(1, 4000, rows).cumsum()


def long_events(frame):
    frame = frame.set_axis(["time", "sensor", "value"], axis=1)
    codes, words = pd.factorize(frame.value)
    numbers = pd.to_numeric(pd.Series(words, dtype=object).map(lambda word: WORDS.get(word, word)), errors="coerce")
    frame = frame.assign(value=numbers.to_numpy(float)[codes])
    return frame if frame.time.is_monotonic_increasing else frame.sort_values("time", kind="stable")


def wide_events(frame):
    return frame.set_index("time").stack().reset_index()


def with_times(frame, column="time"):
    return frame.assign(**{column: pd.to_datetime(frame[column], format="ISO8601")})


def write_casas(events, path):
    frame = long_frame(events).assign(room="Kitchen", place="Ignore", type="Control4-Motion")
    frame[["time", "sensor", "room", "place", "value", "type"]].to_csv(path, sep="\t", header=False, index=False)


def write_history(events, path):
    frame = long_frame(events).sort_values("sensor", kind="stable")
    frame = frame.assign(time=np.char.add(frame.time.to_numpy().astype(str), "Z"))[["sensor", "value", "time"]]
    frame.to_csv(path, index=False, header=["entity_id", "state", "last_changed"])


def write_recorder(events, path):
    frame = long_frame(events)
    codes, names = pd.factorize(frame.sensor)
    seconds = frame.time.astype("int64") / 1000
    rows = zip(codes.tolist(), frame.value, seconds, map(np.random.default_rng(0).bytes, [16] * events), strict=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(SCHEMA)
        database.executemany("INSERT INTO states_meta VALUES (?, ?)", enumerate(names))
        attributes = (json.dumps({"unit_of_measurement": "ppm", "friendly_name": name}) for name in names)
        database.executemany("INSERT INTO state_attributes VALUES (?, ?)", enumerate(attributes))
        database.executemany(
            "INSERT INTO states (metadata_id, attributes_id, old_state_id, state, last_updated_ts, context_id_bin) "
            "VALUES (?1, ?1, 1, ?2, ?3, ?4)",
            rows,
        )


def read_recorder(path):
    """With no units, device classes or origins."""
    query = "SELECT last_updated_ts AS time, entity, state FROM states JOIN "
    query += "(SELECT metadata_id, entity_id AS entity FROM states_meta) USING (metadata_id)"
    with closing(sqlite3.connect(path)) as database:
        return pd.read_sql(query, database, parse_dates={"time": "s"})


def write_openhab(events, path):
    line = "{} [INFO ] [openhab.event.ItemStateChangedEvent ] - Item '{}' changed from {} to {}\n".format
    frame = long_frame(events)
    old = frame.groupby("sensor").value.shift(fill_value="NULL").str.upper()
    path.write_text(
        "".join(map(line, frame.time.astype(str), frame.sensor.str.replace(".", "_"), old, frame.value.str.upper()))
    )


def read_openhab(path):
    lines = pd.read_csv(path, sep="\0", header=None, quoting=3)[0]
    return with_times(
        lines.str.extract(r"^(?P<time>.{23}).*? Item '(?P<sensor>\w+)' changed from .*? to (?P<value>.*)")
    )


def zigbee_messages(events):
    frame = wide_frame(events * COLUMNS // 4)
    for row, (time, one, other) in enumerate(zip(frame.time, frame.co2_0, frame.co2_1, strict=True)):
        payload = {"occupancy": one > 600, "illuminance": other, "battery": 90, "linkquality": int(one) % 255}
        yield time.isoformat(), f"zigbee2mqtt/sensor_{row % 15}", json.dumps(payload)


def write_mqtt_json(events, path):
    keys = "tst", "topic", "payload"
    path.write_text("".join(json.dumps(dict(zip(keys, own, strict=True))) + "\n" for own in zigbee_messages(events)))


def with_payloads(frame):
    """A column for each key of the payloads."""
    frame = with_times(frame.set_axis(["time", "topic", "payload"], axis=1))
    return frame[["time", "topic"]].join(pd.DataFrame(list(map(json.loads, frame.payload))))


def mqtt_events(frame):
    return frame.set_index(["time", "topic"]).astype(float).stack().reset_index()


def write_workbook(frame, path):
    with path.open("wb") as file:
        frame.to_excel(file, index=False, engine="openpyxl")


def _table_cases(shape, make, to_events, events):
    def csv(path, **options):
        return with_times(pd.read_csv(path, **options))

    def polars_csv(path):
        return pl.read_csv(path, try_parse_dates=True)

    ways = {
        "CSV": (1, lambda frame, path: frame.to_csv(path, index=False), csv, polars_csv),
        "CSV, gzip": (
            1,
            lambda frame, path: frame.to_csv(path, index=False, compression={"method": "gzip", "compresslevel": 1}),
            lambda path: csv(path, compression="gzip"),
            polars_csv,
        ),
        "JSON Lines": (
            4,
            lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
            lambda path: with_times(pd.read_json(path, lines=True, convert_dates=False)),
            lambda path: pl.read_ndjson(path).with_columns(pl.col("time").str.to_datetime()),
        ),
        "Parquet": (1, lambda frame, path: frame.to_parquet(path), pd.read_parquet, pl.read_parquet),
        "xlsx": (
            20,
            lambda frame, path: write_workbook(frame, path),
            lambda path: pd.read_excel(path, engine="calamine"),
            None,
        ),
    }
    ways["xlsx, pandas' default engine"] = (*ways["xlsx"][:2], pd.read_excel, None)
    for way, (smaller, write, read, in_polars) in ways.items():
        yield Case(
            f"{shape} {way}", events // smaller, lambda n, path, w=write: w(make(n), path), read, to_events, in_polars
        )


CASES = [
    Case(
        "CASAS",
        2_000_000,
        write_casas,
        lambda path: with_times(
            pd.read_csv(path, sep="\t", header=None, usecols=[0, 1, 4]).rename(columns={0: "time"})
        ),
        long_events,
        lambda path: pl.read_csv(path, separator="\t", has_header=False, columns=[0, 1, 4], try_parse_dates=True),
    ),
    Case(
        "History CSV",
        2_000_000,
        write_history,
        lambda path: with_times(pd.read_csv(path, dtype=str), "last_changed")[["last_changed", "entity_id", "state"]],
        long_events,
        lambda path: pl.read_csv(path, try_parse_dates=True),
    ),
    Case("Recorder", 500_000, write_recorder, read_recorder, long_events),
    Case("openHAB", 500_000, write_openhab, read_openhab, long_events),
    Case(
        "MQTT, JSON Lines",
        1_000_000,
        write_mqtt_json,
        lambda path: with_payloads(pd.read_json(path, lines=True, convert_dates=False)),
        mqtt_events,
    ),
    Case(
        "MQTT, text",
        1_000_000,
        lambda events, path: path.write_text("".join(" ".join(own) + "\n" for own in zigbee_messages(events))),
        lambda path: with_payloads(pd.read_csv(path, sep="\0", header=None, quoting=3)[0].str.split(n=2, expand=True)),
        mqtt_events,
    ),
    *_table_cases("Long", long_frame, long_events, 2_000_000),
    *_table_cases("Wide", wide_frame, wide_events, 4_000_000),
    Case("Long DataFrame", 2_000_000, lambda events, _: long_frame(events), None, long_events),
    Case("Wide DataFrame", 4_000_000, lambda events, _: wide_frame(events), None, wide_events),
]
