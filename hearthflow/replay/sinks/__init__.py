"""Writes a pipeline's output. The file's ending chooses the format."""

import os
import secrets
import stat
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import IO, Protocol

from hearthflow.engine.batch import Batch
from hearthflow.engine.home import Home
from hearthflow.errors import OutputError, SettingError, suggest

_ROWS_PER_WRITE = 1 << 17


class Writer(Protocol):
    def write(self, batch: Batch) -> None: ...
    def close(self) -> None: ...


# By name, so that a command which writes no events does not wait for pyarrow.
WRITERS = {".csv": "text:CsvWriter", ".jsonl": "text:JsonLinesWriter", ".parquet": "parquet:ParquetWriter"}


class Sink:
    """Gathers batches, and writes them on another thread while the pipeline goes on."""

    def __init__(self, writer: Writer, name: str, pool: ThreadPoolExecutor) -> None:
        self._writer, self._name, self._pool = writer, name, pool
        self._gathered: list[Batch] = []
        self._rows = 0
        self._writing: Future[None] | None = None

    def add(self, batch: Batch) -> None:
        if len(batch):
            self._gathered.append(batch)
            self._rows += len(batch)
        if self._rows >= _ROWS_PER_WRITE or len(self._gathered) >= 1000:
            self.flush()

    def flush(self) -> None:
        if self._gathered:
            batch, self._gathered, self._rows = Batch.concat(self._gathered), [], 0
            self.wait()
            self._writing = self._pool.submit(self._writer.write, batch)

    def wait(self) -> None:
        if self._writing is not None:
            with writing_to(self._name):
                self._writing.result()


@contextmanager
def open_sink(out: str | os.PathLike[str], home: Home, inputs: Sequence[Path]) -> Iterator[Sink]:
    """A sink for a file, or for `-`, which is CSV on standard output. The file appears only on success."""
    name, ending = str(out), ".csv" if out == "-" else ending_of(out, WRITERS)
    with _standard_output() if out == "-" else whole_or_not_at_all(output_path(out), inputs) as file:
        writer: Writer = resolve_name(f"{__name__}.{WRITERS[ending]}")(file, home)
        with then_closed(writer.close, name), ThreadPoolExecutor(1) as pool:
            sink = Sink(writer, name, pool)
            yield sink
            sink.flush()
            sink.wait()


@contextmanager
def then_closed(close: Callable[[], None], name: str) -> Iterator[None]:
    try:
        yield
    except BaseException:
        with suppress(OSError):  # The first error is the cause.
            close()
        raise
    with writing_to(name):
        close()


def output_path(out: str | os.PathLike[str]) -> Path:
    if not isinstance(out, str | os.PathLike):
        raise SettingError(f"out must be a file's name, not {out!r}.")
    return Path(out).expanduser()


def ending_of(out: str | os.PathLike[str], known: Collection[str]) -> str:
    ending = output_path(out).suffix.lower()
    if ending not in known:
        hint = "A report is written by --report." if ending == ".html" else suggest(ending, known)
        raise SettingError(f"Cannot tell the format of {out} from its ending. {hint}")
    return ending


@contextmanager
def _standard_output() -> Iterator[IO[bytes]]:
    output = sys.stdout.buffer
    with redirect_stdout(sys.stderr):  # What a custom operator prints must not land among the rows.
        yield output


@contextmanager
def whole_or_not_at_all(path: Path, inputs: Sequence[Path]) -> Iterator[IO[bytes]]:
    target = path.resolve()
    if target.exists():
        if any(map(target.samefile, inputs)):
            raise OutputError(f"{path} is an input of this run, and will not be overwritten.")
        if not target.is_file():
            raise OutputError(f"Cannot write {path}: it exists and is not a file.")
    if any(target.is_relative_to(folder.resolve()) for folder in inputs):
        raise OutputError(
            f"{path} is in a folder of logs, where the next run would read it as one. Write it elsewhere."
        )
    partial = target.with_name(f".hearthflow-{secrets.token_hex(4)}.partial")
    with writing_to(str(path)):
        file = partial.open("xb")
    try:
        if target.exists():  # A private file stays private.
            partial.chmod(stat.S_IMODE(target.stat().st_mode))
        yield file
        with writing_to(str(path)):
            file.flush()
            os.fsync(file.fileno())
            partial.replace(target)
    finally:
        with suppress(OSError):
            file.close()
        partial.unlink(missing_ok=True)


@contextmanager
def writing_to(name: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"Cannot write {name}: {error.strerror or error}.") from error
