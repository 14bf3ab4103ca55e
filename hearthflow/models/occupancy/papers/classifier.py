"""Makes a model of occupancy out of a learner."""

from dataclasses import dataclass

import numpy as np

from hearthflow.arrays import Array
from hearthflow.models.model import Weights, log_loss
from hearthflow.models.occupancy.papers import scaling, validation
from hearthflow.models.occupancy.papers.learner import Job, Learner, Part, are_numbers
from hearthflow.models.occupancy.papers.linear import chance_of, fitted_line
from hearthflow.models.occupancy.samples import Samples

_MOST_JUDGED = 512
_MOST_CALIBRATED = 4096


@dataclass(frozen=True)
class Classifier:
    """It predicts [row, (chance, decision)]. Class weights move the decision, and are taken out of the chance.

    With a share for `validation`, the threshold and in `trials` the learner's settings are chosen on the latest rows.
    """

    learner: Learner
    window: int = 1
    class_weights: bool = True
    validation: float = 0.0
    trials: int = 0

    def fit(self, rows: Samples, start: Weights, seed: int) -> Weights:
        rows = rows.take(scaling.has_readings(self._steps(rows)))
        occupied = (rows.occupied > 0).astype(np.float32)
        if occupied.all() or not occupied.any():
            return {}
        weights = scaling.fitted_scaling(self._steps(rows), start)
        if not weights["scaling"][-1].any():
            return {}
        plain = Part(scaling.standardised(weights, self._steps(rows)), occupied, rows.weight)
        job = Job(self._balanced(plain), weights["columns"], scaling.same_columns(weights, start), seed)
        weights |= {"tuned": start["tuned"].copy()} if "tuned" in start else {}
        threshold = 0.0
        if parts := validation.split_forward(plain, self.validation):
            earlier, later = job._replace(rows=self._balanced(parts[0]), validation=parts[1]), parts[1]
            if self.trials:
                weights["tuned"] = validation.tuned_settings(self.learner, earlier, later, self.trials)
            learner = validation.with_settings(self.learner, weights)
            if not (first := learner.fit(earlier)):
                return {}
            threshold, _ = validation.best_threshold(learner.scores(first, later.inputs), later)
            fitted = learner.fit_again(job._replace(start=first))
        else:
            learner = validation.with_settings(self.learner, weights)
            fitted = learner.fit(job)
        if not fitted:
            return {}
        return weights | fitted | {"decision": np.r_[self._calibration(learner, fitted, plain, seed), threshold]}

    def predict(self, weights: Weights, rows: Samples, carried: Weights) -> Array:
        said = np.full((len(rows.features), 2), np.nan)
        if weights:
            inputs = scaling.standardised(weights, self._steps(rows))
            if (known := scaling.has_readings(inputs)).any():
                scores = validation.with_settings(self.learner, weights).scores(weights, inputs[known])
                said[known, 0], said[known, 1] = chance_of(scores, weights["decision"]), scores > weights["decision"][2]
        return said

    def loss(self, weights: Weights, rows: Samples) -> float:
        rows = rows.take(slice(None, None, 1 + len(rows.time) // _MOST_JUDGED))
        return log_loss(self.predict(weights, rows, {})[:, 0], rows.occupied > 0, rows.weight)

    def check(self, weights: Weights, rows: Samples) -> bool:
        return (
            scaling.is_sound_scaling(weights, self._steps(rows).shape[2])
            and are_numbers(weights, {"decision": (3,)})
            and validation.are_sound_settings(self.learner, weights)
            and validation.with_settings(self.learner, weights).is_sound(
                weights, (self.window, len(weights["columns"]))
            )
        )

    def _steps(self, rows: Samples) -> Array:
        return rows.features.reshape(len(rows.features), self.window, rows.features.shape[1] // self.window)

    def _favour(self, rows: Part) -> float:
        """How many times as much an occupied row counts."""
        return float((rows.weight * (1 - rows.target)).sum() / (rows.weight * rows.target).sum()) ** self.class_weights

    def _balanced(self, rows: Part) -> Part:
        return rows._replace(weight=rows.weight * np.where(rows.target > 0, self._favour(rows), 1))

    def _calibration(self, learner: Learner, weights: Weights, rows: Part, seed: int) -> Array:
        """The line from a score to the log odds."""
        if learner.GIVES_LOG_ODDS:
            return np.array([1, -np.log(self._favour(rows))])
        inputs, target, weight = rows.at_most(_MOST_CALIBRATED, seed)
        scores = learner.scores(weights, inputs)
        spread = scores.std() or 1.0
        return fitted_line(scores[:, None] / spread, target, weight) / [spread, 1]  # type: ignore[no-any-return]
