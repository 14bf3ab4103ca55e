"""The checks that every operator must pass."""

import copy
import random
from collections.abc import Iterable, Sequence
from itertools import pairwise, zip_longest

import numpy as np

from hearthflow.engine.batch import EMPTY, Batch, Origin
from hearthflow.engine.engine import Engine
from hearthflow.engine.event import Event
from hearthflow.engine.home import Home
from hearthflow.engine.pipeline import Part
from hearthflow.errors import StateError
from hearthflow.testing.feeding import Dated, Message, dated

_MOST_POINTS = 16  # Restore points and cut-offs. With no more events than this, every one is tried.

_SAMPLE_SENSORS: dict[str, Sequence[float | str]] = {
    "binary_sensor.hall_motion": ["on", "off"],
    "binary_sensor.kitchen_motion": ["ON", "OFF"],
    "binary_sensor.front_door": ["open", "closed"],
    "binary_sensor.bedroom_window": ["on", "off"],
    "light.hall": ["on", "off"],
    "light.kitchen": [0, 0, 40, 100],
    "sensor.hall_illuminance": [0, 1, 12, 340.5],
    "sensor.kitchen_temperature": [19.5, 20.1, 20.7, 26.3],
    "sensor.bedroom_co2": [420, 655, 980, 1530],
    "weather.home": ["sunny", "cloudy"],
}
_SAMPLE_GAPS = [0, 0, 0.2, 1, 1, 3, 10, 10, 30, 60, 60, 120, 300, 900, 5000]


def sample_events(count: int = 400, seed: int = 0) -> list[Message]:
    """A made-up log with what trips operators up: ties, repeats, outages, gaps and sensors that appear late."""
    chance, time = random.Random(seed), 0.0
    names = chance.sample(list(_SAMPLE_SENSORS), len(_SAMPLE_SENSORS))
    messages: list[Message] = []
    for row in range(count):
        time += chance.choice(_SAMPLE_GAPS)
        sensor = chance.choice(names[: 3 + 20 * row // count])
        message = "unavailable" if chance.random() < 0.05 else chance.choice(_SAMPLE_SENSORS[sensor])
        messages.append((time, sensor, message, chance.choice([*Origin, *[Origin.DEVICE] * 15])))
    return messages


def check_operator(
    part: Part, messages: Iterable[Message] | None = None, *, tolerance: float = 0, tz: str | None = None, seed: int = 0
) -> None:
    """Raise AssertionError unless an operator or a pipeline emits the same however it is run.

    The output must not depend on the batch size, on when the clock moves, on a save and restore, or on
    events that are still to come. `messages` are as for `feed`, and default to `sample_events`. `tolerance`
    is how far values and vectors may differ, for arithmetic that rounds differently in batches.

    >>> from hearthflow.operators import Resample
    >>> check_operator(Resample(every="5m", how="mean"))
    """
    log = dated(sample_events(seed=seed) if messages is None else messages)
    trial = _Trial(part, log, tz)
    rows, chance = len(log), random.Random(seed)
    expected = trial.run(range(rows + 1))
    if not expected:
        raise AssertionError(f"{part!r} emitted nothing, so nothing was checked. Give it messages that it acts on.")

    def compare(fault: str, found: list[Event], wanted: list[Event] = expected) -> None:
        for number, (one, other) in enumerate(zip_longest(wanted, found), 1):
            if one is None or other is None or not _same(one, other, tolerance):
                detail = " (they differ in kind, room, origin, vector or rounding)" * (repr(one) == repr(other))
                raise AssertionError(f"{part!r} {fault}: output {number} is {other}, not {one}{detail}.")

    compare("differs from run to run; it may use chance, the wall clock or a global", trial.run(range(rows + 1)))
    for size in (2, 7, 64, rows):
        compare(f"depends on the batch size, here {size}", trial.run([*range(0, rows, size), rows]))
    compare("depends on when the clock moves between events", trial.run(range(rows + 1), heartbeats=chance))
    _, unfinished = trial.run_without_future(rows)
    for point in sorted(chance.sample(range(1, rows + 1), min(rows, _MOST_POINTS))):
        compare(f"changes if saved and restored after event {point}", trial.run([0, point, rows], restore_at=point))
        time, found = trial.run_without_future(point)
        compare(f"sees beyond event {point}", found, [event for event in unfinished if event.micros <= time])


class _Trial:
    def __init__(self, part: Part, messages: list[Dated], tz: str | None) -> None:
        self._part, self._messages, self._tz = part, messages, tz
        self._home, self._batch = self._read(messages)

    def run(
        self, cuts: Iterable[int], restore_at: int | None = None, heartbeats: random.Random | None = None
    ) -> list[Event]:
        engine, batch = Engine(self._part, copy.deepcopy(self._home)), self._batch
        events = []
        for start, stop in pairwise(cuts):
            if heartbeats and start:
                beat = heartbeats.choice(
                    [int(batch.time[start]), heartbeats.randint(engine.clock, int(batch.time[start]))]
                )
                events += engine.emitted(engine.steps(EMPTY, beat))
            events += engine.emitted(engine.steps(batch.take(slice(start, stop))))
            if stop == restore_at:
                try:
                    engine = Engine.restore(self._part, engine.save())
                except StateError as error:
                    raise AssertionError(str(error)) from error
        return events + engine.finish()

    def run_without_future(self, rows: int) -> tuple[int, list[Event]]:
        """The time of an event, and the output up to it from a log that has nothing later."""
        time = int(self._batch.time[rows - 1])
        home, batch = self._read(self._messages[: self._batch.time.searchsorted(time, "right")])
        engine = Engine(self._part, home)
        return time, [event for event in engine.emitted(engine.steps(batch, time + 1)) if event.micros <= time]

    def _read(self, messages: list[Dated]) -> tuple[Home, Batch]:
        """As in a replay, the registries know the whole log before its first event."""
        home = Home(self._tz)
        return home, Batch.concat([home.batch(*message) for message in messages])


def _same(one: Event, other: Event, tolerance: float) -> bool:
    if one.vector is other.vector is None and one == other:  # Nearly always, and much quicker than the rest.
        return True
    if one._replace(value=0, vector=None) != other._replace(value=0, vector=None):
        return False
    if one.has_value != other.has_value or abs(one.value - other.value) > tolerance:
        return False
    if one.vector is None or other.vector is None:
        return one.vector is other.vector
    return len(one.vector) == len(other.vector) and np.allclose(one.vector, other.vector, 0, tolerance, equal_nan=True)
