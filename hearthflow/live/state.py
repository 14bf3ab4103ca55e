"""A state folder at work: the archive, and the engine that follows from it."""

import json
import threading
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from copy import deepcopy
from datetime import timedelta
from itertools import chain
from pathlib import Path

from hearthflow.engine.batch import BATCH_ROWS
from hearthflow.engine.engine import Engine, Step
from hearthflow.engine.home import Home
from hearthflow.engine.operator import attributes_of
from hearthflow.engine.pipeline import Part
from hearthflow.engine.times import BEFORE_ALL, NEVER, micros
from hearthflow.engine.zone import Zone
from hearthflow.errors import HearthflowError, StateError, explain
from hearthflow.live.archive import Archive
from hearthflow.live.checkpoints import Checkpoint, checkpoints_in, write_checkpoint
from hearthflow.live.folder import Claim, log, replacing
from hearthflow.live.forgetting import add_records
from hearthflow.live.stream import Stream
from hearthflow.operators.adaptation.adaptive import Adaptive
from hearthflow.replay.archive import kept_home
from hearthflow.replay.archive.ledger import Ledger, last_ledger
from hearthflow.replay.archive.moves import placed_in
from hearthflow.replay.archive.segments import FOLDER, Facts, Record, segments_in
from hearthflow.replay.forgetting import forgetting, forgotten_in
from hearthflow.replay.home_file import apply_home_file

_LOCAL_CLOCK = {"zone", "offsets"}
# The homes of a process take turns, so that only one state at a time is in memory twice.
_WRITER, _WRITERS_TURN = ThreadPoolExecutor(1, "hearthflow-checkpoint"), threading.Lock()


class State:
    """The engine starts at a checkpoint, and `recover` brings it up to the archive's end."""

    def __init__(
        self, claim: Claim, pipeline: Part, tz: str | None, home_file: Path | None, forget: Sequence[str] = ()
    ) -> None:
        folder, self._to_forget = claim.folder, forget
        self.forgotten = [*forgotten_in(folder / FOLDER), *forget]
        pipeline = forgetting(self.forgotten, pipeline)
        self._claim, self._pipeline = claim, pipeline
        home, self._kept_home = Home(tz), folder / FOLDER / kept_home.FILE
        if home_file is None and self._kept_home.exists():
            log.info(f"The home file is the one that was last given, which is kept as {self._kept_home}.")
            home_file = self._kept_home
        if home_file:
            apply_home_file(home_file, home)
        self.described = deepcopy(home.sensors)  # By the home file alone.
        fresh = Engine(pipeline, home)
        checkpoints = checkpoints_in(folder, claim)
        newest = next(checkpoints, None)
        self.ledger = ledger = last_ledger(segments_in(folder / FOLDER), log.warning)
        if newest and newest.facts["ledger"]["records"] > ledger.records:
            log.warning(f"The archive ends before {newest.path.name}, which the run goes on from.")
            self.ledger = ledger = Ledger(**newest.facts["ledger"])
        self._new_zone = tz if tz != ledger.zone and not ledger.as_written else None
        self._home_text = home_file.read_bytes() if home_file else None
        self._home_sum = None if self._home_text is None else zlib.crc32(self._home_text)
        self._placed = placed_in(home.sensors)
        self.stream, self._done, self.events_unsaved = Stream(fresh, self._placed), 0, 0
        for checkpoint in chain([newest] if newest else [], checkpoints):
            if self._restore(checkpoint, fresh):
                break
        self.engine, self.home = self.stream.engine, self.stream.engine.home
        self.home.zone = Zone(self._new_zone) if self._new_zone else ledger.local_clock()
        self.home.late_refits, self.home.refits_beside = ledger.refit_times(), False
        self.saved_at = self.engine.clock  # The event time of the last checkpoint.
        self._adaptive = [operator for operator in self.engine.operators if isinstance(operator, Adaptive)]
        self.archive = Archive(claim, ledger)
        self._writing: Future[None] | None = None

    @property
    def clock(self) -> int:
        """Heartbeats that caused nothing are not archived, so the engine's may be ahead of the ledger's."""
        return max(self.ledger.clock, self.stream.clock)

    def recover(self, until: int) -> Iterator[Step]:
        """Run the archive up to a record number, in large batches."""
        clock = self.stream.clock
        for number, record in self.archive.records(self._done) if self._done < until else ():
            if number >= until:
                break
            self.stream.add(record.entries)
            self.events_unsaved += len(record.entries)
            clock = record.clock
            if len(self.stream.waiting) >= BATCH_ROWS:
                yield from self.stream.steps(clock)
        yield from self.stream.steps(clock)
        self._done = max(self._done, until)

    def note(self, facts: Facts) -> None:
        """Archive facts that come with no event. It may be called in the middle of a step."""
        self.archive.append(Record(self.ledger.clock, (), facts))
        if not _LOCAL_CLOCK.isdisjoint(facts):
            self.home.zone = self.ledger.local_clock()

    def begin(self) -> None:
        """Record the zone, the home file and what to forget, once nothing stands in the way of the run."""
        add_records(self._claim.folder, self._to_forget)
        kept = self._kept_home.read_bytes() if self._kept_home.exists() else None
        if self._home_text is not None and self._home_text != kept:
            with replacing(self._kept_home, self._claim.desk) as file:
                file.write(self._home_text)
        if self._new_zone:
            self.note({"zone": self._new_zone, "as_written": False})

    def take(self, record: Record) -> None:
        """Archive it, unless it is only a heartbeat, and have its events wait for `steps`."""
        if record.entries or record.facts:
            self.archive.append(record)
            self.stream.add(record.entries)
            self.events_unsaved += len(record.entries)

    def steps(self, clock: int) -> Iterator[Step]:
        """Whatever a step's output depends on is archived before the step is given out."""
        for step in self.stream.steps(clock):
            if clock > self.ledger.clock and (len(step.inputs) or len(step.outputs)):
                self.archive.append(Record(clock, (), {}))
            self._note_refits()
            yield step

    def take_up_refits(self) -> None:
        """Those that ran beside the stream and are done take over as soon as the clock moves."""
        late = self.home.late_refits
        if NEVER in late.values() and all(operator.refits_are_done for operator in self._adaptive):
            late |= {began: self.clock + 1 for began, ready in late.items() if ready == NEVER}
            self.archive.append(Record(self.clock, (), {"late_refits": {str(key): own for key, own in late.items()}}))

    def mark(self, sinks: Facts) -> None:
        """Record that the sinks have been given everything so far, and where that ends."""
        ledger = self.ledger
        if (ledger.delivered, ledger.clock, ledger.sinks) != (ledger.records, self.clock, sinks):
            self._claim.check()
            self.archive.append(Record(self.clock, (), {"sinks": sinks}))

    @property
    def can_checkpoint_at_once(self) -> bool:
        return self._can_be_saved and not _WRITERS_TURN.locked()

    def checkpoint(self, keep: timedelta | None) -> None:
        """Call it straight after `mark`. The file is written beside the stream."""
        if not self._can_be_saved:
            return
        facts = {"ledger": vars(self.ledger), "stream": self.stream.saved(), "home_file": self._home_sum}
        before = BEFORE_ALL if keep is None else self.clock - micros(keep)
        _WRITERS_TURN.acquire()
        try:
            own = self.ledger.records, json.dumps(facts), self.engine.save(), before
            self._writing = _WRITER.submit(self._write, *own)
        except BaseException:
            _WRITERS_TURN.release()
            raise
        self.saved_at, self.events_unsaved = self.clock, 0

    def close(self) -> None:
        with closing(self.archive):
            if self._writing is not None:
                self._writing.result()

    @property
    def _can_be_saved(self) -> bool:
        return self.engine.clock != BEFORE_ALL and not any(own.is_refitting for own in self._adaptive)

    def _note_refits(self) -> None:
        if len(self.home.late_refits) > len(self.ledger.late_refits):
            self.note({"late_refits": {str(began): ready for began, ready in self.home.late_refits.items()}})

    def _write(self, records: int, facts: str, engine: bytes, forget_before: int) -> None:
        try:
            self.archive.sync()
            self.archive.forget(forget_before, write_checkpoint(self._claim, records, facts, engine))
        except (HearthflowError, OSError) as error:
            log.warning(f"No checkpoint was written, so the next start will take longer. {error}")
        finally:
            _WRITERS_TURN.release()

    def _restore(self, checkpoint: Checkpoint, fresh: Engine) -> bool:
        facts, ledger = checkpoint.facts, checkpoint.facts["ledger"]
        try:
            if ledger["zone"] != (self._new_zone or self.ledger.zone):
                raise StateError("The time zone has changed.")
            if facts["home_file"] != self._home_sum:
                raise StateError("The home file has changed.")
            engine = Engine.restore(self._pipeline, checkpoint.engine)
            for restored, new in zip(engine.operators, fresh.operators, strict=True):
                if lacking := attributes_of(new).keys() - attributes_of(restored).keys():
                    raise StateError(f"{type(new).__name__} now has the attribute {min(lacking)!r}.")
        except Exception as error:  # Unpickling a custom operator's state can raise anything.
            cause = explain(error).partition(": Pipeline(")[0].rstrip(".")
            log.warning(f"{checkpoint.path.name} does not fit, so the state is rebuilt from the archive. {cause}.")
            return False
        self.stream, self._done = Stream(engine, self._placed, facts["stream"]), ledger["records"]
        return True
