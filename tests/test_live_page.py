import gc
import socket
import threading
from base64 import b64encode
from urllib.parse import urlsplit

import pytest

import hearthflow as hf
from commands import invoke
from hearthflow import operators as op
from hearthflow.engine.batch import Origin
from hearthflow.errors import SettingError
from hearthflow.live.acting import Acting
from hearthflow.live.mqtt import MqttFeed
from hearthflow.report.live import LivePage
from live_pages import SuggestsAtMotion, ask, metrics, served, wait_for_status
from live_runs import Pushed, reading, run_through, until
from support import read

TOKEN = "correct-horse-battery-staple"


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    monkeypatch.delenv("HEARTHFLOW_UI_TOKEN", raising=False)


@pytest.fixture(scope="module")
def idle():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("HEARTHFLOW_UI_TOKEN", raising=False)
        page = LivePage(0)
    with page:
        yield page


def test_metrics_give_operators_feeds_rooms_and_lights(tmp_path):
    odd = 'a "feed"\nwith\\marks'
    feed = Pushed(reading("hall_lamp", "off", "10:00:00"), reading("hall_motion", "on", "10:00:01"), name=odd)
    with served(feed, state=tmp_path, pipeline=hf.Branch(SuggestsAtMotion(), op.Occupancy())) as page:
        until(lambda: metrics(page).get(("room_occupied", "hall")))
        feed.inlet.reject("nonsense", "it is no reading")
        found = metrics(page)
    assert found["operator_events_in_total", "1", "SuggestsAtMotion"] == found["events_in_total",] == 2
    assert found["operator_seconds_total", "2", "Occupancy"] > 0 < found["operator_lag_seconds", "2", "Occupancy"]
    assert [found[name, odd] for name in ("feed_up", "feed_readings_total", "feed_rejected_total")] == [1, 2, 1]
    assert (found["room_occupied", "hall"], found["light_chance", "hall_lamp"], found["healthy",]) == (1, 0.75, 1)


def test_health_fails_while_a_feed_is_down_and_labels_wait_for_it(tmp_path):
    feed = Pushed(reading("hall_motion", "on", "10:00:00"))
    with served(feed, Pushed(name="other"), state=tmp_path, pipeline=op.Occupancy()) as page:
        until(lambda: ("room_occupied", "hall") in metrics(page))
        feed.inlet.down("the hub is off")
        assert ask(f"{page.url}healthz")[:2] == (503, "pushed is cut off: the hub is off\n")
        assert "the hub is off" in ask(page.url).text
        assert (metrics(page)["feed_up", "pushed"], metrics(page)["healthy",]) == (0, 0)
        assert ask(f"{page.url}label?room=hall&value=1", "POST").status == 409
        feed.inlet.caught_up()
        wait_for_status(page, "live")
        statuses = [ask(f"{page.url}label?{own}", "POST").status for own in ("room=hall", "room=x&value=1", "value=1")]
        assert statuses == [400, 404, 404]
        assert ask(f"{page.url}label?room=hall&value=1").status == 405


def test_health_fails_while_a_real_broker_is_stopped(tmp_path, mosquitto):
    with served(MqttFeed(mosquitto.address), state=tmp_path / "state") as page:
        wait_for_status(page, "live")
        mosquitto.stop()
        try:
            until(lambda: ask(f"{page.url}healthz").status == 503)
            assert f"{mosquitto.address}/# is cut off" in ask(f"{page.url}healthz").text
        finally:
            mosquitto.start()
        wait_for_status(page, "live")
        mosquitto.publish("zigbee2mqtt/hall", '{"occupancy": true}')
        until(lambda: metrics(page)["events_in_total",])


@pytest.mark.parametrize("where", ["operator", "sink"])
def test_health_fails_while_the_stream_is_stuck_and_presses_do_not_pile_up(tmp_path, monkeypatch, where):
    monkeypatch.setattr("hearthflow.report.live.board.STUCK_SECONDS", 0.3)
    free, is_held, feed = threading.Event(), threading.Event(), Pushed()

    def hold(place):
        if place == where:
            is_held.set()
            free.wait()

    class Sink:
        name, open, position, close = "holding", lambda *_: None, lambda _: None, lambda _: None

        def write(self, step, is_live):
            if len(step.inputs):
                hold("sink")

    monkeypatch.setattr(op.Normalise, "on_batch", lambda _, batch, ctx: (len(batch) and hold("operator")) or batch)
    with served(feed, state=tmp_path, pipeline=op.Normalise(), sinks=[Sink()]) as page:
        try:
            feed.inlet.put([reading("door", "open")])
            assert is_held.wait(60)
            if where == "sink":
                feed.inlet.put([reading("door", "closed")])
            until(lambda: ask(f"{page.url}healthz").status == 503)
            assert "It is stuck" in ask(page.url).text
            statuses = [ask(f"{page.url}pause?value=1", "POST").status for _ in range(101)]
            assert statuses == [202] * 100 + [429]
        finally:
            free.set()
        wait_for_status(page, "live")
        until(lambda: ask(f"{page.url}pause?value=0", "POST").status == 202)


def test_a_pause_is_archived_stops_switching_and_outlasts_a_restart(tmp_path):
    acting = Acting(op.Switching(lights="*", dry_run=True))
    with served(Pushed(reading("hall_lamp", "on", "10:00:00")), state=tmp_path, sinks=[acting]) as page:
        wait_for_status(page, "live")
        ask(f"{page.url}pause?value=1", "POST")
        until(lambda: metrics(page)["paused",])
        assert acting.position()["state"]["paused"]
    pause = list(read(tmp_path).events())[-1]
    assert (pause.sensor, pause.value, pause.origin) == ("hearthflow/pause", 1, Origin.PERSON)
    with served(Pushed(), state=tmp_path) as page:
        wait_for_status(page, "live")
        text = ask(page.url).text
        assert ("Resume switching" in text, "Pause switching" in text, "Already on" in text) == (True, False, True)
    run_through(state=tmp_path)  # A run without the page may have been resumed from elsewhere.
    with served(Pushed(), state=tmp_path) as page:
        wait_for_status(page, "live")
        assert "It may be paused" in ask(page.url).text


def test_a_new_page_shows_the_rooms_that_an_earlier_run_judged(tmp_path):
    run_through(reading("hall_motion", "on", "10:00:00"), state=tmp_path, pipeline=op.Occupancy())
    with served(Pushed(is_live=False), state=tmp_path, pipeline=op.Occupancy()) as page:
        wait_for_status(page, "catching up")
        text = ask(page.url).text
    assert all(own in text for own in ("Occupied", "since 10:00", "there was motion", "once it is up to date"))


def test_a_part_with_nothing_to_show_says_why(tmp_path, idle):
    assert "Starting." in ask(idle.url).text
    assert ask(f"{idle.url}healthz")[:2] == (200, "starting\n")
    with served(Pushed(), state=tmp_path) as page:
        wait_for_status(page, "live")
        text = ask(page.url).text
    reasons = "No sensor has been heard", "does not tell which rooms", "No light has been", "None, as", "has no steps"
    assert all(own in text for own in reasons)


def test_a_browser_that_never_reads_holds_up_neither_the_stream_nor_others_nor_the_end(tmp_path):
    feed = Pushed()
    with socket.socket() as deaf, served(feed, state=tmp_path) as page:
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        deaf.connect(("127.0.0.1", urlsplit(page.url).port))
        deaf.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n" * 1000)
        feed.inlet.put([reading("power", number) for number in range(500)])
        until(lambda: metrics(page).get(("events_out_total",)) == 500)


@pytest.mark.parametrize(
    ("method", "path", "headers", "status"),
    [
        ("GET", "", {"Host": "localhost:9000"}, 200),
        ("GET", "", {"Host": "[::1]:9000"}, 200),
        ("GET", "", {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "document"}, 200),
        ("GET", "", {"Sec_Fetch_Site": "same-site", "Sec_Fetch_Dest": "iframe"}, 403),
        ("GET", "metrics", {"Sec_Fetch_Site": "same-site", "Sec_Fetch_Dest": "script"}, 403),
        ("GET", "now", {"Host": "elsewhere.example", "Sec_Fetch_Site": "same-origin"}, 403),
        ("GET", "metrics", {"Host": "127.0.0.1.elsewhere.example"}, 403),
        ("GET", "", {"Host": "["}, 403),
        ("GET", "", {"X_Forwarded_For": "192.0.2.1"}, 403),
        ("POST", "pause?value=1", {"Sec_Fetch_Site": "same-site", "Sec_Fetch_Dest": "document"}, 403),
        ("POST", "pause?value=1", {"Host": "localhost:9000", "Origin": "http://localhost:9001"}, 403),
        ("POST", "pause?value=1", {"Origin": "null"}, 403),
        ("POST", "pause?value=1", {"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 409),
    ],
)
def test_only_its_own_page_gets_an_answer(idle, method, path, headers, status):
    answer = ask(idle.url + path, method, **headers)
    assert (answer.status, answer.headers["Content-Security-Policy"]) == (status, "frame-ancestors 'none'")


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0"])
def test_an_address_beyond_loopback_is_refused_without_a_token(address):
    with pytest.raises(SettingError, match="needs a token"):
        LivePage(address)


@pytest.mark.parametrize("address", ["70000", "localhost:port", f"{TOKEN}@localhost:0", f"localhost:0/?{TOKEN}", "²"])
def test_a_wrong_address_is_explained_and_not_repeated(address):
    with pytest.raises(SettingError, match="HOST:PORT") as refusal:
        LivePage(address)
    assert TOKEN not in str(refusal.value)


@pytest.mark.parametrize("text", ["", "short", f"{TOKEN}\n{TOKEN}", None])
def test_a_token_file_that_is_of_no_use_is_refused(write, tmp_path, text):
    with pytest.raises(SettingError, match="token") as refusal:
        LivePage(0, token_file=tmp_path / TOKEN if text is None else write(text))
    assert TOKEN not in str(refusal.value)


def test_a_token_from_a_file_guards_every_path(write):
    basic = f"Basic {b64encode(f'me:{TOKEN}'.encode()).decode()}"
    with LivePage("http://localhost:0/", token_file=write(f"\ufeff{TOKEN}\r\n")) as page:
        for path in "", "now", "metrics", "healthz":
            offers = "", "Bearer wrong", f"Bearer {TOKEN}x", "Basic ?é", f"Bearer {TOKEN}", basic
            assert [ask(page.url + path, Authorization=own).status for own in offers] == [401] * 4 + [200] * 2
        assert ask(f"{page.url}pause?value=1", "POST").status == 401
        assert ask(page.url, Authorization=basic, Host="hearthflow.example").status == 200
        assert ask(f"{page.url}pause?value=1", "POST", Authorization=basic, Origin="http://x.example").status == 403


def test_a_token_from_the_environment_reaches_no_message_page_or_state(tmp_path, monkeypatch, caplog, capfd):
    monkeypatch.setenv("HEARTHFLOW_UI_TOKEN", TOKEN)
    caplog.set_level("DEBUG")
    with served(Pushed(reading("door", "open", "10:00:00")), state=tmp_path) as page:
        assert ask(page.url).status == 401
        until(lambda: ask(f"{page.url}pause?value=1", "POST", Authorization=f"Bearer {TOKEN}").status == 202)
        text = ask(page.url, Authorization=f"Bearer {TOKEN}").text
    files = [path.read_bytes().decode("latin-1") for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(TOKEN in own for own in (text, page.url, caplog.text, *capfd.readouterr(), *files))


def test_a_port_in_use_is_named_before_any_work(idle, write, tmp_path):
    port = urlsplit(idle.url).port
    done = invoke("run", write(""), "--state", tmp_path / "state", "--ui-address", port)
    assert (done.exit_code, (tmp_path / "state").exists()) == (2, False)
    assert f"port {port} of 127.0.0.1: it is in use" in done.stderr


def test_a_refresh_leaves_no_garbage_for_the_collector_which_the_commands_rarely_run(tmp_path):
    with served(Pushed(reading("hall_motion", "on", "10:00:00")), state=tmp_path, pipeline=op.Occupancy()) as page:
        until(lambda: "Occupied" in ask(f"{page.url}now").text)
        gc.collect()
        gc.disable()
        try:
            for _ in range(50):
                ask(f"{page.url}now")
            assert gc.collect() < 50 * 15  # asyncio leaves seven objects for each connection.
        finally:
            gc.enable()
