"""One live home, from its feeds' queues to its sinks. It has no thread and never waits: its owner gives it turns."""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator

from hearthflow.engine.batch import BATCH_ROWS, EMPTY, Batch
from hearthflow.engine.engine import Step
from hearthflow.engine.home import Home
from hearthflow.engine.parameters import DurationOrNever, PositiveDuration
from hearthflow.engine.pipeline import Part
from hearthflow.engine.times import BEFORE_ALL, SECOND, micros
from hearthflow.live import wall
from hearthflow.live.folder import Claim
from hearthflow.live.inlets import QueueInlet
from hearthflow.live.intake import Intake, Round
from hearthflow.live.ports import Feed, FeedHealth, Inlet, Position
from hearthflow.live.renames import name_now
from hearthflow.live.sinks import Sinks
from hearthflow.live.state import State
from hearthflow.live.summary import Counts, LiveSummary

MENDING = "Every event is in the archive. Mend the operator and start again, and none is lost."
_EXPECTED_FOR = 30 * SECOND
_EVENTS_PER_CHECKPOINT = 500_000  # A restart runs no more than these again.


def _at_least_a_day(keep: timedelta | None) -> timedelta | None:
    """Whoever means months by 6m, or days by 400, must not lose the archive for it."""
    if keep is not None and keep < timedelta(days=1):
        raise ValueError(f"that would keep only {keep} of events; give at least a day, as in 180d")
    return keep


class Keeping:
    """A household's `settings`."""

    keep: Annotated[DurationOrNever, AfterValidator(_at_least_a_day)]
    sync_every: PositiveDuration
    checkpoint_every: PositiveDuration


class Household:
    """The `Host` of its sinks. `wake` is called, from any thread, when a turn would find something to do."""

    def __init__(
        self, feeds: Sequence[Feed], settings: dict[str, Any], stopping: threading.Event, wake: Callable[[], None]
    ) -> None:
        self.feeds, self._settings = feeds, settings
        self.inlets = [
            QueueInlet(feed.name, micros(getattr(feed, "lateness", timedelta())), stopping, wake) for feed in feeds
        ]
        self._own = QueueInlet("hearthflow", 0, stopping, wake)
        self._own.is_live = True
        self.inlet: Inlet = self._own
        self._marked = wall.ticks()

    def open(
        self, claim: Claim, pipeline: Part, tz: str | None, home_file: Path | None, labels: Collection[str] = ()
    ) -> State:
        """Load the last checkpoint. The caller closes the state."""
        self._state = state = State(claim, pipeline, tz, home_file)
        self.home, self.engine, self.counts = state.home, state.engine, Counts(state.home)
        self._intake = Intake(state, self.inlets, self._own, tz, labels)
        return state

    def recover(self, sinks: Sinks, stack: ExitStack) -> Iterator[None]:
        """Run what was archived since, and open the sinks on `stack`. A long run can be left at each yield."""
        self._sinks, state, ledger = sinks, self._state, self._state.ledger
        for _ in state.recover(ledger.delivered):
            if state.events_unsaved >= BATCH_ROWS:
                yield
        sinks.open(ledger.sinks, self, stack)
        if ledger.delivered < ledger.records and (new := sinks.positions(but=ledger.sinks)):
            state.note({"new_sinks": new})
        for step in state.recover(ledger.records):
            sinks.write(step, is_live=False)
            if state.events_unsaved >= BATCH_ROWS:
                yield
        state.begin()
        self._mark()
        for inlet in self.inlets:
            inlet.await_anew()

    def position_of(self, feed: Feed) -> Position:
        return self._state.ledger.positions.get(feed.name)

    def to_read(self) -> Home:
        """For a reader of text, on its own thread: the zone, and what the home file says of sensors."""
        home = Home(self._state.ledger.zone)
        home.sensors = self._state.described
        return home

    @property
    def has_ended(self) -> bool:
        return all(inlet.has_ended and not inlet.queue for inlet in self.inlets)

    def turn(self) -> bool:
        """Archive and run what has come, or else a heartbeat. Returns whether more is waiting."""
        state, taken = self._state, self._intake.round()
        self._run(taken)
        if taken.is_live and state.clock == BEFORE_ALL and not any(inlet.queue for inlet in self.inlets):
            self._sinks.write(Step(EMPTY, EMPTY, BEFORE_ALL), is_live=True)  # No heartbeat precedes the first event.
        is_stale = taken.is_live and state.clock >= state.saved_at + micros(self._settings["checkpoint_every"])
        if (is_stale or state.events_unsaved >= _EVENTS_PER_CHECKPOINT) and state.can_checkpoint_at_once:
            self._mark()
            state.checkpoint(self._settings["keep"])
        elif wall.ticks() >= self._marked + micros(self._settings["sync_every"]):
            self._marked = wall.ticks()
            if state.ledger.records > state.ledger.delivered:
                self._mark()
                state.archive.when_safe([lambda: None])
        return taken.is_full

    def sync(self) -> None:
        """Acknowledge all that has been archived."""
        self._state.archive.sync()

    def rescue(self) -> None:
        """After an operator or a sink has failed, archive what is queued, as it may exist nowhere else."""
        self._take(self._intake.round(is_last=True))
        self.sync()

    def finish(self) -> None:
        """Run what is queued, and save the state."""
        self._run(self._intake.round(is_last=True))
        self._mark()
        if self._state.events_unsaved:  # A service that fails at every start must not wear its disk out.
            self._state.checkpoint(self._settings["keep"])
        self.sync()

    def summary(self) -> LiveSummary:
        counts, intake, rejected = self.counts, self._intake, sum(inlet.rejects.count for inlet in self.inlets)
        odd = intake.restamped, intake.set_aside, intake.duplicates
        return LiveSummary(counts.events_in, counts.events_out, rejected, *odd, counts.turn_ons(), self.engine.notes())

    def health(self) -> list[FeedHealth]:
        return [inlet.health() for inlet in self.inlets]

    def latest(self) -> Batch:
        return self._state.stream.latest.batch()

    def names_in_feeds(self, sensor: str) -> list[str]:
        return [now for own in self._archived_names(sensor) if (now := name_now(own, self._state.ledger))]

    def expect(self, light: str, on: bool) -> None:
        until = self._state.clock + _EXPECTED_FOR
        self._state.note({"expected": {name: [bool(on), until] for name in self._archived_names(light)}})
        self.sync()

    def _archived_names(self, sensor: str) -> list[str]:
        """The archive knows nothing of the home file's aliases. The name that was heard last comes first."""
        heard, find = self._state.ledger.heard, self.home.sensors.find
        names = [name for name in heard if find(name, -1) == find(sensor, -2)]
        return sorted(names, key=heard.__getitem__, reverse=True) or [sensor]

    def _run(self, taken: Round) -> None:
        state = self._state
        state.take_up_refits()
        has_history = state.stream.clock < taken.history_ends
        self._take(taken)
        if has_history:
            self._advance(min(taken.history_ends, taken.clock), is_live=False)
        if not has_history or taken.clock > taken.history_ends:
            self._advance(taken.clock, taken.is_live)

    def _take(self, taken: Round) -> None:
        self._state.take(taken.record)
        self._state.archive.when_safe(taken.acknowledgements)

    def _advance(self, clock: int, is_live: bool) -> None:
        # History waits for its refits, so that its output never depends on the machine's speed.
        self.home.refits_beside = is_live and self._intake.is_in_real_time
        for step in self._state.steps(clock):
            self._sinks.write(step, is_live)
            self.counts.count(step)

    def _mark(self) -> None:
        self._state.mark(self._sinks.positions())
        self._marked = wall.ticks()
