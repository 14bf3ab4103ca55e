"""The result of `evaluate`, as a dict, as tables and as a file."""

import copy
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from hearthflow.comparison.task import Settings
from hearthflow.errors import SettingError, suggest
from hearthflow.replay.replay import PathName
from hearthflow.replay.sinks import ending_of, whole_or_not_at_all, writing_to
from hearthflow.replay.sinks.tables import TABLE_ENDINGS, TableFile, open_table
from hearthflow.replay.summary import Summary

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]
MEAN = "(mean)"  # In place of a light's name.

# How each table finds its rows in the report on a light, or on the mean.
_PARTS: dict[str, Callable[[Row], list[Row]]] = {
    "months": lambda report: [{"month": month} | row for month, row in report["months"].items()],
    "reliability": lambda report: report["reliability"],
    "segments": lambda report: [
        {"task": task, "segments": sort} | row for task, own in report["segments"].items() for sort, row in own.items()
    ],
    "minutes": lambda report: [{"task": task} | row for task, row in report["minutes"].items()],
}
_OF_THE_PIPELINE = "lights", "mean_ap", "alarms_from", "findings", "seconds", "interrupted"


@dataclass(frozen=True, repr=False)
class Comparison:
    """`summary` is about the log, `models` has each model's report, and `best` is the one with the highest mean AP."""

    summary: Summary
    settings: Settings
    split: datetime | None
    models: dict[str, Row]
    best: str | None

    def to_dict(self) -> Row:
        log = {key: value for key, value in self.summary.to_dict().items() if key not in _OF_THE_PIPELINE}
        return log | {
            "events_out": sum(model["events_out"] for model in self.models.values()),
            "horizon_seconds": self.settings.horizon.total_seconds(),
            "tolerance_seconds": self.settings.tolerance.total_seconds(),
            "split": self.split and self.split.isoformat(),
            "seed": self.settings.seed,
            "best": self.best,
            "models": copy.deepcopy(self.models),
        }

    def to_pandas(self, table: str = "models") -> "pd.DataFrame":
        """`models`, `lights`, `months`, `reliability`, `segments`, `minutes`, or a table of the models' findings."""
        import pandas as pd

        return pd.DataFrame(self.rows(table))

    def rows(self, table: str) -> list[Row]:
        """A table as plain dicts."""
        models = self.models.items()
        if table == "models":
            return [{"model": name} | _flat(model["mean"]) | _about(model) for name, model in models]
        if table == "lights":
            return [place | _flat(report) for place, report in self._reports() if "scored_from" in report]
        if table in _PARTS:
            return [place | row for place, report in self._reports() for row in _PARTS[table](report)]
        known = dict.fromkeys(["models", "lights", *_PARTS, *(own for _, model in models for own in model["findings"])])
        if table not in known:
            raise SettingError(f"There is no table {table!r}. {suggest(table, known)}")
        return self.findings(table)

    def findings(self, table: str) -> list[Row]:
        """The rows of all models that offer this table."""
        return [{"model": name} | row for name, own in self.models.items() for row in own["findings"].get(table, [])]

    def __repr__(self) -> str:
        means = {name: model["mean_ap"] and round(model["mean_ap"], 3) for name, model in self.models.items()}
        return f"Comparison(mean AP {means})"

    def _reports(self) -> Iterator[tuple[Row, Row]]:
        for name, model in self.models.items():
            for light, report in [(MEAN, model["mean"]), *model["lights"].items()]:
                yield {"model": name, "light": light}, report


@contextmanager
def open_result(out: PathName, inputs: Sequence[Path]) -> Iterator[Callable[[Comparison], None]]:
    """A function that saves a result: all of it as JSON, or the table of lights. The file appears only on success."""
    if ending_of(out, (".json", *TABLE_ENDINGS)) != ".json":
        with open_table(out, inputs) as table:
            yield lambda result: _write_rows(table, result.rows("lights"))
        return
    with whole_or_not_at_all(Path(out).expanduser(), inputs) as file:

        def save(result: Comparison) -> None:
            with writing_to(str(out)):
                file.write(json.dumps(result.to_dict()).encode() + b"\n")

        yield save


def _write_rows(table: TableFile, rows: list[Row]) -> None:
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    is_text = {name: all(isinstance(cell, str) for cell in cells) for name, cells in columns.items()}
    table.write(list(columns), [(table.texts if is_text[name] else pa.array)(own) for name, own in columns.items()])


def _flat(report: Row) -> Row:
    """The single figures, and then the two ends of each interval."""
    row = {name: value for name, value in report.items() if not isinstance(value, dict | list)}
    for name, interval in report["intervals"].items():
        row |= _ends(name, interval)
    return row


def _about(model: Row) -> Row:
    gap = model["ap_minus_best"] or {}
    distance = {"ap_minus_best": gap.get("difference")} | _ends("ap_minus_best", gap.get("interval"))
    return distance | {name: model[name] for name in ("alarms_from", "seconds")}


def _ends(name: str, interval: list[float] | None) -> Row:
    return dict(zip((f"{name}_low", f"{name}_high"), interval or (None, None), strict=True))
