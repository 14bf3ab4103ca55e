"""Boils audio down to four numbers for each 30 seconds. It keeps sums and levels, and never the samples."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import kernel
from hearthflow.engine.state import Saved, Saving, Stateful
from hearthflow.errors import SettingError

PERIOD_SECONDS = 30
PAPER_THRESHOLDS = (-67.0, -60.0, -50.0)
MARGINS = (6.0, 13.0, 23.0)  # In dB above the noise floor, spaced as the paper's thresholds are.
SILENCE = -140.0
LOWEST_RATE, HIGHEST_RATE = 1000, 768_000

_LEVELS_PER_SECOND = 10
_LEVELS_PER_PERIOD = PERIOD_SECONDS * _LEVELS_PER_SECOND
_FLOOR_PERIODS = 120
_COMPILED_TYPES = np.int16, np.int32, np.float32


class SoundReading(NamedTuple):
    """One period, which ends `end` seconds after the first sample. The counts are of its 300 levels."""

    end: int
    sound: float
    peaks_quiet: float
    peaks_medium: float
    peaks_loud: float


PEAKS = SoundReading._fields[2:]


class NoiseFloor(Stateful):
    """The quiet tenth of the quiet tenths of the last hour's periods, so that neither talk nor a dropout moves it."""

    def __init__(self) -> None:
        self._quiet: list[float] = []

    @property
    def level(self) -> float:
        return sorted(self._quiet)[len(self._quiet) // 10] if self._quiet else SILENCE

    def learn(self, levels: Array) -> None:
        if levels.max() > SILENCE:  # A muted microphone says nothing of the room.
            self._quiet = [*self._quiet[1 - _FLOOR_PERIODS :], float(np.sort(levels)[len(levels) // 10])]


class SoundMeter(Stateful):
    """Takes audio in chunks of any size, which make no difference to the result.

    `thresholds` are three fixed levels in dBFS. Without them, they follow the room's noise `floor`.

    >>> meter = SoundMeter(rate=8000, thresholds=(-30, -25, -10))
    >>> [reading] = meter.push(np.tile([0.1, -0.1], 4000 * 30))
    >>> reading.end, round(reading.sound, 2), reading.peaks_medium, reading.peaks_loud
    (30, -20.0, 300, 0)
    """

    def __init__(self, rate: int, channels: int = 1, thresholds: Sequence[float] | None = None) -> None:
        if not (LOWEST_RATE <= rate <= HIGHEST_RATE and rate == int(rate)):
            raise SettingError(f"The sample rate must be whole and {LOWEST_RATE:,} to {HIGHEST_RATE:,} Hz, not {rate}.")
        if channels < 1:
            raise SettingError(f"Audio has at least one channel, not {channels}.")
        self.rate, self.channels = int(rate), int(channels)
        self.thresholds = None if thresholds is None else checked_thresholds(thresholds)
        self.floor = NoiseFloor()
        self._frames = self._periods = 0
        self._sums = np.zeros((self.channels, 2))
        self._levels = np.zeros(0)

    def push(self, samples: Array) -> list[SoundReading]:
        """The periods that these samples complete. Channels are interleaved, or are the columns.

        Full scale is 1 for floats, and the type's range for integers.
        """
        frames, full_scale = self._as_frames(np.asarray(samples))
        powers = _powers(frames, self._frames, self.rate, self._sums) / full_scale**2
        self._frames += len(frames)
        if not len(powers):
            return []
        levels = np.concatenate([self._levels, _decibels(powers)])
        whole = len(levels) - len(levels) % _LEVELS_PER_PERIOD
        self._levels = levels[whole:].copy()
        return [self._reading(period) for period in levels[:whole].reshape(-1, _LEVELS_PER_PERIOD)]

    def save(self) -> bytes:
        saving = Saving()
        saving.add("meter", vars(self))
        return saving.to_bytes()

    @classmethod
    def restore(cls, saved: bytes) -> Self:
        meter = object.__new__(cls)
        vars(meter).update(Saved(saved).part("meter"))
        return meter

    def _as_frames(self, samples: Array) -> tuple[Array, float]:
        if samples.dtype.kind not in "iuf":
            raise SettingError(
                f"Samples are an array of numbers, not of {samples.dtype}. For bytes, use np.frombuffer."
            )
        if samples.shape[1:] not in ((), (self.channels,)) or samples.size % self.channels:
            raise SettingError(f"Samples of shape {samples.shape} are not whole frames of {self.channels} channel(s).")
        full_scale = 1.0 if samples.dtype.kind == "f" else 2.0 ** (8 * samples.itemsize - 1)
        usable = np.ascontiguousarray(samples, samples.dtype if samples.dtype in _COMPILED_TYPES else np.float64)
        return usable.reshape(-1, self.channels), full_scale

    def _reading(self, levels: Array) -> SoundReading:
        self._periods += 1
        end = self._periods * PERIOD_SECONDS
        if not np.isfinite(levels).all():
            return SoundReading(end, math.nan, math.nan, math.nan, math.nan)
        self.floor.learn(levels)
        thresholds = self.thresholds or np.add(self.floor.level, MARGINS)
        return SoundReading(end, float(levels.mean()), *(int(np.count_nonzero(levels > own)) for own in thresholds))


def checked_thresholds(given: Sequence[float | str]) -> tuple[float, ...]:
    try:
        quiet, medium, loud = map(float, given)
    except (TypeError, ValueError):
        quiet = medium = loud = math.nan
    if not SILENCE <= quiet < medium < loud <= 0:
        raise SettingError(
            f"Sound thresholds are three rising levels from {SILENCE:.0f} to 0 dBFS, such as -67,-60,-50, not {given}."
        )
    return quiet, medium, loud


@kernel
def _powers(frames: Array, seen: int, rate: int, sums: Array) -> Array:
    """The variance of each 100 ms that ends in these frames, since microphones add an offset that is no sound.

    `sums` carries an open one over. Samples are added strictly in turn, so that chunks cannot change the rounding.
    """
    first, last = seen * _LEVELS_PER_SECOND // rate, (seen + len(frames)) * _LEVELS_PER_SECOND // rate
    powers = np.zeros(last - first)
    for window in range(first, last + 1):
        start, end = -(-window * rate // _LEVELS_PER_SECOND), -(-(window + 1) * rate // _LEVELS_PER_SECOND)
        for channel in range(len(sums)):
            total, squares = sums[channel, 0], sums[channel, 1]
            for sample in frames[max(start - seen, 0) : end - seen, channel]:
                total += np.float64(sample)
                squares += np.float64(sample) ** 2
            if window < last:
                powers[window - first] += (squares / (end - start) - (total / (end - start)) ** 2) / len(sums)
                total = squares = 0.0
            sums[channel, 0], sums[channel, 1] = total, squares
    return powers


@kernel
def _decibels(powers: Array) -> Array:
    return np.array([SILENCE if power <= 10 ** (SILENCE / 10) else 10 * math.log10(power) for power in powers])
