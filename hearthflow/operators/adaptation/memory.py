"""A bounded sample of a stream's past."""

import numpy as np

from hearthflow.arrays import Array, padded
from hearthflow.engine.state import Stateful

EPISODE = 32  # Rows are kept in runs of this length, so that recurrent networks can learn from them.
_BYTES_PER_ROW = 512  # A home with wider rows keeps fewer.

Columns = dict[str, Array]


class Memory(Stateful):
    """Keeps episodes by priority sampling: the important and the recent ones are the likeliest to stay.

    `columns` are [episode, row, ...] in no order, and hold `time` and `number`. Only the first `used` count.
    """

    def __init__(self, rows: int, half_life: int, seed: int) -> None:
        self.columns: Columns = {}
        self.used = 0
        self._rows, self._half_life, self._seed = rows, half_life, seed
        # Logarithms: of each episode's importance, of its priority, and of the highest priority that was dropped.
        self._importance, self._priority, self._bar = np.zeros(0), np.zeros(0), -np.inf

    def admit(self, rows: Columns, importance: Array) -> None:
        """Offer whole episodes."""
        offered = {name: own.reshape(len(importance), EPISODE, *own.shape[1:]) for name, own in rows.items()}
        row_bytes = sum(own[0].nbytes for own in rows.values())
        room = max(1, self._rows * min(row_bytes, _BYTES_PER_ROW) // row_bytes // EPISODE)
        luck = np.random.default_rng([self._seed, int(rows["number"][0])]).standard_exponential(len(importance))
        importance = np.log(importance)
        priority = np.r_[self._priority, importance + self._youth(offered["time"][:, 0]) + luck]
        if len(priority) > room:
            self._bar = max(self._bar, float(np.partition(priority, -room - 1)[-room - 1]))
        kept = np.flatnonzero(priority > self._bar)
        # What stays below the new size keeps its place. The rest moves into the gaps.
        source = np.arange(len(kept))
        stays = kept < min(len(kept), self.used)
        gaps = np.setdiff1d(source, kept[stays], assume_unique=True)
        source[gaps] = moving = kept[~stays]
        is_old = moving < self.used
        for name, new in offered.items():
            column = self.columns.get(name, new[:0])
            size = len(column) if len(column) >= len(kept) else min(2 * len(kept), room)
            column = padded(column, (size, *new.shape[1:]))
            column[gaps[is_old]], column[gaps[~is_old]] = column[moving[is_old]], new[moving[~is_old] - self.used]
            self.columns[name] = column[:room].copy() if size > room else column
        self._importance, self._priority = np.r_[self._importance, importance][source], priority[source]
        self.used = len(kept)

    def recall(self, latest: Columns, now: int, since: int) -> tuple[Columns, Array]:
        """The kept rows and then the `latest`, from the time `since` on, and their weights.

        A row's weight is the number of rows that it stands for, halved for each half-life of its age.
        """
        rows, weight = latest, np.ones(len(latest["time"]))
        if self.used:
            began = self.columns["time"][: self.used, 0]
            order = self.columns["number"][: self.used, 0].argsort()
            order = order[self.columns["time"][order, -1] >= since]
            stands_for = np.exp(np.maximum(self._bar - self._importance - self._youth(began), 0))[order]
            rows = {name: _joined(self.columns[name], order, own) for name, own in latest.items()}
            weight = np.r_[stands_for.repeat(EPISODE), weight]
        first = rows["time"].searchsorted(since)
        weight = np.maximum(weight * np.exp(self._youth(rows["time"] - now)), 1e-6).astype(np.float32)
        return {name: own[first:] for name, own in rows.items()}, weight[first:]

    def _youth(self, time: Array) -> Array:
        return time * (np.log(2) / self._half_life)  # type: ignore[no-any-return]


def _joined(episodes: Array, order: Array, latest: Array) -> Array:
    rows = np.empty((len(order) * EPISODE + len(latest), *latest.shape[1:]), latest.dtype)
    episodes = padded(episodes, (*episodes.shape[:2], *latest.shape[1:]))
    kept = rows[: len(order) * EPISODE].reshape(len(order), *episodes.shape[1:])
    episodes.take(order, 0, kept, "clip")
    rows[len(order) * EPISODE :] = latest
    return rows
