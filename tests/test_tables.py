"""Long and wide tables, in everything that can hold one."""

import gzip
import io
import tarfile
import zipfile
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import hearthflow as hf
from hearthflow.errors import LogError, SettingError
from support import SHARED, needs_shared, read, rows, run

TIMES = pd.to_datetime(["2024-01-13 10:00:00.000", "2024-01-13 10:01:00.250", "2024-01-14 00:00:00.000"])
AT = [time.isoformat() for time in TIMES]
LONG = pd.DataFrame({"time": TIMES, "sensor": ["lamp", "co2", "sky"], "value": ["on", 612.25, "cloudy"]})
LONG_ROWS = [(AT[0], "lamp", "on"), (AT[1], "co2", "612.25"), (AT[2], "sky", "cloudy")]
WIDE = pd.DataFrame({"time": TIMES, "occupied": [1, None, 0], "co2": [600, None, 1.234], "pir": [None, "on", "off"]})
WIDE_ROWS = [
    *[(AT[0], "co2", "600"), (AT[0], "occupied", "1")],
    *[(AT[1], "pir", "on"), (AT[1], "occupied", "")],
    *[(AT[2], "co2", "1.234"), (AT[2], "pir", "off"), (AT[2], "occupied", "0")],
]
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "index.csv": lambda frame, path: frame.to_csv(path),
    "german.csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M:%S,%f"),
    "tsv": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "csv.zip": lambda frame, path: frame.to_csv(path, index=False),
    "csv.tar.gz": lambda frame, path: frame.to_csv(path, index=False),
    "csv.zst": lambda frame, path: path.write_bytes(pa.compress(frame.to_csv().encode(), "zstd", asbytes=True)),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "parquet": lambda frame, path: frame.astype({frame.columns[-1]: "string"}).to_parquet(path),
    "index.parquet": lambda frame, path: frame.astype({frame.columns[-1]: "string"}).set_index("time").to_parquet(path),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "offset.xlsx": lambda frame, path: frame.to_excel(path, startrow=3, startcol=2),
}


def said(result):
    return [(event.time.isoformat(), event.sensor, event.message) for event in result.events()]


def values(result):
    return [(sensor, value) for _, sensor, value in rows(result)]


@pytest.mark.parametrize("ending", WRITERS)
@pytest.mark.parametrize(("frame", "expected"), [(LONG, LONG_ROWS), (WIDE, WIDE_ROWS)], ids=["long", "wide"])
def test_every_container_gives_the_same_events(tmp_path, ending, frame, expected):
    WRITERS[ending](frame, tmp_path / f"office.{ending}")
    result = read(tmp_path / f"office.{ending}")
    assert (said(result), result.summary.rejected) == (expected, 0)


@pytest.mark.parametrize("ending", ["csv.gz", "jsonl", "parquet", "xlsx"])
def test_any_container_can_come_from_standard_input(tmp_path, ending):
    WRITERS[ending](LONG, tmp_path / f"log.{ending}")
    with (tmp_path / f"log.{ending}").open("rb") as stream:
        printed = run("replay", "-", "--pipeline", "clean", "--out", "-", stdin=stream).stdout
    assert [line.split(",", 1)[1] for line in printed.splitlines()[1:]] == ["lamp,1,", "co2,612.25,", "sky,,cloudy"]


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame,
        lambda frame: frame.set_index("time"),
        lambda frame: frame.set_index("time").rename_axis(None),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.astype({frame.columns[-1]: "category"}),
        lambda frame: frame.astype({"time": "datetime64[ns]"}),
        lambda frame: frame.astype({"time": object}),
        lambda frame: frame.assign(time=frame.time.dt.time, date=frame.time.dt.date),
        lambda frame: pd.concat([frame.tail(1), frame])[1:],
    ],
)
def test_a_dataframe_is_a_log(change):
    assert said(read(change(LONG))) == LONG_ROWS
    assert said(read(change(WIDE))) == WIDE_ROWS


def test_typed_columns_keep_their_meaning():
    times = pd.to_datetime(["2026-03-28 22:30", None, "2026-03-29 22:30"]).tz_localize("Europe/Berlin")
    frame = pd.DataFrame({"t": times, "a": np.float32([21.3, 0, 1]), "b": [True, True, False], "c": [np.inf, 0, 2**60]})
    result = read(frame)
    assert rows(result) == [
        *(("2026-03-28T22:30:00+01:00", *own) for own in [("a", 21.3), ("b", 1), ("c", None)]),
        *(("2026-03-29T22:30:00+02:00", *own) for own in [("a", 1), ("b", 0), ("c", 2**60)]),
    ]
    assert [bad.line for bad in result.summary.rejected_lines] == [2]


@pytest.mark.parametrize("count", [1704103200, 1704103200.0, 1704103200000, 1704103200 * 10**9, "1.704103200e9"])
def test_epoch_times_in_any_container(write, count):
    logs = pd.DataFrame({"ts": [count], "co2": [1]}), write(f'{{"ts": {count}, "co2": 1}}'), write(f"ts,co2\n{count},1")
    assert [rows(read(log)) for log in logs] == [[("2024-01-01T10:00:00+00:00", "co2", 1)]] * 3


def test_a_wide_table_is_a_room_with_labels(write):
    log = write("Time,CO2 [ppm],occupancy,Count,truth\n2024-01-01 10:00,600,1,2,1\n", "Back office.csv")
    assert [(e.sensor, e.kind, e.room, e.unit) for e in read(log, label="Truth").events()] == [
        ("CO2 [ppm]", "co2", "Back office", "ppm"),
        ("occupancy", "motion", "Back office", None),
        ("Count", "label", "Back office", None),
        ("truth", "label", "Back office", None),
    ]
    with pytest.raises(SettingError, match="Did you mean 'truth'"):
        read(log, label="truht")


def test_rooms_that_share_a_heading_are_kept_apart(write):
    logs = [write(f"time,co2,occupied\n2024-01-01 10:00,{n},1\n", f"{room}.csv") for n, room in enumerate("ab")]
    assert values(read(*logs)) == [("a/co2", 0), ("a/label/occupied", 1), ("b/co2", 1), ("b/label/occupied", 1)]
    assert {event.kind for event in read(*logs).events()} == {"co2", "label"}
    assert values(read(*logs, room="a")) == [("co2", 0), ("occupied", 1), ("co2", 1)]


@pytest.mark.parametrize(
    ("header", "first", "second", "expected"),
    [
        ("room,sensor,value", "hall,pir,1", "loft,pir,0", [("hall/pir", 1), ("loft/pir", 0)]),
        ("area,entity_id,state", "hall,light.x,1", "loft,light.x,0", [("light.x", 1), ("light.x", 0)]),
        ("device,measurement,value", "a,co2,1", "a,lux,2", [("a/co2", 1), ("a/lux", 2)]),
        ("room,type,value", "a,co2,1", "b,co2,2", [("a/co2", 1), ("b/co2", 2)]),
        ("sensor,temperature", "a,1", "b,2", [("a", 1), ("b", 2)]),
        ("id,value", "7,1", "7,2", [("7", 1), ("7", 2)]),
        ("room,co2,lux", "a,1,", "b,3,4", [("a/co2", 1), ("b/co2", 3), ("lux", 4)]),
        ("device,co2,status", "a,1,", "b,3,", [("a/co2", 1), ("b/co2", 3)]),
        ("Raum,co2,lux", "a,1,", "b,3,", [("a/co2", 1), ("b/co2", 3)]),
        ("id,co2,co2", "1,2,3", "2,,", [("co2", 2), ("co2 (2)", 3)]),
        (
            "room,home,NO",
            "21.5,on,4",
            "21.5,on,",
            [("room", 21.5), ("home", 1), ("NO", 4), ("room", 21.5), ("home", 1)],
        ),
        ("room,co2", "101,1", "102,2", [("101/co2", 1), ("102/co2", 2)]),
        ("[hall],%", "1,2.5", "3,", [("[hall]", 1), ("%", 2.5), ("[hall]", 3)]),
        ("device,channel,value", "a,temp,21", "a,hum,45", [("a/temp", 21), ("a/hum", 45)]),
        ("sensor,Stockwerk,value", "x,oben,1", "x,unten,2", [("oben/x", 1), ("unten/x", 2)]),
        ("id,co2,lux", "1,500,", "2,900,", [("1/co2", 500), ("2/co2", 900)]),
        ("room,co2", "1.01,500", "1.02,900", [("1.01/co2", 500), ("1.02/co2", 900)]),
        ("Zähler,value", "101,5", "102,7", [("101", 5), ("102", 7)]),
        ("sensor,T,RH,status", "a,21,40,", "b,22,,", [("a/T", 21), ("RH", 40), ("b/T", 22)]),
        ("value", "1", "2", [("log", 1), ("log", 2)]),
        ("sensor,value,message", "a,1,", "a,,open", [("a", 1), ("a", 1)]),
    ],
)
@pytest.mark.usefixtures("small_blocks")
def test_the_columns_that_name_a_sensor(write, header, first, second, expected):
    assert values(read(write(f"time,{header}\n2024-01-01 10:00,{first}\n2024-01-01 10:00,{second}\n"))) == expected


@pytest.mark.usefixtures("small_blocks")
def test_a_namesake_that_appears_late_is_still_kept_apart(write):
    log = write("time,room,sensor,value\n" + "2024-01-01 10:00,hall,pir,1\n" * 300 + "2024-01-01 11:00,loft,pir,0\n")
    assert set(values(read(log))) == {("hall/pir", 1), ("loft/pir", 0)}


@pytest.mark.parametrize(
    ("files", "rooms"),
    [
        (["hall/data.csv", "loft/data.csv"], ["hall/data", "loft/data"]),
        (["2023/hall.csv", "2024/hall.csv"], ["hall", "hall"]),
        (["room=hall/part-0.csv", "room=loft/part-1.csv"], ["hall", "loft"]),
    ],
)
def test_folders_tell_rooms_of_one_name_apart(write, tmp_path, files, rooms):
    for number, file in enumerate(files):
        write(f"time,co2\n2024-01-01 10:00,{number}\n", file)
    assert [event.room for event in read(tmp_path).events()] == rooms


@pytest.mark.parametrize(
    ("log", "time"),
    [
        ("Datum;Stunde;CO2\n13.01.2024;13;1\n13.01.2024;14;1", "2024-01-13T13:00:00"),
        ("date,time,ampm,co2\n2024-01-13,01:00,PM,1", "2024-01-13T13:00:00"),
        ("1/13/2024 12:30:00 AM M001 ON", "2024-01-13T00:30:00"),
        ('"#","Date Time, GMT+01:00","co2"\n1,01/13/24 01:00:00 PM,1', "2024-01-13T13:00:00+01:00"),
        ("time,co2\n2024-01-13 13:00:00 CET,1", "2024-01-13T13:00:00"),
        ('"time" "co2"\n"7" 2024-01-13 13:00:00 1', "2024-01-13T13:00:00"),
        ("Zeit;101\nhh;ppm\n2024-01-13 13:00;1", "2024-01-13T13:00:00"),
    ],
)
def test_times_that_take_more_than_their_cell(write, log, time):
    assert rows(read(write(log)))[0][::2] == (time, 1)


def test_a_time_column_for_each_sensor_is_refused(write):
    with pytest.raises(SettingError, match="--time-column"):
        read(write("time,co2,time,lux\n2024-01-01 10:00,1,2024-01-01 12:00,2\n"))


def test_labels_stay_labels_however_a_table_is_turned(tmp_path):
    rooms = {room: WIDE.set_index("time")[["co2", "occupied"]] for room in ("hall", "loft")}
    side_by_side, stacked = pd.concat(rooms, axis=1), pd.concat(rooms, names=["room", "time"])
    side_by_side.to_parquet(tmp_path / "a.parquet")
    stacked.to_excel(tmp_path / "b.xlsx")  # It merges each room's cells.
    melted = stacked.reset_index().melt(["time", "room"])
    for log in (side_by_side, stacked, melted, tmp_path / "a.parquet", tmp_path / "b.xlsx"):
        assert {(event.sensor, event.kind, event.room) for event in read(log).events()} == {
            own for room in rooms for own in [(f"{room}/co2", "co2", room), (f"{room}/label/occupied", "label", room)]
        }


@pytest.mark.parametrize(
    ("zone", "offsets"), [("Europe/Berlin", ["+01:00", "+02:00"]), ("+05:30", ["+05:30"] * 2), ("UTC", ["+00:00"] * 2)]
)
def test_a_date_keeps_its_zone_when_the_time_of_day_has_its_own_column(zone, offsets):
    clocks = ["01:30:00", "10:00:00"]  # The clocks go forward in between.
    frame = pd.DataFrame({"date": pd.Timestamp("2024-03-31", tz=zone), "time": clocks, "co2": [600, 610]})
    assert [own[0] for own in rows(read(frame))] == [f"2024-03-31T{a}{b}" for a, b in zip(clocks, offsets, strict=True)]


def test_unusual_types_in_a_dataframe(tmp_path):
    frame = pd.DataFrame({"co2": [5, 6], "bin": pd.cut([5, 6], 2)}, pd.period_range("2024-01-13", periods=2, freq="h"))
    assert rows(read(frame))[2] == ("2024-01-13T01:00:00", "co2", 6)
    pd.DataFrame({"time": TIMES[:1], "air": [{"co2": 5}]}).to_parquet(tmp_path / "a.parquet")
    assert values(read(tmp_path / "a.parquet")) == [("air/co2", 5)]


def test_what_a_german_spreadsheet_makes_of_a_log(write):
    result = read(write("Zeit;Licht;T\n13.01.2024 18:00;FALSCH;21,5\n13.01.2024 18:01;WAHR;21. Mai\n"))
    assert values(result) == [("Licht", 0), ("T", 21.5), ("Licht", 1)]
    assert "made a date" in result.summary.rejected_lines[0].cause


def test_options_name_the_columns(write):
    log = write("sent,seen,who,what,a,b\n2024-01-01 10:00,2024-01-01 10:05,x,y,1,2\n")
    assert rows(read(log, time_column="Seen", sensor_column=["who", "4"], value_column="b")) == [
        ("2024-01-01T10:05:00", "x/y", 2)
    ]
    assert values(read(log, value_column=["a", "b"])) == [("a", 1), ("b", 2)]
    with pytest.raises(SettingError, match=r"No table has the column 'seem'. Did you mean 'seen'"):
        read(log, time_column="seem")
    with pytest.raises(SettingError, match="Did you mean 'time_column'"):
        read(log, time_colum="seen")


def test_a_guess_from_content_is_stated_and_can_be_overruled(write):
    log = write("time,sky,pm25\n2024-01-01 10:00,sunny,7\n")
    assert "--format wide" in read(log).summary.notes[0]
    assert values(read(log, format="wide")) == [("sky", None), ("pm25", 7)]


@pytest.mark.parametrize(
    ("cells", "settings", "expected"),
    [
        (["1,234.5", "1,250", "1.250"], {}, [1234.5, 1250, 1.25]),
        (["1.234,5", "1,250", "1.250"], {}, [1234.5, 1.25, 1250]),
        (["21,5", "1 250,5", "\u22123,5"], {}, [21.5, 1250.5, -3.5]),
        (["1,250"], {"decimal": "point"}, [1250]),
        (["1,250"], {"decimal": "comma"}, [1.25]),
        (["20.5 °C", "68°F", "192.168.100.200"], {}, [20.5, 20, None]),
    ],
)
def test_numbers_as_people_write_them(write, cells, settings, expected):
    log = write("time,sensor,value\n" + "".join(f'2024-01-01 10:00,x,"{cell}"\n' for cell in cells))
    assert [value for _, value in values(read(log, **settings))] == expected


def test_a_heading_can_say_utc_and_an_option_the_encoding(write):
    log = write("Time (UTC),Küche (°C)\n2024-01-01 10:00,20\n".encode("cp1252"))
    assert rows(read(log, encoding="cp1252", tz="Europe/Berlin")) == [("2024-01-01T11:00:00+01:00", "Küche (°C)", 20)]


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("every", ["1h", "15min"])
@pytest.mark.parametrize("day", ["2026-03-29", "2026-10-25"])
@pytest.mark.parametrize("long", [False, True])
def test_regular_local_times_cross_both_clock_changes(day, every, backwards, long):
    times = pd.date_range(day, periods=20, freq=every, tz="Europe/Berlin")
    frame = pd.DataFrame({"time": times.tz_localize(None), "a": range(20), "b": range(20)})[:: -1 if backwards else 1]
    frame = frame.set_index("time").stack().rename_axis(["time", "sensor"]).rename("value") if long else frame
    assert rows(read(frame, tz="Europe/Berlin")) == [
        (time.isoformat(), sensor, number) for number, time in enumerate(times) for sensor in "ab"
    ]


@pytest.mark.usefixtures("small_blocks")
def test_line_breaks_in_fields_cross_blocks_and_keep_line_numbers(write):
    result = read(write("time,sensor,value\n" + '2024-01-01 10:00,x,"a\nb ""c""\nd"\n' * 100 + "oops\n"))
    assert [event.message for event in result.events()] == ['a\nb "c"\nd'] * 100
    assert [bad.line for bad in result.summary.rejected_lines] == [302]


def test_row_names_shift_no_column_when_the_last_is_blank(write):
    assert values(read(write('"date","co2","lux"\n"1","2024-01-01 10:00",600,\n'))) == [("co2", 600)]


def test_a_stray_quote_costs_one_line(write):
    result = read(write('time,sensor,value\n2024-01-01 10:00,x,"1\n2024-01-01 10:01,"x",2\n'))
    assert (values(result), result.summary.rejected) == ([("x", 2)], 1)


@pytest.mark.usefixtures("small_blocks")
def test_json_keys_may_be_nested_and_appear_late(write):
    lines = ['{"time": "2024-01-01 10:00", "co2": 1}'] * 60 + ['{"air": {"lux": 2}, "time": "2024-01-01 11:00"}']
    deep = '{"time": "2024-01-01 10:00", "a": ' + '{"a": ' * 40 + "1" + "}" * 41
    result = read(write("\n".join([*lines, "", "{oops", deep, "[" * 100_000])))
    assert values(result) == [("co2", 1)] * 60 + [("air/lux", 2)]
    assert [(bad.line, "nested more" in bad.cause) for bad in result.summary.rejected_lines] == [
        (63, False),
        (64, True),
        (65, True),
    ]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("shape", ['"sensor": {0}, "value": {1}', '"co2": {1}, "lux": {0}, "occupied": null'])
def test_json_is_read_alike_whether_or_not_its_blocks_are_uniform(write, monkeypatch, shape):
    cells = [*range(60), '"on"', *range(60), 21.5, "null", *range(60), "true", "oops", *range(60)]
    lines = ('{{"time": "2024-01-01T10:00+01:00", ' + shape + "}}\n").format
    log = write("".join(lines(number % 3, cell) for number, cell in enumerate(cells)))
    by_line = read(log)
    monkeypatch.setattr("hearthflow.replay.formats.json_lines._WORTH_ARROW", 1)
    by_block = read(log)
    assert (rows(by_block), by_block.summary.rejected_lines) == (rows(by_line), by_line.summary.rejected_lines)
    assert by_block.summary.rejected == 1


def test_each_sheet_is_a_room_and_others_are_skipped(tmp_path):
    with pd.ExcelWriter(tmp_path / "flat.xlsx") as book:
        pd.DataFrame({"About": ["Made by a logger"]}).to_excel(book, sheet_name="Notes", index=False)
        for number, room in enumerate(["hall", "loft"]):
            frame = pd.DataFrame({"time": [datetime(2024, 1, 1), "soon"], "co2": number})
            frame.to_excel(book, sheet_name=room, index=False, startrow=2)
    result = read(tmp_path / "flat.xlsx")
    assert values(result) == [("hall/co2", 0), ("loft/co2", 1)]
    assert "Notes" in result.summary.notes[0]
    assert [bad.line for bad in result.summary.rejected_lines] == [5, 5]


def test_archives_are_folders_and_packing_has_a_limit(write, tmp_path):
    with zipfile.ZipFile(tmp_path / "home.zip", "w") as archive:
        archive.writestr("README.txt", "About this home")
        archive.writestr("data/hall.csv.gz", gzip.compress(b"time,co2\n2024-01-01 10:00,1\n"))
    result = read(tmp_path / "home.zip")
    assert [(event.sensor, event.room) for event in result.events()] == [("co2", "hall")]
    assert "README" in result.summary.notes[0]
    packed = b"time,co2\n"
    for _ in range(6):
        packed = gzip.compress(packed)
    with pytest.raises(LogError, match="limit"):
        read(write(packed))


def test_a_cut_archive_is_refused(write):
    packed, text = io.BytesIO(), b"2024-01-01 10:00 M001 ON\n" * 1000
    with tarfile.open(fileobj=packed, mode="w") as tar:
        member = tarfile.TarInfo("log.txt")
        member.size = len(text)
        tar.addfile(member, io.BytesIO(text))
    with pytest.raises(LogError, match="Cannot read"):
        read(write(packed.getvalue()[:9000]))


def test_too_many_sensors_and_words_are_refused(write, monkeypatch):
    log = write("time,sensor,value\n" + "".join(f"2024-01-01 10:00,s{n},w{n}\n" for n in range(3000)))
    monkeypatch.setattr("hearthflow.replay.senders.MAX_SENSORS", 1000)
    with pytest.raises(LogError, match="sensors, which is the limit"):
        read(log)
    monkeypatch.setattr("hearthflow.engine.messages.MAX_MESSAGES", 1000)
    with pytest.raises(LogError, match="text messages, which is the limit"):
        read(log)


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_an_output_is_a_log(tmp_path, ending):
    hf.Replay(LONG).run("clean", tmp_path / f"out.{ending}")
    assert said(read(tmp_path / f"out.{ending}")) == [(AT[0], "lamp", "1"), *LONG_ROWS[1:]]


@needs_shared
def test_the_real_rooms_agree_with_pandas():
    for path in [*SHARED.glob("data/rooms/*.csv"), *SHARED.glob("data/formats/uci/*.txt")]:
        frame, result = pd.read_csv(path), read(path)
        output = result.to_pandas()
        for column in frame.columns[1:]:
            assert_allclose(output.value[output.sensor == column].dropna(), frame[column].dropna(), rtol=1e-14)
        kinds = dict(zip(result.home.sensors.names, result.home.sensors.kinds, strict=True))
        assert {name for name, kind in kinds.items() if kind == "label"} == set(frame) & {
            "occupied",
            "count",
            "Occupancy",
        }
        assert (set(result.home.sensors.rooms), result.summary.turn_ons) == ({path.stem}, {})
