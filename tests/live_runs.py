"""A service on a thread, and feeds and sinks that a test drives."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import hearthflow as hf
from brokers import wait_for
from hearthflow.decoders.readings import Sender
from hearthflow.live.ports import Reading

PATIENCE = 180


def until(condition):
    return wait_for(condition, PATIENCE)


def stamp(clock, day="2024-01-01"):
    return (datetime.fromisoformat(f"{day} {clock}Z") - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)


def reading(sensor, message, time=None, **about):
    return Reading(Sender(sensor, **about), message, stamp(time) if isinstance(time, str) else time)


class Pushed:
    """The test puts readings into `inlet`. It begins with `history`, and is then live."""

    def __init__(self, *history, name="pushed", is_live=True, ends=False):
        self.name, self._history, self._is_live, self._ends = name, history, is_live, ends
        self._is_open = threading.Event()

    @property
    def inlet(self):
        assert self._is_open.wait(PATIENCE)
        return self._inlet

    def read(self, position, inlet):
        self.position, self._inlet = position, inlet
        for own in self._history:
            inlet.put([own])
        if self._is_live and not self._ends:
            inlet.caught_up()
        self._is_open.set()
        if not self._ends:
            inlet.stopping.wait()


class Kept:
    name = "kept"

    def __init__(self):
        self.events, self.live, self.clock = [], [], 0

    def open(self, position, host):
        self.host = host

    def write(self, step, is_live):
        events = list(self.host.home.events(step.outputs))
        self.live += [is_live] * len(events)
        self.events += events
        self.clock = step.clock

    def position(self):
        return None

    def close(self):
        pass

    @property
    def said(self):
        return [(event.time.isoformat()[11:19], event.sensor, event.message) for event in self.events]

    def wait_for(self, count):
        until(lambda: len(self.events) >= count)


@contextmanager
def running(*feeds, state, pipeline=None, out=None, **settings):
    """It gives the sink, which has the `summary` afterwards."""
    service, kept = hf.Live(*feeds, state=state, **{"tz": "UTC"} | settings), Kept()
    with ThreadPoolExecutor(1) as pool:
        kept.result = pool.submit(service.run, pipeline or hf.Pipeline(), out, sinks=[kept])
        try:
            yield kept
        finally:
            service.stop()
            kept.summary = kept.result.result()


def run_through(*readings, state, pipeline=None, **settings):
    with running(Pushed(*readings, ends=True), state=state, pipeline=pipeline, **settings) as kept:
        kept.result.result()
    return kept


class Passing:
    """Lets time pass at once, by both of the service's clocks or by the system's alone."""

    def __init__(self, monkeypatch):
        self._passed = self._jumped = 0
        monkeypatch.setattr("hearthflow.live.wall.ticks", lambda: time.monotonic_ns() // 1000 + self._passed)
        monkeypatch.setattr("hearthflow.live.wall.system_time", self.now)
        monkeypatch.setattr("hearthflow.live.service._HEARTBEAT_SECONDS", 0.01)

    def now(self):
        return time.time_ns() // 1000 + self._passed + self._jumped

    def by(self, **duration):
        self._passed += timedelta(**duration) // timedelta(microseconds=1)

    def jump(self, **duration):
        self._jumped += timedelta(**duration) // timedelta(microseconds=1)
