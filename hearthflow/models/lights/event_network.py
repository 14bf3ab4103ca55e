"""The event-LSTM in torch: its training, and its predictions from a window."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hearthflow.arrays import Array
from hearthflow.models.lights.examples import FIRST_SWITCH, NOTHING, Examples, Trait, is_known, is_within
from hearthflow.models.lights.lstm_steps import CLOCK_KNOTS, EMBEDDING, HIDDEN, SHORTCUT_GAIN, facts_of
from hearthflow.models.lights.turn_on import HORIZONS
from hearthflow.models.model import Weights
from hearthflow.models.training import ToTensor, kept, trained

if TYPE_CHECKING:
    from hearthflow.models.lights.event_lstm import EventLstm

_SEQUENCE = 32  # A network that carries its state learns from every step of so many.
_OTHER_HORIZONS_WEIGHT, _NEXT_EVENT_WEIGHT = 0.25, 0.1
_FEWEST_STEPS, _FIRST_LOGIT = 6, -3.5
_ROWS_PER_HIT = 16  # In a quiet home it is the turn-ons that say how much is new.
_WINDOWS_AT_ONCE = 256


class _Network(nn.Module):
    def __init__(self, settings: "EventLstm", tokens: int, columns: int, lights: int) -> None:
        super().__init__()
        self.settings = settings
        self.embedding = nn.Embedding(tokens, EMBEDDING, padding_idx=NOTHING)
        self.facts, self.shortcut = (nn.Linear(CLOCK_KNOTS + columns, size) for size in (EMBEDDING, lights))
        between = settings.dropout if settings.window else 0
        self.lstm = nn.LSTM(2 * EMBEDDING, HIDDEN, 2, batch_first=True, dropout=between)
        self.dropout = nn.Dropout(settings.dropout)
        self.head, self.output = nn.Linear(HIDDEN, settings.head), nn.Linear(settings.head, lights * len(HORIZONS))
        self.next_event = nn.Linear(HIDDEN, tokens)
        self.embedding.weight.data *= 0.3
        for own in self.shortcut.parameters():
            nn.init.zeros_(own)
        nn.init.constant_(self.output.bias, 0 if settings.balance or settings.class_weights else _FIRST_LOGIT)

    def forward(self, tokens: Tensor, facts: Tensor, steps: int) -> tuple[Tensor, Tensor]:
        """For the last `steps` of each sequence: logits by light and horizon, and those of the next event."""
        hidden = self.dropout(self.lstm(torch.cat([self.embedding(tokens), self.facts(facts)], -1))[0][:, -steps:])
        logits = self.output(self.dropout(self.head(hidden).relu())).unflatten(-1, (-1, len(HORIZONS)))
        if self.settings.context:  # What the home's state says by itself is learned far sooner on a direct path.
            logits = logits + SHORTCUT_GAIN * self.shortcut(facts[:, -steps:])[..., None]
        return logits, self.next_event(hidden)


def fitted(settings: "EventLstm", rows: Examples, columns: Array, start: Weights, seed: int) -> Weights:
    """Fine-tune on new and old rows alike, for as many steps as `epochs` of the new ones would take."""
    length, taught = (settings.window, 1) if settings.window else (_SEQUENCE, _SEQUENCE)
    label, counts = rows.labels(settings.horizon)
    share, drawn = _chances_of_being_drawn(rows.weight, np.count_nonzero(label & counts, axis=1), taught)
    cumulative, chance = drawn.cumsum(), np.random.default_rng(seed)
    hits, total = ((own * rows.weight[:, None]).sum(axis=0) for own in (label & counts, counts))
    boost = np.where(settings.class_weights & (hits > 0), (total - hits) / np.maximum(hits, 1e-9), 1).astype(np.float32)
    task_weights = np.where(HORIZONS == 1, 1, _OTHER_HORIZONS_WEIGHT * settings.extra_tasks)
    centre = (rows.features[:: 1 + len(rows) // 4096, columns].mean(axis=0) / 128).astype(np.float32)
    centre[: len(start.get("centre", ()))] = start.get("centre", ())

    def loss_of_a_batch(network: _Network, tensor: ToTensor) -> Tensor:
        ends = cumulative.searchsorted(chance.random(settings.batch) * cumulative[-1])
        places = np.maximum(ends[:, None] + np.arange(1 - length, 1), 0)
        facts = facts_of(rows.features[places.ravel()], columns, centre, settings.time_embedding)
        tokens = tensor(rows.token[places].astype(np.int64))
        logits, next_event = network(tokens, tensor(facts).unflatten(0, places.shape), taught)  # type: ignore[no-untyped-call]
        places = places[:, -taught:]
        wait, horizons = rows.wait[places], settings.horizon * HORIZONS
        labels = np.stack([is_within(wait, own) for own in horizons], -1)
        known = np.stack([is_known(wait, own) for own in horizons], -1) & rows.is_off[places, :, None]
        weight = known * task_weights * np.where(labels, boost[:, None], 1)
        if not settings.balance:  # Undo the favour shown to turn-ons, so that chances stay calibrated.
            weight *= (share[places] / drawn[ends, None]).clip(max=8)[..., None, None]
        losses: Tensor = functional.binary_cross_entropy_with_logits(
            logits, tensor(labels.astype(np.float32)), tensor(weight.astype(np.float32)), reduction="sum"
        )
        if settings.extra_tasks:
            following = tensor(rows.token[np.minimum(places + 1, len(rows) - 1)].astype(np.int64)).flatten()
            losses += _NEXT_EVENT_WEIGHT * functional.cross_entropy(
                next_event.flatten(0, 1), following, reduction="sum"
            )
        return losses / int(places.size)

    is_new = rows.local > (start["learned_until"][0] if start else -np.inf)
    is_new |= not is_new.any()  # As when the weights come from another log.
    lessons = max(int(is_new.sum()), _ROWS_PER_HIT * int((label & counts)[is_new].sum()))
    steps = min(max(settings.epochs * lessons // (settings.batch * taught), _FEWEST_STEPS), settings.max_steps)
    build = partial(_Network, settings, FIRST_SWITCH + 2 * len(rows.columns(Trait.STATE)), len(columns), rows.lights)
    weights = trained(build, start, loss_of_a_batch, steps=steps, rate=settings.rate, decay=settings.decay, seed=seed)
    return weights | {"columns": columns, "centre": centre, "learned_until": rows.local[-1:].copy()}


def over_windows(settings: "EventLstm", weights: Weights, tokens: Array, facts: Array, carried: Weights) -> Array:
    """[row, light], each from its own window. `carried` keeps the changes that the next window needs."""
    assert settings.window is not None
    earlier, lights = settings.window - 1, len(weights["shortcut.bias"])
    build = partial(_Network, settings, len(weights["embedding.weight"]), len(weights["columns"]), lights)
    network = kept(build, weights)
    tokens = np.concatenate([carried.get("tokens", np.zeros(earlier, np.int64)), tokens])
    facts = np.concatenate([carried.get("facts", np.zeros((earlier, facts.shape[1]), np.float32)), facts])
    carried["tokens"], carried["facts"] = tokens[len(tokens) - earlier :].copy(), facts[len(facts) - earlier :].copy()
    chances = np.empty((len(tokens) - earlier, lights), np.float32)
    for first in range(0, len(chances), _WINDOWS_AT_ONCE):
        places = np.arange(len(chances))[first : first + _WINDOWS_AT_ONCE, None] + np.arange(settings.window)
        logits, _ = network(torch.tensor(tokens[places]), torch.tensor(facts[places]), 1)
        chances[first : first + len(places)] = logits[:, 0, :, 0].sigmoid().numpy()
    return chances


def _chances_of_being_drawn(weight: Array, comes_true: Array, taught: int) -> tuple[Array, Array]:
    """Each row's share of the weight, and its chance to end a sequence. Half of these lead up to a turn-on."""
    share = weight / weight.sum(dtype=np.float64)
    eventful = share * (np.convolve(comes_true, np.ones(taught))[: len(weight)] > 0)
    return share, (share + eventful / eventful.sum()) / 2
