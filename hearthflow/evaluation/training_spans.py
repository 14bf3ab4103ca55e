"""A model file is not scored on events that it was trained on."""

from collections.abc import Iterable

from hearthflow.engine.operator import Operator
from hearthflow.engine.times import BEFORE_ALL
from hearthflow.operators.shared.names import room_key

Spans = list[tuple[int, int]]
RoomSpans = list[tuple[str, int, int]]


def trained_spans(operators: Iterable[Operator]) -> Spans:
    """Of the models for lights."""
    spans = (getattr(own, "trained_span", None) for own in operators if not getattr(own, "FOR_ROOMS", False))
    return [span for span in spans if span is not None]


def trained_rooms(operators: Iterable[Operator]) -> RoomSpans:
    """Of operators that have not run yet. Another room on the same days is no training data."""
    spans = ((own, getattr(own, "trained_span", None)) for own in operators)
    return [(room, span[0], span[1]) for own, span in spans if span for room in getattr(own, "trained_rooms", [])]


def seen_until(spans: Spans, first: int, last: int) -> int:
    """The end of the latest span that overlaps a log."""
    return max((end for start, end in spans if start <= last and end >= first), default=BEFORE_ALL)


def room_seen_until(spans: RoomSpans, room: str, first: int, last: int) -> int:
    return seen_until([(start, end) for name, start, end in spans if room_key(name) == room_key(room)], first, last)
