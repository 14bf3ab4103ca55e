"""Operators that derive features from a sensor's past and from the clock."""
