import errno
import re
import subprocess
import sys
from datetime import date, datetime, timedelta
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from hearthflow.datasets import simulate
from hearthflow.datasets.simulator.activities import SLEEP, WALK
from hearthflow.datasets.simulator.air import Airflow
from hearthflow.datasets.simulator.chance import Chance
from hearthflow.datasets.simulator.movement import spells_of
from hearthflow.datasets.simulator.timeline import DAY, HOUR, Spells
from hearthflow.datasets.simulator.weather import draw_weather
from hearthflow.errors import OutputError, SettingError
from support import read


@pytest.fixture(scope="module")
def home():
    return simulate(days=42, seed=0)


@pytest.fixture(scope="module")
def many_homes():
    return [simulate(days=3, seed=seed, residents=1 + seed % 6) for seed in range(18)]


def written(home, folder):
    home.write_casas(folder / "home.txt")
    return (folder / "home.txt").read_bytes()


def rows(home, type_, room):
    found = home.events[(home.events.type == type_) & (home.events.room == room)]
    return found.assign(second=(found.time - pd.Timestamp(home.start)).dt.total_seconds())


def readings(home, type_, room):
    return rows(home, type_, room).set_index("second").message.astype(float)


def turn_on_times(home, room):
    lamp = rows(home, "Control4-Light", room)
    return lamp.second[~lamp.message.isin(["0", "OFF"])].to_numpy()


def path_of(home, resident):
    stays = [stay for own in home.stays.values() for stay in own if stay.resident == resident]
    return sorted(stays, key=lambda stay: stay.start)


def waking_hours(home):
    """When the first resident's last sleep ends, for each weekday."""
    ends = {stay.end // DAY: stay.end % DAY / HOUR for stay in path_of(home, 0) if stay.activity is SLEEP}
    return pd.Series({day: ends[day] for day in range(home.days) if day % 7 < 5})


def test_the_same_seed_gives_the_same_bytes_in_another_process(tmp_path):
    script = (
        "import sys; from hearthflow.datasets import simulate; home = simulate(days=2, seed=5);"
        "assert 'pandas' not in sys.modules; home.write_casas(sys.argv[1])"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "other.txt"], check=True)
    assert written(simulate(days=2, seed=5), tmp_path) == (tmp_path / "other.txt").read_bytes()
    assert written(simulate(days=2, seed=6), tmp_path) != (tmp_path / "other.txt").read_bytes()


@pytest.mark.parametrize("seed", range(6))
def test_a_longer_run_begins_with_the_shorter_one(seed, tmp_path):
    short, long = (written(simulate(days, seed, residents=1 + seed), tmp_path) for days in (1 + seed, 9))
    assert long.startswith(short)
    assert long[len(short) :].startswith(f"2024-01-{2 + seed:02}".encode())


def test_the_file_is_raw_casas_and_matches_the_table(tmp_path, monkeypatch):
    monkeypatch.setattr("hearthflow.datasets.simulator.log.ROWS_PER_WRITE", 1000)
    home = simulate(days=2, seed=3, start=date(2031, 6, 30))
    *lines, last = written(home, tmp_path).decode().split("\n")
    line = re.compile(
        r"2031-(06-30|07-01) \d\d:\d\d:\d\d\.\d{6}\t(M|MA|D|L|LS|T|CO2|H|SND)\d{3}\t\w+\t\w+"
        r"\t(ON|OFF|OPEN|CLOSE|\d+(\.5)?)\t(Control4|Simulated)-\w+"
    )
    assert last == ""
    assert all(map(line.fullmatch, lines))
    table = home.events.assign(time=home.events.time.dt.strftime("%Y-%m-%d %H:%M:%S.%f"))
    assert lines == ["\t".join(row) for row in table.to_numpy()]
    assert home.events.time.is_monotonic_increasing
    assert home.events.groupby("sensor")[["room", "place", "type"]].nunique().eq(1).all(axis=None)


def test_lamps_start_with_a_snapshot_and_turn_ons_match_the_log(many_homes):
    for home in many_homes:
        counted = {}
        for name, lamp in home.events[home.events.type == "Control4-Light"].groupby("sensor"):
            assert lamp.time.iloc[0] == pd.Timestamp(home.start)
            counted[name] = (np.diff(np.where(lamp.message.isin(["0", "OFF"]), 0, 1)) == 1).sum()
        assert home.turn_ons == counted


def test_seeds_give_different_buildings(many_homes):
    layouts = {tuple((room.name, room.entered_from) for room in h.plan.rooms.values()) for h in many_homes}
    assert len(layouts) > 12
    air_changes = [home.plan.rooms["Bedroom"].air_changes for home in many_homes]
    assert max(air_changes) > 2 * min(air_changes)


def test_people_move_only_between_adjoining_rooms(many_homes):
    for home in many_homes:
        doorways = {frozenset((room.name, room.entered_from)) for room in home.plan.rooms.values()}
        for resident in range(len(home.plan.bedrooms)):
            for here, there in pairwise(path_of(home, resident)):
                assert here.start < here.end == there.start
                assert here.room == there.room or {here.room, there.room} in doorways


def test_head_counts_are_conserved(many_homes):
    for home in many_homes:
        inside = home.occupancy(every="10s")
        outside = spells_of(home.stays["Outside"]).count_at(np.arange(0, home.days * DAY, 10))
        assert list(inside.columns) == list(home.plan.rooms)
        assert (inside.sum(axis=1) + outside == len(home.plan.bedrooms)).all()


def test_the_front_door_opens_when_someone_passes(home):
    door = rows(home, "Control4-Door", "Hallway")
    openings = door.second[door.message == "OPEN"].to_numpy()
    crossings = np.concatenate(spells_of(home.stays["Outside"]))
    assert len(openings) > 0.9 * len(crossings)
    assert (np.abs(openings[:, None] - crossings).min(axis=1) <= 3).all()


def test_commuters_are_out_on_weekdays(home):
    assert {stay.habits.job for stay in home.stays["Kitchen"]} == {"commuter"}
    heads = home.occupancy().between_time("10:00", "15:00").sum(axis=1)
    assert heads[heads.index.day_of_week < 5].mean() < 0.3
    assert heads[heads.index.day_of_week >= 5].mean() > 1.2


def test_habits_drift():
    monthly = waking_hours(simulate(days=240, seed=1, residents=1)).groupby(lambda day: day // 30)
    assert np.ptp(monthly.mean()) > 6 * monthly.sem().mean()


@pytest.mark.parametrize("seed", range(3))
def test_habits_change_abruptly_and_not_before(seed):
    steady, changed = simulate(21, seed), simulate(21, seed, habits_change_on=7)
    shift = (waking_hours(changed) - waking_hours(steady)).abs()
    assert shift.loc[:6].max() == 0
    assert shift.loc[7:].mean() > 1
    before = [home.events[home.events.time < "2024-01-07 18:00"] for home in (steady, changed)]
    pd.testing.assert_frame_equal(*before)


def test_lamps_are_switched_on_by_someone_present_and_mostly_in_the_dark(home):
    for room in home.plan.rooms:
        times = turn_on_times(home, room)
        assert (spells_of(home.stays[room]).count_at(times) > 0).all()
        brightness = readings(home, "Control4-LightSensor", room)
        before, after = (brightness.asof(times + seconds).to_numpy() for seconds in (0, 1.5))
        assert np.mean(before < 27) > 0.85
        assert np.median(after - before) > 10


def test_hallway_motion_comes_seconds_before_the_bathroom_lamp(home):
    motion = rows(home, "Control4-MotionArea", home.plan.rooms["Bathroom"].entered_from)
    triggers, times = motion.second[motion.message == "ON"].to_numpy(), turn_on_times(home, "Bathroom")
    lead = times - triggers[triggers.searchsorted(times) - 1]
    assert np.mean((lead > 1) & (lead < 20)) > 0.8


def test_lamps_are_sometimes_forgotten(home):
    lamp = rows(home, "Control4-Light", "Kitchen")
    minutes = np.arange(0, home.days * DAY, 60)
    lit = ~lamp.message.isin(["0", "OFF"]).to_numpy()[lamp.second.searchsorted(minutes, "right") - 1]
    assert 0.005 < lit[home.occupancy().Kitchen == 0].mean() < 0.25


def test_days_are_longer_in_summer():
    june, december = (draw_weather(Chance("0"), date(2024, month, 21), 1) for month in (6, 12))
    assert (june.sky > 0).sum() > (december.sky > 0).sum() + 4 * 60
    assert june.sky[0] == december.sky[0] == 0


def test_motion_follows_people_with_faults(home):
    motion = rows(home, "Control4-MotionArea", "Bedroom")
    triggers = motion.second[motion.message == "ON"].to_numpy()

    def per_hour(stays):
        spells = spells_of(stays).merged()
        return spells.count_at(triggers).sum() / (spells.ends - spells.starts).sum() * HOUR

    asleep = per_hour([stay for stay in home.stays["Bedroom"] if stay.activity is SLEEP])
    awake = per_hour([stay for stay in home.stays["Bedroom"] if stay.activity not in (SLEEP, WALK)])
    assert 0 < asleep < awake / 4
    starts, ends = spells_of(home.stays["Bedroom"])
    assert 0 < np.mean(Spells(starts, ends + 1).count_at(triggers) == 0) < 0.05
    messages = home.events[home.events.type == "Control4-Motion"].groupby("sensor").message
    assert messages.apply(lambda own: (own == own.shift()).any()).any()


def test_co2_follows_the_closed_form_in_a_single_room():
    volume, flow, source, minutes = 30.0, 18.0, 14_000.0, 300
    steady = np.ones((1, minutes))
    airflow = Airflow(np.array([volume]), np.array([-1]), flow * steady, 0 * steady)
    hours = np.arange(1, minutes + 1) / 60
    expected = 420 + source / flow * (1 - np.exp(-flow / volume * hours))
    np.testing.assert_allclose(airflow.concentration(source * steady, np.full(minutes, 420.0))[0], expected)


def test_co2_that_passes_a_doorway_is_not_lost():
    steady = np.ones((2, 3000))
    flows, sources = np.array([[10.0], [20.0]]), np.array([[0.0], [14_000.0]])
    airflow = Airflow(np.array([15.0, 30.0]), np.array([-1, 0]), flows * steady, 50 * steady)
    excess = airflow.concentration(sources * steady, np.full(3000, 420.0))[:, -1] - 420
    assert 0 < excess[0] < excess[1]
    assert excess @ flows.ravel() == pytest.approx(14_000)


@pytest.mark.parametrize(
    ("type_", "room", "rise"),
    [
        ("Simulated-CO2", "Bedroom", 200),
        ("Simulated-CO2", "LivingRoom", 100),
        ("Simulated-Sound", "LivingRoom", 8),
        ("Simulated-Humidity", "Bathroom", 3),
        ("Control4-Temperature", "Kitchen", 0.3),
    ],
)
def test_readings_rise_with_people(home, type_, room, rise):
    values = readings(home, type_, room)
    occupied = spells_of(home.stays[room]).count_at(values.index.to_numpy() - 300) > 0
    assert values[occupied].mean() > values[~occupied].mean() + rise


def test_readings_are_plausible_in_every_home(many_homes):
    events = pd.concat(home.events for home in many_homes)
    for type_, lowest, highest in [
        ("Simulated-CO2", 280, 6000),
        ("Simulated-Humidity", 5, 100),
        ("Simulated-Sound", 20, 85),
        ("Control4-Temperature", 12, 30),
        ("Control4-LightSensor", 0, 100),
    ]:
        assert events.message[events.type == type_].astype(float).between(lowest, highest).all()


def test_overlapping_spells_merge_and_average():
    spells = Spells(np.array([200.0, 30.0, 60.0]), np.array([np.inf, 90.0, 75.0]))
    assert np.array(spells.merged()).tolist() == [[30, 200], [90, np.inf]]
    np.testing.assert_allclose(spells.per_minute(5), [0.5, 0.75, 0, 2 / 3, 1], atol=1e-12)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"days": 0}, "days must be a whole number from 1 to 1100, not 0"),
        ({"days": 1101}, "days .* not 1101"),
        ({"days": 1.5}, "days .* not 1.5"),
        ({"days": True}, "days .* not True"),
        ({"residents": 0}, "residents must be a whole number from 1 to 6, not 0"),
        ({"residents": 7}, "residents .* not 7"),
        ({"seed": -1}, "seed .* not -1"),
        ({"seed": None}, "seed .* not None"),
        ({"start": "2024-01-01"}, "start must be a date"),
        ({"start": datetime(2024, 1, 1, 12)}, "start must be a date with no time"),
        ({"start": date(9999, 12, 31)}, "1970 to 2199"),
        ({"start": date(2199, 12, 31), "days": 2}, "1970 to 2199"),
        ({"days": 10, "habits_change_on": 10}, "habits_change_on .* from 1 to 9, not 10"),
        ({"days": 1, "habits_change_on": 1}, "at least 2 days"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(SettingError, match=message):
        simulate(**arguments)


@pytest.mark.parametrize("every", ["often", "0s", "-1min", "5", 60, None, timedelta(0)])
def test_a_bad_period_is_refused(home, every):
    with pytest.raises(SettingError, match="every must be a second or longer"):
        home.occupancy(every)


def test_a_missing_folder_is_named(home, tmp_path):
    with pytest.raises(OutputError, match=r"Cannot write .*missing"):
        home.write_casas(tmp_path / "missing" / "home.txt")


def test_a_failed_write_leaves_the_old_log(write, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("pyarrow.csv.write_csv", fail)
    with pytest.raises(OutputError, match="No space left"):
        simulate(days=1).write_casas(write("old"))
    assert [own.read_text() for own in tmp_path.iterdir()] == ["old"]


def test_the_last_day_that_can_be_simulated_can_be_read(tmp_path):
    home = simulate(days=1, start=date(2199, 12, 31))
    home.write_casas(tmp_path / "home.txt")
    assert read(tmp_path / "home.txt").summary.events_in == len(home.events)
