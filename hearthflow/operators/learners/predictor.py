"""Feeds a river model: one example for each instant, predicted first and learned later."""

from typing import Any

import numpy as np

from hearthflow.arrays import Array
from hearthflow.engine.batch import EMPTY, Batch, Origin
from hearthflow.engine.context import Context
from hearthflow.engine.home import Home
from hearthflow.engine.messages import Sent
from hearthflow.engine.sensors import IS_TWO_STATE
from hearthflow.engine.times import BEFORE_ALL, NEVER
from hearthflow.errors import suggest
from hearthflow.operators.learners.classes import Classes, class_key
from hearthflow.operators.learners.lessons import Features, Lessons
from hearthflow.operators.learners.river_models import Task, is_binary, with_one_target
from hearthflow.operators.shared.merging import figures, part
from hearthflow.operators.windows.snapshot import columns_of

_NONE = -1
_MACHINES = int(Origin.AUTOMATION), int(Origin.HEARTHFLOW)
_SNAPSHOT = int(Origin.SNAPSHOT)


class Predictor:
    def __init__(
        self, model: Any, task: Task, target: str | None, chance_of: float | str | None, lessons: Lessons, name: str
    ) -> None:
        self._model = with_one_target(model)
        self._task, self._target, self._lessons, self._name = task, target, lessons, name
        self._chance_of = None if chance_of is None else class_key(chance_of)
        self._latest: Features = {}
        self._vectors: dict[str, Features] = {}
        self._columns: dict[str, list[str]] = {}  # The names of vectors' entries; empty for one to leave out.
        self._said: Any = None  # The target's latest value, whoever set it.
        self._set_by_machine = False
        self._instant, self._has_news = NEVER, False  # The instant that is open, and whether a feature came in it.
        self._has_learned = self._has_diverged = False
        self._classes = Classes(is_binary(model))
        if target is None:  # Every example is then learned.
            lessons.set_label(BEFORE_ALL, True)

    def gives_away(self, sensor: str) -> bool:
        """What the target was derived from, or the reverse, shows its present value, but is fair for a later one."""
        if self._target is None:
            return False
        related = sensor.startswith(f"{self._target}/") or self._target.startswith(f"{sensor}/")
        return sensor == self._target or (related and not self._lessons.horizon)

    def notes(self) -> list[str]:
        if self._target is not None and not self._has_learned:
            return [f"the model learned nothing: {self._target!r} had no value that it could use for any example."]
        if self._chance_of is not None and not self._classes.has(self._chance_of):
            return [f"the class in chance_of never came. {suggest(str(self._chance_of), self._classes.names())}"]
        if self._has_diverged:
            return ["some results overflowed, and are unavailable. Put a scaler first, or lower the learning rate."]
        return []

    def results(self, batch: Batch, chosen: Array, clock: int, ctx: Context) -> Batch:
        """The results of the instants that are over. Only then have all of an instant's features come."""
        home = ctx.home
        target = _NONE if self._target is None else home.sensors.find(self._target, _NONE)
        own = part(batch, chosen | (batch.sensor == target))
        names, latest, instant, has_news = home.sensors.names, self._latest, self._instant, self._has_news
        widths = [0] * len(own) if own.width is None else own.width.tolist()
        times: list[int] = []
        results: list[Any] = []
        rows = zip(range(len(own)), own.time.tolist(), own.sensor.tolist(), own.value.tolist(), widths, strict=True)
        for row, time, code, value, width in rows:
            if time > instant:
                self._close(instant, has_news, times, results)
                has_news = False
            instant = time
            if code == target:
                is_sample = value == value and home.sensors.kinds[code] == "label"
                self._take_label(time, self._label(own, row, value, home), own.origin.item(row), is_sample)
                continue
            has_news = True
            if width:
                self._take_vector(own, row, home)
            elif value == value:
                latest[names[code]] = value
            else:
                latest.pop(names[code], None)
        if clock > instant:
            self._close(instant, has_news, times, results)
            instant, has_news = NEVER, False
        self._instant, self._has_news = instant, has_news
        return self._as_events(times, results, ctx)

    def finish(self, ctx: Context) -> Batch:
        results = self.results(EMPTY, np.zeros(0, np.bool_), ctx.clock + 1, ctx)
        self._learn(ctx.clock + 1)
        return results

    def _close(self, instant: int, has_news: bool, times: list[int], results: list[Any]) -> None:
        self._learn(instant)
        features = self._latest.copy()
        for entries in self._vectors.values():
            features |= entries
        if features:
            self._lessons.add(instant, features)
        if has_news:
            times.append(instant)
            results.append(self._result(features, instant))

    def _learn(self, time: int) -> None:
        for features, label in self._lessons.due(time):
            if self._target is None:
                self._model.learn_one(features)
            else:
                if self._task == "classifier":
                    self._classes.add(label)
                self._model.learn_one(features, label)
                self._has_learned = True

    def _result(self, features: Features, instant: int) -> Any:
        if not features:
            return None
        if self._task == "anomaly detector":
            return self._model.score_one(features)
        if self._task == "supervised anomaly detector":
            value = self._lessons.label_at(instant)
            return None if value is None else self._model.score_one(features, value)
        if self._chance_of is None:
            return self._model.predict_one(features)
        chances = self._model.predict_proba_one(features)
        return sum(chance for key, chance in chances.items() if class_key(key) == self._chance_of) if chances else None

    def _label(self, events: Batch, row: int, value: float, home: Home) -> Any:
        if self._task != "classifier":
            return value if value == value else None
        if value != value:
            word = events.message.item(row)
            return home.messages.texts[word] if home.messages.sorts[word] == Sent.TEXT else None
        if value in (0, 1) or home.sensors.roles[events.sensor.item(row)] & IS_TWO_STATE:
            return value > 0
        return value

    def _take_label(self, time: int, label: Any, origin: int, is_sample: bool) -> None:
        if label is None:  # An outage does not make a machine's doing a person's.
            self._lessons.set_label(time, None)
            return
        if label != self._said:
            self._said, self._set_by_machine = label, origin in _MACHINES
        elif origin == _SNAPSHOT and self._lessons.has_label:
            return
        self._lessons.set_label(time, None if self._set_by_machine else label, is_sample)

    def _take_vector(self, events: Batch, row: int, home: Home) -> None:
        assert events.vector is not None
        assert events.width is not None
        sensors, code = home.sensors, events.sensor.item(row)
        values = events.vector[row, : events.width[row]].tolist()
        # A vector on a sensor's own message describes the home, whichever sensor brings it.
        source = sensors.names[code] if sensors.kinds[code] == "feature" else "vector"
        if len(names := self._columns.get(source, [])) < len(values):
            names = columns_of(source, sensors)
            names += [f"{source}[{column}]" for column in range(len(names), len(values))]
            names = self._columns[source] = ["" if self.gives_away(name) else name for name in names]
        self._vectors[source] = {
            name: value for name, value in zip(names, values, strict=False) if name and value == value
        }

    def _as_events(self, times: list[int], results: list[Any], ctx: Context) -> Batch:
        if not times:
            return EMPTY
        code = ctx.claim(self._name, "result")
        if self._task == "classifier" and self._chance_of is None:
            messages, values = zip(*map(ctx.home.messages.read, results), strict=True)
            return Batch(times, code, values, messages)
        numbers = np.array(results, float)
        self._has_diverged |= int(np.count_nonzero(~np.isfinite(numbers))) > results.count(None)
        return figures(np.array(times), code, numbers, Origin.DEVICE)
