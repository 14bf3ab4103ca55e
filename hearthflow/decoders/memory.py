"""Bounds what decoders remember, since a broker may have topics and keys that never repeat."""

from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

MOST_REMEMBERED = 100_000  # As many as a home may have sensors.


def remembered(known: dict[Key, Value], key: Key, value: Value) -> Value:
    """Store the value if there is room, and return it. A flood thus never displaces the devices that came before."""
    if len(known) < MOST_REMEMBERED or key in known:
        known[key] = value
    return value
