"""A forest for each light."""

from dataclasses import dataclass

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import kernel
from hearthflow.models import forest
from hearthflow.models.forest_growth import grow
from hearthflow.models.lights.examples import OWN_COLUMNS, Examples, is_within
from hearthflow.models.lights.turn_on import HORIZONS, TurnOnModel, no_chances, with_inherited
from hearthflow.models.model import Weights

_ROWS_OF_EACH_SORT = 2500
_FEWEST_TREES, _MOST_TREES = 24, 320


@dataclass(frozen=True)
class Trees(TurnOnModel):
    """`budget` is shared among the lights, so a home with many costs little more than one with few."""

    budget: int = 640

    def fit(self, rows: Examples, start: Weights, seed: int) -> Weights:
        chance, weights = np.random.default_rng(seed), {}
        trees = min(max(self.budget // max(rows.lights, 1), _FEWEST_TREES), _MOST_TREES)
        for light in range(rows.lights):
            places, weight = self.sample(rows, light, _ROWS_OF_EACH_SORT, chance)
            labels = np.array([is_within(rows.wait[places, light], self.horizon * times) for times in HORIZONS])
            if labels[0].any():
                # Small leaves would overstate hits that weigh less than misses. So they weigh the same, and the
                # odds are put right after the trees have been averaged.
                is_hit = labels[0]
                favour = 1.0 if is_hit.all() else float(weight[~is_hit].mean() / weight[is_hit].mean())
                own, weight = _rows_of(light, places, rows.own, rows.features), weight * np.where(is_hit, favour, 1)
                weights[f"{light}.nodes"] = grow(own, labels.sum(0), is_hit, weight, trees, chance).view(np.uint8)
                facts = {"trees": trees, "favour": favour, "hits": float(is_hit.sum())}
                weights |= {f"{light}.{name}": np.array([fact]) for name, fact in facts.items()}
        return with_inherited(weights, start)

    def predict(self, weights: Weights, rows: Examples, carried: Weights) -> Array:
        chances = no_chances(rows)
        for light in np.flatnonzero(rows.is_off.any(axis=0)).tolist():
            if (nodes := weights.get(f"{light}.nodes")) is not None:
                trees, favour = weights[f"{light}.trees"][0], weights[f"{light}.favour"][0]
                _predict(light, rows.is_off, rows.own, rows.features, nodes, trees, favour, chances)
        return chances

    def check(self, weights: Weights, rows: Examples) -> bool:
        forests = [
            (own, weights[name.replace("nodes", "trees")][0]) for name, own in weights.items() if "nodes" in name
        ]
        width = OWN_COLUMNS + len(rows.traits)
        return all(forest.is_sound(nodes.view(forest.NODE), trees, width) for nodes, trees in forests)


def contributions(weights: Weights, rows: Examples, row: int, light: int) -> Array | None:
    """What each of the light's own columns, and then each shared one, added to its chance."""
    if (nodes := weights.get(f"{light}.nodes")) is None:
        return None
    own = _rows_of(light, np.array([row]), rows.own, rows.features)[0]
    return forest.contributions(own, nodes.view(forest.NODE), weights[f"{light}.trees"][0])


@kernel
def _rows_of(light: int, places: Array, own: Array, features: Array) -> Array:
    rows = np.empty((len(places), OWN_COLUMNS + features.shape[1]), np.uint8)
    for row, place in enumerate(places):
        shared, target = features[place], rows[row, OWN_COLUMNS:]
        for column in range(OWN_COLUMNS):
            rows[row, column] = own[place, light, column]
        for column in range(len(shared)):
            target[column] = shared[column]
    return rows


@kernel
def _predict(
    light: int, is_off: Array, own: Array, features: Array, nodes: Array, trees: int, favour: float, chances: Array
) -> None:
    places = np.flatnonzero(is_off[:, light])
    means = forest.mean_of_trees(_rows_of(light, places, own, features), nodes.view(forest.NODE), trees)
    for row, place in enumerate(places):
        chances[place, light] = means[row] / (means[row] + favour * (1 - means[row]))
