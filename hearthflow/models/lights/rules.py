"""Association rules: mined with Apriori, and matched by a kernel."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import inlined, kernel
from hearthflow.models.lights.examples import OWN_STATE, Examples, Trait, is_within, recency
from hearthflow.models.lights.turn_on import TurnOnModel, no_chances, with_inherited
from hearthflow.models.model import Weights, drawn

# An item is (column, lowest byte, highest byte). This one always holds, and fills up short rules.
ALWAYS = 0, 0, 255
RECENT_SECONDS, LONG_SECONDS, DARK = (15, 120, 900), 3600, 128
PARTS_OF_DAY = 8
SUPPORT, CONFIDENCE, LIFT, CHANCE = range(4)

_ROWS_OF_EACH_SORT, _TRANSACTIONS, _ITEMS_MINED = 2500, 500, 14
_LEAST_COVER = 0.05  # The share of the light's own cases that a rule must explain.
_PRIOR_ROWS = 20


@dataclass(frozen=True)
class Rules(TurnOnModel):
    """For light n, the weights hold "n.items" [rule, item, 3] and "n.figures" [rule, figure], best rule first.

    The last rule has no condition, and gives the chance when no other fires.
    """

    items: Literal["recent", "state"] = "recent"
    min_support: float = 0.0
    min_lift: float = 1.5
    max_length: int = 3
    max_rules: int = 40

    def fit(self, rows: Examples, start: Weights, seed: int) -> Weights:
        chance, items, weights = np.random.default_rng(seed), self._items(rows), {}
        for light in range(rows.lights):
            places, weight, label = self._cases(rows, light, chance)
            if label.any():
                holds = _which_hold(rows.features, places, items)
                if self.items == "state":  # Its own state is what is to be explained.
                    holds &= (holds != label[:, None]).any(axis=0)
                sets, weights[f"{light}.figures"] = self._mine(holds, label, weight.astype(np.float64), chance)
                weights[f"{light}.items"] = np.vstack([items, ALWAYS]).astype(np.int32)[sets]
                weights[f"{light}.hits"] = np.array([label.sum()], float)
        return with_inherited(weights, start)

    def predict(self, weights: Weights, rows: Examples, carried: Weights) -> Array:
        chances = no_chances(rows)
        for light in np.flatnonzero(rows.is_off.any(axis=0)).tolist():
            if (items := weights.get(f"{light}.items")) is not None:
                _fire(rows.features, rows.is_off, light, items, weights[f"{light}.figures"], chances)
        return chances

    def check(self, weights: Weights, rows: Examples) -> bool:
        rules = [(own, weights[name.replace("items", "figures")]) for name, own in weights.items() if "items" in name]
        return all(
            items.shape[2:] == (3,)
            and figures.shape == (len(items), 4)
            and np.isin(items[..., 0], range(len(rows.traits))).all()
            for items, figures in rules
        )

    def _items(self, rows: Examples) -> Array:
        items = [(column, 255, 255) for column in rows.columns(Trait.STATE)]
        if self.items == "recent":
            changes = [*rows.columns(Trait.WENT_ON), *rows.columns(Trait.WENT_OFF)]
            items += [(column, recency(seconds), 255) for column in changes for seconds in RECENT_SECONDS]
            items += [(column, 0, recency(LONG_SECONDS)) for column in rows.columns(Trait.WENT_ON)]
            items += [(column, DARK, 255) for column in rows.columns(Trait.DARKNESS)]
            items += [(column, level, level) for column in rows.columns(Trait.WEEKEND) for level in (0, 255)]
            step, clock = 256 // PARTS_OF_DAY, rows.columns(Trait.TIME_OF_DAY)[0]
            items += [(clock, first, first + step - 1) for first in range(0, 256, step)]
        return np.array(items, np.int32).reshape(-1, 3)

    def _cases(self, rows: Examples, light: int, chance: np.random.Generator) -> tuple[Array, Array, Array]:
        if self.items == "state":
            places, weight = drawn(rows.weight, 8 * _ROWS_OF_EACH_SORT, chance)
            return places, weight, rows.own[places, light, OWN_STATE] > 0
        places, weight = self.sample(rows, light, _ROWS_OF_EACH_SORT, chance)
        return places, weight, is_within(rows.wait[places, light], self.horizon)

    def _mine(self, holds: Array, label: Array, weight: Array, chance: np.random.Generator) -> tuple[Array, Array]:
        """The rules as [rule, item], filled up with -1, and their figures."""
        import pandas as pd
        from mlxtend.frequent_patterns import apriori

        total, hits = weight.sum(), weight * label
        base = hits.sum() / total
        cover, share = _sums(holds, hits) / hits.sum(), _sums(holds, weight) / total
        telling = np.argsort(-cover * np.log((cover + 0.01) / (share + 0.01)), kind="stable")[:_ITEMS_MINED]
        # Only item sets that occur with the light are needed, so only its cases are mined.
        cases = chance.choice(len(label), _TRANSACTIONS, p=hits / hits.sum())
        least = min(max(self.min_support / base, _LEAST_COVER), 1.0)
        frequent = apriori(pd.DataFrame(holds[cases][:, telling]), least, max_len=self.max_length).itemsets
        sets = np.array([sum(1 << int(item) for item in own) for own in frequent], np.int64)
        kinds, kind_of_row = np.unique((holds[:, telling] << np.arange(len(telling))).sum(axis=1), return_inverse=True)
        fires = (kinds[:, None] & sets) == sets
        hits, weight, rows = (np.bincount(kind_of_row, own) for own in (hits, weight, None))
        support, confidence = _sums(fires, hits) / total, _sums(fires, hits) / _sums(fires, weight)
        smoothed = base + (confidence - base) * _sums(fires, rows) / (_sums(fires, rows) + _PRIOR_ROWS)

        chosen: list[int] = []
        is_open = np.ones(len(kinds), np.bool_)
        for rule in np.lexsort((sets, -smoothed)):
            if len(chosen) == self.max_rules or confidence[rule] < self.min_lift * base:
                break
            if hits[fires[:, rule] & is_open].sum() > _LEAST_COVER / 4 * hits.sum():  # It explains something new.
                chosen.append(rule)
                is_open &= ~fires[:, rule]
        items = np.full((len(chosen) + 1, self.max_length), -1)
        for place, rule in enumerate(chosen):
            own = np.sort(telling[list(frequent[rule])])
            items[place, : len(own)] = own
        rest = (hits[is_open].sum() + base) / (weight[is_open].sum() + 1)
        figures = np.stack([support, confidence, confidence / base, smoothed], 1)[chosen]
        return items, np.vstack([figures, [0, rest, rest / base, rest]])


@kernel
def _which_hold(features: Array, places: Array, items: Array) -> Array:
    holds = np.empty((len(places), len(items)), np.bool_)
    for row, place in enumerate(places):
        for item in range(len(items)):
            value = features[place, np.uint64(items[item, 0])]
            holds[row, item] = (value >= items[item, 1]) & (value <= items[item, 2])
    return holds


@kernel
def _sums(holds: Array, weight: Array) -> Array:
    sums = np.zeros(holds.shape[1])
    for row in np.flatnonzero(weight):
        own = float(weight[row])
        for column in range(len(sums)):
            sums[column] += holds[row, column] * own
    return sums


@inlined
def _holds(row: Array, items: Array) -> bool:
    for item in range(len(items)):  # noqa: SIM110
        if not items[item, 1] <= row[items[item, 0]] <= items[item, 2]:
            return False
    return True


@kernel
def matches(features: Array, items: Array) -> Array:
    """The rows on which one rule fires."""
    return np.array([_holds(row, items) for row in features])


@kernel
def _fire(features: Array, is_off: Array, light: int, items: Array, figures: Array, chances: Array) -> None:
    for row in range(len(features)):
        for rule in range(len(items) if is_off[row, light] else 0):
            if _holds(features[row], items[rule]):
                chances[row, light] = figures[rule, CHANCE]
                break
