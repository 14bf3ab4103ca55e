"""The recorder, History exports, openHAB, MQTT captures and CASAS annotations."""

import json
import sqlite3
from contextlib import closing

import cloudpickle
import pytest

import hearthflow as hf
from hearthflow.decoders.mqtt import MqttDecoder
from hearthflow.decoders.readings import Readings
from hearthflow.errors import LogError
from hearthflow.live.mqtt.commands import Commands
from support import SHARED, capture, needs_shared, read, rows


def described(result):
    return [(e.sensor, e.value if e.has_value else None, e.kind, e.unit) for e in result.events()]


def test_the_recorder_is_read_with_its_wal_and_left_as_it_is(recorder):
    recorder.state("10:00:01.123456", "binary_sensor.a", "on", device_class="window")
    recorder.state("10:00:00", "sensor.b", "12.5", unit_of_measurement="lx")  # The wall clock stepped back.
    recorder.state("10:00:02", "binary_sensor.c", "on", device_class="connectivity")
    recorder.state("10:00:03", "sensor.b", None)
    expected = [
        ("sensor.b", 12.5, "illuminance", "lx"),
        ("binary_sensor.a", 1, "window", None),
        ("binary_sensor.c", 1, "device", None),
        ("sensor.b", None, "illuminance", "lx"),
    ]
    result = read(recorder.path.parent)
    assert (described(result), ["--tz" in note for note in result.summary.notes]) == (expected, [True])
    assert rows(result)[1][0] == "2024-01-01T10:00:01.123456+00:00"

    recorder.database.close()
    before = recorder.path.read_bytes()
    assert described(read(recorder.path)) == expected
    assert (list(recorder.path.parent.iterdir()), recorder.path.read_bytes()) == ([recorder.path], before)


def test_the_recorder_is_read_in_pages_across_gaps_in_its_ids(recorder, monkeypatch):
    monkeypatch.setattr("hearthflow.replay.formats.recorder._ROWS_PER_QUERY", 3)
    for minute in range(20):
        recorder.state(f"10:{minute:02}", "sensor.a", str(minute))
    recorder.database.execute("UPDATE states SET state_id = state_id + 1e12 WHERE state_id > 10")
    assert [value for *_, value in rows(read(recorder.path))] == list(range(20))


@pytest.mark.parametrize(
    ("table", "cause"),
    [("states (entity_id, state, last_updated)", "before Home Assistant 2023.4"), ("x (y)", "not Home")],
)
def test_another_database_is_refused(tmp_path, table, cause):
    with closing(sqlite3.connect(tmp_path / "other.db")) as database:
        database.execute(f"CREATE TABLE {table}")
    with pytest.raises(LogError, match=cause):
        read(tmp_path / "other.db")


@needs_shared
def test_the_real_recorder():
    summary = read(SHARED / "data/formats/recorder").summary
    assert (summary.events_in, summary.rejected, sum(summary.turn_ons.values())) == (910, 0, 0)


def test_the_state_at_the_start_of_an_export_is_no_turn_on(write):
    header = "entity_id,state,last_changed\n"
    first = write(header + "light.a,off,2026-01-01T18:04:11.250Z\n", "1.csv")
    assert read(first, write(header + "light.a,on,2026-02-01T00:00:00.000Z\n")).summary.turn_ons == {"light.a": 0}
    assert read(first, write(header + "light.a,on,2026-02-01T07:12:09.310Z\n")).summary.turn_ons == {"light.a": 1}


OPENHAB = """\
2026-01-10 19:00:00.000 [vent.ItemStateChangedEvent] - Hall_Light changed from OFF to ON
2026-01-10 19:00:01.000 [ome.event.ItemCommandEvent] - Item 'Hall_Light' received command OFF
2026-01-10 19:00:02.000 [hingStatusInfoChangedEvent] - 'mqtt:topic:hall' changed from ONLINE to OFFLINE
2026-01-10 19:00:03.000 [INFO ] [openhab.event.ItemStatePredictedEvent] - Item 'Hall_Light' predicted to become OFF
2026-01-10 19:00:04.000 [INFO ] [openhab.event.ItemStateChangedEvent ] - Item 'Hall_Light' changed from ON to OFF
2026-01-10 19:00:05.000 [INFO ] [ab.event.ThingStatusInfoChangedEvent] - Thing 'a:b' changed from OFFLINE to ONLINE
2026-01-10 19:01:00.000 [INFO ] [openhab.event.ItemCommandEvent      ] - Item 'Hall_Light' received command ON \
(source: org.openhab.core.automation.module.script)
2026-01-10 19:01:00.200 [INFO ] [openhab.event.ItemStateChangedEvent ] - Item 'Hall_Light' changed from OFF to ON \
(source: org.openhab.core.thing$mqtt:topic:hall:light)
2026-01-10 19:02:00.000 [INFO ] [openhab.event.ItemStateChangedEvent ] - Item 'Loft' changed from NULL to 20.4 °C
2026-01-10 19:03:00.000 [INFO ] [openhab.event.ItemStateChangedEvent ] - Item 'Loft' changed from 20.4 °C to UNDEF
2026-01-10 19:04:00.000 [INFO ] [openhab.event.ItemStateChangedEvent ] - Item 'Song' changed from NULL to Back to Black
2026-01-10 19:05:00.000 [INFO ] [openhab.event.ItemStateChangedEvent ] - Item 'Song' changed from Back to Black to Rehab
2026-01-10 19:06:00.000 [INFO ] [openhab.event.ItemStateChangedEvent ] - Item 'Tint' changed from 0,0,0 to 120,100,75
2026-01-10 19:07:00.000 [INFO ] [hab.event.GroupItemStateChangedEvent] - Item 'All' changed from 1 to 2 (source: a) \
through Loft (source: b)
"""


def test_openhab(write):
    result = read(write(OPENHAB))
    assert [(e.time.isoformat()[14:19], e.sensor, e.message, e.origin.name) for e in result.events()] == [
        ("00:00", "Hall_Light", "OFF", "SNAPSHOT"),
        ("00:00", "Hall_Light", "ON", "DEVICE"),
        ("00:04", "Hall_Light", "OFF", "DEVICE"),
        ("01:00", "Hall_Light", "ON", "AUTOMATION"),
        ("02:00", "Loft", "20.4", "SNAPSHOT"),
        ("03:00", "Loft", "UNDEF", "DEVICE"),
        ("04:00", "Song", "Back to Black", "SNAPSHOT"),
        ("05:00", "Song", "Rehab", "DEVICE"),
        ("06:00", "Tint", "75", "DEVICE"),
        ("07:00", "All", "2", "DEVICE"),
    ]
    assert (result.summary.turn_ons, result.summary.rejected) == ({"Hall_Light": 2}, 0)
    assert ("Loft", 20.4, "temperature", "°C") in described(result)


MESSAGES = [
    ("zigbee2mqtt/Hall lamp", '{"state":"ON","linkquality":100,"update":{"state":"idle"},"last_seen":1}'),
    ("zigbee2mqtt/Hall lamp/set", '{"state":"OFF"}'),
    ("zigbee2mqtt/bridge/logging", '{"level":"info","message":"hello"}'),
    ("zigbee2mqtt/up/window", '{"contact":false,"battery_low":false,"action":""}'),
    ("zigbee2mqtt/shed/contact", "true"),
    ("zigbee2mqtt/Hall lamp/availability", "offline"),
    ("cmnd/plug/POWER", "OFF"),
    ("stat/plug/RESULT", '{"POWER":"ON"}'),
    ("tele/plug/STATE", '{"Time":"1970-01-01T00:00:09","Heap":25,"POWER":"ON","Wifi":{"RSSI":70}}'),
    ("tele/plug/SENSOR", '{"Time":"1970-01-01T00:00:09","AM2301":{"Temperature":68},"TempUnit":"F"}'),
    ("tele/plug/LWT", "Offline"),
    ("homeassistant/sensor/node/lux/config", '{"stat_t":"node/sensor/desk/state","unit_of_meas":"lx"}'),
    ("node/sensor/desk/state", "nan"),
    ("node/light/porch/state", '{"state":"ON","brightness":200}'),
    ("node/debug", "[D][sensor:093]: some words"),
    ("home/binary_sensor/x/state", "on"),
    ("home/binary_sensor/x/last_changed", "2026-01-10T18:04:11.250000+00:00"),
    ("home/binary_sensor/x/device_class", '"motion"'),
    ("home/sensor/sky/state", "Partly cloudy"),
    ("flat/kitchen/temperature", "21.5"),
]
DECODED = [
    ("zigbee2mqtt/Hall lamp/state", 1, "light", None),
    ("zigbee2mqtt/Hall lamp/linkquality", 100, "number", None),
    ("zigbee2mqtt/up/window/contact", 1, "window", None),
    ("zigbee2mqtt/up/window/battery_low", 0, "device", None),
    ("zigbee2mqtt/shed/contact", 0, "door", None),
    ("zigbee2mqtt/Hall lamp/state", None, "light", None),
    ("zigbee2mqtt/Hall lamp/linkquality", None, "number", None),
    ("plug/POWER", 1, "light", None),
    ("plug/POWER", 1, "light", None),
    ("plug/AM2301/Temperature", 68, "temperature", "°F"),
    ("plug/POWER", None, "light", None),
    ("plug/AM2301/Temperature", None, "temperature", "°F"),
    ("sensor.desk", None, "illuminance", "lx"),
    ("light.porch", 1, "light", None),
    ("binary_sensor.x", 1, "motion", None),
    ("sensor.sky", None, "text", None),
    ("flat/kitchen/temperature", 21.5, "temperature", None),
]
# The first four are what mosquitto_sub 2.0 prints.
CAPTURES = {
    "%j": lambda t, p: json.dumps({"tst": "2026-01-10T19:00:00.000000Z+0100", "topic": t, "retain": 0, "payload": p}),
    "%I %t %p": "2026-01-10T19:00:00+0100 {} {}".format,
    "%U %r %t %p": "1768068000.000000000 0 {} {}".format,
    "@Y-@m-@d @H:@M:@S %t %p": "2026-01-10 19:00:00 {} {}".format,
    "blanks at the end": "2026-01-10 19:00:00 {} {}  ".format,
    "commas": "2026-01-10 19:00:00,{},{}".format,
    "a bar": "01/10/2026 07:00:00 PM | {} {}".format,
    "tabs": "[2026-01-10 19:00:00]\t{}\t{}".format,
    "parsed": lambda t, p: json.dumps({"time": 1768068000, "topic": t, "payload": json.loads(p) if p[0] == "{" else p}),
    "a table": lambda t, p: 'time,topic,payload\n2026-01-10 19:00,{},"{}"'.format(t, p.replace('"', '""')),
}


@pytest.mark.parametrize("form", CAPTURES)
def test_captured_mqtt(write, form):
    result = read(
        write("".join(CAPTURES[form](*message) + "\n" for message in MESSAGES)), tz="Europe/Berlin", dates="month-first"
    )
    assert (described(result), result.summary.rejected) == (DECODED, 0)
    assert {time for time, *_ in rows(result)} == {"2026-01-10T19:00:00+01:00"}


@pytest.mark.parametrize(
    ("topic", "gone"),
    [
        ("zigbee2mqtt/a/availability", {"zigbee2mqtt/a/state", "zigbee2mqtt/a/contact"}),
        ("zigbee2mqtt/a/b/availability", {"zigbee2mqtt/a/b/state", "zigbee2mqtt/a/b/contact"}),
        (
            "zigbee2mqtt/bridge/state",
            {f"zigbee2mqtt/a/{own}" for own in ("state", "contact", "b/state", "b/contact")},
        ),
        ("tele/plug/LWT", {"plug/POWER"}),
        ("shelly/status", {"shelly/relay/0"}),
    ],
)
def test_only_a_devices_own_sensors_go_offline_with_it(topic, gone):
    decoder, out = MqttDecoder(), Readings()
    for device in "zigbee2mqtt/a", "zigbee2mqtt/a/b":
        decoder.decode(device, '{"state":"ON"}', Readings())
        decoder.decode(f"{device}/contact", "true", Readings())
    for own in "stat/plug/POWER", "stat/plug/2/POWER", "shelly/relay/0":
        decoder.decode(own, "ON", Readings())
    decoder.decode(topic, "offline", out)
    assert ({own.name for own in out.senders}, out.messages) == (gone, [None] * len(gone))


@pytest.mark.parametrize(
    ("topic", "payload"),
    [
        ("jobs/N", "1"),
        ("jobs", '{"N": 1}'),
        ("stat/N/POWER", "ON"),
        ("N/light/N/state", "ON"),
        ("N/bridge/state", "online"),
        ("z/bridge/devices", '[{"ieee_address": "N", "friendly_name": "N"}]'),
    ],
)
def test_topics_and_keys_that_never_repeat_take_bounded_memory(topic, payload, monkeypatch):
    def flood(numbers):
        for number in map(str, numbers):
            message = topic.replace("N", number), payload.replace("N", number)
            decoder.decode(*message, Readings())
            commands.hear(*message)
        return len(cloudpickle.dumps((decoder, commands)))

    monkeypatch.setattr("hearthflow.decoders.memory.MOST_REMEMBERED", 20)
    decoder, commands, out = MqttDecoder(), Commands(), Readings()
    decoder.decode("zigbee2mqtt/lamp", '{"state":"ON"}', out)
    assert flood(range(1000, 1200)) == flood(range(1200, 1400))
    decoder.decode("zigbee2mqtt/lamp/availability", "offline", out)
    decoder.decode("stat/new/POWER", "OFF", out)
    assert out.messages == ["ON", None, "OFF"]


def test_a_bad_payload_costs_its_line(write):
    result = read(
        write(capture(("10:00", "zigbee2mqtt/a", '{"state":"O'), ("10:01", "zigbee2mqtt/a", '{"state":"ON"}')))
    )
    assert (result.summary.events_in, result.summary.rejected_lines[0].cause[:14]) == (1, "not valid JSON")


def test_the_list_of_devices_gives_kinds_and_units(write):
    exposes = [{"type": "fan", "features": [{"property": "state"}]}, {"type": "numeric", "property": "x", "unit": "W"}]
    devices = [{"ieee_address": "0x1", "friendly_name": "a", "definition": {"exposes": exposes}}]
    log = capture(("10:00", "z/bridge/devices", json.dumps(devices)), ("10:01", "z/a", '{"state":"ON","x":3}'))
    assert described(read(write(log))) == [("z/a/state", 1, "device", None), ("z/a/x", 3, "power", "W")]


def test_two_nodes_may_use_one_name(write):
    log = capture(*(("10:00", f"{node}/switch/relay/state", "ON") for node in "ab"))
    assert read(write(log)).summary.turn_ons == {"a/switch.relay": 0, "b/switch.relay": 0}


@pytest.mark.parametrize(
    ("annotation", "labels"),
    [
        ("\tWash_hands begin", [("activity/Wash_hands", "1")]),
        (' R1 Sleep="end"', [("activity/R1 Sleep", "0")]),
        ("\tCook end\tEat begin", [("activity/Cook", "0"), ("activity/Eat", "1")]),
        (" Other_Activity", [("activity", "Other_Activity")]),
    ],
)
def test_annotations_are_labels_after_their_message(write, annotation, labels):
    result = read(write(f"2011-06-15 08:00:00 M001 ON{annotation}\n2011-06-15 08:00:00 M002 ON\n"))
    assert [(event.sensor, event.message) for event in result.events()] == [("M001", "ON"), *labels, ("M002", "ON")]
    assert [event.kind for event in result.events()] == ["motion", *["label"] * len(labels), "motion"]
    assert (result.summary.events_in, result.summary.annotations) == (2, len(labels))


def test_annotations_change_no_prediction(simulated, write):
    lines = simulated[1].read_text().splitlines()[:5000]
    annotated = [line + f"\tLight {('begin', 'end')[number % 2]}" for number, line in enumerate(lines)]
    plain, labelled = (rows(hf.Replay(write("\n".join(own))).run("lights")) for own in (lines, annotated))
    assert plain
    assert plain == labelled


@pytest.mark.parametrize(
    ("lines", "turn_ons"),
    [
        (["hall light off", "loft light on"], {"hall/light": 0, "loft/light": 0}),
        (["schedule.porch_light off", "schedule.porch_light on"], {}),
        (["home/lamp/online 0", "home/lamp/online 1"], {}),
        (['z/hall {"state":"OFF"}', "z/bridge/state online", 'z/hall {"state":"ON"}'], {"z/hall/state": 1}),
        (["[a] - Item 'Hall_Light' received command 40", "[a] - Hall_Light changed from 0 to 40"], {"Hall_Light": 1}),
    ],
)
def test_what_is_a_light(write, lines, turn_ons):
    assert read(write("".join(f"2024-01-01 10:00:00 {line}\n" for line in lines))).summary.turn_ons == turn_ons


def test_a_decimal_comma_between_commas_is_no_annotation(write):
    summary = read(write("2011-06-15,08:00:00,M001,ON\n2011-06-15,08:00:01,T001,21,5\n")).summary
    assert (summary.events_in, summary.annotations, summary.rejected) == (1, 0, 1)
