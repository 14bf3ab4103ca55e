"""Seeded damage to a file of every format. It may cost lines or be refused, but never ends in a traceback."""

import gzip
import io
import random

import pandas as pd
import pytest

import hearthflow as hf
from hearthflow.errors import LogError, SettingError
from recorders import Recorder
from support import capture

TIMES = pd.date_range("2024-01-13 10:00", periods=24, freq="67s")
LONG = pd.DataFrame({"time": TIMES, "room": "hall", "sensor": ["lamp", "co2"] * 12, "value": ["on", "6,5 ppm"] * 12})
WIDE = pd.DataFrame({"time": TIMES, "co2": 612.5, "pir": ["on", None] * 12, "occupied": 1})
MQTT = [
    (
        "zigbee2mqtt/bridge/devices",
        '[{"ieee_address":"1","friendly_name":"a","definition":{"exposes":[{"type":"x"}]}}]',
    ),
    ("zigbee2mqtt/a", '{"contact":true,"color":{"x":0.5}}'),
    ("zigbee2mqtt/bridge/response/device/rename", '{"data":{"from":"a","to":"b"}}'),
    ("tele/a/SENSOR", '{"ENERGY":{"Power":[1,2]},"TempUnit":"C"}'),
    ("homeassistant/light/a/config", '{"~":"a/light/b","stat_t":"~/state","dev_cla":"x"}'),
    ("a/light/b/state", '{"state":"ON"}'),
    ("a/light/b/unit_of_measurement", '"W"'),
    ("a/status", "offline"),
] * 3
OPENHAB = "{:%F %T}.000 [INFO ] [openhab.event.ItemStateChangedEvent ] - Item 'A' changed from ON to 2 W (source: x)\n"
SCRAPS = [*(bytes([own]) for own in b'\0\n\r\t ",;-:./09ZT+\xff{}[]\\e'), b"null", b"true", b"[]", b"{}", b"9" * 30]


def binary(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def database(folder):
    recorder = Recorder(folder / "made.db")
    for time in TIMES:
        recorder.state(f"{time:%T}", "light.a", "on", unit_of_measurement="W")
    recorder.event("10:00", "entity_registry_updated", old_entity_id="light.a", entity_id="light.b")
    recorder.database.execute("PRAGMA journal_mode = DELETE")
    recorder.database.executescript("PRAGMA page_size = 512; VACUUM")
    recorder.database.close()
    return recorder.path.read_bytes()


FILES = {
    "CASAS": lambda _: "".join(f"{time}\tM001\tHall\tHall\tON\tControl4-Motion\tEat begin\n" for time in TIMES),
    "CASAS CSV": lambda _: "date,time,sensor,message\n" + "".join(f'{t:%F,%T},M1,ON,A="end"\n' for t in TIMES),
    "History": lambda _: "entity_id,state,last_changed\n" + "".join(f"light.a,on,{t:%FT%T}.000Z\n" for t in TIMES),
    "long": lambda _: LONG.to_csv(),
    "wide": lambda _: WIDE.to_csv(sep=";", decimal=",", date_format="%d/%m/%Y %I:%M %p"),
    "wide, with blanks": lambda _: WIDE.fillna("off").to_string(index=False),
    "no header": lambda _: LONG[["sensor", "time", "value"]].to_csv(
        header=False, index=False, date_format="%d %b %Y %T"
    ),
    "long JSON": lambda _: LONG.to_json(orient="records", lines=True, date_format="iso"),
    "wide JSON": lambda _: WIDE.assign(time=1705140000).to_json(orient="records", lines=True),
    "openHAB": lambda _: "".join(map(OPENHAB.format, TIMES)),
    "MQTT": lambda _: "".join(f"1705140000 0 {topic} {payload}\n" for topic, payload in MQTT),
    "MQTT JSON": lambda _: capture(*(("10:00", *message) for message in MQTT)),
    "gzip": lambda _: gzip.compress(LONG.to_csv().encode(), mtime=0),
    "zip": lambda _: binary(lambda file: LONG.to_csv(file, compression="zip")),
    "Parquet": lambda _: LONG.to_parquet(compression=None),
    "xlsx": lambda _: binary(WIDE.to_excel),
    "recorder": database,
}


def damaged(content, chance, keep_length):
    content = bytearray(content)
    for _ in range(chance.choice([1, 3, 20])):
        at, scrap = chance.randrange(len(content)), chance.choice(SCRAPS)
        content[at : at + (len(scrap) if keep_length else chance.choice([0, 1, 1, 5, 12]))] = scrap
    return bytes(content[: chance.randrange(len(content))] if chance.random() < 0.2 else content)


@pytest.mark.parametrize("name", FILES)
def test_damage_is_survived_or_refused(name, write, tmp_path):
    content = FILES[name](tmp_path)
    whole = content.encode() if isinstance(content, str) else content
    summary = hf.Replay(write(whole)).run("clean").summary
    assert (summary.events_in > 0, summary.rejected) == (True, 0)
    outcomes = []
    for seed in range(60):
        log = write(damaged(whole, random.Random(seed), keep_length=whole is content))
        try:
            outcomes.append(hf.Replay(log, tz=[None, "Europe/Berlin"][seed % 2]).run("clean").summary.events_in)
        except (LogError, SettingError):
            outcomes.append(0)
    assert whole is content or sum(count >= summary.events_in / 4 for count in outcomes) > len(outcomes) / 3
