"""What households ask of occupancy, with no labels."""

import numpy as np
import pandas as pd
import pytest

import hearthflow as hf
from hearthflow import operators as op
from hearthflow.engine.batch import Origin
from hearthflow.operators.occupancy.meanings import use_of
from hearthflow.operators.shared.names import room_key
from hearthflow.testing import feed
from room_logs import MONDAY, at, latest, moving, output_of, passing

PIR, DOOR, HALL = "binary_sensor.bedroom_motion", "binary_sensor.bedroom_door", "binary_sensor.hallway_motion"
NIGHT = [at(1, clock) for clock in ("00:30", "02:00", "04:00", "06:30")]


def going_to_bed():
    start = [(at(0, "20:00"), PIR, "off"), (at(0, "20:00"), DOOR, "closed")]
    return [*start, *passing(DOOR, at(0, "22:50")), *moving(PIR, at(0, "22:50:02"), at(0, "23:05"))]


def test_a_sleeper_behind_a_shut_door_stays_present_and_the_room_clears_after_they_leave():
    leaving = [*moving(PIR, at(1, "07:00"), at(1, "07:05")), *passing(DOOR, at(1, "07:03:40"))]
    output = output_of([*going_to_bed(), *leaving], until=at(1, "12:00"))
    assert latest(output, "bedroom/occupied", NIGHT).all()
    assert not latest(output, "bedroom/occupied", [at(1, "07:45"), at(1, "11:00")]).any()


def test_a_sleeper_with_no_door_sensor_stays_present_until_the_hallway_sees_them():
    hall = [(at(0, "20:00"), HALL, "off"), *moving(HALL, at(0, "22:49:50"), at(0, "22:50"), hold=30)]
    bed = [row for row in going_to_bed() if row[1] == PIR]
    leaving = [*moving(PIR, at(1, "07:00"), at(1, "07:02")), *moving(HALL, at(1, "07:00:40"), at(1, "07:05"))]
    output = output_of([*hall, *bed, *leaving], until=at(1, "12:00"))
    assert latest(output, "bedroom/occupied", NIGHT).all()
    assert not latest(output, "bedroom/occupied", [at(1, "07:20"), at(1, "11:00")]).any()


def test_breathing_keeps_a_sleeper_present():
    times, level, rows = pd.date_range(at(0, "12:00"), at(1, "14:00"), freq="5min"), 430.0, []
    for time, noise in zip(times, np.random.default_rng(0).normal(0, 4, len(times)), strict=True):
        level += (500 * (at(0, "23:00") <= time < at(1, "07:00")) - 0.8 * (level - 430)) / 12
        rows.append((time, "sensor.bedroom_co2", round(level + noise)))
    output = output_of([*rows, *(row for row in going_to_bed() if row[1] == PIR)])
    assert latest(output, "bedroom/occupied", NIGHT).all()
    assert not latest(output, "bedroom/occupied", [at(0, "18:00"), at(1, "08:00"), at(1, "13:00")]).any()


@pytest.mark.parametrize("room", ["kitchen", "hallway", "office", "living_room", "bathroom", "bedroom"])
def test_motion_starts_occupancy_at_once_and_an_empty_room_clears(room):
    pir = f"binary_sensor.{room}_motion"
    output = output_of(
        [(at(0, "09:00"), pir, "off"), *moving(pir, at(0, "14:00"), at(0, "14:10"))], until=at(0, "18:00")
    )
    times = [at(0, clock) for clock in ("13:59", "14:00", "14:01:30", "15:15", "17:00")]
    assert latest(output, f"{room}/occupied", times).tolist() == [0, 1, 1, 0, 0]


@pytest.mark.parametrize("labelled", [False, True])
def test_habit_alone_does_not_hold_a_room(labelled):
    pir, rows = "binary_sensor.office_motion", []
    for day in (0, 1, 2, 3, 4, 7, 8, 9, 10, 11, 14, 15):
        rows += moving(pir, at(day, "09:00"), at(day, "17:00"))
    hours = pd.date_range(MONDAY, at(15, "23:00"), freq="14min")
    rows += [(time, "office_occupied", int(time.weekday() < 5 and 9 <= time.hour < 17)) for time in hours] * labelled
    output = output_of(rows, until=at(17, "00:00"), label=["office_occupied"] * labelled)
    assert latest(output, "office/occupied", [at(15, "11:02"), at(15, "15:02")]).all()
    assert not latest(output, "office/occupied", pd.date_range(at(16, "00:00"), at(16, "23:00"), freq="h")).any()


def test_a_radar_holds_what_an_infrared_sensor_starts():
    radar, pir = "binary_sensor.living_room_presence", "binary_sensor.living_room_motion"
    rows = [(at(0, "09:00"), radar, "off"), *moving(pir, at(0, "19:00"), at(0, "19:01"))]
    output = output_of([*rows, (at(0, "19:00:20"), radar, "on"), (at(0, "22:30"), radar, "off")], until=at(1, "00:00"))
    times = [at(0, clock) for clock in ("19:00", "20:00", "22:29", "22:45")]
    assert latest(output, "living_room/occupied", times).tolist() == [1, 1, 1, 0]


def test_a_stuck_sensor_stops_counting_and_a_radar_that_only_looks_stuck_does_not():
    corridor, radar, rows = "binary_sensor.corridor_motion", "binary_sensor.bedroom_radar", []
    for day in range(5):
        rows += moving(corridor, at(day, "08:00"), at(day, "21:00"), every=3600)
        rows += [(at(day, "22:00"), radar, "on"), (at(day + 1, "07:00"), radar, "off")]
    rows += [(at(4, "22:00"), corridor, "on"), (at(5, "07:00"), corridor, "off"), (at(5, "09:00"), corridor, "on")]
    output = output_of(rows)
    times = [at(4, "22:05"), at(4, "23:00"), at(5, "06:00"), at(5, "09:00")]
    assert latest(output, "corridor/occupied", times).tolist() == [1, 0, 0, 1]
    assert latest(output, f"{corridor}/stuck", times[1:]).tolist() == [1, 1, 0]
    assert latest(output, "bedroom/occupied", times).tolist() == [1, 1, 1, 0]
    assert f"{radar}/stuck" not in set(output.sensor)


@pytest.mark.parametrize("sensor", ["motion", "presence"])
def test_an_unavailable_sensor_stops_counting(sensor):
    name = f"binary_sensor.office_{sensor}"
    rows = [(at(0, "09:00"), name, "off"), (at(0, "10:00"), name, "on"), (at(0, "10:05"), name, "unavailable")]
    output = output_of(rows, until=at(0, "12:00"))
    assert latest(output, "office/occupied", [at(0, "10:04"), at(0, "10:10")]).tolist() == [1, 0]
    assert latest(output, "office/reason", [at(0, "10:10")], "message") == ["no sensor is working"]


@pytest.mark.parametrize("fault", [None, 1500])
def test_a_gauge_that_falls_silent_or_freezes_stops_counting(fault):
    times = pd.date_range(at(0, "00:00"), at(2, "12:00"), freq="5min")
    levels = np.interp(np.arange(len(times)), [0, 108, 132], [420, 420, 1500]) + np.arange(len(times)) % 3
    rows = [(time, "sensor.office_co2", level) for time, level in zip(times[:133], levels, strict=False)]
    output = output_of(rows + [(time, "sensor.office_co2", fault) for time in times[133:] if fault], until=times[-1])
    checks = [at(0, "10:30"), at(0, "16:30"), at(1, "11:00"), at(2, "11:00")]
    assert latest(output, "office/occupied", checks).tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("sensor", "idle", "busy"),
    [
        ("media_player.living_room_tv", "off", "playing"),
        ("sensor.phone_area", "Kitchen", "Living Room"),
        ("sensor.living_room_power", 12, 160),
        ("sensor.living_room_noise", 31, 55),
    ],
)
def test_more_than_motion_keeps_someone_who_sits_still(sensor, idle, busy):
    rng, pir = np.random.default_rng(0), "binary_sensor.living_room_motion"
    rows = [(MONDAY, pir, "off"), *moving(pir, at(1, "19:00"), at(1, "19:05"))]
    for time in pd.date_range(MONDAY, at(1, "23:30"), freq="2min"):
        state = busy if at(1, "19:02") <= time < at(1, "21:00") else idle
        rows.append((time, sensor, state if isinstance(state, str) else round(state * rng.normal(1, 0.02), 1)))
    times = [at(1, "18:00"), at(1, "19:40"), at(1, "20:30"), at(1, "22:00")]
    assert latest(output_of(rows), "living_room/occupied", times).tolist() == [0, 1, 1, 0]
    assert latest(output_of(rows[:5], until=times[-1]), "living_room/occupied", times[2:3]) == [0]


@pytest.mark.parametrize("leaves", [False, True])
def test_someone_who_sits_still_stays_until_another_room_or_the_front_door_sees_them(leaves):
    sofa, front, rows = "binary_sensor.living_room_motion", "binary_sensor.front_door", []
    for day in range(3):
        rows += [*passing(front, at(day, "18:00")), *moving(HALL, at(day, "18:00:02"), at(day, "18:01"), hold=10)]
        rows += moving(sofa, at(day, "18:00:20"), at(day, "19:00"), hold=10)
        if leaves or day < 2:
            rows += [*moving(HALL, at(day, "18:57:35"), at(day, "18:58"), hold=10), *passing(front, at(day, "18:58"))]
    output = output_of(rows, until=at(2, "22:00"))
    assert latest(output, "living_room/occupied", [at(2, "19:15"), at(2, "20:45")]).tolist() == [not leaves] * 2
    assert latest(output, "living_room/occupied", [at(2, "21:30")]) == [0]


@pytest.mark.parametrize("silent", ["binary_sensor.front_door", HALL])
@pytest.mark.parametrize("returns", [False, True])
def test_an_unavailable_way_out_is_no_sign_that_someone_stayed(silent, returns):
    rows = [*passing("binary_sensor.front_door", at(0, "18:00")), *moving(HALL, at(0, "18:00:02"), at(0, "18:01"))]
    rows += moving("binary_sensor.living_room_motion", at(0, "18:01:20"), at(0, "19:00"), hold=10)
    rows += [(at(0, "18:10"), silent, "unavailable"), *[(at(0, "18:15"), silent, "off")] * returns]
    output = output_of(rows, until=at(0, "22:00"))
    assert latest(output, "living_room/occupied", [at(0, "20:45")]) == [returns]
    assert latest(output, "home/occupied", [at(0, "22:00")]) == [returns or silent == HALL]


def test_a_fridge_is_no_way_in():
    pir = "binary_sensor.living_room_motion"
    rows = [
        *passing("binary_sensor.living_room_fridge_door", at(0, "12:00")),
        *moving(pir, at(0, "12:01"), at(0, "12:05")),
    ]
    assert latest(output_of(rows, until=at(0, "15:00")), "living_room/occupied", [at(0, "13:30")]) == [0]


def test_the_home_is_occupied_when_a_room_is_but_not_the_garden():
    rows = [(MONDAY, f"binary_sensor.{room}_motion", "off") for room in ("kitchen", "hallway", "garage")]
    rows += moving("binary_sensor.garage_motion", at(0, "10:00"), at(0, "10:05"))
    rows += moving("binary_sensor.kitchen_motion", at(0, "12:00"), at(0, "12:05"))
    rows += [(at(0, "15:00"), "person.a", "home"), (at(0, "16:00"), "person.a", "not_home")]
    times = [at(0, clock) for clock in ("10:00", "12:00", "14:00", "15:00", "16:00")]
    assert latest(output_of(rows, until=at(0, "17:00")), "home/occupied", times).tolist() == [0, 1, 0, 1, 0]


def test_sensors_with_no_room_tell_of_the_whole_home():
    output = output_of(moving("M001", at(0, "10:00"), at(0, "10:05")), until=at(0, "14:00"))
    assert latest(output, "home/occupied", [at(0, "10:00"), at(0, "13:00")]).tolist() == [1, 0]
    assert not output.duplicated(["time", "sensor"]).any()


def test_each_change_has_its_reason():
    output = output_of([row for row in going_to_bed() if row[1] == PIR], until=at(0, "23:30"))
    changes, reasons = (output[output.sensor == f"bedroom/{result}"] for result in ("occupied", "reason"))
    assert reasons.time.tolist() == changes.time.tolist()
    assert "motion" in reasons.message.iloc[-1]


def test_the_home_stays_occupied_until_the_front_door_moves():
    front, rows = "binary_sensor.front_door", [(MONDAY, "binary_sensor.hallway_motion", "off")]
    rows += [*passing(front, at(0, "12:00")), *moving("binary_sensor.kitchen_motion", at(0, "12:01"), at(0, "12:05"))]
    rows += [*passing(front, at(0, "15:00")), *moving("binary_sensor.porch_motion", at(0, "15:01"), at(0, "15:02"))]
    output = output_of(rows, until=at(0, "17:00"))
    assert latest(output, "home/occupied", [at(0, "14:55"), at(0, "15:45")]).tolist() == [1, 0]
    assert latest(output, "kitchen/occupied", [at(0, "14:55")]) == [0]


def test_a_lamp_that_a_machine_switched_on_shows_nobody():
    def chance(origin):
        rows = [("19:00", "light.office", "off"), ("19:00", "office_lux", 3), ("20:00", "light.office", "on", origin)]
        rows.append(("20:00:02", "office_lux", 300))
        return [value for _, sensor, value in feed(op.Occupancy(), rows, "20:02") if sensor == "office/chance"][-1]

    assert chance(Origin.PERSON) > 0.5 > 0.25 > chance(Origin.HEARTHFLOW) == chance(Origin.AUTOMATION)


def days(count, every):
    return pd.date_range(MONDAY, at(count, "00:00"), freq=every)


@pytest.mark.parametrize("more", [None, "switch.bedroom_tv", "switch.bedroom_router"])
def test_a_bedroom_stays_vacant_through_a_holiday(more):
    rows = [(time, "sensor.bedroom_temperature", 19 + round(np.sin(time.hour / 3.8), 1)) for time in days(5, "20min")]
    rows += [(MONDAY, PIR, "off"), *([(MONDAY, more, "off"), (at(0, "01:00"), more, "on")] if more else [])]
    assert not latest(output_of(rows), "bedroom/occupied", days(5, "h")[24:]).any()


def test_a_long_hold_after_the_door_was_shut_is_nobody():
    rows = [(MONDAY, DOOR, "closed"), (at(0, "10:00"), DOOR, "open"), (at(0, "10:01"), DOOR, "closed")]
    output = output_of([*rows, *moving(PIR, at(0, "10:00:01"), at(0, "10:01"), hold=420)], until=at(0, "14:00"))
    assert latest(output, "bedroom/occupied", [at(0, "12:00")]) == [0]


def test_a_tracker_may_say_not_home_or_fail():
    tracker, rows = "sensor.phone_room", [(MONDAY, f"{room}_motion", "off") for room in ("kitchen", "office")]
    said = {"09:00": "kitchen", "10:00": "not_home", "12:00": "office", "13:00": "bedroom", "14:00": "unavailable"}
    rows += [(MONDAY, PIR, "off"), *((at(0, clock), tracker, word) for clock, word in said.items()), *going_to_bed()]
    output = output_of(rows, until=at(1, "07:00"))
    assert latest(output, "kitchen/occupied", [at(0, "09:30"), at(0, "11:00")]).tolist() == [1, 0]
    assert latest(output, "office/occupied", [at(0, "12:30")]) == [1]
    assert latest(output, "bedroom/occupied", NIGHT).all()


@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("zigbee2mqtt/Bedroom wardrobe/contact", "button"),
        ("zigbee2mqtt/Front door/contact", "outer_door"),
        ("binary_sensor.main_bedroom_door", "door"),
        ("binary_sensor.kitchen_back_door", "outer_door"),
        ("sensor.solar_power", "nothing"),
    ],
)
def test_names_tell_a_sensors_use(name, use):
    engine = hf.Engine(op.Normalise())
    engine.send(MONDAY, name, 400 if "power" in name else "open")
    assert use_of(engine.home.sensors, engine.home.sensors.code(name)) == use


def test_rooms_of_one_kind_stay_apart():
    rooms = "master_bedroom", "guest_bedroom", "bedroom_2", "garden"
    output = output_of(
        [(MONDAY, f"binary_sensor.{room}_motion", "on" if room == "garden" else "off") for room in rooms]
    )
    assert {f"{room}/occupied" for room in rooms} < set(output.sensor)
    assert latest(output, "home/occupied", [MONDAY]) == [0]
    assert room_key("R1.11") != room_key("R11.1") == room_key("r 11.1")


@pytest.mark.parametrize(("column", "idle", "busy"), [("power", 2, 120), ("motion", 0, 1), ("pir", 0, 7)])
def test_a_plain_column_shows_working_hours(column, idle, busy):
    times = days(20, "15min")
    truth = (times.hour >= 9) & (times.hour < 17) & (times.day_of_week < 5)
    output = hf.Replay(pd.DataFrame({column: np.where(truth, busy, idle)}, times), room="office").run("occupancy")
    state = latest(output.to_pandas(), "office/occupied", times)
    assert state[truth].mean() > 0.9
    assert state[~truth].mean() < 0.05


def test_a_sensor_that_sticks_every_night_is_not_trusted_for_it():
    rows = moving(HALL, at(0, "08:00"), at(0, "12:00"), every=3600)
    rows += [row for day in range(5) for row in ((at(day, "22:00"), HALL, "on"), (at(day + 1, "07:00"), HALL, "off"))]
    assert latest(output_of(rows), "hallway/occupied", [at(4, "23:00")]) == [0]
