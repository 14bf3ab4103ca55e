"""What the models of a turn-on within a horizon share."""

from dataclasses import dataclass

import numpy as np

from hearthflow.arrays import Array
from hearthflow.models.lights.examples import Examples, is_known, is_within
from hearthflow.models.model import Weights, drawn, log_loss

# Learning these multiples of the horizon at once gets more out of each rare turn-on. The first is the one asked for.
HORIZONS = np.array([1, 0.25, 0.5, 2.5, 5])
_CLAIM_KEPT = 0.95  # At each refit.


@dataclass(frozen=True)
class TurnOnModel:
    horizon: float  # Seconds.

    def predict(self, weights: Weights, rows: Examples, carried: Weights) -> Array:
        raise NotImplementedError

    def loss(self, weights: Weights, rows: Examples) -> float:
        label, counts = rows.labels(self.horizon)
        return log_loss(self.predict(weights, rows, {}), label, counts * rows.weight[:, None])

    def sample(self, rows: Examples, light: int, most: int, chance: np.random.Generator) -> tuple[Array, Array]:
        """One light's rows and their weights: up to `most` from before turn-ons, and as many others."""
        wait = np.ascontiguousarray(rows.wait[:, light])
        counts = rows.is_off[:, light] & is_known(wait, self.horizon)
        near = is_within(wait, self.horizon * HORIZONS.max())
        groups = [np.flatnonzero(counts & near), np.flatnonzero(counts & ~near)]
        draws = [drawn(rows.weight[group], most, chance) for group in groups]
        places = np.concatenate([group[places] for group, (places, _) in zip(groups, draws, strict=True)])
        return places, np.concatenate([weights for _, weights in draws])


def with_inherited(weights: Weights, start: Weights) -> Weights:
    """For models that are fitted anew, with weights named "LIGHT.PART", one part being the `hits` that it learned from.

    A light keeps what it has if that rests on far more, as after a start from a model file. That claim fades.
    """
    for light in [name.removesuffix(".hits") for name in start if name.endswith(".hits")]:
        if (hits := start[f"{light}.hits"] * _CLAIM_KEPT) > 2 * weights.get(f"{light}.hits", 0):
            weights = weights | {name: own for name, own in start.items() if name.startswith(f"{light}.")}
            weights[f"{light}.hits"] = hits
    return weights


def no_chances(rows: Examples) -> Array:
    return np.full(rows.is_off.shape, np.nan, np.float32)
