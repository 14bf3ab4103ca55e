"""Networks that say whether a light will be on, be switched, or come on."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from hearthflow.arrays import Array
from hearthflow.models.lights.examples import OWN_STATE, Examples, is_within
from hearthflow.models.lights.minute_model import logit, sigmoid
from hearthflow.models.lights.minute_network import MinuteNetwork
from hearthflow.models.lights.snapshots import MINUTE_SECONDS, runs_on
from hearthflow.models.model import Weights

if TYPE_CHECKING:
    from torch import Tensor

Task = Literal["next_state", "next_switch", "next_turn_on", "turn_on"]  # The last is within the horizon.


@dataclass(frozen=True, kw_only=True)
class Classifier(MinuteNetwork):
    task: Task
    class_weights: bool
    gamma: float
    alpha: float
    smoothing: float

    def lessons(self, rows: Examples) -> tuple[Array, Array, Array]:
        label, counts = rows.labels(self.horizon) if self.task == "turn_on" else next_minute_labels(rows, self.task)
        weight = counts * np.where(label, 2 * self.alpha, 2 - 2 * self.alpha)
        if self.class_weights:
            hits, misses = ((own * rows.weight[:, None]).sum(axis=0) for own in (counts & label, counts & ~label))
            weight *= (hits + misses) / np.maximum(2 * np.where(label, hits, misses), 1e-30)
        return label & counts, weight, label.astype(np.float32)

    def losses(self, outputs: "Tensor", wanted: "Tensor") -> "Tensor":
        from hearthflow.models.focal import focal_losses

        return focal_losses(outputs, wanted, self.gamma, self.smoothing)

    def decoded(self, outputs: Array) -> Array:
        return sigmoid(outputs.astype(np.float64))

    def score(self, answers: Array) -> Array:
        return logit(answers)

    def loss(self, weights: Weights, rows: Examples) -> float:
        import torch

        _, weight, wanted = self.lessons(rows)
        logits = np.nan_to_num(logit(self.predict(weights, rows, {})))
        weight *= rows.weight[:, None]
        losses = self.losses(torch.tensor(logits), torch.tensor(wanted)).numpy()
        return float((losses * weight).sum() / max(weight.sum(), 1e-30))


@dataclass(frozen=True, kw_only=True)
class ClockClassifier(Classifier):
    SEES_SENSORS = False


def next_minute_labels(rows: Examples, task: Task) -> tuple[Array, Array]:
    """[row, light]: the truth a minute later, and whether it is to be learned. A light that no person lit is not."""
    is_on = rows.own[..., OWN_STATE] > 0
    is_known = is_on | rows.is_off
    will_be_on, counts = np.roll(is_on, -1, axis=0), np.zeros_like(is_on)
    counts[:-1] = is_known[:-1] & is_known[1:] & runs_on(rows.number, rows.local)[:, None]
    comes_on = rows.is_off & will_be_on
    labels = {"next_state": will_be_on, "next_switch": is_on != will_be_on, "next_turn_on": comes_on}
    return labels[task], counts & (~comes_on | is_within(rows.wait, MINUTE_SECONDS))
