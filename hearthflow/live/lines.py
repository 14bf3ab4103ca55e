"""Reads lines as they come, with the formats of replay."""

import codecs
from dataclasses import replace

from hearthflow.decoders.readings import Sender
from hearthflow.engine.batch import Origin
from hearthflow.engine.home import Home
from hearthflow.engine.messages import NUMBER
from hearthflow.errors import HearthflowError, LogError
from hearthflow.live import wall
from hearthflow.live.folder import log
from hearthflow.live.inlets import Delivery, QueueInlet
from hearthflow.live.ports import Position, Reading
from hearthflow.live.renames import translated
from hearthflow.replay.formats.text import recognise_text
from hearthflow.replay.merge import Rows
from hearthflow.replay.options import ReadOptions
from hearthflow.replay.parsed import Source
from hearthflow.replay.reader import Reader
from hearthflow.replay.rejects import Rejects
from hearthflow.replay.senders import Senders
from hearthflow.replay.tables.date_order import DATE_ORDERS, settle_date_order

CHUNK_BYTES = 1 << 17
_ENOUGH_LINES = 32  # Until it has seen as many, it looks at the format anew with each line.
_NOT_LINES = b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"PK\x03\x04", b"PAR1", b"SQLite format", b"RIFF"
_ORIGINS = list(Origin)


class _Listed(Senders):
    def __init__(self) -> None:
        super().__init__()
        self.listed: list[Sender] = []
        self.renamed: list[tuple[int, str, str]] = []

    def code(self, sender: Sender) -> int:
        code = super().code(sender)
        self.listed += [sender] * (code == len(self.listed))
        return code

    def rename(self, time: int, old: str, new: str) -> None:
        self.renamed.append((time, old, new))


class _Passed(Rejects):
    """Hands each rejected line to an inlet, if it has one."""

    inlet: QueueInlet | None = None

    @property
    def room(self) -> int:
        return CHUNK_BYTES

    def keep(self, file: str, line: int, cause: str, text: str) -> None:
        if self.inlet is not None:
            self.inlet.reject(text, cause)


class LineReader:
    """One text, from its start. Give it whole lines only. If it `is_alone`, it must have the columns that are named."""

    def __init__(self, name: str, room: str, options: ReadOptions, home: Home, is_alone: bool) -> None:
        self._is_alone = is_alone
        self._name, self._room, self._options, self._home = name, room, options, home
        self._head, self._unread = b"", 0  # The text so far while it is short, and how much of it waits for a format.
        self._reader: Reader | None = None
        self.problem: HearthflowError | None = None  # Why no format has been found so far.

    @property
    def remembers(self) -> bool:
        """Whether a line's meaning can depend on any line before it."""
        return self._reader is not None and self._layout.remembers

    def skip(self, block: bytes) -> Rows | None:
        """Lines that are not to be delivered."""
        rows, self._unread = self._read(block, None), 0
        return rows

    def deliver(self, block: bytes, inlet: QueueInlet, position: Position) -> None:
        rows = self._read(block, inlet)
        if self.problem and self._head.count(b"\n") > 1:
            log.warning(f"{self.problem} More lines are waited for.")
        if rows is None or self._reader is None:
            return
        senders, texts, times = self._senders.listed, self._home.messages.texts, self._reader.times
        readings = [
            Reading(senders[sender], value if message == NUMBER else texts[message], time, _ORIGINS[origin])
            for time, sender, value, message, origin in zip(*(column.tolist() for column in rows), strict=True)
        ]
        for time, old, new in self._senders.renamed:  # They overtake the block, which must be delivered whole.
            readings = [_renamed(own, old, new) if (own.time or 0) <= time else own for own in readings]
            inlet.rename(old, new)
        as_written, offsets = bool(times.as_written), times.changes
        inlet.deliver(Delivery(readings, position, None, wall.ticks(), inlet.is_live, as_written, offsets))

    def _read(self, block: bytes, inlet: QueueInlet | None) -> Rows | None:
        if not self._head and block.startswith((*_NOT_LINES, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise LogError(f"{self._name} is not plain lines of text, so it cannot be followed. Use replay --state.")
        if self._options.encoding:
            block = block.decode(self._options.encoding, "replace").encode()
        if self._reader is None or self._head.count(b"\n") < _ENOUGH_LINES:
            block = block if self._head else block.removeprefix(codecs.BOM_UTF8)
            self._head, self._unread = self._head + block, self._unread + len(block)
            if (start := self._recognise()) is None:
                return None
            fresh, self._unread = max(start, len(self._head) - self._unread), 0
            self._parse(self._head[start:fresh], None)
            block = self._head[fresh:]
        return self._parse(block, inlet)

    def _recognise(self) -> int | None:
        """Where the data starts. A header or a title alone may not show the format yet."""
        options = self._options
        try:
            found = recognise_text(self._name, self._head, self._room, options)
            if not self._head[found.start :].strip():
                return None
            cells = found.cut(self._head[found.start :])
            order = (
                DATE_ORDERS[options.dates]
                if options.dates
                else settle_date_order(self._name, found.layout, [cells], iter(()))
            )
        except LogError as error:
            if len(self._head.strip().splitlines()) >= _ENOUGH_LINES:
                raise
            self.problem = error
            return None
        if self._is_alone:
            options.refuse_unmatched_columns()
        layout = replace(found.layout, date_order=order, decimal_mark=options.decimal_mark or found.layout.decimal_mark)
        self._format, self._layout, self.problem = found, layout.settled_by(cells), None
        self._senders, self._rejects = _Listed(), _Passed()
        source = Source(
            self._name, layout.format, iter(()), decimal_mark=layout.decimal_mark, damage_in=layout.damage_in
        )
        self._reader = Reader(source, self._home, self._senders, self._rejects)
        return found.start

    def _parse(self, block: bytes, inlet: QueueInlet | None) -> Rows | None:
        assert self._reader is not None
        if not block.strip():
            return None
        self._rejects.inlet, self._senders.renamed, self._reader.times.changes = inlet, [], []
        cells, fit = self._format.cut(block), self._format.fit
        return self._reader.rows((fit(self._layout, cells) if fit else self._layout).parse(cells))


def whole_lines(text: bytes) -> bytes:
    return text[: text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1]


def _renamed(reading: Reading, old: str, new: str) -> Reading:
    return reading._replace(sender=translated(reading.sender, {old: new}))
