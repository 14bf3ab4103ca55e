"""The other networks that read a window, in torch. Each goes from [row, step, input] to [row, 1] of log odds."""

from torch import Tensor, nn

from hearthflow.models.stack import Stack


def perceptron(steps: int, inputs: int, units: int) -> nn.Module:
    return nn.Sequential(nn.Flatten(), nn.Unflatten(1, (1, -1)), Stack(steps * inputs, 0, (units, units), 1))


def convolutions(steps: int, inputs: int, units: int) -> nn.Module:
    found = nn.Conv1d(inputs, units, 3, padding=1), nn.ReLU(), nn.MaxPool1d(2, ceil_mode=True)
    return nn.Sequential(_StepsLast(), *found, perceptron(-(-steps // 2), units, units))


def recurrence(steps: int, inputs: int, units: int) -> nn.Module:
    return Stack(inputs, units, (), 1)


class _StepsLast(nn.Module):
    def forward(self, steps: Tensor) -> Tensor:
        return steps.transpose(1, 2)


class AttendingLstm(nn.Module):
    """Stacked LSTMs, whose states are averaged with learned weights."""

    def __init__(self, inputs: int, units: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, units, layers, batch_first=True)
        self.dropout = nn.Dropout(dropout)
        self.attention = nn.Sequential(nn.Linear(units, units, bias=False), nn.Tanh(), nn.Linear(units, 1, bias=False))
        hidden = nn.Linear(units, 32), nn.ReLU(), nn.Dropout(dropout), nn.Linear(32, 16), nn.ReLU()
        self.head = nn.Sequential(nn.LayerNorm(units), *hidden, nn.Linear(16, 1))

    def forward(self, steps: Tensor) -> Tensor:
        states = self.dropout(self.lstm(steps)[0])
        return self.head((self.attention(states).softmax(dim=1) * states).sum(dim=1))  # type: ignore[no-any-return]
