"""The loss of a classifier with a rare class."""

import torch
from torch import Tensor
from torch.nn import functional


def focal_losses(logits: Tensor, labels: Tensor, gamma: float, smoothing: float) -> Tensor:
    """Cross-entropy, less for what is nearly right already. With both settings at 0 it is the plain one.

    >>> [round(focal_losses(torch.zeros(1), torch.ones(1), gamma, 0).item(), 3) for gamma in (0, 2)]
    [0.693, 0.173]
    """
    labels = labels * (1 - smoothing) + smoothing / 2
    losses = functional.binary_cross_entropy_with_logits(logits, labels, reduction="none")
    if not gamma:
        return losses
    miss = torch.lerp(logits.sigmoid(), (-logits).sigmoid(), labels)
    return losses * miss.clamp(min=1e-12) ** gamma
