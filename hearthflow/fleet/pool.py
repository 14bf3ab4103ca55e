"""Works through homes with this machine's cores. The standard pool would fail every home when one kills its worker."""

import signal
import tempfile
import threading
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing

from hearthflow.fleet.homes import Member
from hearthflow.fleet.jobs import Job, Outcome
from hearthflow.fleet.processes import WorkerProcess


def on_this_machine(job: Job, members: list[Member], workers: int) -> Generator[tuple[Member, Outcome]]:
    """Start them in their order, and yield each as it ends. Closing the generator ends all processes."""
    with (
        tempfile.TemporaryDirectory() as scratch,  # A killed worker cannot remove its own temporary files.
        closing(_Processes(job, scratch)) as processes,
        ThreadPoolExecutor(workers) as threads,
    ):
        try:
            futures = {threads.submit(processes.work_on, member): member for member in members}
            yield from ((futures[future], future.result()) for future in as_completed(futures))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            processes.kill()


class _Processes:
    """A process for each thread that asks, and a new one if that has died."""

    def __init__(self, job: Job, scratch: str) -> None:
        self._job, self._scratch = job, scratch
        self._by_thread: dict[int, WorkerProcess] = {}
        self._lock, self._killed = threading.Lock(), False

    def work_on(self, member: Member) -> Outcome:
        with self._lock:
            if self._killed:
                return Outcome("failed", cause="The run was stopped.")
            process, requests = self._by_thread.get(threading.get_ident()), list[object]()
            if process is None or not process.is_alive:
                if process is not None:
                    process.close()
                process, requests = WorkerProcess("hearthflow.fleet.worker", TMPDIR=self._scratch), [self._job]
                self._by_thread[threading.get_ident()] = process
        try:
            for request in *requests, member:
                process.connection.send(request)
            outcome: Outcome = process.connection.recv()
        except (OSError, EOFError):
            return Outcome("failed", cause=_cause_of_death(process.close()))
        return outcome

    def kill(self) -> None:
        with self._lock:
            self._killed = True
            for process in self._by_thread.values():
                process.kill()

    def close(self) -> None:
        for process in self._by_thread.values():
            process.close()


def _cause_of_death(code: int) -> str:
    if code >= 0:
        return f"Its worker process ended with exit code {code}."
    hint = " If memory ran out, use fewer --workers." * (-code == signal.SIGKILL)
    return f"Its worker process was ended by signal {-code} ({signal.strsignal(-code)}).{hint}"
