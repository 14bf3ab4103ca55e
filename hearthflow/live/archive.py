"""Appends to the archive, and reads it back by record number."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import islice, pairwise
from typing import BinaryIO

from hearthflow.engine.times import BEFORE_ALL, WEEK
from hearthflow.live.folder import Claim, log, sync_folder, writing
from hearthflow.replay.archive.ledger import Ledger
from hearthflow.replay.archive.segments import FOLDER, MAGIC, Encoder, Record, read_segment, segment_path, segments_in

_SEGMENT_BYTES = 4 << 20
_SYNCERS = ThreadPoolExecutor(8, "hearthflow-sync")  # For all homes of a process.


class Archive:
    """A record survives the process once `append` returns, and a power cut once it is synced.

    Each start begins a new segment, so nothing that has been written is ever touched again.
    """

    def __init__(self, claim: Claim, ledger: Ledger) -> None:
        self._claim, self._folder, self._ledger = claim, claim.folder / FOLDER, ledger
        self._file: BinaryIO | None = None
        self._encoder, self._began, self._size = Encoder(), BEFORE_ALL, 0
        self._file_lock, self._lock = threading.RLock(), threading.Lock()
        self._syncing: list[Future[None]] = []
        self._waiting: list[Callable[[], None]] = []

    def append(self, record: Record) -> None:
        with writing(self._folder):
            self._began = record.clock if self._began == BEFORE_ALL else self._began
            if self._file is None or self._size > _SEGMENT_BYTES or record.clock > self._began + WEEK:
                self._begin_segment(record.clock)
            self._write(self._encoder.frame(record))
        self._ledger.add(record)

    def when_safe(self, acknowledgements: Sequence[Callable[[], None]]) -> None:
        """Call them in order after a sync. It runs beside the stream, and serves all that gather meanwhile."""
        while self._syncing and self._syncing[0].done():
            self._syncing.pop(0).result()
        with self._lock:
            is_first = not self._waiting
            self._waiting += acknowledgements
        if acknowledgements and is_first:
            self._syncing.append(_SYNCERS.submit(self.sync))

    def sync(self) -> None:
        with self._file_lock:
            with self._lock:
                waiting, self._waiting = self._waiting, []
            if self._file is not None:
                with writing(self._folder):
                    os.fsync(self._file.fileno())
            self._claim.check()
            for acknowledge in waiting:
                acknowledge()

    def records(self, first: int) -> Iterator[tuple[int, Record]]:
        """From a number on, as far as they are kept, each with its number."""
        segments, expected = segments_in(self._folder), first
        start = max((place for place, path in enumerate(segments) if int(path.stem) <= first), default=0)
        for path in segments[start:]:
            if int(path.stem) > expected > 0:
                log.warning(f"The archive lacks {int(path.stem) - expected:,} records before {path.name}.")
            for number, record in enumerate(islice(read_segment(path, log.warning), 1, None), int(path.stem)):
                if number >= expected:
                    expected = number + 1
                    yield number, record

    def began(self) -> int:
        """The time of the first event, or BEFORE_ALL if there is none or it has been deleted."""
        if not segment_path(self._folder, 0).exists():
            return BEFORE_ALL
        return next((record.entries[0].time for _, record in self.records(0) if record.entries), BEFORE_ALL)

    def forget(self, before: int, needed_from: int) -> None:
        """Delete the segments that end before a time, and before the record number from which a restart may read."""
        for path, following in pairwise(segments_in(self._folder)):
            opening = next(read_segment(following, log.warning), None)
            if opening is None or opening.facts["last_event"] >= before or int(following.stem) > needed_from:
                return
            self._claim.remove(path)

    def close(self) -> None:
        wait(self._syncing)
        if self._file is not None:
            self._file.close()

    def _begin_segment(self, clock: int) -> None:
        path = segment_path(self._folder, self._ledger.records)
        with self._file_lock:
            self.sync()
            if path.exists():  # None of its records could be read.
                self._claim.move(path, path.with_suffix(".unreadable"))
            old, self._file = self._file, self._claim.create(path)
            if old is not None:
                old.close()
        self._encoder, self._began, self._size = Encoder(), clock, 0
        self._write(MAGIC + self._encoder.frame(Record(self._ledger.clock, (), vars(self._ledger))))
        sync_folder(self._folder)

    def _write(self, content: bytes) -> None:
        assert self._file is not None
        self._size += len(content)
        while content:
            content = content[self._file.write(content) :]
