"""The tables of a comparison of models for lights."""

from collections.abc import Callable, Iterator

from hearthflow.comparison.result import MEAN, Comparison, Row, ends, flat

# How each table finds its rows in the report on a light, or on the mean.
_PARTS: dict[str, Callable[[Row], list[Row]]] = {
    "months": lambda report: [{"month": month} | row for month, row in report["months"].items()],
    "reliability": lambda report: report["reliability"],
    "segments": lambda report: [
        {"task": task, "segments": sort} | row for task, own in report["segments"].items() for sort, row in own.items()
    ],
    "minutes": lambda report: [{"task": task} | row for task, row in report["minutes"].items()],
}


class LightComparison(Comparison):
    """Its tables are `models`, `lights`, `months`, `reliability`, `segments` and `minutes`. The best has the top AP."""

    task, _SAVED_TABLE, _RANKED_BY = "lights", "lights", "ap"

    def _facts(self) -> Row:
        return {
            "horizon_seconds": self.settings.horizon.total_seconds(),
            "tolerance_seconds": self.settings.tolerance.total_seconds(),
        }

    def _tables(self) -> dict[str, list[Row]]:
        reports = list(self._reports())
        return {
            "models": [{"model": name} | flat(model["mean"]) | _about(model) for name, model in self.models.items()],
            "lights": [place | flat(report) for place, report in reports if "scored_from" in report],
        } | {name: [place | row for place, own in reports for row in part(own)] for name, part in _PARTS.items()}

    def _reports(self) -> Iterator[tuple[Row, Row]]:
        for name, model in self.models.items():
            for light, report in [(MEAN, model["mean"]), *model["lights"].items()]:
                yield {"model": name, "light": light}, report


def _about(model: Row) -> Row:
    gap = model["ap_minus_best"] or {}
    distance = {"ap_minus_best": gap.get("difference")} | ends("ap_minus_best", gap.get("interval"))
    return distance | {name: model[name] for name in ("alarms_from", "seconds")}
