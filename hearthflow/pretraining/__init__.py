"""Fits what the default occupancy model knows before it has seen a room. All of its data is simulated."""
