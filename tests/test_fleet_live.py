"""The live fleet on worker processes, with a real broker."""

import json
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

import hearthflow as hf
from brokers import Mosquitto
from hearthflow.errors import SettingError, StateError
from hearthflow.fleet.live.lines import Line, Lines
from hearthflow.fleet.live.orders import Orders
from hearthflow.fleet.live.remote import Process
from hearthflow.live.folder import new_claim
from hearthflow.live.inlets import QueueInlet
from hearthflow.live.mqtt import MqttFeed
from live_fleets import Summing, Talk, assert_whole, manifest_of, notes_in
from live_runs import PATIENCE, Pushed, until


@pytest.fixture
def broker(tmp_path, monkeypatch):
    monkeypatch.setattr("hearthflow.fleet.live.fleet._POLL_SECONDS", 0.05)
    with Mosquitto(tmp_path) as broker:
        yield broker


@contextmanager
def running(broker, folder, names, pipeline=None, sinks=None, **settings):
    settings = {"tz": "UTC", "results": "csv", "workers": 1} | settings
    fleet = hf.LiveFleet(manifest_of(folder, names), broker.address, state=folder / "state", **settings)
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(fleet.run, pipeline or Summing(notes=str(folder)), sinks=sinks)
        try:
            until(lambda: result.done() or all(own.status in ("live", "failed") for own in fleet.status().values()))
            assert not result.done() or result.result()  # Its error, and no wait for what cannot come.
            yield fleet
        finally:
            fleet.stop()
            fleet.summary = result.result(PATIENCE)


def pid_of(folder, home):
    return int(until(lambda: notes_in(folder).get(home))[0])


def test_each_home_gets_its_own_events_and_gives_what_its_archive_gives(broker, tmp_path):
    names, talk = ["1", "10", "a b", "c"], Talk(broker)
    seen = broker.watch("homes/+/hearthflow/#")
    with running(broker, tmp_path, names, workers=2, heartbeat="1s") as fleet:
        broker.publish("homes/other/meter", "1")
        for _ in range(5):
            talk.to(names)
        until(lambda: sum(topic.endswith("quiet") for topic, *_ in seen) >= len(names))  # A timer, with no event.
        with pytest.raises(StateError, match="in use by another"):
            hf.Live(Pushed(), state=tmp_path / "state/c").run("clean")
        with pytest.raises(StateError, match="in use by another"):
            hf.LiveFleet(tmp_path / "homes.csv", broker.address, state=tmp_path / "state").run("clean")
    assert_whole(tmp_path, talk)
    assert len({pid_of(tmp_path, name) for name in names}) == 2
    assert {own[:3] for own in fleet.summary.homes.values()} == {("stopped", "", 5)}
    sums = [json.loads(payload)["value"] for topic, payload, _ in seen if topic == "homes/10/hearthflow/sum"]
    assert sums[-1] == sum(talk.said["10"])

    talk.to(names)  # The broker keeps these. One home then goes on alone, and the others in a new fleet.
    alone = hf.Live(MqttFeed(broker.address, prefix="homes/c"), state=tmp_path / "state/c")
    with ThreadPoolExecutor(1) as pool, running(broker, tmp_path, names[:-1]):
        result = pool.submit(alone.run, Summing(notes=str(tmp_path)), tmp_path / "state/c/results.csv")
        until(lambda: str(sum(talk.said["c"])) in (tmp_path / "state/c/results.csv").read_text().split(","))
        alone.stop()
        result.result()
    assert_whole(tmp_path, talk)


def test_a_worker_that_comes_back_to_life_can_no_longer_write(broker, tmp_path, monkeypatch):
    names, talk, spared = ["a", "b"], Talk(broker), []
    kill = Process.kill
    monkeypatch.setattr(Process, "kill", lambda worker: spared.append(worker))  # As if it were out of reach.
    try:
        with running(broker, tmp_path, names, patience="3s", checkpoint_every="1s", heartbeat="1s") as fleet:
            talk.to(names)
            stale = pid_of(tmp_path, "a")
            os.kill(stale, signal.SIGSTOP)
            talk.to(names)  # They wait in its sockets, and it will archive them when it wakes.
            until(lambda: pid_of(tmp_path, "a") != stale and pid_of(tmp_path, "b") != stale)
            talk.to(names)
            os.kill(stale, signal.SIGCONT)
            failed = {}
            while len(failed) < len(names):
                talk.to(names)
                changes = spared[0].ask(Orders([], stop=False)).result(PATIENCE).changes
                failed |= {name: own.cause for name, own in changes.items() if own.status == "failed"}
                time.sleep(0.2)
            talk.to(names)
            talk.wait_until_heard(tmp_path)
    finally:
        for worker in spared:
            kill(worker)
    assert all(str(tmp_path / "state") in cause for cause in failed.values())
    assert fleet.summary.workers_lost == 1
    assert_whole(tmp_path, talk)


def test_a_failing_home_fails_alone_loses_nothing_and_is_tried_again(broker, tmp_path, caplog):
    names, talk = ["good", "raises", "locked out"], Talk(broker)
    (tmp_path / "state").mkdir()
    (tmp_path / "state/locked out").write_text("")
    (tmp_path / "raises.fault").write_text("exec('import asyncio; raise asyncio.CancelledError')")  # No `Exception`.
    with running(broker, tmp_path, names, retry="1s") as fleet:
        talk.to(names[:2])
        until(lambda: "raises has failed" in caplog.text)
        broker.publish("homes/good/meter", b"\xff")
        talk.to(names[:2])
        until(lambda: fleet.status()["good"][2::2] == (2, 1))
        (tmp_path / "raises.fault").unlink()
        talk.wait_until_heard(tmp_path)
    assert "CancelledError" in caplog.text
    assert "good: Rejected from" in caplog.text
    assert caplog.text.count("locked out has failed") == 1
    assert list(fleet.summary.failed) == ["locked out"]
    assert_whole(tmp_path, talk)


@pytest.mark.parametrize(
    ("fault", "cause", "lost"), [("os._exit(1)", "3 workers in a row", 3), ("time.sleep(999)", "did not end", 1)]
)
def test_a_home_that_takes_its_worker_down_is_left_out(fault, cause, lost, broker, tmp_path):
    names, talk = ["good", "bad"], Talk(broker)
    (tmp_path / "bad.fault").write_text(fault)
    with running(broker, tmp_path, names, longest_turn="8s" if lost == 1 else "1h") as fleet:
        talk.to(names[:1])
        broker.publish("homes/bad/meter", '{"bad": 1}')
        until(lambda: fleet.status()["bad"].status == "failed")
        talk.to(names[:1])
        talk.wait_until_heard(tmp_path)
    assert cause in fleet.summary.failed["bad"]
    assert fleet.summary.workers_lost == lost
    assert_whole(tmp_path, talk)


def test_homes_outlast_the_brokers_restart_and_have_their_own_sinks_zones_and_files(broker, tmp_path):
    class Logging:
        name = "mine"

        def __init__(self, home):
            self.path = Path(tmp_path, f"{home}.seen")

        def open(self, position, host):
            self.home = host.home

        def write(self, step, is_live):
            for event in self.home.events(step.inputs):
                self.path.write_text(f"{event.sensor} {event.room} {event.time:%z}")

        position = close = lambda self: None

    (tmp_path / "a.toml").write_text('[sensors."meter/a"]\nroom = "attic"\n')
    (tmp_path / "any.toml").write_text('[sensors."meter/b"]\nroom = "shed"\n')
    rows, talk = ["a,homes/a,Asia/Tokyo,a.toml", "b,homes/b,,"], Talk(broker)
    with running(broker, tmp_path, rows, sinks=lambda home: [Logging(home)], home=tmp_path / "any.toml") as fleet:
        broker.stop()
        until(lambda: {own.status for own in fleet.status().values()} == {"down"})
        broker.start()
        talk.to("ab")
        talk.wait_until_heard(tmp_path)
    seen = [(tmp_path / f"{home}.seen").read_text() for home in "ab"]
    assert seen == ["meter/a attic +0900", "meter/b shed +0000"]


def test_a_worker_that_is_lost_during_the_stop_leaves_no_home_live(broker, tmp_path, caplog):
    with running(broker, tmp_path, ["a"], patience="2s") as fleet:
        Talk(broker).to("a")
        os.kill(pid_of(tmp_path, "a"), signal.SIGSTOP)
    assert (fleet.summary.homes["a"].status, fleet.summary.workers_lost) == ("stopped", 1)
    assert "at the next start" in caplog.text


def test_a_stop_before_the_workers_have_started_is_an_ordinary_stop(broker, tmp_path):
    fleet = hf.LiveFleet(manifest_of(tmp_path, ["a"]), broker.address, state=tmp_path / "state")
    fleet.stop()
    summary = fleet.run("clean")
    assert (summary.homes["a"].status, summary.workers_lost) == ("stopped", 0)


def test_workers_that_die_as_they_start_stop_the_fleet(broker, tmp_path, monkeypatch):
    monkeypatch.setattr("sys.executable", "false")
    with pytest.raises(hf.HearthflowError, match="3 workers in a row have not started"):
        hf.LiveFleet(manifest_of(tmp_path, ["a"]), broker.address, state=tmp_path / "state").run("clean")


def test_a_worker_that_does_not_see_the_state_folder_stops_the_fleet(broker, tmp_path, monkeypatch):
    start = Process.__init__
    monkeypatch.setattr(Process, "__init__", lambda own, job, trace: start(own, job, tmp_path / "elsewhere/.live/0"))
    with pytest.raises(hf.HearthflowError, match="a folder that every node has mounted"):
        hf.LiveFleet(manifest_of(tmp_path, ["a"]), broker.address, state=tmp_path / "state").run("clean")


def test_a_flood_in_one_home_waits_and_holds_up_no_other(broker, tmp_path, monkeypatch):
    monkeypatch.setattr("hearthflow.live.inlets.MOST_QUEUED", 3)
    lines, homes, failures = Lines(), {}, []
    for name in "ab":
        feed, inlet = MqttFeed(broker.address, prefix=name), QueueInlet(name, 0, threading.Event(), lambda: None)
        (tmp_path / name).mkdir()
        homes[name] = Line(feed, None, inlet, new_claim(tmp_path / name), failures.append)
        lines.add(homes[name])

    def heard(name, count):
        inlet, numbers = homes[name].inlet, []
        while len(numbers) < count:
            until(lambda: inlet.queue)
            numbers += [own.message for own in inlet.take().readings]
        return numbers

    until(lambda: all(line.inlet.is_live for line in homes.values()))
    for number in range(50):
        broker.publish("a/meter", number)
    broker.publish("b/meter", 7)
    assert heard("b", 1) == ["7"]
    assert homes["a"].inlet.health().queued < 50
    assert heard("a", 50) == [*map(str, range(50))]
    for line in homes.values():
        lines.drop(line)
        assert line.has_ended.wait(PATIENCE)
    assert not failures


@pytest.mark.parametrize(
    ("rows", "settings", "cause"),
    [
        (["a,homes", "b,homes/b"], {}, "also covers 'b'"),
        (["a,homes/a", "b,homes/a/"], {}, "also covers"),
        (["flat a", "Flat A", "b"], {}, "'flat a', 'Flat A' are too alike"),
        (["a,homes/+"], {}, "is no topic prefix"),
        (["a,$share/all/homes"], {}, "is the broker's"),
        (["a,homes/a", "b,"], {}, "gives 'b' no topic prefix"),
        (["a"], {"state": "s3://bucket/state"}, "needs the path of a folder"),
        (["a"], {"broker": "mqtt://127.0.0.1/homes/#"}, "with no topic"),
        (["a"], {"workers": 0}, "workers"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_starts(rows, settings, cause, tmp_path):
    with pytest.raises(SettingError, match=cause):
        hf.LiveFleet(manifest_of(tmp_path, rows), **{"broker": "mqtt://127.0.0.1", "state": tmp_path / "s"} | settings)
    assert not (tmp_path / "s").exists()
