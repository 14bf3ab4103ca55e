"""Operators that gather events over time."""

from hearthflow.operators.windows.resample import Resample

__all__ = ["Resample"]
