"""A model file is not scored on events that it was trained on."""

from collections.abc import Iterable

from hearthflow.engine.operator import Operator
from hearthflow.engine.times import BEFORE_ALL

Spans = list[tuple[int, int]]


def trained_spans(operators: Iterable[Operator]) -> Spans:
    spans = (getattr(operator, "trained_span", None) for operator in operators)
    return [span for span in spans if span is not None]


def seen_until(spans: Spans, first: int, last: int) -> int:
    """The end of the latest span that overlaps a log."""
    return max((end for start, end in spans if start <= last and end >= first), default=BEFORE_ALL)
