"""The live service: one home, with a thread for each feed."""

import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing, redirect_stdout, suppress
from datetime import timedelta
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Annotated, Any

from pydantic import Field

from hearthflow.engine.parameters import validated
from hearthflow.engine.pipeline import Part
from hearthflow.errors import HearthflowError, LogError, OperatorError, OutputError, SettingError, explain
from hearthflow.live.folder import locked, log, named
from hearthflow.live.household import MENDING, Household, Keeping
from hearthflow.live.inlets import QueueInlet
from hearthflow.live.output import FileSink, StandardOutput
from hearthflow.live.ports import Feed, Sink
from hearthflow.live.signals import stopped_by_signals
from hearthflow.live.sinks import Sinks, refuse_namesakes
from hearthflow.live.summary import LiveSummary
from hearthflow.live.tail import FileFeed
from hearthflow.live.text_feeds import as_feeds
from hearthflow.replay.options import ReadOptions
from hearthflow.replay.replay import PathName, chosen_pipeline

_HEARTBEAT_SECONDS = 0.25
_FAREWELL_SECONDS = 5.0


class _Settings(Keeping):
    tz: str | None
    home: Path | None
    lateness: Annotated[timedelta, Field(ge=timedelta(0), le=timedelta(minutes=5))]


class Live:
    """Runs a pipeline on feeds as they come, and goes on where it stopped.

    A feed is a growing file, `-`, or a `Feed`. `state` is the folder for the archive and the checkpoints, of which
    `keep` limits the archive's age. Lines wait for `lateness`, so that those which overtook each other are put in
    order. `tz`, `home` and `reading` are as for `Replay`.
    """

    def __init__(
        self,
        *feeds: Feed | PathName,
        state: PathName,
        tz: str | None = None,
        home: PathName | None = None,
        keep: timedelta | str | None = None,
        lateness: timedelta | str = "2s",
        sync_every: timedelta | str = "5m",
        checkpoint_every: timedelta | str = "1d",
        **reading: Any,
    ) -> None:
        given = {"tz": tz, "home": home, "keep": keep, "lateness": lateness}
        given |= {"sync_every": sync_every, "checkpoint_every": checkpoint_every}
        settings, self._options = validated(_Settings, given, "Live"), ReadOptions(**reading)
        self._folder, self._tz = named(state), tz
        self._home_file = None if home is None else Path(home).expanduser()
        self.feeds: Sequence[Feed] = as_feeds(
            feeds, self._options, settings["lateness"], lambda: self._household.to_read()
        )
        if not feeds:
            raise SettingError("Give at least one feed.")
        refuse_namesakes("feed", self.feeds)
        self._wakes: SimpleQueue[None] = SimpleQueue()
        self._is_asked_to_stop, self._stopping = False, threading.Event()
        self._household: Household = Household(self.feeds, settings, self._stopping, self._wake)
        self._failure: BaseException | None = None

    def run(
        self,
        pipeline: Part | PathName = "auto",
        out: PathName | None = None,
        *,
        sinks: Iterable[Sink] = (),
        model: Part | PathName | None = None,
        on_start: Callable[[], None] = lambda: None,
    ) -> LiveSummary:
        """Run until every feed has ended, `stop` is called or, on the main thread, SIGTERM or Ctrl-C comes.

        The output is appended to the file `out`, and given to the `sinks`. `on_start` is called once the state
        is loaded, before any feed is read.
        """
        if self._stopping.is_set():
            raise HearthflowError("This service has run already. Make another with the same state folder.")
        part, files = chosen_pipeline(pipeline, model)
        inputs = [*files, *(feed.path for feed in self.feeds if isinstance(feed, FileFeed))]
        own: list[Sink] = [] if out is None else [StandardOutput() if out == "-" else FileSink(out, inputs)]
        all_sinks, household = Sinks([*own, *sinks]), self._household
        with ExitStack() as stack:
            stack.callback(self._stopping.set)
            stack.enter_context(stopped_by_signals(self.stop))
            if out == "-":  # What a custom operator prints must not land among the rows.
                stack.enter_context(redirect_stdout(sys.stderr))
            claim = stack.enter_context(locked(self._folder))
            stack.enter_context(closing(household.open(claim, part, self._tz, self._home_file, self._options.label)))
            try:
                if not any(self._is_asked_to_stop for _ in household.recover(all_sinks, stack)):
                    on_start()
                    self._serve(stack)
            except OperatorError as error:
                raise OperatorError(f"{error}\n{MENDING}") from error
            return household.summary()

    def stop(self) -> None:
        """Have `run` save its state and return. Any thread may call it."""
        self._is_asked_to_stop = True
        self._wakes.put(None)

    def _serve(self, stack: ExitStack) -> None:
        household = self._household
        threads = [
            threading.Thread(target=self._read, args=own, name=f"hearthflow {own[0].name}", daemon=True)
            for own in zip(self.feeds, household.inlets, strict=True)
        ]
        stack.callback(self._dismiss, threads)
        for thread in threads:
            thread.start()
        try:
            while not (self._is_asked_to_stop or household.has_ended):
                if not household.turn():
                    with suppress(Empty):
                        self._wakes.get(timeout=_HEARTBEAT_SECONDS)
        except (OperatorError, OutputError):
            self._dismiss(threads)
            household.rescue()
            raise
        if self._is_asked_to_stop and self._failure is None:
            log.info("Stopping, and saving the state.")
        household.sync()  # While feeds can still pass the acknowledgements on.
        self._dismiss(threads)
        household.finish()
        if self._failure is not None:
            raise self._failure

    def _read(self, feed: Feed, inlet: QueueInlet) -> None:
        try:
            feed.read(self._household.position_of(feed), inlet)
            inlet.has_ended = not self._stopping.is_set()
            self._wake()
        except BaseException as error:
            if not isinstance(error, HearthflowError):
                error = LogError(f"The feed {feed.name} failed: {explain(error)}")
            self._failure = self._failure or error
            self.stop()

    def _dismiss(self, threads: list[threading.Thread]) -> None:
        self._stopping.set()
        while threads:
            threads.pop().join(_FAREWELL_SECONDS)

    def _wake(self) -> None:
        if self._wakes.empty():
            self._wakes.put(None)
