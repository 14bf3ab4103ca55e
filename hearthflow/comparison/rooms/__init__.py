"""Occupancy models side by side: a `scene` is a log with its truth, a `plan` its trials, and `runs` carries them out."""

from hearthflow.comparison.rooms.comparing import compare_rooms

__all__ = ["compare_rooms"]
