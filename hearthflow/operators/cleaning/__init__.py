"""Operators that decide which messages count, and when."""

from hearthflow.operators.cleaning.compress_runs import CompressRuns
from hearthflow.operators.cleaning.debounce import Debounce
from hearthflow.operators.cleaning.drop_repeats import DropRepeats
from hearthflow.operators.cleaning.hold import Hold
from hearthflow.operators.cleaning.impute import Impute
from hearthflow.operators.cleaning.leave_out import LeaveOut
from hearthflow.operators.cleaning.normalise import Normalise
from hearthflow.operators.cleaning.stuck import Stuck
from hearthflow.operators.cleaning.throttle import Throttle

__all__ = ["CompressRuns", "Debounce", "DropRepeats", "Hold", "Impute", "LeaveOut", "Normalise", "Stuck", "Throttle"]
