"""A message is not a change: the one place that tells them apart for two-state sensors."""

from hearthflow.arrays import Array
from hearthflow.compiled import inlined
from hearthflow.engine.batch import Origin

UNKNOWN, OFF, ON = 0, 1, 2
REPEAT, UPDATE, CHANGE = 0, 1, 2
_SNAPSHOT, _AUTOMATION, _HEARTHFLOW = int(Origin.SNAPSHOT), int(Origin.AUTOMATION), int(Origin.HEARTHFLOW)


@inlined
def observe(states: Array, sensor: int, value: float, origin: int) -> int:
    """Record a message in `states`, and say what it was.

    Only off directly after on, or on after off, is a CHANGE. A first message, a snapshot, and going to or
    returning from unavailable are an UPDATE of what is known.
    """
    # Arithmetic on the constants above, since branches on sensors' states cannot be predicted.
    before, state = states[sensor], (value == value) + (value > 0)
    states[sensor] = state
    return int((state != before) + ((state + before == OFF + ON) & (origin != _SNAPSHOT)))


@inlined
def by_machine(origin: int) -> bool:
    """A turn-on by an automation or by hearthflow says nothing of what a person would have done."""
    return origin in (_AUTOMATION, _HEARTHFLOW)
