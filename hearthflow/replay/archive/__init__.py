"""The archive of a live run, as it lies on disk and as a log."""
