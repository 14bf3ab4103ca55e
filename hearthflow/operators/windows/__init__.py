"""Operators that gather events over time."""

from hearthflow.operators.windows.count import CountWindow
from hearthflow.operators.windows.gap import GapWindow
from hearthflow.operators.windows.resample import Resample
from hearthflow.operators.windows.sliding import SlidingWindow
from hearthflow.operators.windows.snapshot import Snapshot
from hearthflow.operators.windows.tumbling import TumblingWindow

__all__ = ["CountWindow", "GapWindow", "Resample", "SlidingWindow", "Snapshot", "TumblingWindow"]
