"""The operator `online_lights`."""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np

from hearthflow.arrays import Array, grown, padded
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.batch import BATCH_ROWS, Batch
from hearthflow.engine.changes import CHANGE, OFF, ON, by_machine, observe
from hearthflow.engine.context import Context
from hearthflow.engine.operator import Operator
from hearthflow.engine.sensors import IS_LIGHT, IS_TWO_STATE, Sensors
from hearthflow.engine.state import Stateful
from hearthflow.engine.times import NEVER, micros
from hearthflow.errors import SettingError
from hearthflow.models import online_logistic
from hearthflow.models.model import Weights
from hearthflow.models.online_logistic import NO_LABEL, OnlineLogistic, encode, learn, predict
from hearthflow.operators.lights import TURN_ON, Horizon, result_of

# Changes past this many within the horizon are predicted, but not learned from.
MAX_WAITING = 1024
_LEARNED = "weights", "bias", "squared_errors", "mean", "lessons"

# The delay queue, a ring: each example's time, features and labels so far, and the ring's start and length.
Waiting = tuple[Array, Array, Array, Array]


class OnlineLights(Operator, Stateful):
    """At each change of a two-state sensor, emit `LIGHT/turn_on` for every light that is off.

    That is the chance of a turn-on within `horizon`, from the vector that `home_features` attaches. Each
    prediction waits that long for its label, and is then learned. A turn-on by an automation or by
    hearthflow is no label.

    >>> from hearthflow import Pipeline
    >>> from hearthflow.operators import HomeFeatures
    >>> from hearthflow.testing import feed
    >>> events = [("10:00", "light.hall", "off"), ("10:00", "pir", "off"), ("10:01", "pir", "on")]
    >>> feed(Pipeline(HomeFeatures(), OnlineLights()), events)
    [('10:01:00', 'light.hall/turn_on', 0.047426)]
    """

    horizon: Horizon = timedelta(minutes=2)

    def setup(self) -> None:
        self._frozen = False
        self._states = np.zeros(0, np.uint8)
        self._is_target = np.zeros(0, np.bool_)
        self._targets = np.zeros((0, 2), np.int32)  # Each light's code, and that of its result.
        self._model = tuple(online_logistic.untrained())
        self._waiting: Waiting = (
            np.zeros(MAX_WAITING, np.int64),
            np.zeros((MAX_WAITING + 1, 0), np.uint8),  # The extra row takes an example that cannot wait.
            np.zeros((MAX_WAITING + 1, 0), np.int8),
            np.zeros(2, np.int64),
        )

    def on_batch(self, batch: Batch, ctx: Context) -> Iterator[Batch]:
        if not len(batch):
            return
        if batch.vector is None:
            batch = batch.replace(vector=np.zeros((len(batch), 0)))
        assert batch.vector is not None
        assert batch.width is not None
        sensors, horizon = ctx.home.sensors, NEVER if self._frozen else micros(self.horizon)
        self._states, self._is_target = grown(self._states, len(sensors)), grown(self._is_target, len(sensors))
        events = batch.time, batch.sensor, batch.value, batch.origin, batch.vector, batch.width
        start = 0
        while start < len(batch):
            # A light joins at its own row, as it may be known to be off from before it was known to be a light.
            new = start + _first_new_light(batch.sensor[start:], sensors.roles, self._is_target)
            if new == start:
                self._add_lights([int(batch.sensor[new])], sensors)
                continue
            stop = min(new, start + max(1, 4 * BATCH_ROWS // max(1, len(self._targets))))
            model, part = self._make_room(batch.vector.shape[1], stop - start), tuple(own[start:stop] for own in events)
            yield Batch(*_predict(part, sensors.roles, self._states, self._targets, self._waiting, model, horizon))
            start = stop

    def freeze(self) -> None:
        self._frozen = True

    def learned(self) -> Weights:
        """The model's own arrays, to be saved or filled."""
        return {name: getattr(OnlineLogistic(*self._model), name) for name in _LEARNED}

    def expect(self, lights: list[str], features: int, sensors: Sensors) -> None:
        """Make room for what an earlier run has learned."""
        self._add_lights([sensors.code(name) for name in lights], sensors)
        self._make_room(features, 1)

    def _add_lights(self, lights: list[int], sensors: Sensors) -> None:
        self._is_target = grown(self._is_target, len(sensors))
        for light in lights:
            self._is_target[light] = True
            result = result_of(light, TURN_ON, sensors)
            self._targets = np.vstack([self._targets, np.array([light, result], np.int32)])

    def _make_room(self, features: int, rows: int) -> OnlineLogistic:
        times, examples, labels, ring = self._waiting
        model = online_logistic.with_room(
            OnlineLogistic(*self._model), len(self._targets), features, rows + int(ring[1])
        )
        self._model = tuple(model)
        examples = padded(examples, (len(examples), len(model.mean)))
        self._waiting = times, examples, padded(labels, (len(labels), len(model.bias)), NO_LABEL), ring
        return model


@kernel
def _first_new_light(sensor: Array, roles: Array, is_target: Array) -> int:
    for row, code in enumerate(sensor):
        if roles[code] & IS_LIGHT and not is_target[code]:
            return row
    return len(sensor)


@kernel
def _predict(
    events: tuple[Array, ...],
    roles: Array,
    states: Array,
    targets: Array,
    waiting: Waiting,
    model: OnlineLogistic,
    horizon: int,
) -> tuple[Array, Array, Array]:
    time, sensor, value, origin, vector, width = events
    asked_at, examples, labels, ring = waiting
    room = len(time) * len(targets)
    out_time, out_sensor, out_chance = np.empty(room, np.int64), np.empty(room, np.int32), np.empty(room)
    count = 0
    for row in range(len(time)):
        code, now = sensor[row], time[row]
        if not roles[code] & IS_TWO_STATE or observe(states, code, value[row], origin[row]) != CHANGE:
            continue
        if not width[row]:
            raise SettingError("it needs features: put home_features before it")
        _learn_what_is_due(waiting, now - horizon, model)
        place = (ring[0] + ring[1]) % MAX_WAITING if ring[1] < MAX_WAITING else MAX_WAITING
        anyone_off = False
        for target in range(len(targets)):
            light = targets[target, 0]
            if light == code and states[light] == ON:
                _label_turn_on(waiting, target, NO_LABEL if by_machine(origin[row]) else 1)
            is_off = (states[light] == OFF) & (roles[light] & IS_LIGHT != 0)
            labels[place, target] = 0 if is_off else NO_LABEL
            anyone_off |= is_off
        if not anyone_off:
            continue
        encode(vector[row], examples[place])
        predict(model, examples[place], labels[place])
        for target in model.asked[: model.asked[-1]]:
            out_time[count], out_sensor[count] = now, targets[target, 1]
            out_chance[count] = np.rint(model.chances[target] * 1e6) / 1e6
            count += 1
        if place < MAX_WAITING:
            asked_at[place] = now
            ring[1] += 1
    return out_time[:count], out_sensor[:count], out_chance[:count]


@inlined
def _learn_what_is_due(waiting: Waiting, asked_before: int, model: OnlineLogistic) -> None:
    asked_at, examples, labels, ring = waiting
    while ring[1] and asked_at[ring[0]] < asked_before:
        learn(model, examples[ring[0]], labels[ring[0]])
        ring[0], ring[1] = (ring[0] + 1) % MAX_WAITING, ring[1] - 1


@inlined
def _label_turn_on(waiting: Waiting, target: int, label: int) -> None:
    _, _, labels, ring = waiting
    for position in range(ring[0], ring[0] + ring[1]):
        if labels[position % MAX_WAITING, target] == 0:
            labels[position % MAX_WAITING, target] = label
