"""A finished log: any number of files, parsed once and then streamed in time order."""

from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import groupby

import numpy as np

from hearthflow.engine.batch import Batch
from hearthflow.engine.home import Home
from hearthflow.engine.times import BEFORE_ALL
from hearthflow.errors import LogError
from hearthflow.replay.files import LogFile
from hearthflow.replay.local_times import LocalTimes
from hearthflow.replay.merge import Merger
from hearthflow.replay.opening import NotALogError, open_text
from hearthflow.replay.reader import Reader
from hearthflow.replay.rejects import Rejects
from hearthflow.spool import Spool


class Log:
    """Reads the files, and tells `home` their sensors and their local clock."""

    def __init__(
        self, files: list[LogFile], home: Home, date_order: int | None, spool: Spool, advance: Callable[[int], None]
    ) -> None:
        self.rejects = Rejects()
        self.notes: list[str] = []
        self.merger = Merger(spool)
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
                reader = Reader(opened, home, self.rejects)
                for rows in reader:
                    self.merger.add(rows, number)
            times[file] = reader.times
        if not times:
            raise LogError("\n".join(["There is no log to read.", *self.notes[:5]]))
        if self.rejects.count and not self.merger.rows:
            raise LogError(f"No line could be read. The first of {self.rejects.count:,}: {self.rejects.first[0]}")
        _set_local_clock(home, times)

    def __iter__(self) -> Iterator[Batch]:
        return iter(self.merger)


def _set_local_clock(home: Home, times: dict[LogFile, LocalTimes]) -> None:
    sorts = {own.as_written: file for file, own in times.items()}
    if True in sorts and False in sorts:
        raise LogError(
            f"The times in {sorts[False]} are absolute and those in {sorts[True]} are local, so they cannot be "
            "merged. Give the home's zone with --tz."
        )
    if False in sorts:
        changes = [
            next(same) for own in times.values() for _, same in groupby(sorted(own.changes), lambda change: change[1])
        ]
        home.zone.follow(*np.array(sorted(changes) or [(BEFORE_ALL, 0)]).T)
