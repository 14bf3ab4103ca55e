"""Translution in torch: convolutions and self-attention side by side, mixed by a gate."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hearthflow.models.occupancy.papers.networks import TranslutionNetwork


class GatedEncoder(nn.Module):
    """From [row, step, input] to [row, 1] of log odds."""

    def __init__(self, steps: int, inputs: int, sizes: TranslutionNetwork) -> None:
        super().__init__()
        self.projection = nn.Linear(inputs, sizes.dimension)
        self.positions: Tensor
        self.register_buffer("positions", _positions(steps, sizes.dimension), persistent=False)
        self.blocks = nn.Sequential(*(_Block(sizes) for _ in range(sizes.blocks)))
        self.output = nn.Linear(sizes.dimension, 1)

    def forward(self, steps: Tensor) -> Tensor:
        return self.output(self.blocks(self.projection(steps) + self.positions).mean(dim=1))  # type: ignore[no-any-return]


class _Block(nn.Module):
    def __init__(self, sizes: TranslutionNetwork) -> None:
        super().__init__()
        width = sizes.dimension
        self.local = _Convolutions(width, sizes.filters, sizes.kernels) if sizes.kernels else None
        self.distant = _Attention(width, sizes.heads) if sizes.attention else None
        self.gate = nn.Linear(width, width) if sizes.gate and sizes.kernels and sizes.attention else None
        hidden = sizes.feedforward
        self.feedforward = nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width))
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.dropout = nn.Dropout(sizes.dropout)

    def forward(self, steps: Tensor) -> Tensor:
        paths = [path(steps) for path in (self.distant, self.local) if path is not None]
        fused = paths[0].lerp(paths[-1], 0.5 if self.gate is None else self.gate(steps).sigmoid())
        steps = self.first_norm(steps + self.dropout(fused))
        return self.second_norm(steps + self.dropout(self.feedforward(steps)))  # type: ignore[no-any-return]


class _Convolutions(nn.Module):
    def __init__(self, width: int, filters: int, kernels: tuple[int, ...]) -> None:
        super().__init__()
        self.scales = nn.ModuleList(nn.Conv1d(width, filters, size, padding=size // 2) for size in kernels)
        self.projection = nn.Linear(filters * len(kernels), width)

    def forward(self, steps: Tensor) -> Tensor:
        channels = steps.transpose(1, 2).contiguous()
        found = torch.cat([scale(channels)[:, :, : steps.shape[1]] for scale in self.scales], dim=1)
        return self.projection(functional.gelu(found).transpose(1, 2))  # type: ignore[no-any-return]


class _Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.inputs, self.projection = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.gamma = nn.Parameter(torch.ones(heads, 1, 1))  # How sharply each head attends.

    def forward(self, steps: Tensor) -> Tensor:
        query, key, value = self.inputs(steps).reshape(*steps.shape[:2], 3, len(self.gamma), -1).permute(2, 0, 3, 1, 4)
        heads = functional.scaled_dot_product_attention(query * self.gamma, key, value)
        return self.projection(heads.transpose(1, 2).flatten(2))  # type: ignore[no-any-return]


def _positions(steps: int, width: int) -> Tensor:
    """Sines and cosines in turn, of falling frequency."""
    column = torch.arange(width)
    angles = torch.arange(steps)[:, None] / 10_000 ** (column // 2 * 2 / width)
    return torch.sin(angles + column % 2 * torch.pi / 2)
