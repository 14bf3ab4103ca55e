"""What is chosen on the later part of the rows: the decision threshold, and a learner's settings."""

from dataclasses import replace

import numpy as np

from hearthflow.arrays import Array
from hearthflow.models.model import Weights
from hearthflow.models.occupancy.papers.learner import Job, Learner, Part, are_numbers

_THRESHOLDS = np.linspace(0.005, 0.995, 199)


def split_forward(rows: Part, share: float) -> tuple[Part, Part] | None:
    """The later part has at least this share of each class, so that a weekend at the end does not make it useless."""
    classes = [np.flatnonzero(rows.target == label) for label in (0, 1)]
    cut = min(own[int(len(own) * (1 - share))] for own in classes) if share else 0
    return (rows.take(slice(cut)), rows.take(slice(cut, None))) if max(own[0] for own in classes) < cut else None


def best_threshold(scores: Array, rows: Part) -> tuple[float, float]:
    """Of the scores' percentiles, the one with the highest F1, and that F1.

    >>> threshold, f1 = best_threshold(np.arange(5.0), Part(np.zeros(5), np.array([0, 0, 0, 1, 1]), np.ones(5)))
    >>> round(threshold, 1), f1
    (2.5, 1.0)
    """
    order, candidates = scores.argsort(), np.quantile(scores, _THRESHOLDS)
    below = scores[order].searchsorted(candidates, "right")
    hits, said = (
        np.r_[own[order][::-1].cumsum(dtype=np.float64)[::-1], 0] for own in (rows.weight * rows.target, rows.weight)
    )
    f1 = 2 * hits[below] / (said[below] + hits[0])
    best = np.flatnonzero(f1 == f1.max())
    return float(candidates[best[len(best) // 2]]), float(f1.max())


def tuned_settings(learner: Learner, job: Job, later: Part, trials: int) -> Array:
    """The values of `learner.SPACE` with the best F1 on the later rows. The first trial is of the learner's own."""
    import optuna

    def f1_of(trial: optuna.Trial) -> float:
        values = [
            trial.suggest_int(name, low, int(high), log=True)
            if isinstance(low, int)
            else trial.suggest_float(name, low, high, log=True)
            for name, (low, high) in learner.SPACE.items()
        ]
        candidate = with_settings(learner, {"tuned": np.array(values)})
        weights = candidate.fit(job._replace(start={}))
        return best_threshold(candidate.scores(weights, later.inputs), later)[1] if weights else 0.0

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(n_startup_trials=min(10, 1 + trials // 3), seed=job.seed % 2**32)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.enqueue_trial(
        {name: min(max(getattr(learner, name), low), high) for name, (low, high) in learner.SPACE.items()}
    )
    study.optimize(f1_of, n_trials=trials)
    return np.array([study.best_params[name] for name in learner.SPACE], np.float64)


def with_settings(learner: Learner, weights: Weights) -> Learner:
    """The learner as it was tuned, if it was."""
    if "tuned" not in weights:
        return learner
    values = zip(learner.SPACE.items(), weights["tuned"], strict=True)
    return replace(learner, **{name: type(low)(value) for (name, (low, _)), value in values})


def are_sound_settings(learner: Learner, weights: Weights) -> bool:
    return "tuned" not in weights or (
        are_numbers(weights, {"tuned": (len(learner.SPACE),)})
        and all(low <= own <= high for own, (low, high) in zip(weights["tuned"], learner.SPACE.values(), strict=True))
    )
