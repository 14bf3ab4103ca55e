"""Standard input as a feed."""

import os
import select
import stat
import sys
from collections.abc import Callable
from datetime import timedelta

from hearthflow.errors import LogError
from hearthflow.live.inlets import QueueInlet
from hearthflow.live.line_order import refuse_an_export
from hearthflow.live.lines import CHUNK_BYTES, LineReader, whole_lines
from hearthflow.live.ports import Inlet, Position
from hearthflow.replay.text.blocks import MAX_LINE_BYTES

_QUIET_SECONDS = 0.25


class InputFeed:
    """It is history until it first falls quiet, and ends with its input."""

    name = "standard input"

    def __init__(self, reader: Callable[[], LineReader], lateness: timedelta) -> None:
        self._reader, self.lateness = reader, lateness

    def read(self, position: Position, inlet: Inlet) -> None:
        assert isinstance(inlet, QueueInlet)
        reader, rest, descriptor = self._reader(), b"", sys.stdin.fileno()
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            with open(descriptor, "rb", 0, closefd=False) as file:
                start = file.tell()
                refuse_an_export(self.name, file, self._reader())
                file.seek(start)
        while not inlet.stopping.is_set():
            if not select.select([descriptor], [], [], _QUIET_SECONDS)[0]:
                inlet.caught_up()
                continue
            chunk = os.read(descriptor, CHUNK_BYTES)
            block = whole_lines(rest + chunk) if chunk else rest + b"\n"
            rest = (rest + chunk)[len(block) :]
            if len(rest) > MAX_LINE_BYTES:
                raise LogError(f"{self.name} has a line of more than {MAX_LINE_BYTES:,} bytes, which is the limit.")
            if block.strip():
                reader.deliver(block, inlet, None)
            if not chunk:
                if reader.problem:
                    raise reader.problem
                return
