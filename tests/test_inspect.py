import json
import math
import os
import random
import re
import tomllib
from datetime import datetime, timedelta
from unittest.mock import ANY

import numpy as np
import pytest

import hearthflow as hf
from hearthflow.inspection import Survey, findings_of
from hearthflow.inspection.proposal import propose
from support import SHARED, invoke, needs_shared, run

START = datetime(2024, 1, 1)
MINUTE, HOUR, DAY = 60, 3600, 86_400


@pytest.fixture
def log(write):
    """Writes a table from (seconds since START, sensor, message)."""

    def log(*groups):
        rows = [(START + timedelta(seconds=time), name, said) for group in groups for time, name, said in group]
        lines = [f'{time},"{name.replace(chr(34), 2 * chr(34))}",{said}\n' for time, name, said in rows]
        return write("time,sensor,state\n" + "".join(lines), "log.csv")

    return log


def spells(name, starts, length):
    return [row for start in starts for row in ((start, name, "on"), (start + length, name, "off"))]


def daily(days, *hours):
    return [day * DAY + hour * HOUR for day in days for hour in hours]


def gauge(name, start, end, value=lambda time: 20 + time // 600 % 7 / 2):
    return [(time, name, value(time)) for time in range(start, end, 10 * MINUTE)]


def problems(found):
    return [(finding.problem, finding.sensor) for finding in found.findings]


def test_each_sensors_figures(log):
    found = hf.inspect(
        log(
            [(0, "kitchen_temp", 19.5), (6 * HOUR, "kitchen_temp", "unavailable"), (12 * HOUR, "kitchen_temp", -2)],
            [(12 * HOUR, "sky", "rain"), (18 * HOUR, "sky", "sun"), (DAY, "sky", "sun")],
        )
    )
    temperature, sky = found.sensors.values()
    assert (temperature.kind, temperature.room, temperature.events) == ("temperature", "kitchen", 3)
    assert (temperature.lowest, temperature.highest, temperature.per_day, temperature.unavailable) == (
        -2,
        19.5,
        3,
        0.25,
    )
    assert (temperature.first, temperature.last) == ("2024-01-01T00:00:00", "2024-01-01T12:00:00")
    assert (list(sky.words.items()), sky.lowest, sky.unavailable) == ([("sun", 2), ("rain", 1)], None, 0)
    assert (found.gaps, found.findings) == ([], [])


def test_the_commonest_word_is_found_among_many(log):
    words = [(second, "radio", "idle" if second % 3 == 0 and second > 50 else f"song{second}") for second in range(900)]
    assert next(iter(hf.inspect(log(words)).sensors["radio"].words)) == "idle"


@pytest.mark.parametrize("rows", [[], [(0, "light.hall", "on")], [(0, "a", 1e308), (0, "a", -1e308), (0, "a", 1e308)]])
def test_a_log_with_next_to_nothing(log, rows):
    path = log(rows)
    found = hf.inspect(path)
    assert (found.summary.events_in, found.gaps, found.findings) == (len(rows), [], [])
    json.dumps(found.to_dict(), allow_nan=False)
    assert invoke("inspect", path, "--out", "-").exit_code == 0


def test_gaps_are_judged_by_the_logs_own_rhythm(log):
    nights = spells("pir", daily(range(14), *range(8, 22)), MINUTE)
    assert hf.inspect(log(nights)).gaps == []
    found = hf.inspect(log(gauge("temp", 0, 3 * DAY), gauge("temp", 3 * DAY + 3 * HOUR, 6 * DAY)))
    assert [(gap.start, gap.seconds) for gap in found.gaps] == [("2024-01-03T23:50:00", 3 * HOUR + 10 * MINUTE)]


@pytest.mark.parametrize("day", [2, 20])
def test_an_outage_of_the_whole_log_accuses_nobody(log, day):
    rows = [*gauge("temp", 0, (day + 5) * DAY), *spells("pir", range(0, (day + 5) * DAY, HOUR), MINUTE)]
    rows += spells("door", daily(range(day + 1), 0.5), 30)[:-1]  # Not heard in the few hours after the outage.
    cut = day * DAY + HOUR + 30
    rows = [row for row in rows if row[0] < cut or (day + 4) * DAY + HOUR < row[0] < (day + 4) * DAY + 9 * HOUR]
    found = hf.inspect(log(rows))
    assert (len(found.gaps), found.findings) == (1, [])
    assert found.sensors["temp"].per_day == pytest.approx(144, rel=0.01)


def test_stamps_far_from_the_rest_spoil_nothing(log):
    rows = [*gauge("temp", 0, 9 * DAY), *gauge("attic_temp", 0, 5 * DAY), *spells("pir", range(0, 9 * DAY, HOUR), 9)]
    strays = [(-19_723 * DAY, "pir", "on"), (-19_723 * DAY, "temp", "unavailable"), (27_394 * DAY, "attic_temp", 21)]
    clean, found = hf.inspect(log(rows)), hf.inspect(log(rows, strays))
    assert [(own.start[:4], own.events, own.sensors) for own in found.strays] == [
        ("1970", 2, ["pir", "temp"]),
        ("2099", 1, ["attic_temp"]),
    ]
    assert (found.start, found.end, found.gaps, found.findings) == (clean.start, clean.end, [], clean.findings)
    assert problems(found) == [("silent", "attic_temp")]
    for name, sensor in found.sensors.items():
        assert vars(sensor) == vars(clean.sensors[name]) | {"events": clean.sensors[name].events + 1, "words": ANY}


def test_two_seasons_a_year_apart_are_both_believed(log):
    found = hf.inspect(log(gauge("temp", 0, 9 * DAY), gauge("temp", 365 * DAY, 368 * DAY)))
    assert (found.strays, len(found.gaps), found.findings, found.end[:4]) == ([], 1, [], "2025")


@pytest.mark.parametrize("nights", [3, 10, 60])
def test_case_9_the_corridor_is_stuck_and_the_bedroom_is_not(log, nights):
    by_day = daily(range(nights + 2), *range(8, 22))
    found = hf.inspect(
        log(
            spells("corridor_motion", by_day, MINUTE) + spells("corridor_motion", daily([nights], 22), 9 * HOUR),
            spells("bedroom_presence", by_day, MINUTE)
            + spells("bedroom_presence", daily(range(nights + 1), 22), 9 * HOUR),
        )
    )
    assert problems(found) == [("stuck", "corridor_motion")]
    assert found.findings[0].start == (START + timedelta(days=nights, hours=22)).isoformat()
    assert "on for 9 h" in found.findings[0].text


def test_a_frozen_measure_is_stuck_but_darkness_is_not(log):
    def freezing(at):
        return lambda time: at if time >= 6 * DAY else 20 + time // 600 % 7

    found = hf.inspect(log(gauge("temp", 0, 8 * DAY, freezing(18.5)), gauge("lux", 0, 8 * DAY, freezing(0))))
    assert problems(found) == [("stuck", "temp")]
    assert (found.findings[0].start, "offline" in found.findings[0].text) == ("2024-01-07T00:00:00", False)


def test_silence_is_judged_by_the_sensors_own_rhythm(log):
    weekly = spells("shed_door", daily(range(0, 56, 7), 9), MINUTE)
    found = hf.inspect(log(gauge("temp", 0, 55 * DAY), gauge("attic_temp", 0, 54 * DAY), weekly))
    assert problems(found) == [("silent", "attic_temp")]


def test_case_11_a_change_of_unit_that_the_log_does_not_state(log):
    found = hf.inspect(log([(0, "desk_power", 240), (300, "desk_power", 0.25), (600, "desk_power", 260)]))
    assert [(own.problem, own.start, own.end) for own in found.findings] == [
        ("unit", "2024-01-01T00:05:00", "2024-01-01T00:10:00")
    ]


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("power", lambda time, value: value / 1000, "a thousandfold"),
        ("temp", lambda time, value: value * 1.8 + 32, "from °C to °F"),
        ("temp", lambda time, value: (value - 32) / 1.8, "from °F to °C"),
        ("power", lambda time, value: value * 50, None),
        ("power", lambda time, value: value * 1000 if time == 17 * DAY else value, None),  # A spike.
        ("power", lambda time, value: value * 1000 if time // DAY % 3 == 0 else value, None),  # A heater.
        ("temp", lambda time, value: value + min((time - 17 * DAY) / (5 * DAY), 1) * 48, None),  # A slow rise.
    ],
)
def test_only_a_lasting_sudden_step_is_a_change_of_unit(log, name, change, words):
    def value(time):
        plain = 20 + 2 * math.sin(time / 9000)
        return round(change(time, plain) if time >= 17 * DAY else plain, 5)

    findings = hf.inspect(log(gauge(name, 0, 30 * DAY, value))).findings
    assert [(own.start, words in own.text) for own in findings] == [("2024-01-18T00:00:00", True)] * bool(words)


def test_case_12_a_rename_is_proposed_and_not_made(log, write):
    path = log(
        spells("light.bulb_3", daily(range(20), 19), 4 * HOUR),
        spells("light.porch", daily(range(20, 22), 19), 4 * HOUR),
        gauge("attic_temp", 20 * DAY, 22 * DAY),
        gauge("temp", 0, 22 * DAY),
    )
    found = hf.inspect(path)
    assert problems(found) == [
        ("silent", "light.bulb_3"),
        ("new", "attic_temp"),
        ("new", "light.porch"),
        ("renamed", "light.porch"),
    ]
    text = propose(found)
    assert hf.inspect(path, home=write(text, "home.toml")).findings == found.findings
    joined = hf.inspect(path, home=write(text.replace("# aliases", "aliases"), "home.toml"))
    assert (joined.summary.turn_ons, problems(joined)) == ({"light.porch": 21}, [("new", "attic_temp")])


def test_a_rename_shows_also_when_a_light_keeps_no_fixed_hours(log):
    hours = random.Random(1)
    starts = [day * DAY + hours.randrange(17 * HOUR, 22 * HOUR) for day in range(22)]
    found = hf.inspect(log(spells("light.bulb_3", starts[:20], 600), spells("light.porch", starts[20:], 600)))
    assert [own.was for own in found.findings] == [None, None, "light.bulb_3"]


def test_sensors_renamed_together_or_twice_find_their_own_names(log):
    periods = {"old": (0, 5), "mid": (5, 10), "new": (10, 15)}
    names = {f"{age}_{room}_temp": days for age, days in periods.items() for room in ("attic", "hall")}
    text = propose(hf.inspect(log(*(gauge(name, start * DAY, end * DAY) for name, (start, end) in names.items()))))
    assert tomllib.loads(text.replace("# aliases", "aliases"))["sensors"] == {
        f"new_{room}_temp": {"aliases": [f"old_{room}_temp", f"mid_{room}_temp"]} for room in ("attic", "hall")
    }


def test_a_chatty_sensor_does_not_win(log):
    evenings = daily(range(10), 19)
    found = hf.inspect(
        log(
            spells("chatty_motion", range(0, 10 * DAY, 100), 5),
            spells("hall_motion", [time - 7 for time in evenings[2:]], 3),
            [(0, "light.hall", "off"), (0, "hall_motion", "off"), *spells("light.hall", evenings, HOUR)],
        )
    )
    hall, chatty = found.lights["light.hall"].predecessors
    assert (hall.sensor, hall.share, hall.lead_seconds) == ("hall_motion", 0.8, 7)
    assert hall.lift == pytest.approx(0.8 / (8 * 120 / (10 * DAY)), rel=0.01)
    assert (chatty.sensor, chatty.share, round(chatty.lift, 2)) == ("chatty_motion", 1, 1)


def test_reconnections_are_no_turn_ons_and_automations_are_counted(log):
    class ByTimer(hf.Operator):
        def on_batch(self, batch, ctx):
            return batch.replace(origin=np.where(batch.time % 60e6, hf.Origin.AUTOMATION, hf.Origin.DEVICE))

    said = {0: "off", 300: "on", 1200: "unavailable", 1260: "on", 2400: "off", 2401: "on"}
    path = log([(time, "light.hall", word) for time, word in said.items()])
    result = hf.Replay(path).run(hf.Pipeline(ByTimer(), Survey()))
    light = findings_of(result.operators[1], result.summary, result.home).lights["light.hall"]
    assert (light.turn_ons, light.by_automation) == (2, 1)


def test_too_many_pairs_cost_only_the_predecessors(log, monkeypatch):
    monkeypatch.setattr("hearthflow.inspection.precedence.MAX_PAIRS", 2)
    lights = hf.inspect(log(spells("light.a", [0, 60], 9), spells("light.b", [1, 61], 9))).lights
    assert [(light.turn_ons, light.predecessors) for light in lights.values()] == [(1, []), (1, None)]


def test_labels_are_listed_apart_and_never_judged(log, write):
    evenings = daily(range(20), 19)
    path = log(
        spells("activity/Cook", [time - 5 for time in evenings[:12]], MINUTE),
        [(12 * DAY, "activity/Cook", "on")],
        spells("light.hall", evenings, HOUR),
    )
    as_binary = hf.inspect(path)
    assert as_binary.findings
    assert as_binary.lights["light.hall"].predecessors
    found = hf.inspect(path, home=write('[sensors."activity/Cook"]\nkind = "label"', "home.toml"))
    assert (list(found.labels), list(found.sensors)) == (["activity/Cook"], ["light.hall"])
    assert (found.findings, found.lights["light.hall"].predecessors) == ([], [])


@pytest.mark.parametrize(
    ("name", "messages", "proposed"),
    [
        ("switch.tv", ["off", "on"], "device"),
        ("switch.desk_lamp", ["off", "on"], None),
        ("light.status_led", ["off", "off"], "device"),
        ("light.dimmer", [0, 40, 255], None),
        ("flur", ["off", "on"], "motion"),
        ("co2_status", ["good", "bad", "good", "bad", 400], "text"),
        ("humidity", [3000, 3100], "number"),
        ("M001", [3, 17, 5], "number"),
        ("M001", [0, 100, 0, 100], None),
        ("pump_power", [0, 1] * 5, "binary"),
        ("hall_temp", [20, 21], None),
    ],
)
def test_doubtful_kinds_are_marked_until_the_user_states_one(log, write, name, messages, proposed):
    path = log([(second, name, message) for second, message in enumerate(messages)])
    found = hf.inspect(path)
    doubt, text = found.sensors[name].doubt, propose(found)
    assert (doubt and doubt.kind, "CHECK the kind" in text) == (proposed, bool(proposed))
    confirmed = write(text.replace("\n# kind", "\nkind"), "home.toml")
    assert hf.inspect(path, home=confirmed).sensors[name].doubt is None


def test_the_simulated_home(simulated):
    home, path = simulated
    found, events = hf.inspect(path), home.events
    assert {name: light.turn_ons for name, light in found.lights.items()} == home.turn_ons
    assert {name: sensor.events for name, sensor in found.sensors.items()} == events.sensor.value_counts().to_dict()
    assert (found.gaps, found.strays, {problem for problem, _ in problems(found)} - {"stuck"}) == ([], [], set())
    for name, light in found.lights.items():
        if light.turn_ons >= 20:
            assert found.sensors[name].room in {found.sensors[own.sensor].room for own in light.predecessors}
    for finding in found.findings:  # The simulator's radios lose messages, and fall silent for hours.
        own = events[(events.sensor == finding.sensor) & (events.time >= finding.start) & (events.time < finding.end)]
        assert own.message.nunique() == 1


def test_findings_do_not_depend_on_batches(log, request):
    chance = random.Random(0)
    said = {"light.a": ["on", "off"], "pir": ["on", "off", "unavailable"], "temp": [1, 2, 3], "sky": ["sun", "rain"]}
    times = np.cumsum([chance.choice([0, 1, 20, 300] * 20 + [9000, 90_000]) for _ in range(600)]).tolist()
    path = log([(time, name := chance.choice(list(said)), chance.choice(said[name])) for time in times])
    whole = hf.inspect(path).to_dict()
    request.getfixturevalue("small_blocks")
    assert hf.inspect(path).to_dict() | {"seconds": 0} == whole | {"seconds": 0}


def test_an_untouched_home_file_changes_nothing(simulated, write):
    path, until = simulated[1], "2024-01-02T12:00"
    found = hf.inspect(path, until=until)
    home = write(propose(found), "home.toml")
    assert hf.inspect(path, until=until, home=home).to_dict() | {"seconds": 0} == found.to_dict() | {"seconds": 0}
    with_file, without = (hf.Replay(path, until=until, home=file).run().to_pandas() for file in (home, None))
    columns = ["time", "sensor"]
    assert with_file.sort_values(columns).to_numpy().tolist() == without.sort_values(columns).to_numpy().tolist()


def test_a_new_proposal_carries_the_old_file_forward(log, write):
    old = """# Our flat
latitude = 52.5
longitude = 13.4

[rooms.den]
capacity = 3

# On a relay
[sensors."switch.tv"]
kind = "device"  # not a lamp
aliases = [
    "tv#1",  # until March
]

[sensors.gone]
unit = 'W'
"""
    path = log(spells("tv#1", [0, 60], 9), gauge("hall_temp", 0, HOUR))
    home = write(old, "old.toml")
    text = propose(hf.inspect(path, home=home), home)
    expected = tomllib.loads(old)
    expected["rooms"]["hall"] = expected["sensors"]["hall_temp"] = {}
    assert tomllib.loads(text) == expected
    assert '[sensors."switch.tv"]\n# On a relay\n# not a lamp\n# until March\n' in text
    assert "# Our flat" in text
    again = write(text, "new.toml")
    assert propose(hf.inspect(path, home=again), again) == text


def test_odd_names_stay_text(write):
    names = [
        'a"b\\',
        "x # y",
        "[bold]z[/bold] :smile:",
        "\x1b[31mred",
        "l\u2028m\x7f",
        "[sensors.q]",
        "küche\U000e0001",
    ]
    rows = "".join(f"2024-01-01 10:00:0{second}|{name}|w\x1b{name}\n" for second, name in enumerate(names))
    path = write(f"time|sensor|state\n{rows}", "log.csv")
    done = run("inspect", path, "--out", "-")
    assert sorted(tomllib.loads(done.stdout)["sensors"]) == sorted(names)
    assert (done.stdout + done.stderr).replace("\n", "").isprintable()
    assert "[bold]z[/bold] :smile:" in done.stderr


def test_a_line_break_in_a_name_stays_in_its_line(log, write):
    home = write('[sensors."a\\nkind = 1"]\naliases = ["pir"]\nroom = "b\\nc"', "home.toml")
    done = invoke("inspect", log(spells("pir", [0], 9)), "--home", home, "--out", "-")
    assert tomllib.loads(done.stdout)["sensors"] == tomllib.loads(home.read_text())["sensors"]
    assert not re.search(r"^\s*kind = 1", done.stderr, re.MULTILINE)


def test_the_command_writes_only_when_asked_and_never_overwrites(log, tmp_path):
    path, out = log(spells("light.hall", [0, 60], 9)), tmp_path / "home.toml"
    assert "add --out FILE" in run("inspect", path, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == [path]
    printed = json.loads(invoke("inspect", path, "--json", "--out", out).stdout)
    assert [printed[key] for key in ("events_in", "rejected", "turn_ons")] == [4, 0, {"light.hall": 1}]
    out.write_text(corrected := out.read_text() + 'unit = "%"\n')
    refused = run("inspect", path, "--home", out, "--out", out)
    assert (refused.returncode, "will not be overwritten" in refused.stderr, out.read_text()) == (1, True, corrected)
    assert "Error: Cannot write" in run("inspect", path, "--out", tmp_path / "no" / "home.toml").stderr
    assert invoke("inspect", path, "--json", "--out", "-").exit_code == 2


def test_a_large_home_fits_the_terminal(log):
    path = log(*(spells(f"switch.relay_with_a_rather_long_name_{number}", [0, 60], 9) for number in range(300)))
    short, full = (run("inspect", path, *more, env=os.environ | {"COLUMNS": "80"}).stdout for more in ([], ["--all"]))
    assert max(map(len, (short + full).splitlines())) <= 80
    assert ("220 more; --all shows them" in short, "--all" in full) == (True, False)
    assert len(short.splitlines()) < 250 < len(full.splitlines())


@needs_shared
@pytest.mark.parametrize(
    ("name", "gaps", "expected"),
    [
        ("casas_al.txt.gz", 0, []),
        ("casas_hh113_lights.csv", 3, []),
        ("ha_history", 0, [("silent", "switch.luz_do_wc_do_quarto_r"), ("new", "switch.tv_quarto_state")]),
    ],
)
def test_real_homes_get_few_findings(name, gaps, expected):
    found = hf.inspect(SHARED / "data/homes" / name)
    assert (len(found.gaps), problems(found)) == (gaps, expected)


@needs_shared
def test_a_real_predecessor_agrees_with_pandas():
    import pandas as pd

    path = SHARED / "data/homes/casas_al.txt.gz"
    events = hf.Replay(path).run(hf.Pipeline()).to_pandas()
    rises = events[events.groupby("sensor", observed=True).value.diff() == 1]
    best = hf.inspect(path).lights["KitchenLight"].predecessors[0]
    acts = rises[rises.sensor == best.sensor].assign(acted=lambda frame: frame.time)
    paired = pd.merge_asof(rises[rises.sensor == "KitchenLight"], acts, on="time", tolerance=pd.Timedelta("2min"))
    leads = (paired.time - paired.acted).dt.total_seconds()
    assert best.share == pytest.approx(leads.notna().mean())
    assert best.lead_seconds == pytest.approx(leads.median(), rel=0.25)
