"""Dense layers, with an LSTM under them if asked, in torch."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from hearthflow.arrays import Array
from hearthflow.models.model import Weights
from hearthflow.models.training import kept, restored

_ROWS_AT_ONCE = 1024


class Stack(nn.Module):
    """From [row, step, input] to [row, output]. Without `units` it has no LSTM, and reads the last step alone."""

    def __init__(self, inputs: int, units: int, hidden: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, units, batch_first=True) if units else None
        sizes = [units or inputs, *hidden]
        self.dense = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        self.output = nn.Linear(sizes[-1], outputs)

    def forward(self, steps: Tensor) -> Tensor:
        values = (steps if self.lstm is None else self.lstm(steps)[0])[:, -1]
        for layer in self.dense:
            values = layer(values).relu()
        return self.output(values)  # type: ignore[no-any-return]


def outputs_of(weights: Weights, units: int, hidden: tuple[int, ...], inputs: Array, places: Array) -> Array:
    """[row, output], for the sequences of `inputs` that `places` pick."""
    own = {name: array for name, array in weights.items() if "." in name}
    network = kept(lambda: Stack(inputs.shape[1], units, hidden, len(weights["output.bias"])), own)
    starts = range(0, len(places), _ROWS_AT_ONCE)
    return np.concatenate([_run(network, inputs[places[first : first + _ROWS_AT_ONCE]]) for first in starts])


def shapes_of(inputs: int, units: int, hidden: tuple[int, ...], outputs: int) -> dict[str, tuple[int, ...]]:
    network = restored(lambda: Stack(inputs, units, hidden, outputs), {})
    return {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}


@torch.inference_mode()
def _run(network: Stack, sequences: Array) -> Array:
    """In a quiet home most sequences repeat the one before, and so does their output."""
    is_new = np.r_[True, (sequences[1:] != sequences[:-1]).any(axis=(1, 2))]
    return network(torch.from_numpy(sequences[is_new])).numpy()[is_new.cumsum() - 1]  # type: ignore[no-any-return]
