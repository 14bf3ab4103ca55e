"""Recognises history that a state folder has had already."""

from collections import Counter

from hearthflow.replay.archive.ledger import Ledger


class Overlap:
    """All before the last archived event. Within that event's instant, time alone is no identity."""

    def __init__(self, ledger: Ledger) -> None:
        self.end = min(ledger.last_event, ledger.clock)  # Beyond the clock, another feed's history is still welcome.
        self._at_the_end = Counter(map(tuple, ledger.last_instant if self.end == ledger.last_event else ()))

    def covers(self, time: int, sensor: str, message: float | str) -> bool:
        if time != self.end:
            return time < self.end
        self._at_the_end[sensor, message] -= 1
        return self._at_the_end[sensor, message] >= 0
