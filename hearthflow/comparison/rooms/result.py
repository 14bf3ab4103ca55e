"""The tables of a comparison of occupancy models."""

from dataclasses import dataclass

from hearthflow.comparison.result import Comparison, Row, flat

SHUFFLED = "shuffled 60/40"
_RATE_FIGURES = "r2", "rmse", "mae", "rpd"


@dataclass(frozen=True, repr=False)
class RoomComparison(Comparison):
    """`facts` are the plan, and the tables that belong to no one model. The best has the highest mean F1."""

    task, _SAVED_TABLE, _RANKED_BY = "occupancy", "rooms", "f1"

    facts: Row

    def _facts(self) -> Row:
        return self.facts

    def _tables(self) -> dict[str, list[Row]]:
        models = self.models.items()
        rooms = [({"model": name, "room": room}, own) for name, model in models for room, own in model["rooms"].items()]
        return {
            "models": [{"model": name} | flat(own["mean"]) | {"seconds": own["seconds"]} for name, own in models],
            "rooms": [place | flat(_without(own, "confusion", "stays")) for place, own in rooms],
            "differences": [*self.facts["differences"]],
            "confusion": [place | own["confusion"] for place, own in rooms if own["confusion"]],
            "reliability": [place | row for place, own in rooms for row in own["reliability"]],
            "months": [place | {"month": month} | row for place, own in rooms for month, row in own["months"].items()],
            "rate": [place | row for place, own in rooms for row in self._rates(place, own)],
            "stays": self.facts["true_stays"] + [place | own["stays"] for place, own in rooms if own["stays"]],
            "correlations": [*self.facts["correlations"]],
            "cost": [{"model": name, "seconds": own["seconds"]} | own["cost"] for name, own in models if own["cost"]],
        }

    def _rates(self, place: Row, report: Row) -> list[Row]:
        rows = []
        if report["hours"]:
            figures = {name: report[f"rate_{name}"] for name in _RATE_FIGURES}
            rows.append({"split": self.facts["plan"], "hours": report["hours"]} | figures)
        if shuffled := self.models[place["model"]]["shuffled"].get(place["room"]):
            rows.append({"split": SHUFFLED} | shuffled)
        return rows


def _without(report: Row, *keys: str) -> Row:
    return {key: value for key, value in report.items() if key not in keys}
