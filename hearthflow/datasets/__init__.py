"""Data to try hearthflow on."""

from hearthflow.datasets.simulator.home import SimulatedHome, simulate

__all__ = ["SimulatedHome", "simulate"]
