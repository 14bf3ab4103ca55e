"""Against a real Home Assistant and a real broker, on loopback. Each test has entities of its own."""

import os
import shutil
import socket
import subprocess
from contextlib import closing

import pytest

from hearthflow.errors import SettingError
from hearthflow.live.hass import HomeAssistantFeed, RecorderFeed
from home_assistant.inlet import following, until
from home_assistant.real import INSTALLED, Cable, RealHomeAssistant, free_port

BROKER = shutil.which("mosquitto", path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
pytestmark = pytest.mark.skipif(
    not (os.environ.get("CI") or (BROKER and (INSTALLED / "ready").exists())),
    reason="it needs mosquitto, and the Home Assistant that `make home-assistant` installs",
)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def broker_port():
    port = free_port()
    with subprocess.Popen([BROKER, "-p", str(port)], stderr=subprocess.DEVNULL) as broker:  # On loopback only.
        try:
            until(lambda: is_listening(port))
            yield port
        finally:
            broker.terminate()


@pytest.fixture(scope="module")
def running(tmp_path_factory, broker_port):
    home = RealHomeAssistant(tmp_path_factory.mktemp("home-assistant"), broker_port)
    try:
        home.start()
        yield home
    finally:
        home.stop()


@pytest.fixture
def home(running, monkeypatch):
    monkeypatch.setenv("HEARTHFLOW_HA_TOKEN", running.tokens["admin"])
    return running


def dusk(home):
    """An automation that the clock sets off then turns the porch light on."""
    home.turn("input_boolean.dusk", "on")
    until(lambda: home.states()["light.porch"] == "on")


def test_the_first_start_reads_history_with_rooms_units_and_origins(home):
    room = home.ask("config/area_registry/create", name="Guest room")["area_id"]
    home.ask("config/entity_registry/update", entity_id="light.porch", area_id=room)
    for value, unit in ("240", "W"), ("0.25", "kW"), ("260", "W"):
        home.set("sensor.desk_power", value, unit_of_measurement=unit, device_class="power")
    dusk(home)
    home.turn("light.porch", "off")
    with following(HomeAssistantFeed(home.address)) as kept:
        history = kept.readings[: kept.live_from]
    assert kept.time_zone == "Europe/Berlin"
    assert [own.time for own in history] == sorted(own.time for own in history)
    assert kept.of("light.porch")[0][1] == "SNAPSHOT"
    assert kept.of("light.porch")[-2:] == [("on", "AUTOMATION"), ("off", "PERSON")]
    assert kept.sender("light.porch").room == "guest_room"
    power = [(own.message, own.sender.unit) for own in history if own.sender.type == "power"]
    assert power == [("240", "W"), ("0.25", "kW"), ("260", "W")]


def test_the_gap_is_filled_once_after_a_reconnect_and_after_a_restart(home):
    def count(*numbers):
        for number in numbers:
            home.set("sensor.count", str(number))

    with closing(Cable(home.port)) as cable:
        with following(HomeAssistantFeed(cable.address)) as kept:
            count(0, 1)
            kept.wait_for("sensor.count", 2)
            cable.pull()
            count(2, 3, 4)  # The recorder has not committed these when the feed is back.
            cable.is_plugged = True
            count(*range(5, 120))  # And these race with its return.
            kept.wait(lambda: kept.catch_ups == 2 and kept.of("sensor.count")[-1][0] == "119")
        count(120, 121)
        with following(HomeAssistantFeed(cable.address), kept.position) as later:
            count(122)
            later.wait_for("sensor.count", 3)
    values, origins = zip(*kept.of("sensor.count"), *later.of("sensor.count"), strict=True)
    assert list(map(int, values)) == list(range(123))
    assert "SNAPSHOT" not in origins[1:]
    assert {own.origin.name for own in later.readings if own.sender.name != "sensor.count"} == {"SNAPSHOT"}


@pytest.mark.parametrize("account", ["admin", "user"])
def test_it_switches_and_tells_its_own_changes_from_people_and_automations(home, monkeypatch, account):
    monkeypatch.setenv("HEARTHFLOW_HA_TOKEN", home.tokens[account])
    feed = HomeAssistantFeed(home.address)
    with following(feed) as kept:
        before = len(kept.of("light.porch"))
        assert feed.switch("light.porch", True)
        assert not feed.switch("zigbee2mqtt/lamp/state", True)
        kept.wait_for("light.porch", before + 1)
        home.turn("light.porch", "off")
        dusk(home)
        assert feed.switch("light.porch", False)
        assert kept.wait_for("light.porch", before + 4)[before:] == [
            ("on", "HEARTHFLOW"),
            ("off", "PERSON"),
            ("on", "AUTOMATION"),
            ("off", "HEARTHFLOW"),
        ]


def test_renames_are_followed_also_while_stopped(home, tmp_path):
    def rename(old, new):
        home.ask("config/entity_registry/update", entity_id=old, new_entity_id=new)
        until(lambda: home.states().get(new) == "off")

    with following(HomeAssistantFeed(home.address, names_file=tmp_path / "names.json")) as kept:
        rename("light.bulb_3", "light.shed")
        kept.wait(lambda: kept.of("light.shed"))
    assert kept.renames == [("light.bulb_3", "light.shed")]
    assert None not in dict(kept.of("light.bulb_3"))
    rename("light.shed", "light.barn")
    with following(HomeAssistantFeed(home.address, names_file=tmp_path / "names.json"), kept.position) as later:
        assert later.renames == [("light.shed", "light.barn")]
        assert later.of("light.barn")[-1][0] == "off"


def test_a_bad_token_is_refused(home, monkeypatch):
    monkeypatch.setenv("HEARTHFLOW_HA_TOKEN", "wrong")
    with pytest.raises(SettingError, match="refused the token"), following(HomeAssistantFeed(home.address)):
        pass


def test_the_recorder_is_read_as_it_grows(home):
    with following(RecorderFeed(home.database)) as kept:
        home.set("sensor.hearthflow_hall_chance", "12")
        home.ask("config/entity_registry/update", entity_id="light.shelf", new_entity_id="light.bookcase")
        dusk(home)
        home.turn("light.porch", "off")
        home.set("sensor.shelf", "3.5", unit_of_measurement="lx")
        kept.wait_for("sensor.shelf", 1)
    assert kept.of("light.porch")[-2:] == [("on", "AUTOMATION"), ("off", "PERSON")]
    assert (kept.sender("sensor.shelf").unit, kept.of("sensor.hearthflow_hall_chance")) == ("lx", [])
    assert kept.renames[-1] == ("light.shelf", "light.bookcase")


def test_both_feeds_outlast_a_restart_of_home_assistant(home):
    with following(HomeAssistantFeed(home.address)) as api, following(RecorderFeed(home.database)) as recorder:
        home.set("light.attic", "off")
        api.wait_for("light.attic", 1)
        home.stop()
        api.wait(lambda: not api.is_live)
        home.start()
        home.set("light.attic", "on")  # Nobody knows when it came on.
        home.set("light.attic", "off")
        for kept in api, recorder:
            kept.wait(lambda kept=kept: [value for value, _ in kept.of("light.attic") if value] == ["off", "on", "off"])
            assert ("on", "SNAPSHOT") in kept.of("light.attic")
            assert kept.of("light.attic")[-1] == ("off", "PERSON")
