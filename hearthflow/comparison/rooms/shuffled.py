"""The CNN-ResNet paper's test of an hourly rate. It looks ahead: the hours around a tested one are learned from."""

import numpy as np

from hearthflow.comparison.result import Row
from hearthflow.comparison.rooms.plan import KNOWN, RoomPlan
from hearthflow.comparison.rooms.single_fit import fitted_once, learners
from hearthflow.engine.pipeline import Part
from hearthflow.evaluation.metrics import defined, error_figures, error_terms
from hearthflow.models.model import Model
from hearthflow.models.occupancy.samples import Samples
from hearthflow.operators.occupancy.papers.rate import HourlyRate

ROUNDS = 3


def shuffled_split(part: Part, plan: RoomPlan) -> dict[str, Row]:
    """By room, the mean figures of some random 60/40 splits of all its hours, if the model has a row for each hour."""
    own = learners(part)
    if len(own) != 1 or not isinstance(own[0], HourlyRate) or own[0].trained_span is not None:
        return {}
    collecting = fitted_once(part, None)
    learners(collecting)[0].freeze_at = None
    ran = next(one for one in plan.log.passes.finished(collecting).operators if isinstance(one, HourlyRate))
    (model,), figures = ran.models().values(), {}
    for room, hours in ran.samples().items():
        if room in plan.targets:
            # The operator's rate is a share of the highest count in the whole log, the forward one's up to the split.
            scale = plan.log.truths[room].people.max(initial=1) / plan.targets[room].capacity
            figures[room] = _scored(model, hours, 1 if room in plan.log.home.capacities else scale, plan.settings.seed)
    return {room: own for room, own in figures.items() if own}


def _scored(model: Model[Samples], hours: Samples, scale: float, seed: int) -> Row:
    hours = hours._replace(weight=np.ones_like(hours.weight))
    chance, known, sums = np.random.default_rng(seed), int(len(hours.time) * KNOWN), []
    for _ in range(ROUNDS if known else 0):
        learned, tested = (hours.take(np.sort(own)) for own in np.split(chance.permutation(len(hours.time)), [known]))
        if weights := model.fit(learned, {}, seed):
            said = np.nan_to_num(model.predict(weights, Samples.to_predict(tested.features), {})[:, 0])
            sums.append([term.sum() for term in error_terms(tested.rate * scale, said * scale)])
    if not sums:
        return {}
    figures = error_figures(np.array(sums))
    return {"hours": len(hours.time) - known} | {name: defined(own.mean()) for name, own in figures.items()}
