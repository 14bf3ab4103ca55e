"""The published methods of occupancy detection and their baselines, as streams."""
