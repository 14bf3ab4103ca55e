"""Telling which rooms are occupied."""

CHANCE, OCCUPIED, PEOPLE, RATE, REASON = RESULTS = "/chance", "/occupied", "/people", "/rate", "/reason"
HOME = "home"  # The whole home, and the room of every sensor that has none.
