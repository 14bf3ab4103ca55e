"""`Fleet`: replays or evaluates many homes."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import joblib
from pydantic import PositiveInt

from hearthflow.engine.engine import Engine
from hearthflow.engine.home import Home
from hearthflow.engine.parameters import Name, PositiveDuration, validated
from hearthflow.engine.pipeline import Part
from hearthflow.errors import LogError, SettingError
from hearthflow.fleet.cluster import connected
from hearthflow.fleet.homes import Member, find_homes
from hearthflow.fleet.jobs import Facts, Job, Outcome, result_of
from hearthflow.fleet.output import in_use, keep_apart, older_results, set_aside
from hearthflow.fleet.overview import remove_overview, write_overview
from hearthflow.fleet.parcels import packed
from hearthflow.fleet.pool import on_this_machine
from hearthflow.fleet.ray_tasks import on_ray
from hearthflow.fleet.results import FleetResult
from hearthflow.fleet.storage import Place
from hearthflow.replay.home_file import apply_home_file
from hearthflow.replay.replay import PathName, Replay, chosen_pipeline, read_moment

if TYPE_CHECKING:
    from hearthflow.comparison.entrants import Models
    from hearthflow.comparison.settings import Labels, Task

Progress = Callable[[str, Outcome, int], None]  # A home that has ended, and the number of all homes.


class _Running:
    out: Path | None
    progress: Progress


class _Spreading:
    homes: Path
    tz: str | None
    home: Path | None
    workers: PositiveInt | None
    ray: Name | None
    checkpoint_every: PositiveDuration


class Fleet:
    """The homes of a folder or a manifest, on a disk or at `s3://BUCKET/FOLDER`.

    They are spread over `workers` processes, by default one for each core, or over the Ray cluster at the address
    `ray`. `tz` and `home` count for the homes that have none of their own. The other keywords are those of `Replay`.
    """

    def __init__(
        self,
        homes: PathName,
        *,
        workers: int | None = None,
        ray: str | None = None,
        checkpoint_every: timedelta | str = "1m",
        tz: str | None = None,
        home: PathName | None = None,
        **reading: Any,
    ) -> None:
        given = {"homes": homes, "tz": tz, "home": home, "workers": workers, "ray": ray}
        spreading = validated(_Spreading, given | {"checkpoint_every": checkpoint_every}, "Fleet")
        if workers and ray:
            raise SettingError("--workers is for this machine. On Ray, each of the cluster's cores takes a home.")
        self._workers, self._ray, self._between = spreading["workers"], ray, spreading["checkpoint_every"]
        self._source, self._tz, self._reading = Place.at(homes), tz, reading
        self._home_file = None if home is None else Place.at(home)
        # A mistake in these would fail every home.
        Replay(**reading)
        described = Home(tz)
        if self._home_file:
            with self._home_file.on_disk() as path:
                apply_home_file(path, described)

    def run(
        self,
        pipeline: Part | PathName = "auto",
        out: PathName | None = None,
        *,
        model: Part | PathName | None = None,
        progress: Progress = lambda name, outcome, homes: None,
    ) -> FleetResult:
        """Replay each home as `Replay.run` would. A home that fails is in the result, with its cause.

        The folder `out` gets HOME.parquet for each, a table and a page. A rerun into it does only what is left.
        """
        pipeline, files = chosen_pipeline(pipeline, model)
        Engine(pipeline)
        return self._spread(pipeline, {}, files, out, progress)

    def evaluate(
        self,
        models: "Models | None" = None,
        out: PathName | None = None,
        *,
        task: "Task | None" = None,
        split: datetime | date | str | None = None,
        seed: int = 0,
        horizon: timedelta | str = "2m",
        tolerance: timedelta | str = "15m",
        labels: "Labels" = "withheld",
        single_fit: bool = False,
        progress: Progress = lambda name, outcome, homes: None,
    ) -> FleetResult:
        """Compare models in each home as `evaluate` would. HOME.parquet then has the scores by light or room."""
        from hearthflow.comparison.choice import task_asked_for
        from hearthflow.comparison.entrants import entrants
        from hearthflow.comparison.settings import Settings

        given = {"task": task, "seed": seed, "horizon": horizon, "tolerance": tolerance, "labels": labels}
        settings = Settings(**given, single_fit=single_fit, leave_one_room_out=False, analyses=())
        field = entrants([] if models is None else models, settings)
        task_asked_for(field, {} if task is None else {task: {f"--task {task}": True}})
        named, files = {own.name: own.pipeline for own in field}, [file for own in field for file in own.files]
        return self._spread(named or None, vars(settings) | {"split": read_moment(split)}, files, out, progress)

    def _spread(
        self, pipeline: object, comparing: Facts, files: list[Path], out: PathName | None, progress: Progress
    ) -> FleetResult:
        validated(_Running, {"out": out, "progress": progress}, "Fleet")
        began, folder = time.perf_counter(), None if out is None else Place.at(out)
        members, source, notes = find_homes(self._source, files)
        members = [replace(own, tz=own.tz or self._tz, home_file=own.home_file or self._home_file) for own in members]
        if folder is not None:
            keep_apart(folder, [source, *(log for own in members for log in own.logs)])
        parcel = packed((pipeline, dict(sorted((self._reading | comparing).items()))))
        job, outcomes = Job(parcel, bool(comparing), folder, self._between.total_seconds()), {}
        with ExitStack() as stack:
            ray = self._ray and stack.enter_context(connected(self._ray))
            if folder is not None:
                stack.enter_context(in_use(folder))
                remove_overview(folder)
            queue = _largest_first(members)
            ends = on_ray(job, queue, ray) if ray else on_this_machine(job, queue, self._workers or joblib.cpu_count())
            with closing(ends):
                for member, outcome in ends:
                    outcomes[member.name] = outcome
                    if folder is not None and outcome.cause is not None:
                        notes += set_aside(folder, result_of(member))
                    progress(member.name, outcome, len(members))
            written = {own.name: result_of(own) for own in members if folder and outcomes[own.name].summary}
            notes += older_results(folder, written.values()) if folder else []
            in_order = {own.name: outcomes[own.name] for own in members}
            result = FleetResult(in_order, written, job.evaluates, notes, time.perf_counter() - began)
            if folder is not None:
                write_overview(folder, result)
        return result


def _largest_first(members: list[Member]) -> list[Member]:
    """A large home that began last would leave the other cores idle."""
    with ThreadPoolExecutor() as threads:  # On S3, each size takes a request.
        sizes = list(threads.map(_size_of, members))
    return [member for _, member in sorted(zip(sizes, members, strict=True), key=lambda pair: -pair[0])]


def _size_of(member: Member) -> int:
    with suppress(LogError):  # Its worker will meet the same error, and report it.
        return sum(log.total_size() for log in member.logs)
    return 0
