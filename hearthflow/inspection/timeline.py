"""The log's true span and its gaps, judged with hindsight."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hearthflow.arrays import Array
from hearthflow.engine.times import DAY
from hearthflow.engine.zone import Zone
from hearthflow.inspection.pauses import gap_limit
from hearthflow.inspection.survey import Era, Survey

_STRAY_SHARE, _STRAY_DISTANCE = 0.01, 3652 * DAY
_EVENTS_FOR_RHYTHM = 5


class Heard(NamedTuple):
    """A sensor within the log's span. The times are those of `presence.HEARD`."""

    events: int
    first: int
    last: int
    watched: int
    unavailable: int


class Timeline:
    """`strays` are the eras whose stamps are wrong. `start`, `end` and `heard` leave them out."""

    def __init__(self, survey: Survey, zone: Zone) -> None:
        self._zone = zone
        eras = _true_eras(survey.eras)
        self.start, self.end = (eras[0].start, eras[-1].end) if eras else (0, 0)
        self.strays = [era for era in survey.eras if not self.start <= era.start <= self.end]
        self.heard = _heard_in(eras)
        pauses = [(start, end) for start, end in survey.clock.pauses if self.start <= start < self.end]
        limit = gap_limit(sorted(end - start for start, end in pauses), survey.clock.running)
        has_rhythm = sum(era.events for era in eras) >= _EVENTS_FOR_RHYTHM
        self.gaps = sorted(
            [(start, end) for start, end in pauses if has_rhythm and end - start > limit]
            + [(before.end, after.start) for before, after in pairwise(eras)]
        )
        self._gap_ends = np.array([end for _, end in self.gaps], np.int64)
        self._lost = np.cumsum([0, *(end - start for start, end in self.gaps)])

    def iso(self, time: int) -> str:
        return self._zone.to_datetime(time).isoformat()

    def recorded(self, start: ArrayLike, end: ArrayLike) -> Array:
        """The time from one event to another, less the gaps between them."""
        lost_before, lost_by_end = (self._lost[self._gap_ends.searchsorted(time, "right")] for time in (start, end))
        return np.asarray(np.subtract(end, start) - (lost_by_end - lost_before))


def _true_eras(eras: list[Era]) -> list[Era]:
    if not eras:
        return []
    main, events = max(reversed(eras), key=lambda era: era.events), sum(era.events for era in eras)
    believed = [
        place
        for place, era in enumerate(eras)
        if era is main
        or (era.events >= _STRAY_SHARE * events and max(era.start - main.end, main.start - era.end) < _STRAY_DISTANCE)
    ]
    return eras[believed[0] : believed[-1] + 1]


def _heard_in(eras: list[Era]) -> dict[int, Heard]:
    heard: dict[int, Heard] = {}
    for era in eras:
        for code, events, first, last, watched, unavailable in era.heard.tolist():
            old = heard.get(code, Heard(0, first, last, 0, 0))
            heard[code] = Heard(
                old.events + events, old.first, last, old.watched + watched, old.unavailable + unavailable
            )
    return heard
