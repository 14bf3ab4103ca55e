"""Data to try hearthflow on."""

from hearthflow.datasets.catalogue import CATALOGUE, Dataset, Download
from hearthflow.datasets.downloading import download
from hearthflow.datasets.saving import save
from hearthflow.datasets.simulator.home import SimulatedHome, simulate
from hearthflow.datasets.simulator.rooms import simulate_room

__all__ = ["CATALOGUE", "Dataset", "Download", "SimulatedHome", "download", "save", "simulate", "simulate_room"]
