"""A table's columns while they are given their parts, one by one."""

from collections.abc import Iterable

from hearthflow.engine.kinds import MEASURES, guess_kind
from hearthflow.engine.messages import Sent
from hearthflow.errors import SettingError
from hearthflow.replay.options import ReadOptions
from hearthflow.replay.tables.headings import HEADINGS, columns_for, label_columns, may_number_rows
from hearthflow.replay.tables.sample import Holds, Sample


class Columns:
    """`free` are those that have no part yet. `given` are those that each option names."""

    def __init__(self, name: str, sample: Sample, options: ReadOptions) -> None:
        self.name, self.sample, self.headings = name, sample, sample.headings
        self.given = {
            option: options.columns(getattr(options, option), self.headings)
            for option in ("time_column", "sensor_column", "value_column", "label")
        }
        self.free = dict.fromkeys(range(len(self.headings)))
        self.labels = label_columns(self.headings)
        self._parts = {part: columns_for(part, self.headings) for part in HEADINGS}
        for part in ("room", "home", "device"):
            self._parts[part] = list(filter(self._names_things, self._parts[part]))
        self.take(column for columns in self.given.values() for column in columns)

    def known(self, *parts: str) -> list[int]:
        """The free columns whose headings name these parts, best first."""
        return [column for part in parts for column in self._parts[part] if column in self.free]

    def holding(self, *sorts: Holds) -> list[int]:
        return [column for column in self.free if self.sample.holds(column) in sorts]

    def take(self, columns: Iterable[int]) -> list[int]:
        taken = list(columns)
        for column in taken:
            self.free.pop(column, None)
        return taken

    def take_first(self, columns: list[int]) -> int | None:
        return next(iter(self.take(columns[:1])), None)

    def may_be_sensor(self, column: int) -> bool:
        return column not in self.known("room", "home", "unit", "date") and not self._numbers_rows(column)

    def measure(self, column: int) -> str | None:
        """The kind that a heading names."""
        kind = "label" if column in self.labels else guess_kind(self.headings[column], "", Sent.NUMBER)
        return kind if kind in (*MEASURES, "label") and kind != "number" else None

    def unclear(self, question: str, options: str) -> SettingError:
        return SettingError(
            f"In {self.name} it is not clear {question}. Say so with {options}. "
            f"Its columns are {', '.join(map(repr, self.headings[:20]))}."
        )

    def _numbers_rows(self, column: int) -> bool:
        """The heading alone does not show it: NO is also a gas, and `id` a device."""
        heading, sample = self.headings[column], self.sample
        if not may_number_rows(heading):
            return False
        is_index = (column == 0 and not heading) or heading.startswith(("Unnamed", "__index"))
        return is_index or (sample.has_only_integers(column) and not sample.repeats(column) and heading != "NO")

    def _names_things(self, column: int) -> bool:
        """`room` may be a temperature beside `outside`, and `home` a presence."""
        sample = self.sample
        if self._numbers_rows(column):
            return False
        is_numbered = sample.has_only_integers(column) and "0" not in sample.columns[column]
        return is_numbered or bool(self._parts["value"]) or sample.holds(column) != "readings"
