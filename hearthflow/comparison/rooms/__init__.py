"""Occupancy models side by side. A `scene` is a log with its truth."""
