"""Connects to Ray."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from hearthflow.errors import HearthflowError, SettingError
from hearthflow.fleet.processes import ONE_THREAD

WORKER_OPTIONS: dict[str, Any] = {"runtime_env": {"env_vars": ONE_THREAD}}  # For each of Ray's tasks and actors.
_PATIENCE_SECONDS = 10


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """The module `ray`, connected to a running cluster. A connection that the caller has made is used, and kept."""
    if address == "local":
        raise SettingError("--ray takes a running cluster's address, or auto. Without it, all local cores are used.")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError as error:
        raise SettingError("--ray needs the extra of that name. In a clone, run: pip install '.[ray]'") from error
    if ray.is_initialized():
        yield ray
        return
    _check_reachable(address)
    on_termination = signal.getsignal(signal.SIGTERM)
    try:
        try:
            ray.init(address, logging_level=logging.ERROR)
        except Exception as error:
            raise HearthflowError(f"Cannot connect to Ray at {address}: {error}") from error
        finally:
            if threading.current_thread() is threading.main_thread():  # Ray has put in a handler of its own.
                signal.signal(signal.SIGTERM, on_termination)
        yield ray
    finally:
        ray.shutdown()


def _check_reachable(address: str) -> None:
    """Ray would try for many minutes."""
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port):
        raise SettingError(f"{address!r} is no address of a Ray cluster. Write HOST:PORT, or auto.")
    try:
        socket.create_connection((host, port), _PATIENCE_SECONDS).close()
    except OSError as error:
        raise HearthflowError(f"Cannot connect to Ray at {address}: {error.strerror or error}.") from error
