"""An operator's timers."""

from sortedcontainers import SortedList

from hearthflow.engine.times import NEVER


class Timers:
    """At most one timer for each key. Timers due at the same time fire in the order in which they were set."""

    def __init__(self) -> None:
        self.next_due = NEVER
        self._queue = SortedList()
        self._by_key: dict[str, tuple[int, int, str]] = {}
        self._set_so_far = 0

    def set(self, key: str, due: int) -> None:
        self.cancel(key)
        self._set_so_far += 1
        self._by_key[key] = timer = (due, self._set_so_far, key)
        self._queue.add(timer)
        self.next_due = min(self.next_due, due)

    def cancel(self, key: str) -> None:
        if timer := self._by_key.pop(key, None):
            self._queue.remove(timer)
            self.next_due = self._queue[0][0] if self._queue else NEVER

    def pop(self) -> tuple[str, int]:
        due, _, key = self._queue[0]
        self.cancel(key)
        return key, due

    def pending(self) -> list[tuple[str, int]]:
        return [(key, due) for due, _, key in self._queue]
