"""The tables of a comparison of models for lights."""

from collections.abc import Iterator

from hearthflow.comparison.outcome import Row
from hearthflow.comparison.result import MEAN, Comparison


class LightComparison(Comparison):
    task, ranked_by, subject = "lights", "ap", "light"

    def _reports(self, model: Row) -> Iterator[tuple[str, Row]]:
        yield MEAN, model["mean"]
        yield from super()._reports(model)

    def _parts(self, report: Row) -> dict[str, list[Row]]:
        segments = report["segments"].items()
        return super()._parts(report) | {
            "segments": [{"task": task, "segments": sort} | row for task, own in segments for sort, row in own.items()],
            "minutes": [{"task": task} | row for task, row in report["minutes"].items()],
        }
