"""The settings of each network, and how it is trained and run. Only their use loads torch."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from hearthflow.arrays import Array
from hearthflow.models.model import Weights
from hearthflow.models.occupancy.papers.learner import Job, Learner, Part, Shape, are_numbers, flat
from hearthflow.models.occupancy.papers.random_forest import RandomForest

if TYPE_CHECKING:
    from torch import Tensor, nn

_PREFIX = "network."
_ROWS_AT_ONCE = 256
_MOST_VALIDATED = 1024


@dataclass(frozen=True)
class Training:
    """`drift` is, for each feature, the scale of the offsets that it gets in training, in standard deviations."""

    epochs: int
    batch: int
    rate: float
    max_steps: int
    max_steps_from_start: int
    drop_sensors: float = 0.0
    drift: tuple[float, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Network(Learner):
    training: Training

    def build(self, shape: Shape) -> "nn.Module":
        """From [row, step, input] to [row, output]. The first output is the score."""
        raise NotImplementedError

    def shown(self, inputs: Array) -> Array:
        """Each input, and beside it whether it is missing."""
        is_missing = np.isnan(inputs)
        return np.concatenate([np.where(is_missing, np.float32(0), inputs), is_missing], axis=2)

    def loss(self, scores: "Tensor", target: "Tensor") -> "Tensor":
        from torch.nn import functional

        return functional.binary_cross_entropy_with_logits(scores, target)

    def fit(self, job: Job) -> Weights:
        from hearthflow.models.training import ToTensor, trained

        (inputs, target, weight), training, chance = job.rows, self.training, np.random.default_rng(job.seed)
        start = _own(job.start) if self.is_sound(job.start, inputs.shape[1:]) else {}
        cumulative = weight.cumsum(dtype=np.float64)
        drift = np.array(training.drift)[job.columns] if training.drift else np.zeros(len(job.columns))

        def loss_of_a_batch(network: "nn.Module", tensor: ToTensor) -> "Tensor":
            rows = cumulative.searchsorted(chance.random(training.batch) * cumulative[-1])
            varied = _varied(inputs[rows], drift, training.drop_sensors, chance)
            return self.loss(network(tensor(self.shown(varied)))[:, 0], tensor(target[rows]))

        held_out = job.validation.at_most(_MOST_VALIDATED, job.seed) if job.validation else None

        def area_under_curve(network: "nn.Module", tensor: ToTensor) -> float:
            from sklearn.metrics import roc_auc_score

            assert held_out is not None
            scores = network(tensor(self.shown(held_out.inputs)))[:, 0].cpu().numpy()
            return float(roc_auc_score(held_out.target, np.nan_to_num(scores), sample_weight=held_out.weight))

        most = training.max_steps_from_start if start else training.max_steps
        weights = trained(
            lambda: self.build(inputs.shape[1:]),
            start,
            loss_of_a_batch,
            steps=min(training.epochs * -(-len(inputs) // training.batch), most),
            rate=training.rate,
            seed=job.seed,
            merit=area_under_curve if held_out and held_out.target.min() < held_out.target.max() else None,
        )
        if not all(np.isfinite(array).all() for array in weights.values()):
            return {}
        return {_PREFIX + name: array for name, array in weights.items()}

    def fit_again(self, job: Job) -> Weights:
        """Briefly and gently, so that the threshold still suits it."""
        steps = min(self.training.max_steps_from_start, -(-len(job.rows.target) // self.training.batch))
        training = replace(self.training, rate=self.training.rate / 4, max_steps_from_start=steps)
        return replace(self, training=training).fit(job)

    def scores(self, weights: Weights, inputs: Array) -> Array:
        return self.outputs(weights, inputs)[:, 0].astype(np.float64)

    def outputs(self, weights: Weights, inputs: Array) -> Array:
        import torch

        from hearthflow.models.training import kept

        network = kept(lambda: self.build(inputs.shape[1:]), _own(weights))
        with torch.inference_mode():
            pieces = (inputs[first : first + _ROWS_AT_ONCE] for first in range(0, len(inputs), _ROWS_AT_ONCE))
            return np.concatenate([network(torch.from_numpy(self.shown(own))).numpy() for own in pieces])

    def is_sound(self, weights: Weights, shape: Shape) -> bool:
        from hearthflow.models.training import restored

        own, wanted = _own(weights), restored(lambda: self.build(shape), {}).state_dict()
        dtype = next(iter(wanted.values())).numpy().dtype.type
        return len(own) == len(wanted) and are_numbers(own, {key: tuple(wanted[key].shape) for key in wanted}, dtype)


@dataclass(frozen=True, kw_only=True)
class TranslutionNetwork(Network):
    """Without `kernels` there is no convolution. Without the `gate`, the two paths are averaged."""

    dimension: int
    blocks: int
    heads: int
    kernels: tuple[int, ...]
    filters: int
    feedforward: int
    dropout: float
    gate: bool
    attention: bool

    def build(self, shape: Shape) -> "nn.Module":
        from hearthflow.models.occupancy.papers.translution import GatedEncoder

        return GatedEncoder(shape[0], 2 * shape[1], self)


@dataclass(frozen=True, kw_only=True)
class PlainNetwork(Network):
    layers: Literal["mlp", "cnn", "rnn"]
    units: int

    def build(self, shape: Shape) -> "nn.Module":
        from hearthflow.models.occupancy.papers import sequences

        kind = {"mlp": sequences.perceptron, "cnn": sequences.convolutions, "rnn": sequences.recurrence}[self.layers]
        return kind(shape[0], 2 * shape[1], self.units)


@dataclass(frozen=True, kw_only=True)
class AttentionLstm(Network):
    SPACE: ClassVar[dict[str, tuple[float, float]]] = {"units": (8, 128), "layers": (1, 3), "dropout": (0.05, 0.5)}

    units: int
    layers: int
    dropout: float

    def build(self, shape: Shape) -> "nn.Module":
        from hearthflow.models.occupancy.papers.sequences import AttendingLstm

        return AttendingLstm(2 * shape[1], self.units, self.layers, self.dropout)


@dataclass(frozen=True, kw_only=True)
class RateNetwork(Network):
    """It computes in double precision, since a forest would turn a batch's rounding into another leaf."""

    filters: int
    units: int
    residual: bool

    def build(self, shape: Shape) -> "nn.Module":
        from hearthflow.models.occupancy.papers.resnet import RateCnn

        return RateCnn(shape[1], self.filters, self.units, self.residual).double()

    def shown(self, inputs: Array) -> Array:
        return flat(inputs).astype(np.float64)[:, None]

    def loss(self, scores: "Tensor", target: "Tensor") -> "Tensor":
        return (scores - target).square().mean()


@dataclass(frozen=True, kw_only=True)
class ForestOnNetwork(Learner):
    """The forest learns from the network's last hidden layer."""

    network: RateNetwork
    forest: RandomForest

    def fit(self, job: Job) -> Weights:
        if not (weights := self.network.fit(job)):
            return {}
        rows = Part(self._deep(weights, job.rows.inputs), job.rows.target, job.rows.weight)
        return weights | self.forest.fit(job._replace(rows=rows))

    def scores(self, weights: Weights, inputs: Array) -> Array:
        return self.forest.scores(weights, self._deep(weights, inputs))

    def is_sound(self, weights: Weights, shape: Shape) -> bool:
        return self.network.is_sound(weights, shape) and self.forest.is_sound(weights, (1, self.network.units))

    def _deep(self, weights: Weights, inputs: Array) -> Array:
        return self.network.outputs(weights, inputs)[:, None, 1:].astype(np.float32)


def _own(weights: Weights) -> Weights:
    return {name.removeprefix(_PREFIX): array for name, array in weights.items() if name.startswith(_PREFIX)}


def _varied(inputs: Array, drift: Array, drop: float, chance: np.random.Generator) -> Array:
    """Each window as it might have been in another week, or with some sensors silent.

    Most offsets are small, which leaves a level its use. A few are huge, which teaches when to distrust it.
    """
    shape = len(inputs), 1, inputs.shape[2]
    is_dropped = chance.random(shape) < drop
    is_dropped &= ~(is_dropped | np.isnan(inputs[:, -1:])).all(axis=2, keepdims=True)
    return np.where(is_dropped, np.nan, inputs + drift * chance.standard_t(2, shape)).astype(np.float32)
