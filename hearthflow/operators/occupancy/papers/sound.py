"""The operator `air_and_sound`."""

from datetime import timedelta
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator

from hearthflow.arrays import Array
from hearthflow.engine.context import Context
from hearthflow.engine.parameters import DurationOrNever, PositiveDuration
from hearthflow.engine.times import HOUR, NEVER, SECOND, micros
from hearthflow.models.model import Model
from hearthflow.models.occupancy.papers.classifier import Classifier
from hearthflow.models.occupancy.papers.random_forest import VotingForest
from hearthflow.models.occupancy.samples import Samples
from hearthflow.operators.features.entropy import Entropies
from hearthflow.operators.occupancy import OCCUPIED
from hearthflow.operators.occupancy.columns import Moments
from hearthflow.operators.occupancy.learning import Answers, Room, Taught
from hearthflow.operators.occupancy.papers.base import Budgeted, Describer, Rows, Size
from hearthflow.operators.occupancy.papers.series import HeldFigures, slots_of, with_values
from hearthflow.operators.rolling import moments as rolling
from hearthflow.operators.rolling.totals import Totals
from hearthflow.operators.rolling.window import Extent
from hearthflow.operators.shared.transform import Readings

Sound = Literal["entropy", "amplitude", "level", "none"]
_CO2, _CO2_FIGURES = slots_of(["co2"]), 4
_LEVELS, _PEAKS = slots_of(["sound"]), slots_of(["peaks_quiet", "peaks_medium", "peaks_loud"])
# The slots that get a moving maximum, and those that get an entropy.
_SOUND_SLOTS: dict[Sound, tuple[list[int], list[int]]] = {
    "entropy": (_LEVELS + _PEAKS[:1], _PEAKS[1:]),
    "amplitude": (_LEVELS + _PEAKS, []),
    "level": (_LEVELS, []),
    "none": ([], []),
}


class TrendAndNoise(Describer):
    """`emptied` is when the forest began to say vacant, or NEVER while it says occupied."""

    def __init__(self, sound: Sound, smoothing: int, average: int, slope_average: int, sound_window: int) -> None:
        self._curve, self._level = rolling.Moments(Extent(smoothing), 2), rolling.Moments(Extent(average))
        self._steps = [rolling.Moments(Extent(readings=2), 1) for _ in range(2)]
        self._slope_means = [rolling.Moments(Extent(slope_average)) for _ in range(2)]
        self._highest, self._entropies = Totals("max", Extent(sound_window)), Entropies(Extent(sound_window), 3, 1)
        self._co2 = HeldFigures(_CO2, _CO2_FIGURES)
        self._sounds = [HeldFigures(slots, 1) if slots else None for slots in _SOUND_SLOTS[sound]]
        self.emptied = -NEVER

    def features(self, moments: Moments) -> Array:
        filters = zip([self._co2, *self._sounds], [self._trend, self._maximum, self._entropy], strict=True)
        return np.concatenate([held.of(moments, figures) for held, figures in filters if held], axis=1)

    def _trend(self, readings: Readings) -> list[Array]:
        level = self._level.mean(with_values(readings, self._curve.fitted(readings, 0)))
        slope = _per_hour(self._steps[0], with_values(readings, level))
        for mean in self._slope_means:
            slope = mean.mean(with_values(readings, slope))
        return [readings.value, level, slope, _per_hour(self._steps[1], with_values(readings, slope))]

    def _maximum(self, readings: Readings) -> list[Array]:
        return [self._highest.add(readings.time, readings.sensor, readings.value, readings.sensors)]

    def _entropy(self, readings: Readings) -> list[Array]:
        return [self._entropies.bits(readings)]


def _per_hour(last_two: rolling.Moments, readings: Readings) -> Array:
    return np.nan_to_num(last_two.fitted(readings, 1)) * (HOUR / SECOND)  # type: ignore[no-any-return]


class AirAndSound(Budgeted):
    """A random forest on smoothed CO2, its two derivatives, and the room's sound.

    - `sound`: "entropy" of the medium and loud peaks with the moving maximum of the rest; "amplitude" for the moving
      maximum of all; "level" for that of the level alone; or "none".
    - `fill`: absences shorter than this count as occupied, so `ROOM/occupied` falls this much later.
    - `smoothing`, `average`: the windows of the Savitzky-Golay filter of CO2, and of the mean after it.
    - `slope_average`: the window of the two means of its derivative.
    - `sound_window`: that of the moving maximum and the entropy.
    - `trees`, `depth`: the size of the forest.

    >>> from hearthflow.testing import feed
    >>> co2 = [("10:00", "office_co2", 450), ("10:30", "office_co2", 900)]
    >>> co2 += [(f"10:{minute}", "office_co2", 500) for minute in range(40, 50)]
    >>> [event for event in feed(AirAndSound(), co2) if event[1] == "office/occupied"][-1]
    ('10:45:00.000001', 'office/occupied', 0.0)
    """

    NAME = "forest"
    FIXED = ("sound", "smoothing", "average", "slope_average", "sound_window")

    # After a model's name, the word none arrives as None.
    sound: Annotated[Sound, BeforeValidator(lambda given: "none" if given is None else given)] = "entropy"
    fill: DurationOrNever = timedelta(minutes=5)
    smoothing: PositiveDuration = timedelta(minutes=175)
    average: DurationOrNever = timedelta(minutes=30)
    slope_average: DurationOrNever = timedelta(minutes=20)
    sound_window: PositiveDuration = timedelta(minutes=30)
    trees: Size = 100
    depth: Size = 30
    refit_rows: Rows = 4000

    def model(self, is_refit: bool) -> Model[Samples]:
        forest = VotingForest(max_rows=self.most_rows(is_refit), trees=self.trees, depth=self.depth)
        return Classifier(forest, class_weights=False)

    def width(self) -> int:
        return len(_CO2) * _CO2_FIGURES + sum(map(len, _SOUND_SLOTS[self.sound]))

    def describer(self) -> Describer:
        windows = self.smoothing, self.average, self.slope_average, self.sound_window
        return TrendAndNoise(self.sound, *(micros(own) if own else 1 for own in windows))

    def answer(self, room: Room, moments: Moments, features: Array, taught: Taught, ctx: Context) -> Answers:
        answers = super().answer(room, moments, features, taught, ctx)
        if self.fill:
            own: TrendAndNoise = room.own.describer
            is_occupied = answers[OCCUPIED] > 0
            has_emptied = ~is_occupied & np.r_[own.emptied == NEVER, is_occupied[:-1]]
            before = -NEVER if own.emptied == NEVER else own.emptied
            emptied = np.maximum.accumulate(np.where(has_emptied, moments.time, before))
            own.emptied = NEVER if is_occupied[-1] else int(emptied[-1])
            answers[OCCUPIED] = is_occupied | (moments.time < emptied + micros(self.fill))
        return answers
