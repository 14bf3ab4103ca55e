"""Tells a light that an automation drives from one that people switch."""

import numpy as np

from hearthflow.engine.batch import Origin
from hearthflow.engine.state import Stateful
from hearthflow.engine.times import MINUTE, SECOND
from hearthflow.models.lights.examples import recency
from hearthflow.operators.adaptation.memory import Columns
from hearthflow.operators.lights.traces import GAP_COLUMN
from hearthflow.operators.lights.watcher import LightWatcher, Moments
from hearthflow.operators.lights.words import event_in_words

_BY_MACHINE, _ON_THE_MINUTE, _UNEXPLAINED = -1, -2, -3  # Any other cause is the token of the change before.
_REFLEX = recency(1.0)  # People seldom reach a switch this soon, time after time.
_TURN_ONS_KEPT, _FEWEST_TURN_ONS = 100, 10


class Automations(Stateful):
    """Keeps what seemed to cause each light's latest turn-ons, other than hearthflow's own."""

    def __init__(self) -> None:
        self._causes: dict[int, list[int]] = {}

    def note(self, moments: Moments, queue: Columns, first: int) -> None:
        for row in np.flatnonzero((moments.turned_on != 0) & (moments.origin != Origin.HEARTHFLOW)).tolist():
            turned_on, within_minute = int(moments.turned_on[row]), moments.local[row] % MINUTE
            if turned_on < 0:
                cause = _BY_MACHINE
            elif moments.features[row, GAP_COLUMN] >= _REFLEX and queue["time"][first + row - 1] % SECOND:
                cause = int(queue["before"][first + row])
            else:  # A log in whole seconds or minutes cannot show either.
                cause = _ON_THE_MINUTE if 0 < within_minute < 2 * SECOND else _UNEXPLAINED
            causes = self._causes.setdefault(abs(turned_on) - 1, [])
            causes[:] = [*causes[1 - _TURN_ONS_KEPT :], cause]

    def evidence(self, target: int, watcher: LightWatcher) -> str | None:
        """Why the light seems automated, if most of its turn-ons do."""
        causes = self._causes.get(target, [])
        cause = max(sorted(set(causes) - {_UNEXPLAINED}), key=causes.count, default=_UNEXPLAINED)
        if cause == _UNEXPLAINED or len(causes) < _FEWEST_TURN_ONS or 2 * causes.count(cause) <= len(causes):
            return None
        how = {_BY_MACHINE: "were made by one", _ON_THE_MINUTE: "came on the minute"}.get(cause)
        how = how or f"came within a second after {event_in_words(cause, watcher)}"
        return f"{causes.count(cause)} of its last {len(causes)} turn-ons {how}"
