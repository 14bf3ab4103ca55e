import bz2
import gzip
import lzma
import random
from datetime import UTC, datetime, timedelta, timezone
from functools import partial

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import hearthflow as hf
from hearthflow.errors import LogError
from hearthflow.replay.text.texts import Texts
from hearthflow.replay.text.words import distinct
from support import read, rows

reuses_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])

EXPECTED = [
    ("2011-06-15T08:00:01.500000", "M001", 1),
    ("2011-06-15T08:00:02", "T001", 21.5),
    ("2011-06-15T20:00:00", "M001", 0),
]
FOUR = "2011-06-15 08:00:01.5 M001 ON\n2011-06-15 08:00:02 T001 21.5\n2011-06-15 20:00:00 M001 OFF\n"
TABLE = (
    "time,sensor,value\n2011-06-15 08:00:01.5,M001,ON\n2011-06-15 08:00:02,T001,21.5\n2011-06-15 20:00:00,M001,OFF\n"
)


def casas(form):
    return "".join(form.format(*line.split()) + "\n" for line in FOUR.splitlines())


SPELLINGS = {
    "four columns": FOUR,
    "tabs": casas("{} {}\t{}\t{}\t"),
    "mixed blanks": casas("{}\t{}  {} \t{} "),
    "annotations": casas("{}\t{}\t{}\t{}\tPhone_Call begin"),
    "areas": casas("{} {} Kitchen {} {} Cook"),
    "six columns": casas("{} {}\t{}\tKitchen\tIgnore\t{}\tControl4-Sensor"),
    "rooms with spaces": casas("{} {}\t{}\tLiving Room\tIgnore\t{}\tControl4-Sensor"),
    "padded": casas("{} {}  {}    Ignore      Ignore   {}   Control4-Sensor\r"),
    "commas": casas('{},{},{},{},Sleep="begin"'),
    "lower case": FOUR.replace("ON", "on").replace("OFF", "Off"),
    "no last line break": FOUR.strip(),
    "carriage returns": FOUR.replace("\n", "\r"),
    "title": "My flat\n\n" + FOUR,
    "table": TABLE,
    "date and time apart": "Date,Time,Sensor,Message\n" + casas("{},{},{},{}"),
    "other order": "entity_id,state,last_changed\n" + casas("{2},{3},{0}T{1}"),
    "blanks under a header": "time sensor value\n" + FOUR,
    "semicolons": "TIME;SENSOR;VALUE\n" + casas("{} {};{};{}").replace(".", ","),
    "quoted": '"time","sensor","value"\n' + casas('"{} {}","{}","{}"'),
    "spaces after commas": TABLE.replace(",", " , "),
    "spreadsheet": "\ufeffExport of my flat,,\r\n,,\r\n" + TABLE.replace("\n", "\r\n\r\n") + ",,\r\n",
    "index column": ",time,sensor,value\n" + casas("0,{} {},{},{}"),
    "slashes and a 12-hour clock": TABLE.replace("2011-06-15", "2011/6/15").replace("20:00:00", "8:00 PM"),
    "day first": FOUR.replace("2011-06-15", "15/06/2011"),
    "month first": TABLE.replace("2011-06-15", "6/15/2011"),
    "a title that reads like a header": "Sensor state by date\n" + FOUR,
    "empty rooms": casas("{} {}\t{}\t\t\t{}\tControl4-Sensor"),
    "UTF-16": TABLE.encode("utf-16"),
    "month names": TABLE.replace("2011-06-15", "15-Jun-11"),
    "long dates": "time,sensor,value\n" + casas('"Wednesday, June 15, 2011 at {1}",{2},{3}'),
    "two-digit years": TABLE.replace("2011-06-15", "6/15/11"),
    "no marks in the time": TABLE.replace("2011-06-15 ", "20110615T").replace(":", ""),
    "a narrow space before PM": TABLE.replace("20:00:00", "8:00:00\u202fPM"),
    "dates at midnight, times apart": "Date,Time,Sensor,Value\n" + casas("{} 00:00:00,{},{},{}"),
    "a date beside a full time": "date,time,sensor,value\n" + casas("{0},{0} {1},{2},{3}"),
    "other headings": "Datum;Uhrzeit;Gerät;Wert\n" + casas("{};{};{};{}"),
    "no header, sensor first": casas("{2},{3},{0} {1}"),
    "a title with a date": "Exported,2024-01-01 10:00\nsep=,\n" + TABLE,
    "a long title": "A line of the preamble\n" * 100 + TABLE,
    "a line break in a field": "time,sensor,value,note\n" + casas('{} {},{},{},"two\nlines"'),
    "row names": "time,sensor,value\n" + casas("7,{} {},{},{}"),
    "the CSV release": "date,time,sensor,message\n" + casas('{},{},{},{},Sleep="begin"'),
    "seven columns": casas("{} {}\t{}\tKitchen\tIgnore\t{}\tControl4-Sensor\tCook"),
    "JSON Lines": casas('{{"time": "{} {}", "sensor": "{}", "value": "{}"}}').replace('"21.5"', "21.5"),
    "a unit after the number": FOUR.replace("21.5", "21.5 °C"),
    "header twice": TABLE + "time,sensor,value\n",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_events(write, spelling):
    result = read(write(SPELLINGS[spelling]))
    messages = [row for row in rows(result) if not row[1].startswith("activity")]
    assert (messages, result.summary.events_in, result.summary.rejected) == (EXPECTED, 3, 0)


@pytest.mark.parametrize(
    ("messages", "kind", "kept"),
    [("OPEN 0 1 5", "door", [1, 0, 1]), ("0 1 5", "door", [0, 1, 5]), ("ON 5", "light", [1, 5])],
)
def test_a_number_is_damage_only_from_a_door_or_motion_sensor_that_has_said_a_state(write, messages, kind, kept):
    log = write("".join(f"2011-06-15 09:00:00 D001 {own}\n" for own in messages.split()))
    assert [own[2] for own in rows(read(log, home=write(f'sensors.D001.kind = "{kind}"', "home.toml")))] == kept


@pytest.mark.parametrize(("ending", "library"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_compressed_logs(write, ending, library):
    packed = library.compress(FOUR.encode())
    assert rows(read(write(packed, "log" + ending))) == EXPECTED
    with pytest.raises(LogError, match="Cannot read"):
        read(write(packed[:-9], "cut" + ending))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("2011-06-15 09:00:00 M001 ONc", "'ONc' is not a message"),
        ("2011-06-15 09:00:00 M001 O", "'O' is not a message"),
        ("2011-06-15 09:00:00 M001 5", "5 is not a message of a motion or door sensor"),
        ("2011-06-15 09:00:00 M001 -0.5", "-0.5 is not a message of a motion or door sensor"),
        ("2011-06-15 09:00:00 Gadget OFF5", "'OFF5' is not a message"),
        ("2011-06-15 09:00:00 T001 2x.5", "'2x.5' is not a message"),
        ("2011-06-15 09:00:00 M001 ON 2011-06-15 09:00:01 M001 OFF", "run together"),
        ("2011-06-15 09:00:00 M001", "3 fields, where at least 4"),
        ("2011-06-15 09:00:00 M001 ", "3 fields, where at least 4"),
        ("2011-02-30 09:00:00 M001 ON", "is not a time"),
        ("2011-06-15 24:00:01 M001 ON", "is not a time"),
        ("0011-06-15 09:00:00 M001 ON", "is not a time"),
        ("2011-06-15 09:00:00+02:00 M001 ON", "give --tz"),
        ("2011-06-15 09:00:00 M\udcff01 ON", "not UTF-8"),
        ("2011-06-15 09:00:00 T001 1,250", "decimals or thousands"),
        ('2011-06-15 09:00:00 "M001 ON', "quote is not closed"),
    ],
)
def test_a_bad_line_is_reported_and_the_rest_is_read(write, line, cause):
    first, *rest = FOUR.splitlines()
    path = write("\n".join([first, "", line, *rest]).encode(errors="surrogateescape"))
    result = read(path)
    assert (rows(result), result.summary.rejected) == (EXPECTED, 1)
    assert str(result.summary.rejected_lines[0]).startswith(f"{path}:3: ")
    assert cause in result.summary.rejected_lines[0].cause


def test_an_unquoted_decimal_comma_is_not_read_as_its_whole_part(write):
    result = read(write(TABLE + "2011-06-15 21:00:00,T001,21,5\n"))
    assert rows(result) == EXPECTED
    assert "at most 3" in result.summary.rejected_lines[0].cause


@pytest.mark.usefixtures("small_blocks")
def test_line_numbers_hold_across_blocks_and_all_rejects_are_counted(write):
    summary = read(write("title\r\n" + (TABLE + "oops\n" * 2).replace("\n", "\r\n") * 80)).summary
    assert (summary.events_in, summary.rejected) == (240, 160)
    assert [bad.line for bad in summary.rejected_lines] == [6 * n + k for n in range(1, 51) for k in (0, 1)]


def test_missing_values_are_unavailable_and_never_zero(write):
    words = ["", "unavailable", "unknown", "null", "NaN", "inf", "1e999"]
    result = read(write("time,sensor,value\n" + "".join(f"2024-01-01 10:00,x,{word}\n" for word in words)))
    assert [value for *_, value in rows(result)] == [None] * len(words)


def test_history_exports_may_have_short_rows_and_quotes(write):
    log = 'entity_id,state,last_changed,hvac_action\nsensor.note,"a, ""b""",2026-01-10T18:00:00.000Z\n'
    assert [event.message for event in read(write(log)).events()] == ['a, "b"']


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("Dear diary,\nnothing happened.\n", "no log that hearthflow knows"),
        ("time,temp (°C)\n2024-01-01 10:00,1\n".encode("cp1252"), "not UTF-8.*--encoding"),
        (TABLE.replace("2011-06-15", "06/07/2011"), "day or the month first.*--dates"),
        (TABLE.replace("2011-06-15", "15/06/11"), "--dates day-first or --dates year-first"),
        ("time,sensor,state,value\n2024-01-01 10:00,x,ok,1\n", "'state' or 'value'.*--value-column"),
        ('[{"time": "2024-01-01 10:00", "co2": 1}]', "one JSON document"),
        ("zigbee2mqtt/hall {}\n", "with no date and time"),
        ("Jan 04 05:11:46 home/hall/light ON\n", "with no date and time"),
        ("time,co2\n45292.5,400\n", "count of days"),
        ("time,co2\n1.70411E+12,400\n", "lost digits"),
        ("2024-01-01 10:00,400,21.5\n", "has no header"),
        ("time;co2\n2024-01-01 10:00;1.250\n", "--decimal"),
        (bytes(range(256)).replace(b"\n", b"\n\0") * 9, "not text|no log"),
        (b"PAR1" + bytes(40), "Cannot read"),
        (b"SQLite format 3\0" + b"x" * 4000, "Cannot read"),
        (b"PK\3\4" + bytes(40), "Cannot read"),
        (FOUR + "x" * (17 << 20), "line of more than"),
    ],
    ids=lambda given: given if isinstance(given, str) and len(given) < 30 else "",
)
def test_a_file_that_cannot_be_read_says_why(write, content, cause):
    with pytest.raises(hf.HearthflowError, match=cause):
        read(write(content))


def test_a_folder_skips_what_is_no_log_and_says_so(write):
    write("MIT License", "home/LICENSE.txt")
    write(FOUR, "home/.backup")
    result = read(write(FOUR, "home/log.txt").parent)
    assert rows(result) == EXPECTED
    assert ["LICENSE.txt" in note for note in result.summary.notes] == [True]


def test_a_missing_file_suggests_its_neighbour(write):
    with pytest.raises(LogError, match=r"Did you mean .*kitchen\.csv"):
        hf.Replay(write("", "kitchen.csv").with_name("kitchn.csv"))


@reuses_files
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False) | st.decimals(-1000, 1000, places=3), min_size=1))
def test_numbers_are_read_exactly(write, numbers):
    log = write("time,sensor,value\n" + "".join(f"2024-01-01 10:00,x,{number}\n" for number in numbers))
    assert [value for *_, value in rows(read(log))] == [float(number) for number in numbers]


@reuses_files
@given(st.datetimes(datetime(1900, 1, 1), datetime(2199, 12, 31)), st.none() | st.integers(-14 * 60, 14 * 60))
def test_times_are_read_and_written_back_exactly(write, time, offset):
    time = time if offset is None else time.replace(tzinfo=timezone(timedelta(minutes=offset)))
    log = write(f"time,sensor,value\n{time},x,1\n")
    hf.Replay(log).run("clean", out=log.with_name("out.csv"))
    assert log.with_name("out.csv").read_text().splitlines()[1] == f"{time.isoformat(timespec='microseconds')},x,1,"


@pytest.mark.parametrize(
    "stamp", ["1625137800.25", "1625137800.2499999", "1625137800250", "1625137800250000000", '"1,625,137,800.25"']
)
def test_epoch_times_are_utc(write, stamp):
    (event,) = read(write(f"timestamp,entity,state\n{stamp},x,1\n")).events()
    assert event.time == datetime(2021, 7, 1, 11, 10, 0, 250_000, UTC)


@pytest.mark.usefixtures("small_blocks")
def test_a_late_date_or_an_option_settles_the_order_of_day_and_month(write):
    early = "01/02/2024 10:00 T001 1\n" * 100
    assert rows(read(write(early + "01/13/2024 10:00 T001 1\n")))[0][0] == "2024-01-02T10:00:00"
    assert rows(read(write(early), dates="day-first"))[0][0] == "2024-02-01T10:00:00"
    assert rows(read(write(early.replace("/", "."))))[0][0] == "2024-02-01T10:00:00"


def test_separators_may_change_late_in_a_casas_log(write):
    numbered = "2024-01-01 10:00\tM001\tON\n" * 300 + "2024-01-01 11:00 M002 ON\n"
    named = "2024-01-01 10:00\tKitchen\tON\n" * 300 + "2024-01-01 11:00\tFront Door\tOPEN\n"
    assert [rows(read(write(log)))[-1][1:] for log in (numbered, named)] == [("M002", 1), ("Front Door", 1)]


def test_times_in_the_skipped_hour_keep_their_order(write):
    log = write("".join(f"2026-03-29 {clock} T001 {n}\n" for n, clock in enumerate(["01:50", "02:40", "03:10"])))
    assert [(time[11:], n) for time, _, n in rows(read(log, tz="Europe/Berlin"))] == [
        ("01:50:00+01:00", 0),
        ("03:00:00+02:00", 1),
        ("03:10:00+02:00", 2),
    ]


def test_local_times_cross_the_repeated_hour_in_order(write):
    clocks = ["01:50", "02:10", "02:50", "02:05", "02:55", "03:10"]
    log = write("".join(f"2026-10-25 {clock} T001 {n}\n" for n, clock in enumerate(clocks)))
    assert rows(read(log, tz="europe/berlin")) == [
        (f"2026-10-25T{clock}:00+0{2 if n < 3 else 1}:00", "T001", n) for n, clock in enumerate(clocks)
    ]


def test_a_zone_moves_absolute_times_to_its_clock(write):
    log = write("time,sensor,value\n2026-03-28T21:30Z,x,1\n2026-03-29T20:30Z,x,2\n")
    assert [time for time, *_ in rows(read(log, tz="Europe/Berlin"))] == [
        "2026-03-28T22:30:00+01:00",
        "2026-03-29T22:30:00+02:00",
    ]


def test_without_a_zone_each_time_keeps_its_offset(write):
    times = ["2026-03-28T22:30:00+01:00", "2026-03-29T22:30:00+02:00"]
    log = write("time,sensor,value\n" + "".join(f"{time},x,1\n" for time in reversed(times)))
    assert [time for time, *_ in rows(read(log))] == times


def test_local_and_absolute_logs_merge_only_with_a_zone(write):
    logs = write(FOUR), write("time,sensor,value\n2011-06-15T07:00Z,x,1\n", "utc.csv")
    with pytest.raises(LogError, match="--tz"):
        read(*logs)
    assert [sensor for _, sensor, _ in rows(read(*logs, tz="Europe/Berlin"))] == ["M001", "T001", "x", "M001"]


@pytest.mark.usefixtures("small_blocks")
@reuses_files
@given(st.lists(st.lists(st.integers(0, 59), min_size=1, max_size=120), min_size=1, max_size=3), st.booleans())
def test_logs_in_any_order_are_merged_as_a_stable_sort_would(write, files, each_sorted):
    numbers = iter(range(1000))
    files = [[(minute, next(numbers)) for minute in (sorted(own) if each_sorted else own)] for own in files]
    logs = [
        write("".join(f"2024-01-01 10:{m:02} T001 {n}\n" for m, n in own), f"{i}.txt") for i, own in enumerate(files)
    ]
    expected = sorted(row for own in files for row in own)
    assert [(event.time.minute, event.value) for event in read(*logs).events()] == expected


def test_rows_that_two_exports_share_count_once(write):
    blink = "2024-01-01 10:01 L001 ON\n2024-01-01 10:01 L001 OFF\n2024-01-01 10:01 L001 ON\n"
    first = write("2024-01-01 10:00 L001 OFF\n" + blink, "1.txt")
    summary = read(first, write(blink + "2024-01-01 10:01 M001 ON\n", "2.txt")).summary
    assert (summary.events_in, summary.duplicates, summary.turn_ons) == (5, 3, {"L001": 2})


@pytest.mark.parametrize("seed", range(40))
def test_damage_never_crashes_and_every_line_is_accounted_for(write, seed):
    chance = random.Random(seed)
    text = bytearray((casas("{} {}\t{}\t{}") * 30).encode())
    for _ in range(25):
        at = chance.randrange(len(text))
        text[at : at + chance.randrange(3)] = chance.choices(b'\0\n\r\t ",-:.9ZT+\xff', k=chance.randrange(4))
    summary = hf.Replay(write(bytes(text))).run().summary
    lines = [line for line in text.splitlines() if line.replace(b'""', b"").strip()]
    assert summary.events_in + summary.rejected + len(summary.notes) == len(lines)


def test_a_newest_first_file_keeps_its_order_through_the_repeated_hour(write):
    clocks = ["01:50", "02:10", "02:50", "02:05", "02:55", "03:10"]
    lines = [f"2026-10-25 {clock} T001 {n}\n" for n, clock in enumerate(clocks)]
    forward, backward = (rows(read(write("".join(own)), tz="Europe/Berlin")) for own in (lines, lines[::-1]))
    assert forward == backward


def test_a_file_in_utc_neither_undoes_nor_anticipates_the_local_clock(write):
    utc = write("time,sensor,value\n2026-01-01T10:00Z,u,1\n2026-03-01T10:00Z,u,1\n", "utc.csv")
    local = write("time,sensor,value\n2026-02-01T10:00+09:00,l,1\n2026-04-01T10:00+09:00,l,1\n", "local.csv")
    assert [time[11:] for time, *_ in rows(read(utc, local))] == [
        "10:00:00+00:00",
        "10:00:00+09:00",
        "19:00:00+09:00",
        "10:00:00+09:00",
    ]


@given(st.lists(st.text("a\0", max_size=18), max_size=40), st.integers(0, 5000))
def test_equal_texts_and_equal_integers_get_one_code(texts, spread):
    keys = np.arange(3000) * 7919 % (spread + 1)
    for values, number in (texts, Texts.of(texts).codes), (keys.tolist(), partial(distinct, keys)):
        wanted, seen = np.arange(len(values)) % 5 != 3, {}
        expected = [
            seen.setdefault(own, len(seen)) if is_wanted else -1 for own, is_wanted in zip(values, wanted, strict=True)
        ]
        codes, firsts = number(wanted)
        assert codes.tolist() == expected
        assert [values[row] for row in firsts] == list(seen)


def test_a_date_is_not_taken_for_the_one_before_that_it_starts_with(write):
    days = ["2024-1-1", "2024-1-1", "2024-1-11", "2024-1-111", "2024-1-11", "2024-1-12"]
    result = read(write("time,sensor,value\n" + "".join(f"{day} 10:00,{'long' * 40},1\n" for day in days)))
    assert [own[:2] for own in rows(result)] == [
        (f"2024-01-{day:02}T10:00:00", "long" * 40) for day in (1, 1, 11, 11, 12)
    ]
