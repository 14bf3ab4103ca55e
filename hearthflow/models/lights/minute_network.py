"""What the minute models that are networks share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hearthflow.arrays import Array
from hearthflow.models.lights.examples import Examples
from hearthflow.models.lights.minute_model import MinuteModel, favour
from hearthflow.models.lights.snapshots import windows
from hearthflow.models.model import Weights

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True, kw_only=True)
class MinuteNetwork(MinuteModel):
    """An output for each light. The operators explain the settings. Without `units` there is no LSTM."""

    hidden: tuple[int, ...]
    epochs: int
    batch: int
    max_steps: int
    rate: float
    anneal: bool
    units: int = 0
    window: int = 1

    @property
    def earlier_rows(self) -> int:
        return self.window - 1

    def lessons(self, rows: Examples) -> tuple[Array, Array, Array]:
        """[row, light]: a flag that is rarely set, the weight of the loss, and the wanted output."""
        raise NotImplementedError

    def losses(self, outputs: "Tensor", wanted: "Tensor") -> "Tensor":
        raise NotImplementedError

    def decoded(self, outputs: Array) -> Array:
        raise NotImplementedError

    def fitted(self, rows: Examples, inputs: Array, start: Weights, chance: np.random.Generator) -> Weights:
        from hearthflow.models.stack import Stack
        from hearthflow.models.training import ToTensor, trained

        is_rare, weight, wanted = self.lessons(rows)
        favoured, places = favour(rows.weight, is_rare), windows(rows.number, rows.local, self.window)
        cumulative = (rows.weight * favoured).cumsum()
        weight = (weight / favoured[:, None]).astype(np.float32)

        def loss_of_a_batch(network: Stack, tensor: ToTensor) -> "Tensor":
            own = cumulative.searchsorted(chance.random(self.batch) * cumulative[-1])
            return (self.losses(network(tensor(inputs[places[own]])), tensor(wanted[own])) * tensor(weight[own])).mean()

        return trained(
            lambda: Stack(inputs.shape[1], self.units, self.hidden, rows.lights),
            start,
            loss_of_a_batch,
            steps=min(self.epochs * -(-len(rows) // self.batch), self.max_steps),
            rate=self.rate,
            seed=int(chance.integers(2**31)),
            anneal=self.anneal,
        )

    def answers(self, weights: Weights, inputs: Array, number: Array, local: Array, places: Array) -> Array:
        from hearthflow.models.stack import outputs_of

        places = windows(number, local, self.window)[places]
        return self.decoded(outputs_of(weights, self.units, self.hidden, inputs, places))

    def is_sound(self, weights: Weights, width: int, lights: int) -> bool:
        from hearthflow.models.stack import shapes_of

        found = {name: own.shape for name, own in weights.items() if name not in ("size", "calibration")}
        return found == shapes_of(width, self.units, self.hidden, lights)
