"""The operator `light_examples`."""

import numpy as np

from hearthflow.arrays import Array, sealed
from hearthflow.engine.batch import Batch
from hearthflow.engine.context import Context
from hearthflow.models.lights.examples import OWN_COLUMNS
from hearthflow.operators.lights.learning import LightLearning
from hearthflow.operators.lights.watcher import Moments
from hearthflow.operators.lights.words import column_names


class LightExamples(LightLearning):
    """At each change, emit `home/features` with the row that the light models see as its vector.

    All columns lie between 0 and 1. New sensors add columns at the end, and `column_names` gives their names.

    >>> from hearthflow.testing import events_from
    >>> len(events_from(LightExamples(), [("10:00", "pir", "off"), ("10:01", "pir", "on")])[0].vector)
    30
    """

    def answer(self, moments: Moments, rows: slice, events: Batch, ctx: Context) -> Batch:
        self._habits.describe(self._lessons, rows, moments.turned_on, self._learning)
        examples = self.examples(rows)
        shared_and_own = np.hstack([examples.features, examples.own.reshape(len(examples), -1)])
        vectors = shared_and_own[:, self._order()] / np.float32(255)
        return Batch(moments.time, ctx.claim("home/features"), moments.token, vector=sealed(vectors))

    def column_names(self) -> list[str]:
        names = column_names(self._watcher)
        return [names[column] for column in self._order()]

    def _order(self) -> Array:
        """The shared columns and each light's own, in the order in which they came to be."""
        own = np.repeat(self._watcher.widths_at_targets, OWN_COLUMNS) - 0.5
        return np.concatenate([np.arange(len(self._watcher.traits)), own]).argsort(kind="stable")
