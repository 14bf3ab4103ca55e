"""A replay that leaves checkpoints, and goes on from the latest."""

import io
import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import cloudpickle

from hearthflow.engine.batch import Batch, Piece
from hearthflow.engine.engine import Engine, Step
from hearthflow.engine.home import Home
from hearthflow.engine.pipeline import Part
from hearthflow.errors import StateError
from hearthflow.fleet.journal import Journal, checkpoint_in
from hearthflow.fleet.storage import Place
from hearthflow.replay.forgetting import forgetting
from hearthflow.replay.log import Log
from hearthflow.replay.replay import Replay
from hearthflow.replay.sinks import open_sink
from hearthflow.replay.summary import Summary, Tally


class Resumable(Replay):
    """The log is read again each time, which is the quick part. `resumed` says whether a checkpoint was used."""

    def __init__(self, *logs: Path, checkpoints: Place, digest: str, seconds_between: float, **settings: Any) -> None:
        super().__init__(*logs, **settings)
        self._folder, self._digest, self._seconds_between = checkpoints, digest, seconds_between
        self.resumed = False

    def write(self, pipeline: Part, out: Path) -> Summary:
        """In place of `run`: the output passes through the journal, which also has that from before a checkpoint."""
        self._out, began = out, time.perf_counter()
        return replace(self.run(pipeline, keep=False).summary, seconds=time.perf_counter() - began)

    @contextmanager
    def engine_for(self, pipeline: Part, home: Home) -> Iterator[Engine]:
        with super().engine_for(pipeline, home) as engine, ExitStack() as stack:
            with ExitStack() as loading:
                copy = loading.enter_context(self._folder.on_disk()) if self._folder.listed() else None
                checkpoint = checkpoint_in(copy, self._digest) if copy else None
                if checkpoint:
                    engine = Engine.restore(forgetting(self.forgotten, pipeline), checkpoint.state[0])
                sink = stack.enter_context(open_sink(self._out, engine.home, []))
                self._journal = stack.enter_context(Journal(self._folder, self._digest, sink))
                if copy and checkpoint:
                    self._journal.go_on_from(checkpoint, copy)
            self._engine, self.resumed = engine, checkpoint is not None
            self._done = checkpoint.pieces if checkpoint else 0
            self._saved_tally: bytes = checkpoint.state[1] if checkpoint else b""
            del checkpoint  # It is as large as the engine.
            yield engine

    @contextmanager
    def tally_for(self, log: Log, engine: Engine, notes: list[str], began: float) -> Iterator[Tally]:
        home, self._notes = engine.home, notes
        # What the tally refers to, and each run has of its own.
        self._surroundings = [log, notes, self._journal, home, home.sensors, home.messages, home.zone]
        if self.resumed:
            self._tally: Tally = _unpickled(self._saved_tally, self._surroundings)
        else:
            self._tally = Tally(log, engine, self._journal, notes, began, self.forgotten)
        yield self._tally

    def steps(self, log: Log, engine: Engine, shown: Callable[[Batch], Batch] = lambda batch: batch) -> Iterator[Step]:
        for step in super().steps(log, engine, shown):
            self._journal.emit(step.outputs if step.outputs.vector is None else step.outputs.replace(vector=None))
            yield step

    def pieces(self, log: Log, home: Home) -> Iterator[Piece]:
        """When the next is asked for, the last has been run and counted."""
        due = time.monotonic() + self._seconds_between
        for number, piece in islice(enumerate(super().pieces(log, home), 1), self._done, None):
            yield piece
            if time.monotonic() >= due:
                try:
                    self._journal.save(number, (self._engine.save(), _pickled(self._tally, self._surroundings)))
                    due = time.monotonic() + self._seconds_between
                except StateError as error:  # Alone, this home would not fail for that.
                    self._notes.append(f"No checkpoint could be made, so a rerun would have started over. {error}")
                    due = float("inf")


def _pickled(tally: Tally, surroundings: list[object]) -> bytes:
    numbers, file = {id(own): number for number, own in enumerate(surroundings)}, io.BytesIO()

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, value: object) -> int | None:
            return numbers.get(id(value))

    Pickler(file).dump(tally)
    return file.getvalue()


def _unpickled(pickled: bytes, surroundings: list[object]) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, number: int) -> object:
            return surroundings[number]

    return Unpickler(io.BytesIO(pickled)).load()
