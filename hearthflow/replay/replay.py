"""Replays finished logs through a pipeline."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import date, datetime
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from hearthflow.engine.batch import EMPTY, Batch, Piece
from hearthflow.engine.engine import Engine, Step
from hearthflow.engine.home import Home
from hearthflow.engine.parameters import Names, validated
from hearthflow.engine.pipeline import Part, Pipeline, checked
from hearthflow.engine.times import BEFORE_ALL, NEVER
from hearthflow.engine.written_time import as_time
from hearthflow.errors import SettingError
from hearthflow.evaluation.findings import gather_findings
from hearthflow.pipelines import Loader
from hearthflow.predictors import load_model, with_model
from hearthflow.replay.archive.kept_home import kept_home_file
from hearthflow.replay.files import find_files
from hearthflow.replay.forgetting import forgetting, forgotten_by
from hearthflow.replay.home_file import apply_home_file, unused_entries
from hearthflow.replay.log import Log
from hearthflow.replay.options import ReadOptions
from hearthflow.replay.pacing import Playback, within
from hearthflow.replay.result import Interrupted, Result
from hearthflow.replay.summary import Tally
from hearthflow.spool import Spool

if TYPE_CHECKING:
    import pandas as pd

    Given = str | PathLike[str] | pd.DataFrame

Progress = Callable[[Literal["reading", "replaying"], int, int], None]
PathName = str | PathLike[str]


class Onlooker(Protocol):
    """Follows a replay, as a report or a page does."""

    def open(self, log: Log, engine: Engine) -> None:
        """Called before the first step. The steps' codes are those of `engine.home`."""

    def watch(self, step: Step) -> None:
        """Called after each step."""

    def finish(self) -> None:
        """Called once the log has been run and the output is written, while the log can still be read."""


class Chosen(NamedTuple):
    """A pipeline that is loaded, and the files that it came from."""

    pipeline: Part
    files: list[Path]


class _Settings:
    tz: str | None = None
    home: Path | None = None
    speed: float | None = None
    fast_forward: bool = False
    forget: Names = []


class Replay:
    """One home's history: files, folders, DataFrames or `-`, merged by time.

    `tz` is the home's zone and `home` a home file, by default a state folder's own. Only events from `start` and before
    `until` are replayed, at `speed` times real time, or as fast as possible. With `fast_forward`, that speed holds only
    from a busy hour near the end. `reading` says how to read what a log leaves open:
    `format`, `time_column`, `sensor_column`, `value_column`, `label`, `room`, `dates`, `decimal` and `encoding`;
    for audio, `sound_start`, `sound_thresholds`, `pcm_rate`, `pcm_format` and `pcm_channels`.
    `forget` leaves out spans, written `FROM..UNTIL`, and resets rooms or sensors, written `NAME@TIME`.
    """

    def __init__(
        self,
        *logs: "Given | list[Given]",
        tz: str | None = None,
        home: PathName | None = None,
        start: datetime | date | str | None = None,
        until: datetime | date | str | None = None,
        speed: float | None = None,
        fast_forward: bool = False,
        forget: str | Iterable[str] = (),
        **reading: Any,
    ) -> None:
        own = {"tz": tz, "home": home, "speed": speed, "fast_forward": fast_forward, "forget": forget}
        settings = validated(_Settings, own, "Replay")
        self.playback = Playback(settings["speed"], settings["fast_forward"])
        self._options = ReadOptions(**reading)
        given = [one for log in logs for one in (log if isinstance(log, list) else [log])]
        named = [one for one in given if isinstance(one, str | PathLike)]
        self._frames = [_frame(one) for one in given if not isinstance(one, str | PathLike)]
        self.logs, self._files = [*map(str, named)], find_files(named)
        self._folders = [path for log in named if (path := Path(log).expanduser()).is_dir()]
        self._tz = tz
        self.forgotten = forgotten_by(settings["forget"], self._files)
        self.home_file = kept_home_file(named) if home is None else Path(home).expanduser()
        self._start, self._until = read_moment(start), read_moment(until)

    @property
    def inputs(self) -> list[Path]:
        """What an output must not replace or land in."""
        paths = [*self._folders, *(file.stored for file in self._files), self.home_file]
        return [path for path in paths if path and path.exists()]

    def run(
        self,
        pipeline: Part | PathName | Chosen = "auto",
        out: PathName | None = None,
        *,
        model: Part | PathName | None = None,
        keep: bool | None = None,
        progress: Progress = lambda phase, done, total: None,
        onlookers: Sequence[Onlooker] = (),
    ) -> Result:
        """Run a pipeline, given as itself, by name, as a TOML file or as `file.py:name`.

        The output goes to the file `out` or, without one, is kept in the result; `keep` overrides that.
        `model` replaces the default predictor. Each of the `onlookers` sees every step.
        """
        began, (home, described) = time.perf_counter(), self._new_home()
        part, files = pipeline if isinstance(pipeline, Chosen) else chosen_pipeline(pipeline, model)
        kept: list[Batch] | None = [] if keep or (keep is None and out is None) else None
        with ExitStack() as stack:
            engine, sink = stack.enter_context(self.engine_for(part, home)), None
            writing = stack.enter_context(ExitStack())
            if out is not None:
                from hearthflow.replay.sinks import open_sink

                sink = writing.enter_context(open_sink(out, engine.home, [*self.inputs, *files]))
            log = self._read(home, described, stack.enter_context(Spool()), progress)
            notes = list(log.notes)
            tally = stack.enter_context(self.tally_for(log, engine, notes, began))
            try:
                for onlooker in onlookers:
                    onlooker.open(log, engine)
                for step in self.steps(log, engine):
                    tally.count(step)
                    for onlooker in onlookers:
                        onlooker.watch(step)
                    outputs = step.outputs if step.outputs.vector is None else step.outputs.replace(vector=None)
                    if kept is not None and len(outputs):
                        kept.append(outputs)
                    if sink is not None:
                        sink.add(outputs)
                        if self.playback.speed and out == "-":
                            sink.flush()
                    progress("replaying", tally.events_in, log.merger.rows)
            except KeyboardInterrupt:
                raise Interrupted(tally.summary(interrupted=True)) from None
            notes += engine.notes()
            summary = tally.summary(interrupted=False, findings=gather_findings(engine.operators, engine.home))
            writing.close()  # Whatever becomes of the onlookers, the output is kept.
            try:
                for onlooker in onlookers:
                    onlooker.finish()
            except KeyboardInterrupt:
                raise Interrupted(summary) from None
        return Result(summary, engine.home, engine.operators, kept)

    @contextmanager
    def engine_for(self, pipeline: Part, home: Home) -> Iterator[Engine]:
        yield Engine(forgetting(self.forgotten, pipeline), home)

    @contextmanager
    def tally_for(self, log: Log, engine: Engine, notes: list[str], began: float) -> Iterator[Tally]:
        with Spool() as spool:
            yield Tally(log, engine, spool, notes, began, self.forgotten)

    @contextmanager
    def parsed(self, progress: Progress) -> Iterator[Log]:
        """The log, read once. `steps` runs it through any number of engines, each on its own copy of `log.home`."""
        with Spool() as spool:
            yield self._read(*self._new_home(), spool, progress)

    def steps(self, log: Log, engine: Engine, shown: Callable[[Batch], Batch] = lambda batch: batch) -> Iterator[Step]:
        """`shown` gives the events of a batch that are to reach the engine."""
        return _steps(self.pieces(log, engine.home), log, engine, shown)

    def plain_steps(self, log: Log, engine: Engine, shown: Callable[[Batch], Batch]) -> Iterator[Step]:
        """At full speed and into no state folder, whatever sort of replay this is.

        What is forgotten is not even among the steps' inputs, so it is neither learned nor scored.
        """
        pieces = self._in_span(_with_open_end(log, engine.home), log, engine.home)
        if self.forgotten:
            sieve = Engine(forgetting(self.forgotten, Pipeline()), engine.home)
            pieces = (Piece(own.outputs, own.clock) for batch, clock, _ in pieces for own in sieve.steps(batch, clock))
        return _steps(pieces, log, engine, shown)

    def pieces(self, log: Log, home: Home) -> Iterator[Piece]:
        pieces = self._in_span(_with_open_end(log, home), log, home)
        return self.playback.play(pieces, self._preview(log, home), home)

    def _preview(self, log: Log, home: Home) -> Iterator[Piece]:
        """The events of the span, which tell `home` nothing."""
        return self._in_span((Piece(own, int(own.time[-1])) for own in filter(len, log.merger)), log, home)

    def _in_span(self, pieces: Iterable[Piece], log: Log, home: Home) -> Iterator[Piece]:
        zone = home.zone
        start = BEFORE_ALL if self._start is None or not log.merger.rows else zone.to_micros(self._start)
        until = NEVER if self._until is None or not log.merger.rows else zone.to_micros(self._until)
        if start >= until:
            raise SettingError(f"The span is empty: its start, {self._start}, is not before its end, {self._until}.")
        return within(pieces, start, until)

    def _new_home(self) -> tuple[Home, list[str]]:
        """With the names of the sensors that the home file describes."""
        home = Home(self._tz)
        return home, apply_home_file(self.home_file, home) if self.home_file else []

    def _read(self, home: Home, described: list[str], spool: Spool, progress: Progress) -> Log:
        total = sum(file.size for file in self._files)
        log = Log(
            [*self._files, *self._frames], home, self._options, spool, lambda done: progress("reading", done, total)
        )
        log.notes += unused_entries(described, log.sensors)
        if log.merger.rows and (self._start or self._until) and next(self._preview(log, home), None) is None:
            first, last = (home.zone.to_datetime(own).isoformat() for own in log.merger.span)
            log.notes.append(f"No event lies in the span that was asked for. The log runs from {first} to {last}.")
        return log


def _with_open_end(log: Log, home: Home) -> Iterator[Piece]:
    return chain(log.pieces(home), [] if log.open_until is None else [Piece(EMPTY, log.open_until)])


def _steps(pieces: Iterable[Piece], log: Log, engine: Engine, shown: Callable[[Batch], Batch]) -> Iterator[Step]:
    for batch, clock, _ in pieces:
        yield from engine.steps(shown(batch), clock)
    if log.open_until is None:
        yield from engine.last_steps()


def chosen_pipeline(pipeline: Part | PathName, model: Part | PathName | None) -> Chosen:
    """What `--pipeline` and `--model` ask for."""
    loader = Loader()
    pipeline = loader.load(str(pipeline)) if isinstance(pipeline, str | PathLike) else checked(pipeline)
    if model is not None:
        pipeline = with_model(
            pipeline, load_model(str(model), loader=loader) if isinstance(model, str | PathLike) else checked(model)
        )
    return Chosen(pipeline, loader.files)


def _frame(given: object) -> "pd.DataFrame":
    import pandas as pd

    if not isinstance(given, pd.DataFrame | pd.Series):
        raise SettingError(f"A log is a path or a pandas DataFrame, not a {type(given).__name__}.")
    return given.to_frame() if isinstance(given, pd.Series) else given


def read_moment(given: datetime | date | str | None) -> datetime | None:
    try:
        return as_time(given)
    except ValueError as error:
        raise SettingError(f"{error}.") from None
