"""A process of the pool. It is sent the job and then homes, and answers with each one's outcome."""

import gc
import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from hearthflow.fleet.jobs import work_on
from hearthflow.fleet.processes import to_the_fleet


def serve(fleet: Connection) -> None:
    requests = SimpleQueue[Any]()
    threading.Thread(target=_listen, args=(fleet, requests), daemon=True).start()
    job = requests.get()
    gc.freeze()
    while True:
        outcome = work_on(job, requests.get())
        with suppress(OSError):  # The listener meets the same end.
            fleet.send(outcome)


def _listen(fleet: Connection, requests: SimpleQueue[Any]) -> None:
    """Once the command has gone, this process ends in the middle of its work, with any that it has started."""
    try:
        with suppress(EOFError, OSError):
            while True:
                requests.put(fleet.recv())
    finally:
        os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    serve(to_the_fleet())
