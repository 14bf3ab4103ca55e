"""Named streams of random numbers."""

import random
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Chance:
    """A seed that splits by name.

    Give every quantity a stream of its own, and draw from it in time order. Then a longer run begins
    with the shorter one, and a change to one part of the simulator leaves the others' draws alone.
    """

    name: str

    def of(self, part: object) -> "Chance":
        return Chance(f"{self.name}/{part}")

    def scalars(self, purpose: str) -> random.Random:
        return random.Random(self.of(purpose).name)

    def arrays(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(self.scalars(purpose).getrandbits(128))
