"""Occupancy models side by side: a `scene` is a log with its truth, a `plan` has trials, and `runs` makes them."""

from hearthflow.comparison.rooms.comparing import compare_rooms

__all__ = ["compare_rooms"]
