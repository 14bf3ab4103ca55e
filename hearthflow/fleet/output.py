"""The folder of results: apart from the logs, locked, and free of what would pass for this run's."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from hearthflow.errors import OutputError, some_of
from hearthflow.fleet.homes import WORK_FOLDER
from hearthflow.fleet.storage import PARTIAL, Place
from hearthflow.replay.sinks import writing_to


def keep_apart(out: Place, inputs: Iterable[Place]) -> None:
    """`inputs` are the logs, and the folder or manifest that names them."""
    target = out.real
    for place in inputs:
        if target.is_relative_to(place.real):
            raise OutputError(f"{out} is in {place}, where the next run would read it as a log. Write it elsewhere.")
        if target in (place.real.parent, place.parent.real) and not place.is_folder():
            raise OutputError(
                f"{out} holds {place.name}, an input of this run. Give the results a folder of their own."
            )


@contextmanager
def in_use(out: Place) -> Iterator[None]:
    """Make the folder, keep other runs out of it, and in the end remove what killed workers have half written."""
    work = out / WORK_FOLDER
    out.make_folder()
    work.make_folder()
    with ExitStack() as stack:
        if out.is_local:
            stack.enter_context(_locked(Path(work.path)))
        # It marks the folder as one of results. A folder that cannot be written to also shows now, not for each home.
        (work / ".results").write(b"")
        try:
            yield
        finally:
            for name in work.listed():
                if name.startswith(PARTIAL):
                    (work / name).remove()


@contextmanager
def _locked(work: Path) -> Iterator[None]:
    if work.stat().st_uid != os.geteuid():  # Checkpoints are pickles, which run code.
        raise OutputError(f"{work} belongs to another user. Run as that user, or write the results elsewhere.")
    lock = FileLock(work / ".lock", blocking=False)
    with writing_to(str(work)):
        try:
            lock.acquire()
        except Timeout:
            raise OutputError(f"{work.parent} is in use by another hearthflow. Stop that first.") from None
    try:
        yield
    finally:
        lock.release()


def set_aside(out: Place, result: str) -> list[str]:
    """Move a failed home's older result, which would pass for this run's. Gives a note if there was one."""
    if (out / result).size() is None:
        return []
    (out / result).move_to(aside := out / WORK_FOLDER / result)
    return [f"{result} is from an earlier run, and has been moved to {aside}."]


def older_results(out: Place, current: Iterable[str]) -> list[str]:
    """A note, if results of homes that have since gone could be taken for this run's."""
    older = sorted({name for name in out.listed() if name.endswith(".parquet")} - set(current))
    return [f"Not from this run, and left in {out}: {some_of(older, 5)}."] * bool(older)
