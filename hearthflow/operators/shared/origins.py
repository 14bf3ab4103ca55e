"""The origin of an event that stands for several messages, or for none."""

from hearthflow.compiled import inlined
from hearthflow.engine.batch import Origin

SNAPSHOT = int(Origin.SNAPSHOT)


@inlined
def least_telling(so_far: int, value: float, origin: int) -> int:
    """The origin after one more message. Leaving out an outage or an automation's action must make no turn-on."""
    return max(so_far, origin if value == value else SNAPSHOT)


@inlined
def is_fresh(value: float, origin: int, known: float) -> bool:
    """Whether a message shows that the sensor still works. A retained copy of the known reading does not."""
    return value == value and not (origin == SNAPSHOT and value == known)
