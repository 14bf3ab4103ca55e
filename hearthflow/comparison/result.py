"""The result of `evaluate`, as a dict, as tables and as a file."""

import copy
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pyarrow as pa

from hearthflow.comparison.settings import Settings
from hearthflow.errors import SettingError, suggest
from hearthflow.replay.replay import PathName
from hearthflow.replay.sinks import ending_of, whole_or_not_at_all, writing_to
from hearthflow.replay.sinks.tables import TABLE_ENDINGS, TableFile, open_table
from hearthflow.replay.summary import Summary

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]
MEAN = "(mean)"  # In place of a light's or a room's name.
_OF_THE_PIPELINE = "lights", "rooms", "mean_ap", "alarms_from", "findings", "seconds", "interrupted"


@dataclass(frozen=True, repr=False)
class Comparison:
    """`summary` is about the log, `models` has each model's report, and `best` names one. Each task has a subclass."""

    task: ClassVar[str]
    _SAVED_TABLE: ClassVar[str]
    _RANKED_BY: ClassVar[str]

    summary: Summary
    settings: Settings
    split: datetime | None
    models: dict[str, Row]
    best: str | None

    def to_dict(self) -> Row:
        log = {key: value for key, value in self.summary.to_dict().items() if key not in _OF_THE_PIPELINE}
        return log | {
            "events_out": sum(model["events_out"] for model in self.models.values()),
            "task": self.task,
            **copy.deepcopy(self._facts()),
            "split": self.split and self.split.isoformat(),
            "seed": self.settings.seed,
            "best": self.best,
            "models": copy.deepcopy(self.models),
        }

    def to_pandas(self, table: str = "models") -> "pd.DataFrame":
        """One of the task's tables, or of the models' findings."""
        import pandas as pd

        return pd.DataFrame(self.rows(table))

    def rows(self, table: str) -> list[Row]:
        """A table as plain dicts."""
        if table in (tables := self._tables()):
            return tables[table]
        known = dict.fromkeys([*tables, *(own for model in self.models.values() for own in model["findings"])])
        if table not in known:
            raise SettingError(f"There is no table {table!r}. {suggest(table, known)}")
        return self.findings(table)

    def findings(self, table: str) -> list[Row]:
        """The rows of all models that offer this table."""
        return [{"model": name} | row for name, own in self.models.items() for row in own["findings"].get(table, [])]

    def __repr__(self) -> str:
        means = {name: model["mean"][self._RANKED_BY] for name, model in self.models.items()}
        rounded = {name: mean and round(mean, 3) for name, mean in means.items()}
        return f"Comparison(mean {self._RANKED_BY.upper()} {rounded})"

    def _facts(self) -> Row:
        """The task's own part of `to_dict`."""
        raise NotImplementedError

    def _tables(self) -> dict[str, list[Row]]:
        raise NotImplementedError


@contextmanager
def open_result(out: PathName, inputs: Sequence[Path]) -> Iterator[Callable[[Comparison], None]]:
    """A function that saves a result: all of it as JSON, or by light or room. The file appears only on success."""
    if ending_of(out, (".json", *TABLE_ENDINGS)) != ".json":
        with open_table(out, inputs) as table:
            yield lambda result: _write_rows(table, result.rows(result._SAVED_TABLE))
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


def flat(report: Row) -> Row:
    """The single figures, and then the two ends of each interval."""
    row = {name: value for name, value in report.items() if not isinstance(value, dict | list)}
    for name, interval in report["intervals"].items():
        row |= ends(name, interval)
    return row


def ends(name: str, interval: list[float] | None) -> Row:
    return dict(zip((f"{name}_low", f"{name}_high"), interval or (None, None), strict=True))
