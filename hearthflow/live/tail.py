"""A growing file as a feed."""

import os
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import IO

from hearthflow.errors import LogError
from hearthflow.live.folder import log
from hearthflow.live.inlets import QueueInlet
from hearthflow.live.line_order import refuse_an_export
from hearthflow.live.lines import CHUNK_BYTES, LineReader, whole_lines
from hearthflow.live.ports import Inlet, Position
from hearthflow.live.rotation import Bookmark, opened, read_at, rotated_from
from hearthflow.replay.opening import reading
from hearthflow.replay.text.blocks import MAX_LINE_BYTES

_POLL_SECONDS = 0.1


class FileFeed:
    """Reads each line once: from the file's start, and on through rotation and truncation."""

    def __init__(self, path: Path, reader: Callable[[], LineReader], lateness: timedelta) -> None:
        self.name, self.path, self.lateness = str(path), path, lateness
        self._new_reader = reader
        self._file: IO[bytes] | None = None

    def read(self, position: Position, inlet: Inlet) -> None:
        assert isinstance(inlet, QueueInlet)
        self._inlet, self._bookmark = inlet, Bookmark(*position or ())
        self._reader: LineReader | None = None
        seen = None
        try:
            with reading(self.name):
                if position is None and self.path.exists():
                    with opened(self.path) as file:
                        refuse_an_export(self.name, file, self._new_reader())
                while not inlet.stopping.is_set():
                    if (now := self._look()) != seen:
                        try:
                            self._follow()
                            seen = now
                        except FileNotFoundError:  # A rotation is under way.
                            pass
                    if seen is not None and not inlet.stopping.is_set():
                        inlet.caught_up()
                    inlet.stopping.wait(_POLL_SECONDS)
        finally:
            self._switch_to(None)

    def _look(self) -> list[tuple[int, ...]]:
        stats = [os.fstat(self._file.fileno())] if self._file else []
        stats += [stat] if (stat := self._stat()) else []
        return [(own.st_ino, own.st_size, own.st_mtime_ns) for own in stats]

    def _stat(self) -> os.stat_result | None:
        try:
            return self.path.stat()
        except FileNotFoundError:
            return None

    def _follow(self) -> None:
        while not self._inlet.stopping.is_set():
            stat = self._stat()  # Before the old file is read to its end, as its writer may only now be moving on.
            if self._file is None and stat is not None:
                self._switch_to(self.path)
            is_whole = self._file is not None and self._drain()
            if is_whole and self._file and (not stat or os.path.samestat(stat, os.fstat(self._file.fileno()))):
                return
            has_successor = bool(stat and stat.st_size)
            if not has_successor and (is_whole or not self._bookmark.offset):
                return
            if not self._leave(is_whole, has_successor):
                return

    def _leave(self, is_whole: bool, has_successor: bool) -> bool:
        """Read what is left of a log that has been moved or copied away. Say whether its successor is to be read."""
        older = rotated_from(self.path, self._bookmark) if self._bookmark.offset else []
        if not is_whole and older:
            self._switch_to(older[0])
            is_whole = self._drain()
        if not has_successor:
            return False
        if is_whole:
            self._drain(to_the_end=True)
        else:
            log.warning(f"{self.name} has been truncated or replaced, and no copy lies beside it. It is read anew.")
        for path in [*older[1:], self.path]:
            if self._inlet.stopping.is_set():
                return False
            self._switch_to(path)
            self._bookmark, self._reader = Bookmark(), None
            if path != self.path:
                self._drain(to_the_end=True)
        return True

    def _switch_to(self, path: Path | None) -> None:
        old, self._file = self._file, opened(path) if path else None
        if old is not None:
            old.close()

    def _drain(self, to_the_end: bool = False) -> bool:
        """Deliver the whole lines after the bookmark, and say whether the file is still the one that it marks."""
        file, size = self._file, CHUNK_BYTES
        assert file is not None
        while not self._inlet.stopping.is_set():
            offset = self._bookmark.offset
            chunk = read_at(file, offset, size)
            block = chunk if to_the_end and len(chunk) < size else whole_lines(chunk)
            after = Bookmark.at(file, offset + len(block))
            if not self._bookmark.fits(file) or (block and read_at(file, after.offset - 1, 1) != block[-1:]):
                return False
            if not block and len(chunk) < size:
                break
            if not block and (size := 2 * size) > MAX_LINE_BYTES:
                raise LogError(f"{self.name} has a line of more than {MAX_LINE_BYTES:,} bytes, which is the limit.")
            if block:
                self._reader = self._reader or self._resumed(file, offset)
                self._reader.deliver(block if block.endswith((b"\n", b"\r")) else block + b"\n", self._inlet, [*after])
                self._bookmark = after
        return True

    def _resumed(self, file: IO[bytes], offset: int) -> LineReader:
        """A reader that has seen the header, and the latest lines, which tell a repeated hour's passes apart."""
        reader, done = self._new_reader(), 0
        while done < offset:
            if done and not reader.remembers and done < offset - CHUNK_BYTES:
                done = offset - CHUNK_BYTES + len(read_at(file, offset - CHUNK_BYTES, CHUNK_BYTES).splitlines(True)[0])
            block = read_at(file, done, min(CHUNK_BYTES, offset - done))
            block = whole_lines(block) or whole_lines(read_at(file, done, min(MAX_LINE_BYTES, offset - done)))
            if not block:
                break
            reader.skip(block)
            done += len(block)
        return reader
