"""The one training loop of every network. Weights go in and come out as plain arrays."""

import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from hearthflow.arrays import Array
from hearthflow.models.model import Weights

_STEPS_FOR_A_GPU = 2000  # A shorter fit is over before a GPU has started.
_ONE_AT_A_TIME = threading.RLock()  # torch's random state is global.
_CHECKS, _PATIENCE, _SOONEST_CHECK = 20, 4, 25
_BUILT: dict[int, nn.Module] = {}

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
    merit: Callable[[Net, ToTensor], float] | None = None,
) -> Weights:
    """AdamW from `start`. `loss_of_a_batch` draws a batch, and makes its tensors with the function that it is given.

    With a `merit` on held-out rows, it stops once that has stopped rising, and gives the weights that had the most.
    """
    device = "cuda" if steps >= _STEPS_FOR_A_GPU and torch.cuda.is_available() else "cpu"
    every, best, highest, best_step = max(steps // _CHECKS, _SOONEST_CHECK), Weights(), -np.inf, 0

    def tensor(array: Array) -> Tensor:
        return torch.tensor(array, device=device)

    with _seeded(seed):
        network = _with_weights(build(), start).to(device).train()
        descend = _adamw(network, decay)
        for step in range(steps):
            network.zero_grad()
            loss_of_a_batch(network, tensor).backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            descend(rate * (1 - anneal * step / steps))
            if merit is not None and (steps - 1 - step) % every == 0:
                with torch.no_grad():
                    reached = merit(network.eval(), tensor)
                network.train()
                if reached >= highest:
                    best, highest, best_step = _weights_of(network), reached, step
                elif step - best_step >= _PATIENCE * every:
                    break
    return best or _weights_of(network)


def restored(build: Callable[[], Net], weights: Weights) -> Net:
    """A network to predict with."""
    with _seeded(0):
        return _with_weights(build(), weights).eval().requires_grad_(False)


def kept(build: Callable[[], Net], weights: Weights) -> Net:
    """`restored`, and kept as long as its weights: building a network takes longer than running it on a few rows."""
    anchor = weights[min(weights)]
    if id(anchor) not in _BUILT:
        _BUILT[id(anchor)] = restored(build, weights)
        weakref.finalize(anchor, _BUILT.pop, id(anchor), None)
    return cast(Net, _BUILT[id(anchor)])


def _adamw(network: nn.Module, decay: float) -> Callable[[float], None]:
    """A step at a given rate. torch's class for it would import torch's compiler, which takes as long as torch."""
    state = {own: (torch.zeros_like(own), torch.zeros_like(own), own.new_zeros(())) for own in network.parameters()}
    usual = {"amsgrad": False, "maximize": False, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8}

    @torch.no_grad()
    def descend(rate: float) -> None:
        taught = [(own, own.grad, *state[own]) for own in state if own.grad is not None]
        weights, gradients, means, squares, steps = map(list, zip(*taught, strict=True))
        adamw(weights, gradients, means, squares, [], steps, fused=True, lr=rate, weight_decay=decay, **usual)  # type: ignore[arg-type]

    return descend


def _weights_of(network: nn.Module) -> Weights:
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}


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
