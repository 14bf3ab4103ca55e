"""The CNN and the CNN-ResNet of an hour's features, in torch."""

import torch
from torch import Tensor, nn


class RateCnn(nn.Module):
    """From [row, 1, input] to [row, output]: the rate, and then the last hidden layer. It convolves across inputs."""

    def __init__(self, inputs: int, filters: int, units: int, residual: bool) -> None:
        super().__init__()
        self.front = nn.Sequential(
            *(_convolution(1, filters, 3), nn.ReLU(), nn.MaxPool1d(2, ceil_mode=True)),
            *(_convolution(filters, filters, 2), nn.ReLU(), nn.MaxPool1d(2, ceil_mode=True)),
        )
        block = _convolution(filters, filters, 3), nn.ReLU(), _convolution(filters, filters, 3)
        self.residual = nn.Sequential(*block) if residual else None
        length = (-(-inputs // 2) + 2) // 2  # The padding of the even kernel adds one.
        self.hidden, self.output = nn.Linear(filters * length, units), nn.Linear(units, 1)

    def forward(self, rows: Tensor) -> Tensor:
        found = self.front(rows)
        if self.residual is not None:
            found = (found + self.residual(found)).relu()
        hidden = self.hidden(found.flatten(1)).relu()
        return torch.cat([self.output(hidden), hidden], dim=1)


def _convolution(channels: int, filters: int, size: int) -> nn.Module:
    norm = nn.BatchNorm1d(filters)
    norm.num_batches_tracked = None  # It is unused, and the only weight that is not a float.
    return nn.Sequential(nn.Conv1d(channels, filters, size, padding=1, bias=False), norm)
