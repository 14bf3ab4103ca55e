"""The result of `evaluate`, as a dict and as tables."""

import copy
from collections.abc import Container, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, ClassVar, Self

from hearthflow.comparison.outcome import Outcome, best_of, differences, ends
from hearthflow.comparison.outcome import Row as Row
from hearthflow.comparison.settings import Settings
from hearthflow.errors import SettingError, suggest
from hearthflow.replay.summary import Summary

if TYPE_CHECKING:
    import pandas as pd

MEAN = "(mean)"  # In place of a light's or a room's name.
_OF_THE_PIPELINE = "lights", "rooms", "mean_ap", "alarms_from", "findings", "seconds", "interrupted"


@dataclass(frozen=True, repr=False)
class Comparison:
    """`summary` is about the log, `models` has each model's report, and `facts` are what belongs to no one model.

    `best` names the one with the highest mean of the figure `ranked_by`. Each task has a subclass.
    """

    task: ClassVar[str]
    ranked_by: ClassVar[str]
    subject: ClassVar[str]  # What is scored: a light or a room.

    summary: Summary
    settings: Settings
    split: datetime | None
    models: dict[str, Row]
    best: str | None
    facts: Row

    @classmethod
    def of(
        cls,
        outcomes: dict[str, Outcome],
        summary: Summary,
        notes: list[str],
        settings: Settings,
        split: datetime | None,
        facts: Row,
    ) -> Self:
        notes = notes + [f"{name}: {note}" for name, own in outcomes.items() for note in own.notes]
        summary.notes.extend(note for note in dict.fromkeys(notes) if note not in summary.notes)
        models, best = {name: own.to_dict() for name, own in outcomes.items()}, best_of(outcomes, cls.ranked_by)
        return cls(summary, settings, split, models, best, facts | {"differences": list(differences(outcomes))})

    def to_dict(self) -> Row:
        log = {key: value for key, value in self.summary.to_dict().items() if key not in _OF_THE_PIPELINE}
        return log | {
            "events_out": sum(model["events_out"] for model in self.models.values()),
            "task": self.task,
            **copy.deepcopy(self.facts),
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
        means = {name: model["mean"][self.ranked_by] for name, model in self.models.items()}
        rounded = {name: mean and round(mean, 3) for name, mean in means.items()}
        return "\n".join([f"Comparison(mean {self.ranked_by.upper()} {rounded})", *self.summary.notes])

    def _reports(self, model: Row) -> Iterator[tuple[str, Row]]:
        """On each light or room."""
        yield from model[f"{self.subject}s"].items()

    def _parts(self, report: Row) -> dict[str, list[Row]]:
        """The rows that one of the `_reports` adds to each further table."""
        months = [{"month": month} | row for month, row in report["months"].items()]
        return {"months": months, "reliability": report["reliability"]}

    def _tables(self) -> dict[str, list[Row]]:
        subjects = f"{self.subject}s"
        tables = {"models": [], subjects: [], "differences": [*self.facts["differences"]]}
        for name, model in self.models.items():
            about = {key: model[key] for key in ("alarms_from", "seconds") if key in model}
            tables["models"].append({"model": name} | _flat(model["mean"]) | about)
            for subject, report in self._reports(model):
                place, parts = {"model": name, self.subject: subject}, self._parts(report)
                if report is not model["mean"]:
                    tables[subjects].append(place | _flat(report, without=parts))
                for table, rows in parts.items():
                    tables.setdefault(table, []).extend(place | row for row in rows)
        return tables


def _flat(report: Row, without: Container[str] = ()) -> Row:
    """The single figures, and then the two ends of each interval."""
    row = {name: own for name, own in report.items() if name not in without and not isinstance(own, dict | list)}
    for name, interval in report["intervals"].items():
        row |= ends(name, interval)
    return row
