"""Against a real Home Assistant and a real broker, on loopback. Each test has entities of its own."""

import json
import os
import subprocess
import time
from contextlib import closing

import pytest

from brokers import PROGRAM, Mosquitto, wait_for
from hearthflow.errors import SettingError
from hearthflow.live.hass import HomeAssistantFeed, RecorderFeed
from home_assistant.real import INSTALLED, Cable, RealHomeAssistant
from kept_inlet import following
from live_runs import running, until
from support import COMMAND, read, run

COMPILING = 600  # Seconds, for a first run on a loaded machine.
pytestmark = pytest.mark.skipif(
    not (os.environ.get("CI") or (PROGRAM and (INSTALLED / "ready").exists())),
    reason="it needs mosquitto, and the Home Assistant that `make home-assistant` installs",
)


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    assert PROGRAM, "mosquitto is not installed"
    with Mosquitto(tmp_path_factory.mktemp("broker")) as made:
        yield made


@pytest.fixture(scope="module")
def started(tmp_path_factory, broker):
    home = RealHomeAssistant(tmp_path_factory.mktemp("home-assistant"), broker.port)
    home.start()
    yield home
    home.stop()


@pytest.fixture
def home(started, monkeypatch):
    monkeypatch.setenv("HEARTHFLOW_HA_TOKEN", started.tokens["admin"])
    return started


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
        history = kept.history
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
    assert len(later.readings) == 3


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


def test_someone_who_undoes_a_command_at_the_wall_at_once_is_not_taken_for_hearthflow(home, broker):
    relay = {
        "default_entity_id": "switch.relay",
        "state_topic": "relay",
        "command_topic": "relay",
        "unique_id": "relay",
    }
    broker.publish("relay", "OFF", retain=True)
    broker.publish("homeassistant/switch/relay/config", json.dumps(relay), retain=True)
    until(lambda: home.states().get("switch.relay") == "off")
    feed = HomeAssistantFeed(home.address)
    with following(feed) as kept:
        before = len(kept.of("switch.relay"))
        feed.switch("switch.relay", True)
        kept.wait_for("switch.relay", before + 1)
        for state in "OFF", "ON":
            broker.publish("relay", state)
        assert kept.wait_for("switch.relay", before + 3)[before:] == [
            ("on", "HEARTHFLOW"),
            ("off", "DEVICE"),
            ("on", "DEVICE"),
        ]


def test_someone_who_dims_a_light_is_heard(home):
    with following(HomeAssistantFeed(home.address)) as kept:
        for state, brightness in ("off", 0), ("on", 200), ("on", 50), ("off", 0):
            home.set("light.dimmer", state, brightness=brightness)
        assert kept.wait_for("light.dimmer", 4)[1:] == [("on", "PERSON"), ("on", "PERSON"), ("off", "PERSON")]
        times = [own.time for own in kept.readings if own.sender.name == "light.dimmer"]
    assert times == sorted(set(times))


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


def test_a_state_from_the_recorder_goes_on_with_the_api_and_has_nothing_twice(home, tmp_path):
    def sent(kept):
        return [event.value for event in kept.events if event.sensor == "sensor.carried"]

    for number in range(3):
        home.set("sensor.carried", str(number))
    with following(HomeAssistantFeed(home.address)):  # It waits for the recorder's commit.
        done = run("replay", home.database, "--state", tmp_path, "--pipeline", "clean", "--tz", "Europe/Berlin")
    assert done.returncode == 0, done.stderr
    home.set("sensor.carried", "3")
    with running(HomeAssistantFeed(home.address), state=tmp_path, pipeline="clean", tz=None) as kept:
        home.set("sensor.carried", "4")
        until(lambda: 4 in sent(kept))
    assert [event.value for event in read(tmp_path).events() if event.sensor == "sensor.carried"] == [0, 1, 2, 3, 4]


def test_results_appear_by_discovery_and_are_not_read_back(home, broker, tmp_path):
    def shows(entity, *states):
        assert service.poll() is None
        time.sleep(0.2)  # Home Assistant shares the cores.
        return home.states().get(entity) in states

    def has_chance():
        """Each change of a sensor brings a new chance."""
        home.set("binary_sensor.hall_motion", "off", device_class="motion")
        home.set("binary_sensor.hall_motion", "on", device_class="motion")
        return shows("sensor.hearthflow_light_stairs_turn_on", *map(str, range(101)))

    command = [*COMMAND, "run", home.address, "--state", tmp_path, "--publish", broker.address, "--json"]
    with subprocess.Popen([*command, "--publish-every", "0"], stdout=subprocess.PIPE) as service:
        try:
            wait_for(lambda: shows("switch.hearthflow_pause", "off"), COMPILING)
            wait_for(has_chance, COMPILING)
            until(lambda: shows("binary_sensor.hearthflow_hall_occupied", "on"))
            until(lambda: shows("event.hearthflow_light_stairs_suggest", "unknown"))
            home.turn("switch.hearthflow_pause", "on")
            until(lambda: shows("switch.hearthflow_pause", "on"))
        finally:
            service.terminate()
        summary = json.loads(service.communicate()[0])
    until(lambda: home.states()["binary_sensor.hearthflow_hall_occupied"] == "unavailable")
    assert (service.returncode, summary["rejected"]) == (0, 0)
    archived = {event.sensor for event in read(tmp_path).events()}
    assert "binary_sensor.hall_motion" in archived
    assert not [name for name in archived if ".hearthflow_" in name]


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
