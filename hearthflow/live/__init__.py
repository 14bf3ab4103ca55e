"""The service: feeds, the archive, checkpoints, publishing and acting."""
