"""An LSTM over the stream of changes, for all lights at once."""

from dataclasses import dataclass

import numpy as np

from hearthflow.arrays import Array
from hearthflow.models.lights.examples import RUN_COLUMN, Examples, Trait
from hearthflow.models.lights.lstm_steps import CLOCK_KNOTS, EMBEDDING, HIDDEN, facts_of, run_through
from hearthflow.models.lights.turn_on import HORIZONS, TurnOnModel, no_chances
from hearthflow.models.model import Weights

_TIME_TRAITS = Trait.DAY_WAVE, Trait.WEEKEND, Trait.GAP
_RUN_KEPT = 4  # Denoising keeps the first changes of one sensor's run, and then one in so many.


@dataclass(frozen=True)
class EventLstm(TurnOnModel):
    """The operator `event_lstm` explains the settings. Without a `window`, the state is carried."""

    window: int | None = None
    time_embedding: bool = True
    context: bool = True
    extra_tasks: bool = True
    balance: bool = False
    class_weights: bool = False
    denoise: bool = False
    head: int = 64
    dropout: float = 0.1
    epochs: int = 10
    batch: int = 32
    max_steps: int = 60
    rate: float = 5e-3
    decay: float = 0.3
    fewest_rows: int = 0

    def fit(self, rows: Examples, start: Weights, seed: int) -> Weights:
        rows = rows.take(self._is_heeded(rows)) if self.denoise else rows
        if len(rows) < self.fewest_rows or not np.logical_and(*rows.labels(self.horizon)).any():
            return {}
        from hearthflow.models.lights.event_network import fitted

        return fitted(self, rows, self._columns(rows), start, seed)

    def predict(self, weights: Weights, rows: Examples, carried: Weights) -> Array:
        chances = no_chances(rows)
        if not weights or not len(rows):
            return chances
        heeded = np.flatnonzero(self._is_heeded(rows)) if self.denoise else slice(None)
        tokens = np.where(rows.token < len(weights["embedding.weight"]), rows.token, 0)[heeded]
        facts = facts_of(rows.features[heeded], weights["columns"], weights["centre"], self.time_embedding)
        if self.window is None:
            found = run_through(weights, tokens, facts, carried)
        else:
            from hearthflow.models.lights.event_network import over_windows

            found = over_windows(self, weights, tokens, facts, carried)
        if self.denoise:  # An unheeded change repeats the chances of the one before.
            found = np.vstack([carried.get("chances", np.full(found.shape[1], np.nan, np.float32)), found])
            carried["chances"], found = found[-1].copy(), found[self._is_heeded(rows).cumsum()]
        chances[:, : found.shape[1]] = found
        return chances

    def check(self, weights: Weights, rows: Examples) -> bool:
        columns, lights = weights["columns"], len(weights["shortcut.bias"])
        shapes = {
            "embedding.weight": (max(len(weights["embedding.weight"]), 1), EMBEDDING),
            "columns": (len(columns),),
            "centre": (len(columns),),
            "facts.weight": (EMBEDDING, CLOCK_KNOTS + len(columns)),
            "shortcut.weight": (lights, CLOCK_KNOTS + len(columns)),
            "facts.bias": (EMBEDDING,),
            "head.weight": (self.head, HIDDEN),
            "head.bias": (self.head,),
            "output.weight": (lights * len(HORIZONS), self.head),
            "output.bias": (lights * len(HORIZONS),),
        }
        for layer in "01":
            shapes |= {f"lstm.weight_{side}_l{layer}": (4 * HIDDEN, HIDDEN) for side in ("ih", "hh")}
            shapes |= {f"lstm.bias_{side}_l{layer}": (4 * HIDDEN,) for side in ("ih", "hh")}
        fits = 0 < lights <= rows.lights and np.array_equal(columns, self._columns(rows)[: len(columns)])
        return bool(fits) and all(weights[name].shape == shape for name, shape in shapes.items())

    def _columns(self, rows: Examples) -> Array:
        is_context = self.context & (rows.traits != Trait.CHANGES_SINCE)  # It sees the order of events itself.
        return np.flatnonzero(np.isin(rows.traits, _TIME_TRAITS) & self.time_embedding | is_context)

    def _is_heeded(self, rows: Examples) -> Array:
        run = rows.features[:, RUN_COLUMN]
        place = np.where(run < 255, run, rows.number)  # A byte counts no further.
        return (run < _RUN_KEPT) | (place % _RUN_KEPT == 0)  # type: ignore[no-any-return]
