"""The operators `time_since` and `decayed_count`."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Literal, NamedTuple, get_args

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.batch import Batch, Origin
from hearthflow.engine.changes import CHANGE, observe
from hearthflow.engine.context import Context
from hearthflow.engine.messages import Sent
from hearthflow.engine.parameters import DurationOrNever, Name, PositiveDuration
from hearthflow.engine.sensors import IS_TWO_STATE, Sensors
from hearthflow.engine.times import micros
from hearthflow.operators.shared.deriving import Deriving
from hearthflow.operators.shared.grid import Ticker
from hearthflow.operators.shared.merging import figures, inserted

Of = Literal["change", "off", "on"]
_ANY_CHANGE = 0  # The other two are 1 + the state.
_DEVICE, _SNAPSHOT, _TEXT = int(Origin.DEVICE), int(Origin.SNAPSHOT), int(Sent.TEXT)
_TALLY = np.dtype([("time", "i8"), ("count", "f8"), ("target", "i8"), ("messages", "i8"), ("available", "i8")])
_NO_STEPS = np.zeros(0, np.int64)


class _Output(NamedTuple):
    """Figures, in order. Each goes in `before` that row of the batch."""

    before: Array
    time: Array
    sensor: Array
    value: Array
    origin: Array


class _Activity(Deriving):
    """An operator that gives a figure of a sensor's activity, after each of its messages and at each step."""

    of: Of = "change"
    every: DurationOrNever = timedelta(minutes=1)
    suffix: Name | None = None

    def measure(self) -> tuple[bool, int]:
        """Whether the figure is a decayed count, and its half-life or else its unit of time."""
        raise NotImplementedError

    def setup(self) -> None:
        super().setup()
        self._ticker = Ticker(self.every) if self.every else None
        self._states, self._tallies = np.zeros(0, np.uint8), np.zeros(0, _TALLY)
        self._members, self._listed = np.zeros(0, np.int32), 0  # The sensors heard from, by first appearance.

    def by_default(self, sensors: Sensors, code: int) -> bool:
        return bool(sensors.roles[code] & IS_TWO_STATE) or sensors.kinds[code] == "button"

    def on_batch(self, batch: Batch, ctx: Context) -> Iterator[Batch]:
        if not (len(batch) or self._listed):
            yield batch
            return
        chosen = self.chosen(ctx)
        most_members = int(np.count_nonzero(chosen))
        for events, steps in self._ticker.cut(batch, ctx, most_members) if self._ticker else [(batch, _NO_STEPS)]:
            room = len(events) + len(steps) * most_members
            yield self._with_figures(events, steps, chosen, room, ctx) if room else events

    def _with_figures(self, events: Batch, steps: Array, chosen: Array, room: int, ctx: Context) -> Batch:
        targets, sensors = self.targets(events, ctx), ctx.home.sensors
        state = (grown(array, len(sensors)) for array in (self._states, self._tallies, self._members))
        self._states, self._tallies, self._members = state
        out = _Output(*(np.empty(room, dtype) for dtype in (np.int64, np.int64, np.int32, np.float64, np.uint8)))
        emitted, self._listed = _track(
            (events.time, events.sensor, events.value, events.message, events.origin, targets),
            steps,
            (chosen, sensors.roles, ctx.home.messages.sorts),
            (get_args(Of).index(self.of), *self.measure()),
            (self._states, self._tallies, self._members, self._listed),
            out,
        )
        return inserted(figures(*(column[:emitted] for column in out[1:])), events, out.before[:emitted])


class TimeSince(_Activity):
    """Emit `SENSOR/since_change`, the time since a sensor last changed, after its messages and at each step.

    `of` is change, or on or off for changes to that state alone, as in `SENSOR/since_on`. `every` is the step, or
    "never", and `unit` the unit of time. It acts on two-state sensors and buttons; of any but the former, each
    message counts. The figure is unavailable until the first change, and while the sensor is.

    >>> from hearthflow.testing import feed
    >>> door = [("10:00:00", "door", "closed"), ("10:00:30", "door", "open"), ("10:00:45", "door", "open")]
    >>> feed(TimeSince(every="1m"), door, until="10:02")[-2:]
    [('10:01:00', 'door/since_change', 30.0), ('10:02:00', 'door/since_change', 90.0)]
    """

    unit: PositiveDuration = timedelta(seconds=1)

    def measure(self) -> tuple[bool, int]:
        return False, micros(self.unit)

    def derived_name(self, name: str) -> str:
        return f"{name}/{self.suffix or f'since_{self.of}'}"


class DecayedCount(_Activity):
    """Emit `SENSOR/change_count`, a count of changes in which old ones fade, after its messages and at each step.

    A change's weight halves with each `half_life`. `of` is change, or on or off for changes to that state alone, as in
    `SENSOR/on_count`. `every` is the step, or "never". It acts on two-state sensors and buttons; of any but
    the former, each message counts. The figure is unavailable while the sensor is.

    >>> from hearthflow.testing import feed
    >>> pir = [("10:00:00", "pir", "off"), ("10:01:00", "pir", "on"), ("10:01:30", "pir", "off")]
    >>> feed(DecayedCount(of="on", half_life="1m"), pir, until="10:03")[-2:]
    [('10:02:00', 'pir/on_count', 0.5), ('10:03:00', 'pir/on_count', 0.25)]
    """

    half_life: PositiveDuration = timedelta(minutes=10)

    def measure(self) -> tuple[bool, int]:
        return True, micros(self.half_life)

    def derived_name(self, name: str) -> str:
        return f"{name}/{self.suffix or f'{self.of}_count'}"


@inlined
def _figure(own: np.void, time: int, decays: bool, duration: int) -> float:
    """`count` is as of the last change, and is 0 only before the first."""
    if not own["count"]:
        return 0.0 if decays else np.nan
    age = (time - own["time"]) / duration
    return float(own["count"] * np.exp2(-age) if decays else age)


@inlined
def _emit(out: _Output, index: int, before: int, time: int, own: np.void, figure: float, origin: int) -> None:
    out.before[index], out.time[index], out.sensor[index], out.origin[index] = before, time, own["target"], origin
    out.value[index] = figure if own["available"] else np.nan


@kernel
def _track(
    events: tuple[Array, Array, Array, Array, Array, Array],
    steps: Array,
    registry: tuple[Array, Array, Array],
    settings: tuple[int, bool, int],
    state: tuple[Array, Array, Array, int],
    out: _Output,
) -> tuple[int, int]:
    """Return the number of figures, and that of members."""
    time, sensor, value, message, origin, target = events
    chosen, roles, sorts = registry
    of, decays, duration = settings
    states, tallies, members, listed = state
    emitted = step = 0
    for row in range(len(time) + 1):
        while step < len(steps) and (row == len(time) or steps[step] <= time[row]):
            for member in range(listed):
                if chosen[members[member]]:
                    own = tallies[members[member]]
                    _emit(out, emitted, row, steps[step], own, _figure(own, steps[step], decays, duration), _DEVICE)
                    emitted += 1
            step += 1
        if row == len(time) or not chosen[sensor[row]]:
            continue
        code, own = sensor[row], tallies[sensor[row]]
        returning = own["messages"] > 0 and not own["available"]
        if not own["messages"]:
            own["target"], members[listed] = target[row], code
            listed += 1
        news = observe(states, code, value[row], origin[row])
        own["messages"] += 1
        own["available"] = (value[row] == value[row]) | (sorts[message[row]] == _TEXT)
        if roles[code] & IS_TWO_STATE:
            counts = (news == CHANGE) & ((of == _ANY_CHANGE) | (of == 1 + (value[row] > 0)))
        else:  # A button that comes back repeats its last press.
            counts = own["available"] > 0 and origin[row] != _SNAPSHOT and not returning
        if counts:
            own["time"], own["count"] = time[row], 1 + (_figure(own, time[row], decays, duration) if decays else 0)
        _emit(out, emitted, row + 1, time[row], own, _figure(own, time[row], decays, duration), origin[row])
        emitted += 1
    return emitted, listed
