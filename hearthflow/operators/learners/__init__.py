"""Operators that learn."""

from hearthflow.operators.learners.river import River

__all__ = ["River"]
