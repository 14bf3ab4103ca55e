"""Faults that other projects have had, as far as a file can hold them."""

import json
from datetime import timedelta

import pytest

import hearthflow as hf
from hearthflow import operators as op
from support import capture, read, rows


def table(*lines):
    return "time,sensor,state\n" + "".join(f"2024-01-01 {line}\n" for line in lines)


def activity(log):
    """The times of day at which a light that is off would get a new chance: one for each change."""
    lamp = capture(("00:00", "stat/lamp/POWER", "OFF"))
    log.write_text(lamp + log.read_text())
    return [time[11:16] for time, *_ in rows(hf.Replay(log).run("lights"))]


def test_a_reconnection_is_no_turn_on(write, recorder):
    states = {"18:00": "off", "18:05": "on", "18:20": "unavailable", "18:21": "on", "18:40": "off"}
    states |= {"19:00": "unavailable", "19:30": "on"}
    for clock, state in states.items():
        recorder.state(clock, "light.hall", state)
    logs = [
        recorder.path,
        write(table(*(f"{clock},light.hall,{state}" for clock, state in states.items()))),
        write(capture(*((clock, "home/light/hall/state", state) for clock, state in states.items())), "mqtt"),
    ]
    assert [read(log).summary.turn_ons for log in logs] == [{"light.hall": 1}] * 3


def test_a_restart_of_the_hub_is_no_turn_on(write, recorder):
    recorder.state("08:00", "light.a", "on")
    recorder.state("09:00", "light.a", "off")
    recorder.restart()
    recorder.state("10:00", "light.a", "on")
    line = "2024-01-01 {}:00.000 [vent.ItemStateChangedEvent] - Lamp changed from {}\n".format
    openhab = write(line("09:00", "ON to OFF") + line("10:00", "NULL to ON"))
    assert [read(log).summary.turn_ons for log in (recorder.path, openhab)] == [{"light.a": 0}, {"Lamp": 0}]


@pytest.mark.parametrize("cached", ["false", "true"])
def test_a_restart_snapshot_is_no_news(write, cached):
    log = capture(
        ("09:00", "zigbee2mqtt/shed_door", '{"contact":true}'),
        ("10:00", "zigbee2mqtt/shed_door", '{"contact":false}'),
        ("11:00", "zigbee2mqtt/bridge/state", '{"state":"offline"}'),
        ("11:01", "zigbee2mqtt/bridge/state", '{"state":"online"}'),
        ("11:01", "zigbee2mqtt/shed_door", f'{{"contact":{cached}}}'),
    )
    assert activity(write(log)) == ["10:00"]


def test_a_retained_message_is_known_but_not_fresh(write):
    topic = "node/binary_sensor/pir/state"
    log = write(capture(("02:00", topic, "OFF"), ("03:00", topic, "ON", 1), ("03:10", topic, "ON", 1)))
    assert [value for *_, value in rows(read(log))] == [0, 1, 1]
    assert activity(log) == []


def test_repeats_are_no_motion(write):
    reports = [("00:59", False, 80), ("01:00", True, 80), ("01:50", True, 79), ("02:40", True, 79)]
    log = write(capture(*((at, "zigbee2mqtt/a", json.dumps({"occupancy": o, "battery": b})) for at, o, b in reports)))
    assert [(time[11:16], sensor[14:], value) for time, sensor, value in rows(hf.Replay(log).run("clean"))][2:] == [
        ("01:00", "occupancy", 1),
        ("01:50", "battery", 79),
    ]
    assert activity(log) == ["01:00"]


def test_where_two_logs_meet_an_event_counts_once(write, recorder):
    history = write("entity_id,state,last_changed\nlight.desk,on,2024-01-01T12:00:00.500Z\n")
    recorder.state("12:00:00.500", "light.desk", "on", friendly_name="Desk")
    recorder.state("12:00:00.500", "binary_sensor.desk_pir", "on")
    assert [sensor for _, sensor, _ in rows(read(history, recorder.path))] == ["light.desk", "binary_sensor.desk_pir"]


def test_the_daily_clock_follows_daylight_saving(write):
    log = write("time,sensor,value\n2026-03-28T21:30Z,x,1\n2026-03-29T20:30Z,x,2\n")
    before, after = (event.time for event in read(log, tz="Europe/Berlin").events())
    assert (f"{before:%H:%M}", f"{after:%H:%M}", after - before) == ("22:30", "22:30", timedelta(hours=23))


def test_an_absurd_stamp_costs_no_other_row(write):
    stamps = ["2024-01-01 08:00:00", "2024-01-02 08:00:01", "2024-01-01 08:00:04", "2024-01-01 08:00:02"]
    stamps += ["1970-01-01 00:00:09", "2024-01-01 08:00:20"]
    log = write("time,sensor,value\n" + "".join(f"{stamp},x,{stamp[-2:]}\n" for stamp in stamps))
    assert [value for *_, value in rows(read(log))] == [9, 0, 2, 4, 20, 1]
    with pytest.raises(hf.HearthflowError, match=r"limit.*--from"):
        hf.Replay(log).run(op.Resample(every="1m", fill=True))


def test_rotated_files_give_each_line_once(write):
    line = "2024-01-01 10:0{0}:00.000 [vent.ItemStateChangedEvent] - X changed from 9 to {0}\n".format
    write(line(1) + line(2) + line(3), "logs/events.log.1")
    folder = write(line(3) + line(4), "logs/events.log").parent
    assert [value for *_, value in rows(read(folder))] == [1, 2, 3, 4]


@pytest.mark.usefixtures("small_blocks")
def test_a_unit_that_changes_is_converted(write, recorder):
    readings = [
        (f"10:{minute:02}", *own) for minute, own in enumerate([("240", "W"), ("0.25", "kW"), ("260", "W")] * 9)
    ]
    stream = []
    for clock, state, unit in readings:
        recorder.state(clock, "sensor.desk", state, unit_of_measurement=unit)
        stream += [(clock, "h/sensor/desk/state", state), (clock, "h/sensor/desk/unit_of_measurement", f'"{unit}"')]
    logs = [
        recorder.path,
        write(capture(*stream), "mqtt"),
        write(table(*(f"{clock},sensor.desk,{state} {unit}" for clock, state, unit in readings)), "in the state"),
        write("time,sensor,state,unit\n" + "".join("2024-01-01 {},x,{},{}\n".format(*own) for own in readings[::-1])),
    ]
    for log in logs:
        assert [(event.value, event.unit) for event in read(log).events()] == [(240, "W"), (250, "W"), (260, "W")] * 9
    home = write('[sensors."sensor.desk"]\nunit = "kW"', "home.toml")
    assert [value for *_, value in rows(read(recorder.path, home=home))][:3] == [0.24, 0.25, 0.26]


def test_a_unit_that_cannot_be_converted_starts_afresh(write):
    result = read(write(table("10:00,desk,240 W", "10:05,desk,3 kWh")))
    assert [row[1:] for row in rows(result)] == [("desk", 240), ("desk [kWh]", 3)]
    assert "changes its unit from W to kWh" in result.summary.notes[0]


def test_a_renamed_entity_keeps_its_past(write, recorder):
    for clock, state in [("10:00", "off"), ("10:01", "on"), ("10:02", "off")]:
        recorder.state(clock, "light.bulb_3", state)
    for clock, state in [("11:00", "on"), ("11:01", "off"), ("11:02", "on")]:
        recorder.state(clock, "light.porch", state)
    assert read(recorder.path).summary.turn_ons == {"light.bulb_3": 1, "light.porch": 1}
    home = write('[sensors."light.porch"]\naliases = ["light.bulb_3"]', "home.toml")
    assert read(recorder.path, home=home).summary.turn_ons == {"light.porch": 2}
    recorder.event("11:00", "entity_registry_updated", entity_id="light.porch", old_entity_id="light.bulb_3")
    assert read(recorder.path).summary.turn_ons == {"light.porch": 2}
    recorder.state("12:00", "light.bulb_3", "off")  # A successor takes the name, and the past that is stored under it.
    assert read(recorder.path).summary.turn_ons == {"light.bulb_3": 1, "light.porch": 1}


def test_a_renamed_zigbee_device_keeps_its_past(write):
    log = capture(
        ("10:00", "zigbee2mqtt/bulb_3", '{"state":"OFF"}'),
        ("10:01", "zigbee2mqtt/bulb_3", '{"state":"ON"}'),
        ("11:00", "zigbee2mqtt/bridge/response/device/rename", '{"data":{"from":"bulb_3","to":"porch"},"status":"ok"}'),
        ("11:00", "zigbee2mqtt/bulb_3/availability", ""),
        ("11:00", "zigbee2mqtt/porch", '{"state":"ON"}'),
    )
    assert read(write(log)).summary.turn_ons == {"zigbee2mqtt/porch/state": 1}


def test_each_change_has_its_origin(recorder):
    recorder.state("16:00", "light.a", "off")
    recorder.event("17:00", "automation_triggered", context=b"sunset")
    causes = [{"context": b"sunset"}, {"parent": b"motion", "user": b"me"}, {"user": b"me"}, {"context": b"fresh"}]
    for hour, cause in enumerate(causes, 17):
        recorder.state(f"{hour}:00", "light.a", "on", **cause)
        recorder.state(f"{hour}:30", "light.a", "off")
    origins = [event.origin.name for event in read(recorder.path).events() if event.value]
    assert origins == ["AUTOMATION", "AUTOMATION", "PERSON", "DEVICE"]


def test_the_lamps_own_light_is_not_what_preceded_it(write):
    def chances(lux_after):
        day = ["08:00:00,lux,8", "08:00:00,lamp,off", "08:00:00,pir,off", "08:00:01,pir,on", "08:00:02,lamp,on"]
        day += [f"08:00:04,lux,{lux_after}"]
        lines = [f"2024-01-{date:02} {line}\n" for date in range(1, 9) for line in day]
        return rows(hf.Replay(write("time,sensor,state\n" + "".join(lines))).run("lights"))

    assert len(bright := chances(140)) >= 8
    assert bright == chances(8)
