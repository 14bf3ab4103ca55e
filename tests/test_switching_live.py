"""From a message on a real broker to a command there, and back."""

import json
import logging
import threading
from contextlib import contextmanager

import click
import pytest

import hearthflow as hf
from brokers import Mosquitto, wait_for
from hearthflow.cli import run_acting
from hearthflow.cli.run import run
from hearthflow.errors import SettingError
from hearthflow.live.mqtt import MqttFeed, MqttSink
from support import read

LAMP, PIR = "zigbee2mqtt/kitchen_lamp", "zigbee2mqtt/kitchen_pir"
LIGHT = f"{LAMP}/state"


class Eager(hf.Operator):
    """Stands in for the models, which would need days and minutes."""

    def on_event(self, event, ctx):
        if event.kind == "motion":
            ctx.emit("kitchen/occupied", event.value)
            if event.value:
                ctx.emit(f"{LIGHT}/suggest", 0.9)


class Seen:
    """The inputs that the sinks before it have had."""

    name = "seen"

    def open(self, position, host):
        self.home, self.events, self.is_live = host.home, [], False

    def write(self, step, is_live):
        self.events += self.home.events(step.inputs)
        self.is_live = is_live

    def position(self):
        return None

    def close(self):
        self.is_live = False


def sinks_for(feeds, *options):
    settings = run.make_context("run", ["feed", "--state", "state", *options]).params
    pipeline, sinks = run_acting.extend(Eager(), feeds, settings)
    assert isinstance(pipeline, Eager)
    return sinks


class House:
    def __init__(self, broker, state):
        self.broker, self.state, self.sent = broker, state, broker.watch(f"{LAMP}/set")
        broker.publish("zigbee2mqtt/bridge/state", "online", retain=True)
        broker.publish(LAMP, '{"state": "OFF", "brightness": 9}', retain=True)

    @contextmanager
    def running(self, *options):
        feed, self.seen = MqttFeed(f"{self.broker.address}/zigbee2mqtt"), Seen()
        self.seen.close()
        service = hf.Live(feed, state=self.state, tz="UTC")
        sinks = [*sinks_for([feed], *options), MqttSink(self.broker.address), self.seen]
        thread = threading.Thread(target=service.run, args=[Eager()], kwargs={"sinks": sinks})
        thread.start()
        try:
            wait_for(lambda: self.seen.is_live)
            yield
        finally:
            service.stop()
            thread.join()

    def say(self, topic, **payload):
        before = len(self.seen.events)
        self.broker.publish(topic, json.dumps(payload))
        wait_for(lambda: any(own.sensor.startswith(topic) for own in self.seen.events[before:]))

    def commands(self, count):
        wait_for(lambda: len(self.sent) >= count)
        return [json.loads(payload)["state"] for _, payload, _ in self.sent]


@pytest.fixture
def house(tmp_path, monkeypatch):
    monkeypatch.setattr("hearthflow.operators.switching.decision._TIME_TO_COME", 0)
    monkeypatch.setattr("hearthflow.live.acting.STALE_SECONDS", 600)
    with Mosquitto(tmp_path) as broker:
        yield House(broker, tmp_path / "state")


SWITCH = "--switch", LIGHT, "--dark-below", "kitchen=inf"


def test_a_light_goes_on_once_and_off_after_a_restart_and_neither_is_a_persons(house, caplog):
    with house.running():
        house.say(PIR, occupancy=True)
        house.say(PIR, occupancy=False)
    with house.running(*SWITCH):
        house.say(PIR, occupancy=True)
        assert house.commands(1) == ["ON"]
        house.say(LAMP, state="ON")
    assert "rebuilt" not in caplog.text
    for checkpoint in house.state.glob("*.checkpoint"):
        checkpoint.unlink()  # So that every suggestion is run again.
    house.broker.publish(LAMP, "", retain=True)
    with house.running(*SWITCH, "--most-an-hour", "3"):
        house.say(PIR, occupancy=False)
        assert house.commands(2) == ["ON", "OFF"]
        house.say(LAMP, state="OFF")
    origins = [event.origin for event in read(house.state).events() if event.sensor == LIGHT]
    assert [own for own in origins if own != hf.Origin.SNAPSHOT] == [hf.Origin.HEARTHFLOW] * 2


def test_nothing_is_switched_for_what_came_meanwhile_or_while_paused(house, caplog):
    caplog.set_level(logging.INFO, "hearthflow")
    with house.running(*SWITCH):
        house.say(PIR, occupancy=False)
    house.broker.publish(PIR, '{"occupancy": true}')
    pause = house.broker.watch("hearthflow/pause")
    with house.running(*SWITCH):
        assert [event.value for event in house.seen.events if event.kind == "motion"] == [1]
        wait_for(lambda: house.broker.publish("hearthflow/pause/set", "ON") or "ON" in (own[1] for own in pause))
        house.say(PIR, occupancy=False)
        house.say(PIR, occupancy=True)
    assert "switching is paused" in caplog.text
    assert f"Switching {LIGHT}" not in caplog.text
    assert house.sent == []


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        (["--dry-run"], click.UsageError, "--dry-run needs --switch"),
        (["--switch", "a", "--dark-below", "dim"], SettingError, "dark_below cannot be 'dim'"),
        (["--switch", "a", "--most-an-hour", "0"], SettingError, "most_an_hour cannot be 0"),
        (["--off-only", "a", "--hands-off", "soon"], SettingError, "hands_off"),
    ],
)
def test_a_wrong_option_is_named(options, error, cause):
    with pytest.raises(error, match=cause):
        sinks_for([], *options)
