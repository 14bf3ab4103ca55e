"""Operators that decide which messages count, and when."""

from hearthflow.operators.cleaning.debounce import Debounce
from hearthflow.operators.cleaning.drop_repeats import DropRepeats
from hearthflow.operators.cleaning.normalise import Normalise

__all__ = ["Debounce", "DropRepeats", "Normalise"]
