"""Estimators: arrays in, arrays out. They know no event."""
