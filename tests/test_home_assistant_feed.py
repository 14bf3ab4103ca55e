"""The WebSocket feed against a stand-in, alone and in the service."""

import logging
import shutil
import ssl
import subprocess
from contextlib import closing
from http import HTTPStatus

import pytest

from commands import invoke
from hearthflow.errors import SettingError
from hearthflow.live.hass import HomeAssistantFeed
from hearthflow.live.hass.server import server_at
from home_assistant.fake import TOKEN, FakeHomeAssistant
from kept_inlet import following
from live_runs import running, until


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("HEARTHFLOW_HA_TOKEN", TOKEN)
    monkeypatch.delenv("SUPERVISOR_TOKEN", raising=False)
    monkeypatch.setattr("hearthflow.live.hass.feed._FIRST_PAUSE", 0.01)


@pytest.fixture
def home():
    with closing(FakeHomeAssistant()) as made:
        yield made


def feed_of(home, **settings):
    return HomeAssistantFeed(home.address, **{"history": "1d"} | settings)


def served(home, state, act=lambda feed, kept: None):
    """What the service makes of the home's history, and of what `act` does once it is live."""
    feed = feed_of(home, names_file=state / "names.json")
    with running(feed, state=state) as kept:
        until(lambda: feed._live or kept.result.done())
        act(feed, kept)
        home.set("23:00", "sensor.end", str(home.logins))
        until(lambda: any(event.sensor == "sensor.end" and event.value == home.logins for event in kept.events))
    return kept


def events_of(kept, sensor):
    return [event for event in kept.events if event.sensor == sensor]


def test_case_1_a_return_from_unavailable_is_no_turn_on(home, tmp_path):
    def act(*_):
        for clock, value in ("18:40", "off"), ("19:00", "unavailable"), ("19:30", "on"):
            home.set(clock, "light.hall", value)

    for clock, value in ("18:00", "off"), ("18:05", "on"), ("18:20", "unavailable"), ("18:21", "on"):
        home.set(clock, "light.hall", value)
    kept = served(home, tmp_path, act)
    assert kept.summary.turn_ons == {"light.hall": 1}
    assert (len(events_of(kept, "light.hall")), events_of(kept, "light.hall")[-1].value) == (7, 1)


def test_case_5_the_instant_where_history_meets_the_live_feed(home):
    home.set("11:00", "light.desk", "off")
    home.set("11:00", "binary_sensor.desk_pir", "off")
    home.before["get_states"] = lambda: home.set("12:00:00.500", "light.desk", "on")
    home.before["history/history_during_period"] = lambda: home.set("12:00:00.500", "binary_sensor.desk_pir", "on")
    with following(feed_of(home)) as kept:
        assert kept.of("light.desk") == kept.of("binary_sensor.desk_pir") == [("off", "SNAPSHOT"), ("on", "DEVICE")]


def test_case_5_a_restart_within_an_instant(home):
    home.set("11:00", "light.desk", "off")
    home.set("11:00", "binary_sensor.desk_pir", "off")
    with following(feed_of(home)) as kept:
        home.set("12:00:00.500", "light.desk", "on")
        kept.wait_for("light.desk", 2)
    home.set("12:00:00.500", "binary_sensor.desk_pir", "on")
    with following(feed_of(home), kept.position) as later:
        assert [(own.sender.name, own.origin.name) for own in later.readings] == [("binary_sensor.desk_pir", "DEVICE")]


def test_case_11_a_unit_that_changes(home, tmp_path):
    home.set("10:00", "sensor.desk_power", "240", unit_of_measurement="W")
    home.set("10:05", "sensor.desk_power", "0.25", unit_of_measurement="kW")
    kept = served(home, tmp_path, lambda *_: home.set("10:10", "sensor.desk_power", "260", unit_of_measurement="W"))
    assert [event.value for event in events_of(kept, "sensor.desk_power")] == [240, 250, 260]


def test_case_12_a_renamed_light_keeps_its_past_and_can_be_switched(home, tmp_path):
    def act(*_):
        home.rename("12:00", "light.bulb_3", "light.porch")
        home.set("13:00", "light.porch", "off")
        home.set("14:00", "light.porch", "on")

    def switch(feed, kept):
        until(lambda: kept.events)
        assert feed.switch(*kept.host.names_in_feeds("light.bulb_3"), False)
        assert until(lambda: home.asked("call_service"))[0]["target"] == {"entity_id": "light.garden"}

    home.register("light.bulb_3")
    home.set("10:00", "light.bulb_3", "off")
    home.set("11:00", "light.bulb_3", "on")
    assert served(home, tmp_path, act).summary.turn_ons == {"light.bulb_3": 2}
    home.rename("23:10", "light.porch", "light.garden")
    home.set("23:20", "light.garden", "off")
    home.set("23:30", "light.garden", "on")
    feed = feed_of(home, names_file=tmp_path / "names.json")
    with running(feed, state=tmp_path) as kept:
        until(lambda: feed._live)
        switch(feed, kept)
    assert kept.summary.turn_ons == {"light.bulb_3": 1}


def test_case_13_only_one_of_four_turn_ons_is_a_persons(home, tmp_path):
    def reach(kept, clock):
        home.set(clock, "light.hall", "off")
        until(lambda: kept.events and kept.said[-1][0] == f"{clock}:00")

    def act(feed, kept):
        home.fire("17:00", "automation_triggered", "at-sunset")
        home.set("17:00", "light.hall", "on", "at-sunset")
        reach(kept, "17:59")
        home.before["call_service"] = lambda: home.set("18:00", "light.hall", "on", "our-call", user="us")
        feed.switch("light.hall", True)
        until(lambda: len(events_of(kept, "light.hall")) == 4)
        reach(kept, "19:00")
        kept.host.expect("light.hall", True)
        home.set("19:00:07", "light.hall", "on")
        reach(kept, "19:30")
        home.set("20:00", "light.hall", "on")

    home.set("16:00", "light.hall", "off")
    turn_ons = [event for event in events_of(served(home, tmp_path, act), "light.hall") if event.value]
    assert [event.origin.name for event in turn_ons] == ["AUTOMATION", "HEARTHFLOW", "HEARTHFLOW", "DEVICE"]


def test_history_comes_in_slices_with_no_row_lost_or_doubled_at_their_edges(home):
    for hour in range(1, 13):
        home.set(f"{hour:02}:00", "sensor.a", str(hour))
    with following(feed_of(home, history="9h 30m")) as kept:
        assert kept.of("sensor.a") == [("2", "SNAPSHOT"), *((str(hour), "DEVICE") for hour in range(3, 13))]
    with following(feed_of(home, history="12h")) as kept:
        assert [int(value) for value, _ in kept.of("sensor.a")] == list(range(1, 13))
    assert len(home.asked("history/history_during_period")) == 4 + 5


def test_what_a_gap_holds_beside_history_is_a_snapshot(home):
    def meanwhile():
        home.set("11:00", "light.unrecorded", "on")
        home.remove("11:01", "light.gone")
        home.set("11:02", "light.hall", "on")

    home.unrecorded.add("light.unrecorded")
    for entity in "light.unrecorded", "light.gone", "light.hall":
        home.set("10:00", entity, "off")
    with following(feed_of(home)) as kept:
        home.before["get_config"] = meanwhile
        home.hang_up()
        kept.wait(lambda: kept.catch_ups == 2)
    assert len(kept.causes) == 1
    assert kept.of("light.unrecorded") == [("off", "SNAPSHOT"), ("on", "SNAPSHOT")]
    assert kept.of("light.gone") == [("off", "SNAPSHOT"), (None, "SNAPSHOT")]
    assert kept.of("light.hall") == [("off", "SNAPSHOT"), ("on", "DEVICE")]


def test_a_home_without_history_is_read_from_now_on(home, caplog):
    home.refused.add("history/history_during_period")
    home.set("10:00", "light.hall", "on")
    with following(feed_of(home)) as kept:
        home.set("10:01", "light.hall", "on", brightness=3)
        home.set("10:02", "light.hall", "off", user="someone")
        assert kept.wait_for("light.hall", 2) == [("on", "SNAPSHOT"), ("off", "PERSON")]
    assert "gave no history" in caplog.text


def test_it_waits_until_home_assistant_has_started(home):
    home.config["state"] = "NOT_RUNNING"
    with following(feed_of(home), live=False) as kept:
        kept.wait(lambda: home.logins > 2)
        assert (kept.causes, kept.readings) == (["Home Assistant is starting or stopping"], [])
        home.config["state"] = "RUNNING"
        kept.wait(lambda: kept.is_live)


def test_a_clock_that_is_set_back_loses_nothing(home):
    home.set("10:00", "sensor.a", "1")
    with following(feed_of(home)) as kept:
        home.set("09:00", "sensor.a", "2")
        assert kept.wait_for("sensor.a", 2)[-1] == ("2", "DEVICE")


def test_rooms_kinds_and_own_entities_come_from_the_registries(home):
    home.devices = [{"id": "strip", "area_id": "study"}, {"id": "socket", "parent_device_id": "strip"}]
    home.register("switch.a", device_id="socket")
    home.register("switch.b", device_id="strip", area_id="hall", entity_category="config")
    home.register("sensor.renamed_by_the_user", platform="mqtt", unique_id="hearthflow-hall_chance")
    entities = "switch.a", "switch.b", "sensor.renamed_by_the_user", "switch.hearthflow_pause"
    for entity in entities:
        home.set("10:00", entity, "on", device_class="outlet")
    with following(feed_of(home)) as kept:
        for entity in reversed(entities):
            home.set("10:01", entity, "off", device_class="outlet")
        kept.wait_for("switch.a", 2)
    assert {own.sender[:3] for own in kept.readings} == {
        ("zone.home", "", None),
        ("switch.a", "outlet", "study"),
        ("switch.b", "device", "hall"),
    }


def test_a_large_frame_is_read_and_a_damaged_event_rejected(home):
    home.set("10:00", "weather.home", "sunny", forecast="x" * 5_000_000)
    with following(feed_of(home)) as kept:
        home.fire("10:01", "state_changed", entity_id="light.hall")
        home.set("10:02", "weather.home", "rainy")
        assert dict(kept.wait_for("weather.home", 2)).keys() == {"sunny", "rainy"}
    assert (kept.rejected, kept.causes) == (["not an event of Home Assistant"], [])


def test_the_socket_is_read_while_the_stream_is_stalled_and_an_overflow_comes_from_history(home, monkeypatch):
    monkeypatch.setattr("hearthflow.live.hass.connection.MAX_WAITING_EVENTS", 50)
    feed = feed_of(home)
    with following(feed) as kept:
        kept.has_room.clear()
        for number in range(300):
            home.set(f"10:00:00.{number:03}", "sensor.a", str(number))
            until(lambda: kept.is_stalled)
        until(lambda: feed._live._lost)
        kept.has_room.set()
        assert [int(value) for value, _ in kept.wait_for("sensor.a", 300)] == list(range(300))
    assert "50 events were waiting" in kept.causes[0]


def test_a_command_is_not_kept_for_later_and_a_refusal_is_reported(home, caplog):
    home.set("10:00", "switch.lamp", "off")
    home.refused.add("call_service")
    feed = feed_of(home)
    with following(feed) as kept:
        home.config["state"] = "STOPPING"
        home.hang_up()
        kept.wait(lambda: kept.causes)
        assert feed.switch("switch.lamp", True)
        home.config["state"] = "RUNNING"
        kept.wait(lambda: kept.is_live)
        assert feed.switch("switch.lamp", False)
        until(lambda: "did not switch switch.lamp: Unknown command." in caplog.text)
    assert [(call["domain"], call["service"]) for call in home.asked("call_service")] == [("switch", "turn_off")]


def test_a_bad_token_is_tried_once_and_never_shown(home, write, tmp_path):
    done = invoke("run", home.address, "--ha-token-file", write("wrong-secret\n"), "--state", tmp_path / "state")
    assert (done.exit_code != 0, home.logins) == (True, 1)
    assert "refused the token" in done.stderr
    assert not {"wrong-secret", "Traceback"} & set(done.stderr.split())


def test_the_token_is_in_no_log_and_no_state(home, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    served(home, tmp_path)
    logged = [record.getMessage() for record in caplog.records if record.name != "websockets.server"]
    assert "is live" in str(logged)
    assert TOKEN not in str(logged) + repr(server_at(home.address))
    assert not any(TOKEN.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("address", "url"),
    [
        ("ha://home.local/", "ws://home.local:8123/api/websocket"),
        ("has://home.example", "wss://home.example:443/api/websocket"),
        ("ha://[::1]:80/hub/api/websocket", "ws://[::1]:80/hub/api/websocket"),
        ("ha://supervisor", "ws://supervisor:80/core/websocket"),
    ],
)
def test_an_address_and_its_token(address, url, monkeypatch):
    monkeypatch.setenv("SUPERVISOR_TOKEN", "the-add-ons")
    server = server_at(address)
    assert (server.url, server.token) == (url, "the-add-ons" if "supervisor" in url else TOKEN)


@pytest.mark.parametrize(
    ("address", "settings", "cause"),
    [
        ("ha://", {}, "as ha://HOST"),
        ("ha://127.0.0.1:secret", {}, "as ha://HOST"),
        ("ha://secret@127.0.0.1", {}, "token belongs in HEARTHFLOW_HA_TOKEN"),
        ("ha://127.0.0.1?token=secret", {}, "token belongs in HEARTHFLOW_HA_TOKEN"),
        ("ha://127.0.0.1/secret", {}, "ends in /websocket"),
        ("ha://127.0.0.1", {"token_file": "secret"}, "No such file"),
        ("ha://127.0.0.1", {"token_file": __file__}, "token and nothing else"),
        ("ha://127.0.0.1", {"ca_file": __file__}, "not encrypted"),
        ("has://127.0.0.1", {"ca_file": __file__}, "no PEM certificate"),
        ("ha://127.0.0.1", {"history": "long"}, "not a duration"),
    ],
)
def test_a_wrong_setting_is_named(address, settings, cause):
    with pytest.raises(SettingError, match=cause) as raised:
        HomeAssistantFeed(address, **settings)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("typed", ['"{}"', "'{}'\r", " {} "])
def test_a_token_as_people_paste_it(monkeypatch, typed):
    monkeypatch.setenv("HEARTHFLOW_HA_TOKEN", typed.format(TOKEN))
    assert server_at("ha://127.0.0.1").token == TOKEN


def test_a_missing_token_is_explained(monkeypatch):
    monkeypatch.delenv("HEARTHFLOW_HA_TOKEN")
    with pytest.raises(SettingError, match="long-lived access token"):
        HomeAssistantFeed("ha://127.0.0.1")


def test_a_redirect_is_not_followed(home):
    def redirect(connection, _):
        response = connection.respond(HTTPStatus.FOUND, "")
        response.headers["Location"] = f"ws://127.0.0.1:{home.port}/api/websocket"
        return response

    with closing(FakeHomeAssistant(process_request=redirect)) as other, pytest.raises(SettingError, match="redirect"):
        following(feed_of(other)).__enter__()
    assert home.logins == 0


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_tls_needs_a_trusted_certificate(home, tmp_path):
    pem = tmp_path / "server.pem"
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=home -addext"
    subprocess.run([*making.split(), "subjectAltName=IP:127.0.0.1", "-keyout", pem, "-out", pem], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with closing(FakeHomeAssistant(ssl=context)) as secure:
        with following(HomeAssistantFeed(f"has://127.0.0.1:{secure.port}", ca_file=pem, history="1h")) as kept:
            assert kept.of("zone.home") == [("0", "SNAPSHOT")]
        with pytest.raises(SettingError, match="is not trusted"):
            following(HomeAssistantFeed(f"has://127.0.0.1:{secure.port}")).__enter__()
        with following(HomeAssistantFeed(f"has://127.0.0.1:{secure.port}"), kept.position, live=False) as later:
            assert "is not trusted" in until(lambda: later.causes)[0]  # As before a machine's clock is set.
        with following(HomeAssistantFeed(secure.address), live=False) as plain:
            until(lambda: any("use has://" in cause for cause in plain.causes))
        assert secure.logins == 1


def test_an_address_from_the_browser_is_explained(tmp_path):
    assert "as ha://HOST" in invoke("run", "http://127.0.0.1:8123", "--state", tmp_path).stderr
