"""Puts a live feed's events in time order."""

from datetime import timedelta

from sortedcontainers import SortedList

from hearthflow.engine.batch import Batch
from hearthflow.engine.times import BEFORE_ALL, micros


class ReorderBuffer:
    """Holds events for `lateness`, so that those which overtook each other leave in order.

    An event that is later than that, or stamped more than `lateness` ahead of its arrival, is counted in
    `restamped` and takes the time of its arrival, so its own stamp never moves the clock. If its sensor has
    reported since, it would overwrite a newer reading, so it is set aside in place of being released.
    """

    def __init__(self, lateness: timedelta = timedelta(seconds=5)) -> None:
        self.clock = BEFORE_ALL
        self.restamped = 0
        self._lateness = micros(lateness)
        self._waiting = SortedList()
        self._arrivals = 0
        self._newest: dict[int, int] = {}

    def add(self, batch: Batch, arrival: int) -> Batch:
        """Take events that arrived at `arrival`, and return those that are set aside, with their own stamps."""
        self.clock = max(self.clock, arrival - self._lateness)
        aside = []
        for row, (stamp, sensor) in enumerate(zip(batch.time.tolist(), batch.sensor.tolist(), strict=True)):
            event, time = batch.take(slice(row, row + 1)), stamp
            if not self.clock <= stamp <= arrival + self._lateness:
                self.restamped += 1
                time = max(arrival, self.clock)
                if stamp < min(self.clock, self._newest.get(sensor, BEFORE_ALL)):
                    aside.append(event)
                    continue
            self._newest[sensor] = max(min(stamp, time), self._newest.get(sensor, BEFORE_ALL))
            self._arrivals += 1
            self._waiting.add((time, self._arrivals, event.replace(time=[time])))
        return Batch.concat(aside)

    def release(self, now: int) -> Batch:
        """The events that nothing can overtake any more. Give them to the engine with `until=buffer.clock`."""
        self.clock = max(self.clock, now - self._lateness)
        count = self._waiting.bisect_left((self.clock + 1,))
        return Batch.concat([self._waiting.pop(0)[2] for _ in range(count)])
