"""The state folder: private to its owner, and used by one process at a time."""

import errno
import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from hearthflow.errors import StateError
from hearthflow.replay.archive.segments import FOLDER

log = logging.getLogger("hearthflow.live")
_LOCK = "lock"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder if need be. The system releases the lock however the process ends."""
    with writing(folder):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if folder.stat().st_uid != os.geteuid():  # Its checkpoints may hold pickles, which run code.
            raise StateError(f"The state folder {folder} belongs to another user. Run as that user, or use another.")
        if folder.stat().st_mode & 0o077 and not (folder / FOLDER).exists() and any(folder.iterdir()):
            raise StateError(f"{folder} holds other files, which making it private would hide. Give a new folder.")
        folder.chmod(0o700)
        (folder / FOLDER).mkdir(0o700, exist_ok=True)
        lock = private_file(folder / _LOCK)
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StateError(f"The state folder {folder} is in use by another hearthflow. Stop that first.") from None
        yield


def private_file(path: Path) -> BinaryIO:
    """Empty and unbuffered."""
    return open(path, "wb", 0, opener=lambda name, flags: os.open(name, flags, 0o600))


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
