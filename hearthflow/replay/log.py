"""A finished log: any number of files, parsed once and then streamed in time order."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import groupby

import numpy as np

from hearthflow.engine.batch import Piece
from hearthflow.engine.home import Home
from hearthflow.errors import LogError
from hearthflow.replay.files import LogFile
from hearthflow.replay.local_times import LocalTimes
from hearthflow.replay.merge import Merger
from hearthflow.replay.opening import NotALogError, open_text
from hearthflow.replay.reader import Description, Reader
from hearthflow.replay.rejects import Rejects
from hearthflow.spool import Spool


class Log:
    """Reads the files, and tells `home` their sensors' names and their local clock."""

    def __init__(
        self, files: list[LogFile], home: Home, date_order: int | None, spool: Spool, advance: Callable[[int], None]
    ) -> None:
        self.rejects = Rejects()
        self.notes: list[str] = []
        self.formats: dict[str, str] = {}
        self.merger = Merger(spool)
        self.descriptions: list[Description] = []
        self._sensors = home.sensors
        times: dict[LogFile, LocalTimes] = {}
        for number, file in enumerate(files):
            with closing(file.blocks(advance)) as blocks:
                try:
                    opened = open_text(str(file), blocks, date_order)
                except NotALogError as error:
                    if not file.in_folder:
                        raise
                    self.notes.append(f"Skipped: {error}")
                    continue
                self.notes += opened.notes
                self.formats[str(file)] = "long table" if opened.layout.header else "CASAS"
                reader = Reader(opened, home, self.rejects)
                for rows in reader:
                    self.merger.add(rows, number)
            times[file] = reader.times
            self.descriptions += reader.descriptions.values()
        if not times:
            raise LogError("\n".join(["There is no log to read.", *self.notes[:5]]))
        if self.rejects.count and not self.merger.rows:
            raise LogError(f"No line could be read. The first of {self.rejects.count:,}: {self.rejects.first[0]}")
        _set_local_clock(home, times)

    def __iter__(self) -> Iterator[Piece]:
        """The events in time order. A sensor's type and room reach the home when the clock reaches their line."""
        waiting = deque(sorted(self.descriptions, key=lambda description: description.time))
        for batch in filter(len, self.merger):
            end = int(batch.time[-1])
            while waiting and waiting[0].time <= end:
                time, code, sensor_type, room = waiting.popleft()
                cut = batch.time.searchsorted(time)
                yield Piece(batch.take(slice(cut)), time)
                batch = batch.take(slice(cut, None))
                self._sensors.describe(self._sensors.names[code], sensor_type, room)
            yield Piece(batch, end)


def _set_local_clock(home: Home, times: dict[LogFile, LocalTimes]) -> None:
    sorts = {own.as_written: file for file, own in times.items()}
    if True in sorts and False in sorts:
        raise LogError(
            f"The times in {sorts[False]} are absolute and those in {sorts[True]} are local, so they cannot be "
            "merged. Give the home's zone with --tz."
        )
    files = [
        [next(same) for _, same in groupby(sorted(own.changes), lambda change: change[1])] for own in times.values()
    ]
    if changes := sorted(change for file in files for change in file):
        # A file that is all in UTC says nothing of the local clock, so it does not undo what another has said.
        local = [change for file in files if any(offset for _, offset in file) for change in file]
        home.zone.follow(*np.array(sorted([changes[0], *local])).T)
