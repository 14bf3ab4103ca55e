"""Operators that derive features from a sensor's past and from the clock."""

from hearthflow.operators.features.activity import DecayedCount, TimeSince
from hearthflow.operators.features.averages import ExponentialAverage, MovingAverage
from hearthflow.operators.features.calendar import Clock, Season
from hearthflow.operators.features.derivative import Derivative
from hearthflow.operators.features.entropy import PermutationEntropy
from hearthflow.operators.features.fits import SavitzkyGolay, Slope
from hearthflow.operators.features.ranks import RollingMax, RollingMin, RollingQuantile
from hearthflow.operators.features.sun import Sun

__all__ = [
    "Clock",
    "DecayedCount",
    "Derivative",
    "ExponentialAverage",
    "MovingAverage",
    "PermutationEntropy",
    "RollingMax",
    "RollingMin",
    "RollingQuantile",
    "SavitzkyGolay",
    "Season",
    "Slope",
    "Sun",
    "TimeSince",
]
