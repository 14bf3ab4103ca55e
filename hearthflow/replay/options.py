"""What a user can say about how to read logs."""

from collections.abc import Sequence
from typing import Any, Literal

from hearthflow.engine.parameters import Names, validated
from hearthflow.errors import SettingError, suggest
from hearthflow.replay.tables.headings import plain


class ReadOptions:
    """A column is given by its heading, or by its number from 1. It counts for the tables that have it."""

    format: Literal["casas", "history", "recorder", "openhab", "mqtt", "long", "wide"] | None = None
    time_column: Names = []
    sensor_column: Names = []
    value_column: Names = []
    label: Names = []
    room: str | None = None
    dates: Literal["day-first", "month-first", "year-first"] | None = None
    decimal: Literal["point", "comma"] | None = None
    encoding: str | None = None

    def __init__(self, **given: Any) -> None:
        vars(self).update(validated(ReadOptions, given, "Replay"))
        self._headings: dict[str, None] = {}
        self._matched: set[str] = set()
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise SettingError(f"Unknown encoding {self.encoding!r}. Write one like cp1252 or latin-1.") from None

    @property
    def names_columns(self) -> bool:
        return bool(self.time_column or self.sensor_column or self.value_column)

    @property
    def decimal_mark(self) -> str | None:
        return {"point": ".", "comma": ",", None: None}[self.decimal]

    def columns(self, names: Sequence[str], headings: Sequence[str]) -> list[int]:
        """Those of the named columns that this table has."""
        self._headings |= dict.fromkeys(headings)
        found = {name: column for name in names if (column := column_named(name, headings)) is not None}
        self._matched |= found.keys()
        return list(found.values())

    def refuse_unmatched_columns(self, only_misspelt: bool = False) -> None:
        for name in (*self.time_column, *self.sensor_column, *self.value_column):
            if name not in self._matched and (suggest(name, self._headings, "") or not only_misspelt):
                raise SettingError(f"No table has the column {name!r}. {suggest(name, self._headings)}")

    def refuse_unmatched_labels(self, sensors: Sequence[str]) -> None:
        if name := min(set(self.label) - self._matched - set(sensors), default=None):
            raise SettingError(f"The label {name!r} is no column and no sensor. {suggest(name, sensors, '')}".strip())


def column_named(name: str, headings: Sequence[str]) -> int | None:
    if name in headings:
        return headings.index(name)
    if name.isdecimal():
        return int(name) - 1 if 0 < int(name) <= len(headings) else None
    return next((column for column, heading in enumerate(headings) if plain(heading) == plain(name)), None)
