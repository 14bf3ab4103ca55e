"""The one training loop of every network. Weights go in and come out as plain arrays."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from hearthflow.arrays import Array
from hearthflow.models.model import Weights

_STEPS_FOR_A_GPU = 2000  # A shorter fit is over before a GPU has started.
_ONE_AT_A_TIME = threading.RLock()  # torch's random state is global.

Net = TypeVar("Net", bound=nn.Module)
ToTensor = Callable[[Array], Tensor]


def trained(
    build: Callable[[], Net],
    start: Weights,
    loss_of_a_batch: Callable[[Net, ToTensor], Tensor],
    *,
    steps: int,
    rate: float,
    seed: int,
    decay: float = 0.0,
    anneal: bool = True,
) -> Weights:
    """AdamW from `start`. `loss_of_a_batch` draws a batch, and makes its tensors with the function that it is given."""
    device = "cuda" if steps >= _STEPS_FOR_A_GPU and torch.cuda.is_available() else "cpu"
    with _seeded(seed):
        network = _with_weights(build(), start).to(device).train()
        optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=decay, fused=True)
        for step in range(steps):
            optimiser.param_groups[0]["lr"] = rate * (1 - anneal * step / steps)
            optimiser.zero_grad()
            loss_of_a_batch(network, lambda array: torch.tensor(array, device=device)).backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}


def restored(build: Callable[[], Net], weights: Weights) -> Net:
    """A network to predict with."""
    with _seeded(0):
        return _with_weights(build(), weights).eval().requires_grad_(False)


def _with_weights(network: Net, weights: Weights) -> Net:
    """A network that has grown with the home takes the old weights into the first rows and columns of each layer."""
    for name, tensor in network.state_dict().items():
        if name in weights:
            tensor[tuple(map(slice, weights[name].shape))] = torch.tensor(np.asarray(weights[name]))
    return network


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """On one thread, sums come out the same on any number of cores. The caller's own settings are put back."""
    with _ONE_AT_A_TIME, torch.random.fork_rng(devices=[]):
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        torch.manual_seed(seed)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
