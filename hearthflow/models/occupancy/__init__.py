"""Models of whether a room is occupied."""
