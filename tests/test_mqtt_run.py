"""The service on a real broker, from message to entity."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import hearthflow as hf
from brokers import Mosquitto, wait_for
from commands import invoke
from hearthflow.live.acting import Acting
from hearthflow.live.mqtt import MqttFeed, MqttSink
from hearthflow.operators import DropRepeats, Normalise, Switching
from support import COMMAND, read

SECRET = "s3cret-word"


class Kept:
    name = "kept"

    def __init__(self):
        self.inputs, self.outputs, self.is_live = [], [], False

    def open(self, position, host):
        self.home = host.home

    def write(self, step, is_live):
        self.outputs += self.home.events(step.outputs)
        self.inputs += self.home.events(step.inputs)
        self.is_live = is_live

    def position(self):
        return None

    def close(self):
        pass

    def until_now(self, broker):
        """The outputs, without those of the message that marks the moment."""
        count = len(self.inputs)
        broker.publish("mark/battery", count + 2)
        wait_for(lambda: any(own[1:3] == ("mark/battery", count + 2) for own in self.inputs), 600)
        return [event for event in self.outputs if event.sensor != "mark/battery"]


@contextmanager
def serving(broker, folder, *operators, sinks=()):
    service, kept = hf.Live(MqttFeed(broker.address), state=folder), Kept()
    broker.publish("mark/battery", 50.5, retain=True)  # The clock starts with the first event.
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(service.run, hf.Pipeline(*operators), sinks=[*sinks, kept])
        try:
            wait_for(lambda: kept.is_live or running.done(), 600)
            yield kept
        finally:
            service.stop()
            kept.summary = running.result()


def test_a_restart_snapshot_is_no_news(mosquitto, tmp_path):
    with serving(mosquitto, tmp_path / "state", Normalise(), DropRepeats()) as kept:
        for topic, payload in [
            ("shed_door", {"contact": True}),
            ("shed_door", {"contact": False}),
            ("lamp", {"state": "OFF"}),
            ("lamp", {"state": "ON"}),
            ("bridge/state", {"state": "offline"}),
            ("bridge/state", {"state": "online"}),
            ("shed_door", {"contact": False}),
            ("lamp", {"state": "ON"}),
        ]:
            mosquitto.publish(f"zigbee2mqtt/{topic}", json.dumps(payload))
        door = [event.message for event in kept.until_now(mosquitto) if event.kind == "door"]
    assert door == ["closed", "open", "unavailable", "open"]  # A return from unavailable is no opening.
    assert kept.summary.turn_ons == {"zigbee2mqtt/lamp/state": 1}


def test_a_retained_message_is_not_fresh(mosquitto, tmp_path):
    pir = "node/binary_sensor/pir/state"
    mosquitto.publish(pir, "ON", retain=True)
    mosquitto.publish("node/light/hall/state", '{"state": "OFF"}', retain=True)
    with serving(mosquitto, tmp_path / "state", hf.load_pipeline("lights-online")) as kept:
        mosquitto.stop()
        mosquitto.start()
        wait_for(lambda: sum(event.sensor == "binary_sensor.pir" for event in kept.inputs) == 2)
        assert kept.until_now(mosquitto) == []
        assert [(own.value, own.origin.name) for own in kept.inputs if own.kind == "motion"] == [(1, "SNAPSHOT")] * 2
        mosquitto.publish(pir, "OFF")
        assert wait_for(lambda: kept.outputs)[0].sensor == "light.hall/turn_on"


def test_repeats_are_no_motion(mosquitto, tmp_path):
    with serving(mosquitto, tmp_path / "state", Normalise(), DropRepeats()) as kept:
        for occupancy, battery in (False, 80), (True, 80), (True, 79), (True, 79):
            mosquitto.publish("zigbee2mqtt/hall", json.dumps({"occupancy": occupancy, "battery": battery}))
        changes = [(event.kind, event.value) for event in kept.until_now(mosquitto)]
    assert changes == [("motion", 0), ("battery", 80), ("motion", 1), ("battery", 79)]


class OnChange(hf.Operator):
    def on_event(self, event, ctx):
        if event.sensor == "pir":
            ctx.emit("hall/occupied", event.value)
            ctx.emit("lamp/turn_on", 0.9)
            ctx.emit("lamp/suggest", 0.9)


@pytest.mark.parametrize("has_checkpoints", [True, False])
def test_the_sink_starts_from_the_results_that_it_has_missed(mosquitto, tmp_path, write, has_checkpoints):
    state, seen = tmp_path / "state", mosquitto.watch("hearthflow/#")
    for year, (word, payload) in enumerate([("ON", "ON"), ("OFF", "OFF")], 2100):  # New, and then back.
        log = write(f"{year}-01-01 08:00:00 pir {word}\n{year}-01-01 09:00:00 door OPEN\n")
        hf.ContinuedReplay(log, state=state, tz="UTC").run(hf.Pipeline(OnChange()))
        for checkpoint in () if has_checkpoints else state.glob("*.checkpoint"):
            checkpoint.unlink()
        seen.clear()
        with serving(mosquitto, state, OnChange(), sinks=[MqttSink(mosquitto.address)]):
            wait_for(lambda: ("hearthflow/status", "online") in [own[:2] for own in seen])
        assert {own[:2] for own in seen if "/results/" in own[0]} == {
            ("hearthflow/results/hall/occupied", payload),
            ("hearthflow/results/lamp/turn_on", "None"),
        }


def test_a_home_that_has_said_nothing_yet_is_online_and_can_be_paused(mosquitto, tmp_path, caplog):
    seen, service = mosquitto.watch("hearthflow/#"), hf.Live(MqttFeed(mosquitto.address), state=tmp_path / "state")
    sinks = [MqttSink(mosquitto.address), Acting(Switching(lights="light.hall"))]
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(service.run, "clean", tmp_path / "out.csv", sinks=sinks)
        try:
            wait_for(lambda: ("hearthflow/status", "online") in [own[:2] for own in seen], 600)
            assert "light.hall" not in caplog.text  # It is too early to miss it.
            mosquitto.publish("hearthflow/pause/set", "ON")
            wait_for(lambda: ("hearthflow/pause", "ON") in [own[:2] for own in seen])
        finally:
            service.stop()
    assert running.result().events_in == 1


def test_the_command_from_login_to_entities_and_through_a_kill(tmp_path):
    state, messages = tmp_path / "state", tmp_path / "messages.txt"

    @contextmanager
    def started():
        command = [*COMMAND, "run", broker.address, "--state", state, "--mqtt-user", "me", "--publish-every", "0"]
        environment = os.environ | {"HEARTHFLOW_MQTT_PASSWORD": SECRET}
        with messages.open("a") as file, subprocess.Popen(command, env=environment, stderr=file) as service:
            try:
                wait_for(lambda: latest("status") == "online" or service.poll() is not None, 600)
                yield service
            finally:
                service.kill()

    def latest(topic):
        return next((payload for own, payload, _ in seen[::-1] if own == f"hearthflow/{topic}"), None)

    with Mosquitto(tmp_path, login=("me", SECRET)) as broker:
        seen = broker.watch()
        broker.publish("zigbee2mqtt/hall lamp", '{"state": "OFF"}', retain=True)
        broker.publish("zigbee2mqtt/hall", '{"occupancy": false}', retain=True)
        with started():
            broker.publish("zigbee2mqtt/hall", '{"occupancy": true}')
            wait_for(lambda: latest("results/hall/occupied") == "ON", 600)
            assert 0 <= int(wait_for(lambda: latest("results/zigbee2mqtt/hall%20lamp/state/turn_on"))) <= 100
            wait_for(lambda: "motion" in (latest("results/hall/reason") or ""))  # It follows the state.
            broker.publish("hearthflow/pause/set", "ON")
            wait_for(lambda: latest("pause") == "ON")
            for number in range(20):
                broker.publish("meter", number)
        wait_for(lambda: latest("status") == "offline")
        for number in range(20, 40):
            broker.publish("meter", number)
        seen.clear()
        with started() as service:
            assert {payload for topic, payload, _ in seen if topic == "hearthflow/pause"} == {"ON"}
            assert latest("results/hall/occupied")
            service.terminate()
            assert service.wait() == 0
    events = list(read(state).events())
    assert [event.value for event in events if event.sensor == "meter"] == list(range(40))
    assert {event.sensor for event in events if "hearthflow" in event.sensor} == {"hearthflow/pause"}
    assert not any(SECRET.encode() in path.read_bytes() for path in [messages, *state.rglob("*")] if path.is_file())


@pytest.mark.parametrize(
    ("user", "options", "cause"),
    [
        ("me@", [], "refused the login of 'me'"),
        (f"me:{SECRET}@", [], "must not hold a password"),
        ("me@", ["--publish", "ha://127.0.0.1"], "address is mqtt://"),
    ],
)
def test_the_command_names_a_mistake(tmp_path, user, options, cause):
    with Mosquitto(tmp_path, login=("me", "another")) as broker:
        address, environment = broker.address.replace("//", f"//{user}"), {"HEARTHFLOW_MQTT_PASSWORD": SECRET}
        ended = invoke("run", address, "--state", tmp_path / "s", "--pipeline", "clean", *options, env=environment)
    assert (ended.exit_code, (tmp_path / "s").exists()) == (2, False)
    assert cause in ended.stderr
    assert SECRET not in ended.stderr
