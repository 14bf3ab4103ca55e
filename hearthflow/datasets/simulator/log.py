"""All sensors' messages in time order, as a table or a raw CASAS file."""

from collections.abc import Sequence
from datetime import date
from typing import IO, TYPE_CHECKING, NamedTuple

import numpy as np

from hearthflow.arrays import Array

if TYPE_CHECKING:
    import pandas as pd

ROWS_PER_WRITE = 100_000
_COLUMNS = ["sensor", "room", "place", "message", "type"]


class Sensor(NamedTuple):
    name: str
    room: str
    place: str
    type: str


class Track(NamedTuple):
    """One sensor's messages, in time order."""

    sensor: Sensor
    times: Array
    codes: Array  # Indexes into `messages`.
    messages: list[str]

    def before(self, end: float) -> "Track":
        count = self.times.searchsorted(end)
        return self._replace(times=self.times[:count], codes=self.codes[:count])


class Log:
    """A row is a time and the index of a line, which holds the five other columns."""

    def __init__(self, tracks: Sequence[Track], start: date) -> None:
        self._lines: list[tuple[str, ...]] = []
        times, lines = [], []
        for track in tracks:
            name, room, place, type_ = track.sensor
            times.append((track.times * 1e6).astype("timedelta64[us]"))
            lines.append((track.codes + len(self._lines)).astype(np.int32))
            self._lines += [(name, room, place, message, type_) for message in track.messages]
        elapsed = np.concatenate(times)
        order = np.argsort(elapsed.view(np.int64), kind="stable")
        self._times = np.datetime64(start, "us") + elapsed[order]
        self._line_of_row = np.concatenate(lines)[order]

    def __len__(self) -> int:
        return len(self._times)

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        lines = pd.DataFrame(self._lines, columns=_COLUMNS)
        frame = lines.take(self._line_of_row).reset_index(drop=True)
        frame.insert(0, "time", self._times)
        return frame

    def write_casas(self, file: IO[bytes]) -> None:
        import pyarrow as pa
        import pyarrow.csv

        columns = [pa.array(column) for column in zip(*self._lines, strict=True)]
        options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
        for first in range(0, len(self), ROWS_PER_WRITE):
            rows = slice(first, first + ROWS_PER_WRITE)
            texts = [column.take(self._line_of_row[rows]) for column in columns]
            pyarrow.csv.write_csv(pa.table([self._times[rows], *texts], names=["time", *_COLUMNS]), file, options)
