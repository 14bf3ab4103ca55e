"""What a model leaves behind in either task, and how it stands to the others."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import permutations
from typing import Any

import numpy as np

from hearthflow.comparison.entrants import Entrant
from hearthflow.comparison.recording import Recording
from hearthflow.errors import OperatorError
from hearthflow.evaluation.days import Figures, central
from hearthflow.evaluation.findings import Findings

Row = dict[str, Any]


@dataclass
class Outcome:
    """`means` has the figures that models are compared by: each one's mean, and then its resamples."""

    report: Row = field(default_factory=dict)
    means: Figures = field(default_factory=dict)
    findings: Findings = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    events_out: int = 0
    seconds: float = 0.0

    def count(self, run: Recording, keeps: Callable[[Row], bool] = lambda row: True) -> None:
        """Add a pass, with those of its findings that it `keeps`."""
        self.events_out += run.events_out
        self.seconds += run.seconds
        self.notes += run.notes
        for name, rows in run.findings.items():
            self.findings.setdefault(name, []).extend(filter(keeps, rows))

    def to_dict(self) -> Row:
        return {"events_out": self.events_out, "seconds": self.seconds, "findings": self.findings} | self.report


def outcomes_of(entrants: Iterable[Entrant], run: Callable[[Entrant], Outcome]) -> dict[str, Outcome]:
    outcomes = {}
    for entrant in entrants:
        try:
            outcomes[entrant.name] = run(entrant)
        except OperatorError as error:
            raise OperatorError(f"{entrant.name}: {error}") from error
    return outcomes


def best_of(outcomes: dict[str, Outcome], figure: str) -> str | None:
    means = {name: mean for name, own in outcomes.items() if not np.isnan(mean := own.means[figure][0])}
    return max(means, key=means.__getitem__, default=None)


def differences(outcomes: dict[str, Outcome]) -> Iterator[Row]:
    """Of each model's means from each other's, on the same resampled days."""
    for name, other in permutations(outcomes, 2):
        for figure, own in outcomes[name].means.items():
            gap = own - outcomes[other].means[figure]
            if not np.isnan(gap[0]):
                row = {"model": name, "minus": other, "figure": figure, "difference": float(gap[0])}
                yield row | ends("difference", central(gap[1:]))


def ends(name: str, interval: list[float] | None) -> Row:
    return dict(zip((f"{name}_low", f"{name}_high"), interval or (None, None), strict=True))
