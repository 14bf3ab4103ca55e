"""The operator `river`."""

from datetime import timedelta
from typing import Annotated, Any

from pydantic import Field

from hearthflow.engine.batch import EMPTY, Batch
from hearthflow.engine.context import Context
from hearthflow.engine.parameters import DurationOrNever, Name
from hearthflow.engine.sensors import Sensors
from hearthflow.engine.times import micros
from hearthflow.errors import SettingError
from hearthflow.operators.learners.drift import Drift
from hearthflow.operators.learners.lessons import Lessons
from hearthflow.operators.learners.predictor import Predictor
from hearthflow.operators.learners.river_models import built, task_of
from hearthflow.operators.selection import Extractor, unheard
from hearthflow.operators.shared.merging import merged, part

Wait = Annotated[timedelta, Field(ge=timedelta(0), le=timedelta(days=36_500))]

_SUPERVISED = ("target", "horizon", "delay", "stale", "name")
_SETTINGS = {  # Those that mean something for each kind of model.
    "classifier": (*_SUPERVISED, "chance_of"),
    "regressor": _SUPERVISED,
    "supervised anomaly detector": ("target", "delay", "stale", "name"),
    "anomaly detector": ("delay", "name"),
    "drift detector": ("suffix",),
}


class River(Extractor):
    """Run a river classifier, regressor, anomaly detector or drift detector, learning as it goes.

    The features are the chosen sensors' latest values by name, or the entries of their vectors; what is
    unavailable is left out. Their messages are replaced by one result for each instant that has any:
    `TARGET/predicted`, `TARGET/chance` or `home/anomaly`. A drift detector is copied for each chosen sensor, and
    emits `SENSOR/drift` 1 at a drift and 0 at the next reading.

    - `model`: a river object; or a name inside river, a table of `use` and arguments, or a list of such steps.
    - `target`: the sensor to predict. It is never a feature. It is unknown while it is unavailable, and while it
      has a value that an automation or hearthflow gave it.
    - `horizon`: predict the target's value this far ahead.
    - `delay`: learn a label this long after its time. With none, just after that instant's prediction.
    - `stale`: the age past which the target's value is unknown. Without it, a label of occupancy holds until the
      next would be due, for an hour at most.
    - `chance_of`: a class. Its chance is emitted in place of the likeliest class.
    - `name`: the sensor to emit.
    - `suffix`: for a drift detector, what follows the slash.

    >>> from hearthflow.testing import feed
    >>> rows = [(60 * n, sensor, value) for n in range(3) for sensor, value in [("co2", 900), ("people", 2)]]
    >>> model = {"use": "dummy.StatisticRegressor", "statistic": {"use": "stats.Mean"}}
    >>> [row for row in feed(River(model=model, target="people"), rows) if row[1] != "people"][:2]
    [('00:00:00', 'people/predicted', 0.0), ('00:01:00', 'people/predicted', 2.0)]
    """

    model: Any
    target: Name | None = None
    horizon: Wait = timedelta(0)
    delay: Wait = timedelta(0)
    stale: DurationOrNever = None
    chance_of: float | str | None = None
    name: Name | None = None
    suffix: Name | None = None

    _has_run = False

    def setup(self) -> None:
        super().setup()
        self._is_trained, self._has_run = self._has_run, True  # As in the tests of `evaluate`, which have no labels.
        self.model = built(self.model)
        task = task_of(self.model)
        for setting in (*_SETTINGS["classifier"], "suffix"):
            if setting not in _SETTINGS[task] and getattr(self, setting) != getattr(River, setting):
                raise SettingError(f"{setting} means nothing to this {task}.")
        if self.target is None and "target" in _SETTINGS[task]:
            raise SettingError(f"This {task} needs a target: the name of a sensor.")
        self._learner: Drift | Predictor
        if task == "drift detector":
            self._learner = Drift(self.model, self.suffix or "drift")
            return
        lessons = Lessons(micros(self.horizon), micros(self.delay), micros(self.stale) if self.stale else None)
        result = "anomaly" if "anomaly" in task else "predicted" if self.chance_of is None else "chance"
        name = self.name or f"{self.target or 'home'}/{result}"
        self._learner = Predictor(self.model, task, self.target, self.chance_of, lessons, name)

    def on_batch(self, batch: Batch, ctx: Context) -> Batch:
        chosen = self.chosen(ctx).take(batch.sensor)
        if isinstance(self._learner, Drift):
            flags, rows = self._learner.flags(batch, chosen, ctx)
            return merged(flags, part(batch, ~chosen), (rows, (~chosen).nonzero()[0]))
        results, others = self._learner.results(batch, chosen, ctx.clock, ctx), part(batch, ~chosen)
        return merged(results, others, (results.time + 1, others.time))

    def on_finish(self, ctx: Context) -> Batch:
        heard = [ctx.home.sensors.names[code] for code in ctx.heard.codes()]
        if heard and self.target is not None and self.target not in heard and not self._is_trained:
            known = self.target in ctx.home.sensors.names
            cause = "An earlier operator took its events, or they lie outside the span that was run."
            raise SettingError(f"{unheard('target', self.target, [] if known else heard)} {cause * known}".rstrip())
        return EMPTY if isinstance(self._learner, Drift) else self._learner.finish(ctx)

    def end_notes(self, ctx: Context) -> list[str]:
        notes = super().end_notes(ctx)
        if isinstance(self._learner, Drift) or self._is_trained or not ctx.heard.codes():
            return notes
        return notes + self._learner.notes()

    def fits(self, sensors: Sensors, code: int) -> bool:
        leaks = isinstance(self._learner, Predictor) and self._learner.gives_away(sensors.names[code])
        return not leaks and super().fits(sensors, code)
