"""A sensor's name in a feed can change, and pass to another. Its name in results does neither."""

import json

import pytest

import hearthflow as hf
from hearthflow.decoders.mqtt import MqttDecoder
from hearthflow.decoders.readings import Readings
from hearthflow.engine.times import HOUR
from hearthflow.live.acting import Acting
from hearthflow.operators import Switching
from live_runs import Pushed, reading, running


class Scripted:
    """Each word is a light that speaks, or a rename as OLD>NEW. It takes every command."""

    name = "scripted"

    def __init__(self, script):
        self._script, self.switched = script, []

    def read(self, position, inlet):
        inlet.caught_up()
        for word in self._script.split():
            if ">" in word:
                inlet.rename(*word.split(">"))
            else:
                inlet.put([reading(word, "off", type="light", room="hall")._replace(origin=hf.Origin.SNAPSHOT)])

    def switch(self, light, on):
        self.switched.append(light)
        return True


def names_from(feed, state):
    with running(feed, state=state) as kept:
        kept.result.result()
    return [event.sensor for event in kept.events]


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize(
    ("script", "names"),
    [
        ("a a>b b a b", ["a", "a", "a (2)", "a"]),
        ("a/state a>b a/state b/state", ["a/state", "a (2)/state", "a/state"]),
        ("a a>b a a>c a b c", ["a", "a (2)", "a (3)", "a", "a (2)"]),
        ("a d a>b b>c d>b b c", ["a", "d", "d", "a"]),
        ("a a>b a>b b a", ["a", "a", "a (2)"]),  # Zigbee2MQTT reports a rename twice.
        ("a a>b b>a a", ["a", "a"]),
        ("a b a>x b>a x>b a b a>x b>a x>b a b", ["a", "b", "b", "a", "a", "b"]),
    ],
)
def test_a_name_that_was_given_up_is_another_sensors(script, names, restarts, tmp_path):
    parts = script.split() if restarts else [script]
    assert [name for part in parts for name in names_from(Scripted(part), tmp_path)] == names


def test_lines_that_come_with_a_rename_keep_their_side_of_it(write, tmp_path):
    rename = "bridge/response/device/rename", {"data": {"from": "a", "to": "b"}}
    messages = [("a", {"battery": 1}), rename, ("b", {"battery": 2}), ("a", {"battery": 3})]
    lines = (
        json.dumps({"tst": f"2024-01-01T0{hour}:00:00Z", "topic": f"zigbee2mqtt/{topic}", "payload": payload}) + "\n"
        for hour, (topic, payload) in enumerate(messages)
    )
    with running(write("".join(lines), "capture.jsonl"), state=tmp_path / "state", lateness="0s") as kept:
        kept.wait_for(3)
    assert [event.sensor.split("/")[1] for event in kept.events] == ["a", "a", "a (2)"]


def test_a_name_that_was_given_up_does_not_go_offline_with_its_bridge():
    decoder, out = MqttDecoder(), Readings()
    for topic, payload in [
        ("a", '{"battery": 1}'),
        ("bridge/response/device/rename", '{"data": {"from": "a", "to": "b"}}'),
        ("b", '{"battery": 2}'),
        ("bridge/state", "offline"),
    ]:
        decoder.decode(f"zigbee2mqtt/{topic}", payload, out)
    assert [sender.name.split("/")[1] for sender in out.senders] == ["a", "b", "b"]


class Suggesting(hf.Operator):
    light: str

    def on_event(self, event, ctx):
        if event.sensor == "go":
            ctx.emit("hall/occupied", 1)
            ctx.emit(f"{self.light}/suggest", 0.9)


@pytest.fixture
def switched(tmp_path, monkeypatch):
    """What the feed is asked to switch when a light is suggested after the script, and after a restart."""
    monkeypatch.setattr("hearthflow.live.acting.STALE_SECONDS", 600)
    monkeypatch.setattr("hearthflow.live.service._EXPECTED_FOR", HOUR)

    def run(script, light, **settings):
        for feed in Scripted(script), Scripted("go"):
            sink = Acting(Switching(lights=light, dark_below=float("inf")))
            hf.Live(feed, state=tmp_path / "state", tz="UTC", **settings).run(Suggesting(light=light), sinks=[sink])
        return feed.switched

    return run


@pytest.mark.parametrize(
    ("script", "light", "names"),
    [
        ("a a>b b>c a", "a", ["c"]),
        ("a a>b a", "a (2)", ["a"]),
        ("a/state a>b", "a/state", ["b/state"]),
        ("a b a>b", "b", []),  # It is gone, and its name is another lamp's.
    ],
)
def test_a_light_is_switched_by_the_name_that_it_has_now(script, light, names, switched):
    assert switched(script, light) == names


@pytest.mark.parametrize(("script", "name"), [("bulb", "bulb"), ("bulb porch", "porch"), ("bulb bulb>shed", "shed")])
def test_a_light_with_an_alias_is_switched_by_the_feeds_name(script, name, switched, write, tmp_path):
    home = write('[sensors.porch]\naliases = ["bulb"]\n', "home.toml")
    assert switched(script, "porch", home=home) == [name]
    with running(feed := Pushed(), state=tmp_path / "state", home=home) as kept:
        feed.inlet.put([reading(name, "on")])
    assert [(event.sensor, event.origin) for event in kept.events] == [("porch", hf.Origin.HEARTHFLOW)]
