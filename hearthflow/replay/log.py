"""A finished log: any number of files and DataFrames, parsed once and then streamed in time order."""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, nullcontext
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hearthflow.decoders.readings import Sender
from hearthflow.engine.batch import Piece
from hearthflow.engine.home import Home
from hearthflow.engine.kinds import ANNOTATION
from hearthflow.errors import HearthflowError, LogError
from hearthflow.replay.archive.ledger import Ledger, last_ledger
from hearthflow.replay.archive.segments import segments_of
from hearthflow.replay.archive.source import archive_source
from hearthflow.replay.files import LogFile
from hearthflow.replay.local_times import LocalTimes
from hearthflow.replay.merge import Merger
from hearthflow.replay.opening import Opener, reading
from hearthflow.replay.options import ReadOptions
from hearthflow.replay.parsed import NotALogError, Source
from hearthflow.replay.reader import Reader
from hearthflow.replay.rejects import Rejects
from hearthflow.replay.senders import Description, Senders
from hearthflow.spool import Spool

if TYPE_CHECKING:
    import pandas as pd


class Log:
    """Reads the logs, and tells `home` their sensors' names and their local clock.

    `advance` is told how many bytes of the files have been read.
    """

    def __init__(
        self,
        logs: Sequence["LogFile | pd.DataFrame"],
        home: Home,
        options: ReadOptions,
        spool: Spool,
        advance: Callable[[int], None],
    ) -> None:
        self.rejects = Rejects()
        self.notes: list[str] = []
        self.formats: dict[str, str] = {}
        self.open_until: int | None = None  # An archive is not finished: this is how far its clock has come.
        self.home, self._options, self._advance = home, options, advance
        self._ledgers = _ledgers_of(logs)
        if not home.zone.name:  # An archive's zone is the home's, also for the logs that are named before it.
            home.zone = next((own.local_clock() for own in self._ledgers.values() if own.zone), home.zone)
        self._opener = Opener(options, self.notes, home.zone)
        self._senders = Senders()
        self.merger = Merger(spool, self._senders.as_sensors)
        self._times: list[tuple[str, LocalTimes]] = []
        self._bytes_done = 0
        _have_malloc_reuse_memory()
        for number, log in enumerate(logs, 1):
            try:
                self._read_file(log) if isinstance(log, LogFile) else self._read_frame(log, number)
            except HearthflowError as error:
                if isinstance(error, NotALogError) and isinstance(log, LogFile) and log.in_folder:
                    self.notes.append(f"Skipped: {error}")
                    continue
                options.refuse_unmatched_columns(only_misspelt=True)  # That would be the cause.
                raise
        self._conclude()

    @property
    def sensors(self) -> set[str]:
        return {self.home.sensors.names[own.sensor] for own in self._senders.descriptions}

    @property
    def names(self) -> dict[Sender, str]:
        return self._senders.names

    @property
    def annotations(self) -> list[int]:
        """The codes of the labels that were made from annotations."""
        return [own.sensor for own in self._senders.descriptions if own.type == ANNOTATION]

    def __iter__(self) -> Iterator[Piece]:
        return self.pieces(self.home)

    def pieces(self, home: Home) -> Iterator[Piece]:
        """The events in time order. What a line says of its sensor reaches `home` when the clock reaches it."""
        sensors, waiting, known = home.sensors, deque[Description](), set()
        for own in self._senders.descriptions:
            # Nothing has come from a sensor before its first description, so that one need not wait.
            waiting.append(own) if own.sensor in known else own.apply(sensors)
            known.add(own.sensor)
        for batch in filter(len, self.merger):
            end = int(batch.time[-1])
            while waiting and waiting[0].time <= end:
                cut = batch.time.searchsorted(waiting[0].time)
                yield Piece(batch.take(slice(cut)), waiting[0].time)
                batch = batch.take(slice(cut, None))
                waiting.popleft().apply(sensors)
            yield Piece(batch, end)

    def _read_file(self, file: LogFile) -> None:
        name, before = str(file), self._bytes_done
        self._bytes_done += file.size
        if file.path and file in self._ledgers:
            self._read_archive(name, segments_of(file.path), self._ledgers[file])
            return
        with (
            reading(name),
            nullcontext(sys.stdin.buffer) if file.path is None else file.path.open("rb") as stream,
            closing(self._opener.sources(name, stream, file.path, file.room)) as sources,
        ):
            for source in sources:
                self._read(source, lambda: self._advance(before + (stream.tell() if stream.seekable() else 0)))

    def _read_archive(self, name: str, segments: list[Path], ledger: Ledger) -> None:
        """It brings the live run's last heartbeat, and the moments at which its refits took over."""
        self.home.late_refits |= ledger.refit_times()
        self.open_until = max(ledger.clock, self.open_until or ledger.clock)
        self._read(archive_source(name, segments, ledger, self.notes.append, self._senders.moves), lambda: None)

    def _read_frame(self, frame: "pd.DataFrame", number: int) -> None:
        from hearthflow.replay.formats.typed import frame_source

        self._read(frame_source(f"DataFrame {number}", frame, self._options), lambda: None)

    def _read(self, source: Source, show_progress: Callable[[], None]) -> None:
        self.notes += source.notes
        self.formats[source.name] = source.format
        reader = Reader(source, self.home, self._senders, self.rejects)
        for rows in reader:
            self.merger.add(rows, len(self._times))
            show_progress()
        self._times.append((source.name, reader.times))

    def _conclude(self) -> None:
        if not self._times:
            raise LogError("\n".join(["There is no log to read.", *self.notes[:5]]))
        self._options.refuse_unmatched_columns()
        if self.rejects.count and not self.merger.rows:
            raise LogError(f"No line could be read. The first of {self.rejects.count:,}: {self.rejects.first[0]}")
        self._senders.resolve(self.home.sensors, self._options.label)
        self._options.refuse_unmatched_labels(sorted(self.sensors))
        self.notes += dict.fromkeys(self._senders.notes)
        _set_local_clock(self.home, self._times)
        zone = self.home.zone
        if not (zone.name or zone.offsets.any()) and any(
            own.startswith("Home Assistant") for own in self.formats.values()
        ):
            self.notes.append(
                "Home Assistant's times are in UTC, and so is every time of day here, also in an automation. "
                "Give the home's zone with --tz."
            )


def _ledgers_of(logs: Sequence["LogFile | pd.DataFrame"]) -> dict[LogFile, Ledger]:
    """Of the archives among them."""
    segments = {log: segments_of(log.path) for log in logs if isinstance(log, LogFile) and log.path}
    return {log: last_ledger(own, lambda damage: None) for log, own in segments.items() if own}


def _have_malloc_reuse_memory() -> None:
    """glibc keeps free memory up to twice the largest block that it has freed, as mallopt(3) tells.

    Without this, the arrays of most blocks would be handed back to the system, and then faulted in again.
    """
    np.empty(16 << 20, np.uint8)


def _set_local_clock(home: Home, times: list[tuple[str, LocalTimes]]) -> None:
    sorts = {own.as_written: name for name, own in times}
    if True in sorts and False in sorts:
        raise LogError(
            f"The times in {sorts[False]} are absolute and those in {sorts[True]} are local, so they cannot be "
            "merged. Give the home's zone with --tz."
        )
    files = [[next(same) for _, same in groupby(sorted(own.changes), lambda change: change[1])] for _, own in times]
    if changes := sorted(change for file in files for change in file):
        # A file that is all in UTC says nothing of the local clock, so it does not undo what another has said.
        local = [change for file in files if any(offset for _, offset in file) for change in file]
        home.zone.follow(*np.array(sorted([changes[0], *local])).T)
