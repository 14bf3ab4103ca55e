"""Tools for testing operators, yours and ours."""

from hearthflow.testing.conformance import check_operator, sample_events
from hearthflow.testing.feeding import events_from, feed

__all__ = ["check_operator", "events_from", "feed", "sample_events"]
