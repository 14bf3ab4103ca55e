"""Results by MQTT discovery, against a real broker."""

import json
import re
from contextlib import contextmanager
from datetime import datetime, timedelta

import pytest

import hearthflow as hf
from brokers import Mosquitto, wait_for
from hearthflow.engine.batch import EMPTY, Batch, Origin
from hearthflow.engine.engine import Step
from hearthflow.errors import SettingError
from hearthflow.live.mqtt import Broker, MqttSink
from hearthflow.live.mqtt.pace import Pace
from hearthflow.live.mqtt.results import Result
from hearthflow.live.mqtt.topics import is_own


class Host:
    """Stands for the service. A result is a name and a number or a word, or a name, a number and words."""

    def __init__(self, sink, position, home):
        self.home, self.inlet, self.feeds, self.sink = home or hf.Home(), self, [], sink
        self.clock, self.readings, self.rejected = 0, [], []
        sink.open(position, self)

    def latest(self):
        return EMPTY

    def put(self, readings):
        self.readings += readings

    def reject(self, text, cause):
        self.rejected.append(cause)

    def emit(self, *results, is_live=True, inputs=EMPTY):
        rows = []
        for name, message, *words in results:
            code, value = self.home.messages.read(message)
            code = self.home.messages.code(*words) if words else code
            rows.append(Batch(self.clock, self.home.sensors.code(name, "result"), value, code))
        self.sink.write(Step(inputs, Batch.concat(rows), self.clock), is_live)


@contextmanager
def publishing(address, position=None, home=None, **settings):
    sink = MqttSink(address, **settings)
    try:
        yield Host(sink, position, home)
    finally:
        sink.close()


def on(seen, topic):
    return [payload for own, payload, _ in list(seen) if own == f"hearthflow/{topic}"]


def configs(seen):
    return {topic: json.loads(payload) for topic, payload, _ in list(seen) if topic.endswith("/config")}


def go_live(host, seen):
    host.emit()
    wait_for(lambda: on(seen, "status")[-1:] == ["online"])


def test_each_result_becomes_an_entity(mosquitto):
    seen = mosquitto.watch()
    with publishing(mosquitto.address) as host:
        go_live(host, seen)
        host.home.sensors.code("light.hall/suggest", "result")
        host.home.sensors.code("pir", "motion")
        host.emit(
            ("pir", "on"), ("hall/occupied", 1), ("hall/chance", 0.725), ("hall/people", 1.26), ("hall/rate", 0.5)
        )
        host.emit(("hall/reason", 1, "there was motion"), ("pir/stuck", 0), ("light.hall/turn_on", 0.04))
        host.emit(("door/left_open", 1), ("mood", "calm"), ("fan/wanted", "on"), ("tap/rate", 12.5))
    wait_for(lambda: on(seen, "status")[-1] == "offline")
    shown = {own["default_entity_id"]: on(seen, own["state_topic"].partition("/")[2]) for own in configs(seen).values()}
    assert shown == {
        "switch.hearthflow_pause": ["OFF"],
        "binary_sensor.hearthflow_hall_occupied": ["ON"],
        "sensor.hearthflow_hall_chance": ["72"],
        "sensor.hearthflow_hall_people": ["1.3"],
        "sensor.hearthflow_hall_rate": ["50"],
        "sensor.hearthflow_hall_reason": ["there was motion"],
        "binary_sensor.hearthflow_pir_stuck": ["OFF"],
        "sensor.hearthflow_light_hall_turn_on": ["4"],
        "event.hearthflow_light_hall_suggest": [],
        "sensor.hearthflow_door_left_open": ["1"],
        "sensor.hearthflow_mood": ["calm"],
        "binary_sensor.hearthflow_fan_wanted": ["ON"],
        "sensor.hearthflow_tap_rate": ["12.5"],
    }
    assert all(is_own(topic) for topic, *_ in seen)


def test_a_drift_is_thinned_but_news_and_the_last_value_are_not(mosquitto):
    seen = mosquitto.watch()
    with publishing(mosquitto.address, every=timedelta(hours=1)) as host:
        go_live(host, seen)
        for percent in (*range(10, 25), 90, 91, 92):
            host.emit(("hall/chance", percent / 100), ("hall/reason", percent > 50, f"reason {percent}"))
        host.emit(*[("hall/occupied", state) for state in (0, 0, 1, 0, None)])
        host.emit(*[("lamp/suggest", 0.7, "someone came in")] * 2)
        suggestions = wait_for(lambda: on(seen, "results/lamp/suggest")[1:])
        assert json.loads(suggestions[0]) == {"event_type": "suggest", "chance": 70, "reason": "someone came in"}
        assert on(seen, "results/hall/occupied") == ["OFF", "ON", "OFF", "None"]
        assert on(seen, "results/hall/chance") == ["10", "90"]
        assert on(seen, "results/hall/reason") == ["reason 10", "reason 90"]
    wait_for(lambda: on(seen, "results/hall/chance") == ["10", "90", "92"])
    with publishing(mosquitto.address, every=timedelta(seconds=0.3)) as host:
        host.emit(("level", 5))
        wait_for(lambda: on(seen, "results/level"))
        host.emit(("level", 6), ("level", 7))
        wait_for(lambda: on(seen, "results/level")[-1] == "7")


def test_a_burst_gives_each_change_of_state_but_only_the_last_chance(mosquitto):
    seen = mosquitto.watch()
    with publishing(mosquitto.address) as host:
        go_live(host, seen)
        host.emit(*[(name, state) for state in (0, 1) * 30 for name in ("hall/chance", "hall/occupied")])
        wait_for(lambda: on(seen, "results/hall/occupied") == ["OFF", "ON"] * 30)
    assert on(seen, "results/hall/chance") == ["100"]


def test_a_chance_that_hardly_moves_is_sent_every_five_minutes():
    pace, sent = Pace(30), []
    for second in range(601):
        percent = 2 + second // 200
        pace.offer("lamp/turn_on", Result("share", str(percent), percent / 100))
        sent += [(second, result.payload) for _, result in pace.due(second)]
    assert sent == [(0, "2"), (300, "3"), (600, "5")]


def test_nothing_stale_is_published(mosquitto):
    seen = mosquitto.watch()
    with publishing(mosquitto.address) as host:
        host.emit(("hall/occupied", 1), ("lamp/turn_on", 0.9), ("lamp/suggest", 0.9, "long ago"), is_live=False)
        host.clock += 3600_000_000
        host.emit(("hall/occupied", 1), ("hall/occupied", 0), is_live=False)
        wait_for(lambda: on(seen, "status") == ["offline"])
        assert not any("/results/" in topic for topic, *_ in seen)
        go_live(host, seen)
        assert [own[:2] for own in seen if "/results/" in own[0]] == [
            ("hearthflow/results/hall/occupied", "OFF"),
            ("hearthflow/results/lamp/turn_on", "None"),
        ]
        host.emit(is_live=False)
        wait_for(lambda: on(seen, "status") == ["offline", "online", "offline"])


def test_a_stream_that_falls_silent_is_unavailable(mosquitto, monkeypatch):
    seen = mosquitto.watch()
    with publishing(mosquitto.address) as host:
        go_live(host, seen)
        monkeypatch.setattr("hearthflow.live.mqtt.publisher._SILENT_SECONDS", 0)
        wait_for(lambda: on(seen, "status")[-1] == "offline")
        monkeypatch.undo()
        go_live(host, seen)


def test_all_is_sent_again_after_a_birth_a_reconnect_and_a_restart(mosquitto):
    seen = mosquitto.watch()
    with publishing(mosquitto.address) as host:
        go_live(host, seen)
        host.emit(("hall/occupied", 1), ("lamp/suggest", 0.7, "once"))
        wait_for(lambda: on(seen, "results/lamp/suggest"))
        seen.clear()
        mosquitto.publish("homeassistant/status", "online")
        wait_for(lambda: on(seen, "status"))
        assert (len(configs(seen)), on(seen, "results/hall/occupied")) == (3, ["ON"])
        assert not on(seen, "results/lamp/suggest")
        mosquitto.publish("hearthflow/status", "offline", retain=True)
        wait_for(lambda: on(seen, "status") == ["online", "offline", "online"])
        mosquitto.stop()
        host.emit(("hall/occupied", 0))
        mosquitto.start()
        seen = mosquitto.watch()
        wait_for(lambda: "OFF" in on(seen, "results/hall/occupied"))
        position = json.loads(json.dumps(host.sink.position()))
    with publishing(f"{mosquitto.address}/flat", position) as host:
        host.emit()
        assert wait_for(lambda: on(seen, "flat/results/hall/occupied")) == ["OFF"]
    assert "binary_sensor.hearthflow_flat_hall_occupied" in {own["default_entity_id"] for own in configs(seen).values()}


def test_users_text_stays_text_and_names_stay_apart(mosquitto):
    names = ["a b", "a_b", "a/b", "A b", "a%20b", "#", "+", "{{ 1 + 1 }}", "кухня", "ванна", "\0\n", "../status"]
    names += ["x/" * 40_000 + "1", "x/" * 40_000 + "2"]
    seen = mosquitto.watch()
    with publishing(mosquitto.address) as host:
        host.emit(*[(name, f"{{{{ {number} }}}}" + "!" * 300) for number, name in enumerate(names)])
        go_live(host, seen)
    found = list(configs(seen).values())[1:]
    states = [on(seen, own["state_topic"].partition("/")[2]) for own in found]
    assert states == [[f"{{{{ {number} }}}}".ljust(255, "!")] for number in range(len(names))]
    assert len({own["unique_id"] for own in found}) == len(names)
    assert all(re.fullmatch(r"sensor\.hearthflow(_[a-z0-9]+)+", own["default_entity_id"]) for own in found)
    assert not any("template" in key for own in found for key in own)


def test_a_sensor_that_turns_to_words_no_longer_measures(mosquitto):
    seen = mosquitto.watch()
    with publishing(mosquitto.address) as host:
        go_live(host, seen)
        host.emit(("level", 5), ("level", "high"))
        wait_for(lambda: "high" in on(seen, "results/level"))
    assert ["state_class" in payload for topic, payload, _ in seen if "/level_" in topic] == [True, False]


def test_the_pause_switch_goes_through_the_stream(mosquitto):
    mosquitto.publish("hearthflow/pause/set", "OFF", retain=True)
    seen = mosquitto.watch()
    with publishing(mosquitto.address) as host:
        go_live(host, seen)
        mosquitto.publish("hearthflow/pause/set", "maybe")
        mosquitto.publish("hearthflow/pause/set", "ON")
        ((sender, message, _, origin),) = wait_for(lambda: host.readings)
        assert (sender.name, sender.type, message, origin) == ("hearthflow/pause", "device", "on", Origin.PERSON)
        assert (on(seen, "pause"), host.rejected) == (["OFF"], ["the pause switch takes ON or OFF"])
        host.emit(inputs=host.home.batch(datetime(2024, 1, 1), sender.name, message))
        wait_for(lambda: on(seen, "pause") == ["OFF", "ON"])
    with publishing(mosquitto.address, host.sink.position()) as host:
        host.emit()
        assert wait_for(lambda: on(seen, "pause")[2:]) == ["ON"]


def test_a_wrong_login_stops_the_stream(tmp_path):
    with (
        Mosquitto(tmp_path, login=("me", "right")) as broker,
        pytest.raises(SettingError, match="wants a login"),
        publishing(broker.address) as host,
    ):
        wait_for(host.emit)


def test_a_login_that_has_worked_is_waited_for_after_a_restart(tmp_path, caplog):
    with Mosquitto(tmp_path, login=("me", "right")) as broker:
        (tmp_path / "password").write_text("right")
        seen = broker.watch()
        with publishing(Broker(broker.address, user="me", password_file=tmp_path / "password")) as host:
            go_live(host, seen)
        with publishing(broker.address, host.sink.position()) as host:
            wait_for(lambda: host.emit() or "wants a login" in caplog.text)


def test_a_pause_switch_that_was_set_through_another_broker_is_unknown(mosquitto):
    seen, home = mosquitto.watch(), hf.Home()
    home.sensors.describe("hearthflow/pause")
    with publishing(mosquitto.address, home=home) as host:
        go_live(host, seen)
    assert on(seen, "pause") == ["None"]


@pytest.mark.parametrize(
    ("address", "settings", "cause"),
    [
        ("mqtt://127.0.0.1/My home", {}, "small letters and digits"),
        ("mqtt://127.0.0.1", {"prefix": "ha/#"}, "no discovery prefix"),
        ("mqtt://127.0.0.1", {"every": timedelta(seconds=-1)}, "every cannot be"),
    ],
)
def test_a_wrong_setting_is_named(address, settings, cause):
    with pytest.raises(SettingError, match=cause):
        MqttSink(address, **settings)
