"""What a user can say about how to read logs."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from hearthflow.decoders.audio import SAMPLE_FORMATS
from hearthflow.decoders.sound import HIGHEST_RATE, LOWEST_RATE, PAPER_THRESHOLDS, checked_thresholds
from hearthflow.engine.parameters import Names, validated
from hearthflow.engine.written_time import WrittenTime
from hearthflow.errors import SettingError, suggest
from hearthflow.replay.tables.headings import plain

_MISTAKEN_KEYS = dict.fromkeys(["timezone", "time_zone", "zone"], "Did you mean 'tz'?")
_MISTAKEN_KEYS |= dict.fromkeys(["model", "pipeline"], "Give it to `run`, or to `evaluate` as `models`.")


def _thresholds(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    return {"auto": None, "paper": PAPER_THRESHOLDS}.get(given, given.split(","))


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
    sound_start: WrittenTime = None
    sound_thresholds: Annotated[Sequence[Any] | None, BeforeValidator(_thresholds)] = None
    pcm_rate: Annotated[int, Field(ge=LOWEST_RATE, le=HIGHEST_RATE)] | None = None
    pcm_channels: Annotated[int, Field(ge=1, le=1024)] | None = None
    pcm_format: str | None = None

    def __init__(self, **given: Any) -> None:
        if wrong := min(given.keys() & _MISTAKEN_KEYS.keys(), default=None):
            raise SettingError(f"There is no keyword {wrong!r} here. {_MISTAKEN_KEYS[wrong]}")
        vars(self).update(validated(ReadOptions, given, "Replay"))
        self._headings: dict[str, None] = {}
        self._matched: set[str] = set()
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, UnicodeError):
            raise SettingError(f"Unknown encoding {self.encoding!r}. Write one like cp1252 or latin-1.") from None
        if self.sound_thresholds is not None:
            self.sound_thresholds = checked_thresholds(self.sound_thresholds)
        if self.pcm_format not in (None, *SAMPLE_FORMATS):
            raise SettingError(f"Unknown PCM format {self.pcm_format!r}. Choose from: {', '.join(SAMPLE_FORMATS)}.")
        if (self.pcm_format or self.pcm_channels) and not self.pcm_rate:
            raise SettingError("Raw PCM does not state its sample rate. Give it with --pcm-rate.")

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
