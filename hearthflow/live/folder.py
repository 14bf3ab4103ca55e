"""The state folder: private to its owner, and written by one process at a time."""

import errno
import fcntl
import logging
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from hearthflow.engine.times import BEFORE_ALL
from hearthflow.errors import SettingError, StateError
from hearthflow.replay.archive.ledger import last_ledger
from hearthflow.replay.archive.segments import FOLDER, segments_in

log = logging.getLogger("hearthflow.live")
_LOCK, _WRITER = "lock", "writer-"


class Claim(NamedTuple):
    """The right to write a state folder. It ends when the next is made, even if its holder hangs and keeps its lock.

    Every file enters and leaves the folder by a rename through `desk`, which the next claim deletes. The file system
    thus refuses a stale writer, also over a network. What that still has open is sealed: a copy takes its place.
    """

    desk: Path
    follows_a_crash: bool

    @property
    def folder(self) -> Path:
        return self.desk.parent

    def check(self) -> None:
        """If this passes, the next writer will see all that was synced before, and seal all that was opened before."""
        try:
            os.close(os.open(self.desk, os.O_RDONLY))  # Unlike a stat, it is never answered from NFS's cache.
        except OSError:
            raise StateError(f"Another process has taken {self.folder} over, or it has been deleted.") from None

    def create(self, path: Path) -> BinaryIO:
        """An empty file to append to."""
        file = _private_file(draft := self.desk / path.name)
        draft.replace(path)
        return file

    def move(self, path: Path, to: Path) -> None:
        path.replace(self.desk / path.name).replace(to)

    def remove(self, path: Path) -> None:
        path.replace(self.desk / path.name).unlink()

    @contextmanager
    def held(self, appended: Iterable[Path] = ()) -> Iterator["Claim"]:
        """`appended` are the files in the folder, beside the archive, that the last writer may have open."""
        self.check()
        with writing(self.folder):
            lock = _private_file(self.desk / _LOCK)
        with lock:
            with writing(self.folder):
                fcntl.flock(lock, fcntl.LOCK_EX)
                (self.desk / _LOCK).replace(self.folder / _LOCK)
            # The archive comes last, so that it has the cause of every row in the others.
            for path in [*appended, *segments_in(self.folder / FOLDER)[-1:]] if self.follows_a_crash else ():
                if path.exists():
                    with replacing(path, self.desk) as copy, path.open("rb") as original:
                        shutil.copyfileobj(original, copy)
            try:
                yield self
            finally:
                shutil.rmtree(self.desk, ignore_errors=True)


def named(state: object) -> Path:
    """The folder that a user has named. That of another user is refused, since state can run code."""
    if not (isinstance(state, str | os.PathLike) and str(state)) or "://" in str(state):
        raise SettingError("The state needs the path of a folder: it is appended to, which S3 and the like cannot do.")
    _refuse_foreign(folder := Path(state).expanduser())
    return folder


@contextmanager
def locked(folder: Path) -> Iterator[Claim]:
    """A run that fails before its first event leaves no new folder behind."""
    real = folder.resolve()
    new = [own for own in (real, *real.parents) if not own.exists()]
    with unless_in_use(folder):
        try:
            with new_claim(folder).held() as claim:
                yield claim
        except Exception:
            if new and last_ledger(segments_in(folder / FOLDER), log.warning).last_event == BEFORE_ALL:
                with suppress(OSError):  # The first error is the cause.
                    shutil.rmtree(real)
                    for parent in new[1:]:
                        parent.rmdir()
            raise


@contextmanager
def unless_in_use(folder: Path) -> Iterator[None]:
    """Make the folder private, and lock it until this ends or the process does."""
    with writing(folder):
        if folder.is_file():
            raise StateError(f"{folder} is a file. The state needs a folder.")
        folder.mkdir(0o700, parents=True, exist_ok=True)
        _refuse_foreign(folder)
        if folder.stat().st_mode & 0o077 and not (folder / FOLDER).exists() and any(folder.iterdir()):
            raise StateError(f"{folder} holds other files, which making it private would hide. Give a new folder.")
        folder.chmod(0o700)
        lock = _private_file(folder / _LOCK)
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StateError(f"The state folder {folder} is in use by another hearthflow. Stop that first.") from None
        yield


def _refuse_foreign(folder: Path) -> None:
    if folder.is_dir() and folder.stat().st_uid != os.geteuid():
        raise StateError(f"The state folder {folder} belongs to another user. Run as that user, or use another.")


def new_claim(folder: Path) -> Claim:
    """End all others. Any process may go on to hold it."""
    desk = folder / f"{_WRITER}{secrets.token_hex(8)}"
    with writing(folder):
        (folder / FOLDER).mkdir(0o700, exist_ok=True)
        desk.mkdir(0o700)
        others = [own for own in folder.glob(f"{_WRITER}{'[0-9a-f]' * 16}") if own != desk]
        for other in others:
            _clear_away(other, desk)
    return Claim(desk, follows_a_crash=bool(others))


def _clear_away(other: Path, desk: Path) -> None:
    """Its owner may be adding files. NFS keeps a deleted file that is open in its folder, so they are moved first."""
    while other.exists():
        try:
            for path in other.iterdir():
                moved = path.replace(desk / secrets.token_hex(8))
                with suppress(OSError):
                    moved.unlink()
            other.rmdir()
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.ENOENT):
                raise


@contextmanager
def replacing(path: Path, desk: Path) -> Iterator[BinaryIO]:
    """Write a file whole or not at all, by way of a draft in the folder `desk`."""
    draft = desk / f"{secrets.token_hex(8)}.partial"
    with writing(path):
        try:
            with _private_file(draft, buffering=-1) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        sync_folder(path.parent)


def _private_file(path: Path, buffering: int = 0) -> BinaryIO:
    return open(path, "wb", buffering, opener=lambda name, flags: os.open(name, flags, 0o600))


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"Cannot write {path}: {error.strerror or error}."
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            cause += " The disk is full. Nothing that was acknowledged is lost: make room, and start again."
        raise StateError(cause) from error
