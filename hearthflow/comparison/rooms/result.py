"""The tables of a comparison of occupancy models."""

from hearthflow.comparison.outcome import Row
from hearthflow.comparison.result import Comparison

SHUFFLED = "shuffled 60/40"
_RATE_FIGURES = "r2", "rmse", "mae", "rpd"


class RoomComparison(Comparison):
    task, ranked_by, subject = "occupancy", "f1", "room"

    def _parts(self, report: Row) -> dict[str, list[Row]]:
        rate = {"split": self.facts["plan"], "hours": report["hours"]}
        rate |= {name: report[f"rate_{name}"] for name in _RATE_FIGURES}
        shuffled = [{"split": SHUFFLED} | report["shuffled"]] if report["shuffled"] else []
        parts = {name: [report[name]] if report[name] else [] for name in ("confusion", "stays")}
        return super()._parts(report) | parts | {"rate": [rate] * bool(report["hours"]) + shuffled}

    def _tables(self) -> dict[str, list[Row]]:
        tables, models = super()._tables(), self.models.items()
        return tables | {
            "stays": self.facts["true_stays"] + tables["stays"],
            "correlations": [*self.facts["correlations"]],
            "cost": [{"model": name, "seconds": own["seconds"]} | own["cost"] for name, own in models if own["cost"]],
        }
