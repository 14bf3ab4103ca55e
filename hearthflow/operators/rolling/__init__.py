"""Statistics of each sensor's latest readings, at a cost that does not grow with their number."""
