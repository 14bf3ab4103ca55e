"""Runs the default's own features on simulated logs, and fits its two networks."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from hearthflow.arrays import Array
from hearthflow.datasets.simulator.rooms import KINDS
from hearthflow.datasets.simulator.timetables import draw_use
from hearthflow.engine.context import Context
from hearthflow.engine.times import NEVER
from hearthflow.models.model import Weights
from hearthflow.models.occupancy.network import HIDDEN
from hearthflow.operators.occupancy import features as f
from hearthflow.operators.occupancy.estimate import Estimator
from hearthflow.operators.occupancy.meanings import ROOM_KINDS
from hearthflow.operators.occupancy.watcher import RoomWatcher
from hearthflow.pretraining.logs import one_room, whole_home

_INPUTS = {"sensors": f.SO_FAR, "all": f.ESTIMATE}
_NOISE = {"sensors": 0.45, "all": 0.7}  # On the inputs, since no real room is quite like a simulated one.
_ROWS_A_ROOM, _EVERY_NTH_IS_A_HOME, _BATCH = 250, 25, 256


def pretrain(logs: int, steps: int, seed: int, say: Callable[[str], None] = print) -> Weights:
    weights = {"usual": usual_weeks(seed)}
    for name, inputs in _INPUTS.items():
        sizes = zip((inputs, *HIDDEN), (*HIDDEN, 1), strict=True)
        weights |= {f"{name}.{n}": np.zeros((size + 1, out), np.float32) for n, (size, out) in enumerate(sizes)}
    for stage, (name, inputs) in enumerate(_INPUTS.items()):
        # The second network must see the first one's answers on logs that it was not fitted to.
        first = (2 * seed + stage) * logs
        with ProcessPoolExecutor() as pool:
            parts = list(pool.map(partial(rows_of, weights=weights), range(first, first + logs), chunksize=20))
        rows = np.concatenate(parts)
        say(f"Fitting the network {name!r} to {len(rows):,} simulated moments.")
        layers = fitted(rows[:, :inputs], rows[:, -1], _NOISE[name], steps, seed)
        weights |= {f"{name}.{n}": own for n, own in enumerate(layers)}
    return weights


def usual_weeks(seed: int) -> Array:
    """For each kind of room and hour of the week, the share of simulated rooms that are occupied."""
    rng, weeks = np.random.default_rng(seed), {}
    for kind in KINDS:
        uses = (draw_use(rng, kind, 14) for _ in range(200))
        weeks[kind] = np.mean(
            [(use.awake + use.asleep > 0).reshape(2, 168, 60)[1].mean(axis=1) for use in uses], axis=0
        )
    any_room = np.mean([weeks[kind] for kind in ("living", "kitchen", "classroom", "work")], axis=0)
    return np.array([weeks.get(kind, any_room) for kind in ROOM_KINDS])


def rows_of(seed: int, weights: Weights) -> Array:
    """Features at some instants of a log, and last the truth."""
    example = one_room(seed) if seed % _EVERY_NTH_IS_A_HOME else whole_home(seed)
    watcher, rng, rows = RoomWatcher({}, 0), np.random.default_rng(seed), [np.zeros((0, f.WIDTH + 1), np.float16)]
    until = int(example.events.time.max(initial=-NEVER)) + 1
    pieces = [own for own, _ in watcher.describe(example.events, until, Context(example.home), lambda _: True)]
    for number, (name, kind) in enumerate(zip(watcher.names, watcher.kinds, strict=True)):
        estimator, own = Estimator(kind), [piece.take(piece.room == number) for piece in pieces]
        features = np.concatenate([estimator.describe(piece, weights) for piece in own])
        instants = rng.choice(example.instants, _ROWS_A_ROOM)
        latest = np.concatenate([piece.time for piece in own]).searchsorted(instants + 1, "right") - 1
        rows.append(np.c_[features[latest], example.occupied(name, instants)][latest >= 0].astype(np.float16))
    return np.concatenate(rows)


def fitted(features: Array, label: Array, noise: float, steps: int, seed: int) -> list[Array]:
    import torch
    from torch import nn

    from hearthflow.models.training import ToTensor, trained

    rng = np.random.default_rng(seed)

    def build() -> nn.Sequential:
        first, second = HIDDEN
        layers = nn.Linear(features.shape[1], first), nn.Linear(first, second), nn.Linear(second, 1)
        return nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])

    def loss(network: nn.Sequential, tensor: ToTensor) -> torch.Tensor:
        rows = rng.integers(len(label), size=_BATCH)
        inputs, truth = tensor(features[rows]).float(), tensor(label[rows]).float()
        inputs += noise * torch.randn_like(inputs) * (inputs != 0)
        return nn.functional.binary_cross_entropy_with_logits(network(inputs)[:, 0], truth)

    found = trained(build, {}, loss, steps=steps, rate=0.003, decay=0.1, seed=seed)
    return [np.ascontiguousarray(np.r_[found[f"{n}.weight"].T, found[f"{n}.bias"][None]]) for n in (0, 2, 4)]
