"""History: reading logs, merging them by time, pacing them through the engine, and writing the results."""
