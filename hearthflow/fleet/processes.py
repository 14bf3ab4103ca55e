"""A worker's process on this machine. A child of `multiprocessing` would run the user's main script again."""

import multiprocessing
import os
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

# There is a worker for each core. pyarrow and torch follow the first of these.
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "NUMBA_NUM_THREADS"], "1"
)


class WorkerProcess:
    """Runs a module, which finds the same modules as this process, and answers through `to_the_fleet`."""

    def __init__(self, module: str, **environment: str) -> None:
        folders = [own for own in sys.path if isinstance(own, str)]  # Python itself ignores a Path there.
        self.connection, theirs = multiprocessing.Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", module, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=2,  # What a custom operator prints is no part of the summary.
                pass_fds=[theirs.fileno()],
                env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(folders)} | environment,
                start_new_session=True,  # Ctrl-C is for the fleet.
            )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        """With any that it has started."""
        if self.is_alive:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def close(self) -> int:
        """Wait for its end, and return its exit code. No other thread may be using the connection."""
        code = self._process.wait()
        self.connection.close()
        return code


def to_the_fleet() -> Connection:
    """In the worker. It ends if the fleet's own process dies."""
    os.set_inheritable(descriptor := int(sys.argv[1]), False)
    return Connection(descriptor)
