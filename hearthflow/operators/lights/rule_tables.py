"""The rules in use, as findings: in words, and condition by condition."""

from typing import Literal, NamedTuple

import numpy as np

from hearthflow.models.lights import rules
from hearthflow.models.lights.examples import Trait, recency
from hearthflow.operators.adaptation.adaptive import Table
from hearthflow.operators.adaptation.succession import Succession
from hearthflow.operators.lights.lessons import LightLessons
from hearthflow.operators.lights.watcher import TARGET, LightWatcher

_SECONDS = {recency(seconds): seconds for seconds in rules.RECENT_SECONDS}
_DARK_LUX = 10  # Where a reading's darkness reaches rules.DARK.


class Condition(NamedTuple):
    """`low` and `high` are hours of the day, lux, or the seconds since the sensor went on or off."""

    test: Literal["is_on", "went_on", "went_off", "not_on_for", "is_dark", "hours", "weekend", "weekday"]
    sensor: str | None = None
    low: int = 0
    high: int = 0

    @property
    def span(self) -> str:
        return f"{self.high // 60} minutes" if self.high > 60 else f"{self.high} seconds"

    def __str__(self) -> str:
        return {
            "is_on": f"{self.sensor} is on",
            "went_on": f"{self.sensor} went on in the last {self.span}",
            "went_off": f"{self.sensor} went off in the last {self.span}",
            "not_on_for": f"{self.sensor} has not gone on for an hour",
            "is_dark": f"it is dark at {self.sensor}",
            "hours": f"it is between {self.low}:00 and {self.high}:00",
            "weekend": "it is the weekend",
            "weekday": "it is a weekday",
        }[self.test]


def rule_tables(
    succession: Succession, lessons: LightLessons, watcher: LightWatcher, horizon: float, items: str
) -> dict[str, Table]:
    """`later_precision` is how often a turn-on followed on rows that came after the rules were mined."""
    weights = succession.in_use.get("rules", {})
    now = lessons.last_time
    later = lessons.recall(now, watcher.traits, since=succession.fitted_at.get("rules", now))
    label, counts = later.labels(horizon)
    tables: dict[str, Table] = {"rules": [], "rule_conditions": []}
    for target, light in enumerate(watcher.names(TARGET)):
        own_rules = zip(weights.get(f"{target}.items", []), weights.get(f"{target}.figures", []), strict=True)
        for number, (own, figures) in enumerate(list(own_rules)[:-1], 1):
            conditions = [_condition(item, watcher) for item in own.tolist() if tuple(item) != rules.ALWAYS]
            fired = later.weight * counts[:, target] * (rules.matches(later.features, own) if len(later) else 0)
            outcome = "is on" if items == "state" else "is about to be switched on"
            tables["rules"].append({
                "light": light,
                "rule": f"If {' and '.join(map(str, conditions))}, {light} {outcome}.",
                "support": float(figures[rules.SUPPORT]),
                "confidence": float(figures[rules.CONFIDENCE]),
                "lift": float(figures[rules.LIFT]),
                "later_precision": float((fired * label[:, target]).sum() / fired.sum()) if fired.any() else None,
                "later_rows": int(np.count_nonzero(fired)),
            })  # fmt: skip
            tables["rule_conditions"] += ({"light": light, "number": number} | one._asdict() for one in conditions)
    return tables


def _condition(item: list[int], watcher: LightWatcher) -> Condition:
    column, low, high = item
    sensor = watcher.subjects[column]
    match Trait(watcher.traits[column]):
        case Trait.STATE:
            return Condition("is_on", sensor)
        case Trait.DARKNESS:
            return Condition("is_dark", sensor, high=_DARK_LUX)
        case Trait.WEEKEND:
            return Condition("weekend" if low else "weekday")
        case Trait.TIME_OF_DAY:
            return Condition("hours", None, low * 24 // 256, (high + 1) * 24 // 256)
        case Trait.WENT_ON if not low:
            return Condition("not_on_for", sensor, low=rules.LONG_SECONDS)
        case trait:
            return Condition("went_on" if trait is Trait.WENT_ON else "went_off", sensor, high=_SECONDS[low])
