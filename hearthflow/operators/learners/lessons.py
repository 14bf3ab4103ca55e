"""The delay queue through which labels reach a model."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from hearthflow.engine.times import BEFORE_ALL, HOUR, NEVER

Features = dict[Any, float]


class Lessons:
    """Each example gets the label that holds `horizon` after it, and can be learned `delay` after that."""

    def __init__(self, horizon: int, delay: int, label_lasts: int | None) -> None:
        self.horizon, self._delay, self._label_lasts = horizon, delay, label_lasts
        self._label: Any = None
        self._label_came = self._label_expires = BEFORE_ALL
        self._unlabelled: deque[tuple[int, Features]] = deque()
        self._labelled: deque[tuple[int, Features, Any]] = deque()

    @property
    def has_label(self) -> bool:
        return self._label is not None

    def add(self, time: int, features: Features) -> None:
        self._unlabelled.append((time + self.horizon, features))

    def set_label(self, time: int, label: Any, is_sample: bool = False) -> None:
        """The target's value from this instant on; None if it is unknown.

        A state holds until the next. Samples can stop, so one holds only until the next would be due.
        """
        self._label_those_before(time)
        lasts = self._label_lasts or (min(time - self._label_came, HOUR) if is_sample else None)
        self._label, self._label_came, self._label_expires = label, time, NEVER if lasts is None else time + lasts

    def label_at(self, time: int) -> Any:
        return self._label if time <= self._label_expires else None

    def due(self, time: int) -> Iterator[tuple[Features, Any]]:
        """What may be learned before a prediction at `time`. The label of that very instant never is."""
        self._label_those_before(time)
        labelled = self._labelled
        while labelled and labelled[0][0] <= time:
            yield labelled.popleft()[1:]

    def _label_those_before(self, time: int) -> None:
        unlabelled = self._unlabelled
        while unlabelled and unlabelled[0][0] < time:
            instant, features = unlabelled.popleft()
            if self._label is not None and instant <= self._label_expires:
                self._labelled.append((instant + self._delay, features, self._label))
