"""Works out a table's layout from its headings, its first rows and the user's options."""

from typing import Any

from hearthflow.engine.kinds import MEASURES, guess_kind
from hearthflow.engine.messages import Sent
from hearthflow.errors import SettingError
from hearthflow.replay.options import ReadOptions
from hearthflow.replay.parsed import NotALogError
from hearthflow.replay.tables.decoded import Captured
from hearthflow.replay.tables.headings import (
    HEADINGS,
    columns_for,
    label_columns,
    may_number_rows,
    plain,
    says_utc,
    unit_in,
)
from hearthflow.replay.tables.identity import Identity
from hearthflow.replay.tables.layout import Layout
from hearthflow.replay.tables.long import History, Long
from hearthflow.replay.tables.sample import CLOCK, Sample
from hearthflow.replay.tables.wide import Wide

_HISTORY = ["entityid", "state", "lastchanged"]


def recognise(name: str, sample: Sample, room: str, options: ReadOptions) -> Layout:
    """`room` is that of a wide table."""
    return _Table(name, sample, options).layout(options.room or room)


class _Table:
    """Gives the columns their parts one by one. `free` are those that have none yet."""

    def __init__(self, name: str, sample: Sample, options: ReadOptions) -> None:
        self._name, self._sample, self._headings, self._options = name, sample, sample.headings, options
        self._given = {
            part: options.columns(getattr(options, part), self._headings)
            for part in ("time_column", "sensor_column", "value_column", "label")
        }
        self._free = dict.fromkeys(range(len(self._headings)))
        self._parts = {part: columns_for(part, self._headings) for part in HEADINGS}
        for part in ("room", "home"):
            self._parts[part] = list(filter(self._names_places, self._parts[part]))
        self._labels = label_columns(self._headings)
        self._take([column for columns in self._given.values() for column in columns])
        self._notes: list[str] = []

    def layout(self, room: str) -> Layout:
        time = self._time()
        wanted = self._options.format
        payload = self._given["value_column"] or self._known("payload")
        if wanted == "mqtt" or (wanted is None and self._known("topic") and payload):
            topic = self._given["sensor_column"] or self._known("topic")
            if not (topic and payload):
                raise self._unclear(
                    "which columns hold the topic and the payload", "--sensor-column and --value-column"
                )
            return Captured(topic=topic[0], payload=payload[0], retained=self._first("retained"), **time)
        columns = None if wanted == "wide" or len(self._given["value_column"]) > 1 else self._name_and_value()
        if columns is not None:
            return self._long(*columns, time)
        if wanted in ("long", "history"):
            raise self._unclear("which columns hold the sensor and the value", "--sensor-column and --value-column")
        return self._wide(room, time)

    def _time(self) -> dict[str, Any]:
        columns = self._given["time_column"] or self._time_columns()
        if len(columns) > 2:
            raise SettingError("--time-column names one column, or two: the date and the time of day.")
        self._take(columns)
        date, *clock = columns
        return {"date": date, "clock": clock[0] if clock else None, "in_utc": says_utc(self._headings[columns[-1]])}

    def _time_columns(self) -> list[int]:
        sample, named = self._sample, self._known("date")
        if named and sample.has_times_of_day(named[0]) and not CLOCK.match(sample.columns[named[0]][0]):
            return named[:1]
        dates = [column for column in named if sample.holds(column) in ("dates", "counts")]
        dates = dates or self._holding("dates") or named or self._holding("counts")[:1]
        if not dates:
            raise NotALogError(f"{self._name} has no column of times. If it has one, name it with --time-column.")
        if complete := [
            column for column in dates if sample.holds(column) != "clocks" and sample.has_times_of_day(column)
        ]:
            return complete[:1]
        hours = [column for column in self._free if plain(self._headings[column]) in ("time", "hour", "timeofday")]
        clocks = [column for column in [*hours, *self._holding("clocks")] if column != dates[0]]
        return [dates[0], *clocks[:1]]

    def _name_and_value(self) -> tuple[list[int], int] | None:
        """The columns of a long table, if it is one."""
        given_names, given_value = self._given["sensor_column"], self._given["value_column"]
        sure_names = given_names or self._known("name")[:1]
        sure_value = given_value or self._known("value")
        if {"state", "value"} <= {plain(self._headings[column]) for column in sure_value} and (
            sure_names or self._known("device")
        ):
            raise self._unclear("whether 'state' or 'value' holds the reading", "--value-column")
        if sure_names and sure_value:
            return sure_names, sure_value[0]
        names = sure_names or [*self._device(), *self._known("aspect")][:1]
        value = sure_value or self._known("remark")
        others = [column for column in self._holding("readings", "counts") if self._is_sensor(column, [*names, *value])]
        if any(map(self._measure, others)) and (value or len(others) > 1) and not given_value:
            return None
        if not value and len(others) == 1 and (names or not (self._measure(others[0]) or self._holding("nothing"))):
            value = others
        if value and not names:
            names = self._unnamed_names(value[0], bool(others) and others != value)
        return (names, value[0]) if names and value else None

    def _unnamed_names(self, value: int, has_other_readings: bool) -> list[int]:
        texts = [column for column in self._holding("text") if column != value]
        if has_other_readings or not texts:
            return []
        candidates = [column for column in texts if column not in self._known("room", "home", "annotation", "remark")]
        if len(candidates) > 1:
            raise self._unclear("which column names the sensor", "--sensor-column, or give --format wide")
        names = candidates or self._known("room")[:1]
        if candidates and not self._headings[value].isdecimal():
            self._notes.append(
                f"took {self._headings[names[0]]!r} for the sensor and {self._headings[value]!r} for its value. "
                "If each column is a sensor, give --format wide."
            )
        return names

    def _long(self, names: list[int], value: int, time: dict[str, Any]) -> Layout:
        self._take([*names, value])
        plains = [plain(heading) for heading in self._headings]
        type_column, word = self._known("type"), self._known("remark")
        identity = Identity(
            names=tuple(names),
            home=self._first("home"),
            room=self._first("room"),
            device=next(iter(self._take(self._device()[:1])), None),
            aspect=self._first("aspect"),
            type=next(iter(self._take(type_column[:1])), None),
            unit=next(iter(self._take((self._known("unit") or self._holding("units"))[:1])), None),
        )
        is_history = plains[:3] == _HISTORY or self._options.format == "history"
        is_output = plains[value] == "value" and [plains[column] for column in word] == ["message"]
        fields: dict[str, Any] = {
            "word": self._take(word)[0] if is_output else None,
            "annotation": self._first("annotation"),
            "labels": tuple((column, self._headings[column]) for column in self._given["label"]),
            "type": self._measure(value) or "",
            "unit": unit_in(self._headings[value]),
        }
        if unread := [self._headings[column] for column in self._holding("readings") if self._is_sensor(column, [])]:
            self._notes.append(
                f"only {self._headings[value]!r} is read as a value, and not {', '.join(map(repr, unread[:8]))}."
            )
        return (History if is_history else Long)(
            identity=identity, value=value, notes=tuple(self._notes), **fields, **time
        )

    def _wide(self, room: str, time: dict[str, Any]) -> Layout:
        has_header = not all(map(str.isdecimal, self._headings))
        if len(self._free) > 1 and not (has_header or self._options.format or self._given["value_column"]):
            raise self._unclear(
                "what its columns are, as it has no header",
                "--sensor-column and --value-column, or give --format wide",
            )
        device = self._given["sensor_column"] or self._known("name") or self._device()
        texts = [column for column in self._holding("text") if column not in self._known("room", "home")]
        if not device and len(texts) == 1 and time["clock"] is None and self._sample.repeats(time["date"]):
            device = texts  # Several rows for one instant, told apart by that column.
        identity = Identity(
            home=self._first("home"), room=self._first("room"), device=next(iter(self._take(device[:1])), None)
        )
        values = self._given["value_column"] or [
            column
            for column in self._free
            if self._is_sensor(column, self._known("date")) and self._sample.holds(column) not in ("dates", "clocks")
        ]
        read = {*values, *self._given["label"], *self._labels}
        if not read:
            raise NotALogError(f"{self._name} has times, but no column of readings.")
        return Wide(
            headings=self._headings,
            unread=frozenset(range(len(self._headings))) - read,
            identity=identity,
            room=room,
            named_labels=frozenset(
                map(plain, [*self._options.label, *(self._headings[column] for column in self._given["label"])])
            ),
            **time,
        )

    def _device(self) -> list[int]:
        return [column for column in self._known("device") if not self._numbers_rows(column)]

    def _is_sensor(self, column: int, taken: list[int]) -> bool:
        describes = column in self._known("room", "home", "unit")
        return column not in taken and not describes and not self._numbers_rows(column)

    def _numbers_rows(self, column: int) -> bool:
        """The heading alone does not show it: NO is also a gas, and `id` a device."""
        heading, sample = self._headings[column], self._sample
        if not may_number_rows(heading):
            return False
        is_index = (column == 0 and not heading) or heading.startswith(("Unnamed", "__index"))
        return is_index or (sample.has_only_integers(column) and not sample.repeats(column) and heading != "NO")

    def _names_places(self, column: int) -> bool:
        """`room` may be a temperature beside `outside`, and `home` a presence."""
        sample = self._sample
        is_numbered = sample.has_only_integers(column) and "0" not in sample.columns[column]
        return is_numbered or sample.holds(column) != "readings" or bool(self._parts["value"])

    def _measure(self, column: int) -> str | None:
        if column in self._labels:
            return "label"
        kind = guess_kind(self._headings[column], "", Sent.NUMBER)
        return kind if kind in MEASURES and kind != "number" else None

    def _known(self, *parts: str) -> list[int]:
        return [column for part in parts for column in self._parts[part] if column in self._free]

    def _holding(self, *sorts: str) -> list[int]:
        return [column for column in self._free if self._sample.holds(column) in sorts]

    def _first(self, part: str) -> int | None:
        return next(iter(self._take(self._known(part)[:1])), None)

    def _take(self, columns: list[int]) -> list[int]:
        for column in columns:
            self._free.pop(column, None)
        return columns

    def _unclear(self, question: str, options: str) -> SettingError:
        return SettingError(
            f"In {self._name} it is not clear {question}. Say so with {options}. "
            f"Its columns are {', '.join(map(repr, self._headings[:20]))}."
        )
