"""A worker as the fleet reaches it: in a process on this machine, or as a Ray actor."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

from hearthflow.fleet.cluster import WORKER_OPTIONS
from hearthflow.fleet.live.orders import Job, Orders, Report
from hearthflow.fleet.live.worker import Worker
from hearthflow.fleet.processes import WorkerProcess

_CORES_RESERVED = 0.25  # Less than it may use, so that the nodes that are left have room for a lost one's workers.


class Remote(Protocol):
    def ask(self, orders: Orders) -> "Future[Report]":
        """The future fails if the worker has died."""

    def kill(self) -> None:
        """As far as that can be done. A worker that is out of reach may run on."""


class Process:
    def __init__(self, job: Job, trace: Path) -> None:
        self._process = WorkerProcess("hearthflow.fleet.live.process")
        self._talking = ThreadPoolExecutor(1, "hearthflow-worker")
        self._talking.submit(self._process.connection.send, (job, trace))

    def ask(self, orders: Orders) -> "Future[Report]":
        return self._talking.submit(self._ask, orders)

    def kill(self) -> None:
        self._process.kill()
        self._talking.submit(self._process.close)
        self._talking.shutdown(wait=False)

    def _ask(self, orders: Orders) -> Report:
        self._process.connection.send(orders)
        report: Report = self._process.connection.recv()
        return report


class Actor:
    def __init__(self, ray: Any, job: Job, trace: Path) -> None:
        placed = ray.remote(Worker).options(num_cpus=_CORES_RESERVED, scheduling_strategy="SPREAD", **WORKER_OPTIONS)
        self._ray, self._actor = ray, placed.remote(job, trace)

    def ask(self, orders: Orders) -> "Future[Report]":
        future: Future[Report] = self._actor.obey.remote(orders).future()
        return future

    def kill(self) -> None:
        self._ray.kill(self._actor)
