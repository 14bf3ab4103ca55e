"""The live fleet."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, get_type_hints

import joblib
from pydantic import Field

from hearthflow.decoders.own import OWN
from hearthflow.engine.engine import Engine
from hearthflow.engine.parameters import Name, Names, PositiveDuration, validated
from hearthflow.engine.pipeline import Part
from hearthflow.engine.zone import Zone
from hearthflow.errors import HearthflowError, SettingError
from hearthflow.fleet.cluster import connected
from hearthflow.fleet.homes import Member, find_homes, stem_of
from hearthflow.fleet.live.orders import HomeStatus, Job, Login, SinksOf
from hearthflow.fleet.live.post import OWN_FOLDER, Post, remove_traces
from hearthflow.fleet.live.remote import Actor, Process, Remote
from hearthflow.fleet.parcels import packed
from hearthflow.fleet.storage import Place
from hearthflow.live.folder import log, named, unless_in_use, writing
from hearthflow.live.household import Keeping
from hearthflow.live.mqtt.mapping import read_mapping
from hearthflow.live.signals import stopped_by_signals
from hearthflow.replay.archive.segments import segments_of
from hearthflow.replay.replay import PathName, chosen_pipeline

_POLL_SECONDS = 0.5
_TELLING_SECONDS = 10


class _Settings(Keeping):
    manifest: Path
    broker: str
    ray: Name | None
    tz: str | None
    home: Path | None
    workers: Annotated[int, Field(ge=1)] | None
    results: Literal["csv", "jsonl"] | None
    publish: bool
    label: Names
    heartbeat: PositiveDuration
    patience: PositiveDuration
    retry: PositiveDuration
    longest_turn: PositiveDuration


@dataclass(frozen=True)
class LiveFleetSummary:
    homes: dict[str, HomeStatus]
    workers_lost: int

    @property
    def failed(self) -> dict[str, str]:
        """The cause, by the home's name."""
        return {name: own.cause for name, own in self.homes.items() if own.status == "failed"}

    def to_dict(self) -> dict[str, Any]:
        counts = "events_in", "events_out", "rejected"
        totals = {count: sum(getattr(own, count) for own in self.homes.values()) for count in counts}
        homes = {name: own._asdict() for name, own in self.homes.items()}
        return totals | {"workers_lost": self.workers_lost, "homes": homes}


class LiveFleet:
    """Runs a pipeline live for each home of a manifest, on what `broker` has under that home's prefix.

    The folder `state` gets an ordinary state folder for each. They are shared out among `workers` processes, or among
    actors of the Ray cluster at the address `ray`. docs/fleet-live.md explains the settings.
    """

    def __init__(
        self,
        manifest: PathName,
        broker: str,
        *,
        state: PathName,
        workers: int | None = None,
        ray: str | None = None,
        tz: str | None = None,
        home: PathName | None = None,
        results: Literal["csv", "jsonl"] | None = None,
        publish: bool = True,
        label: str | Sequence[str] = (),
        keep: timedelta | str | None = None,
        heartbeat: timedelta | str = "10s",
        patience: timedelta | str = "30s",
        retry: timedelta | str = "5m",
        longest_turn: timedelta | str = "30m",
        sync_every: timedelta | str = "5m",
        checkpoint_every: timedelta | str = "1d",
        mqtt_user: str | None = None,
        mqtt_password_file: PathName | None = None,
        mqtt_ca: PathName | None = None,
        mqtt_map: PathName | None = None,
    ) -> None:
        given = {name: value for name, value in locals().items() if name in get_type_hints(_Settings)}
        self._settings, self._ray, self._state = validated(_Settings, given, "LiveFleet"), ray, _shared_folder(state)
        self._login = Login(broker, mqtt_user, _absolute(mqtt_password_file), _absolute(mqtt_ca))
        if (own := self._login.broker()).path:
            raise SettingError(f"Give the broker as {own}, with no topic. Each home's prefix is in the manifest.")
        self._login = self._login._replace(user=own.user)
        self._mapping = _absolute(mqtt_map)
        if self._mapping:
            read_mapping(self._mapping)
        Zone(tz)
        usual = None if home is None else Place.at(home)
        self._members = [replace(own, tz=own.tz or tz, home_file=own.home_file or usual) for own in _followed(manifest)]
        self._posts: list[Post] = []
        self._is_asked_to_stop = False

    def run(
        self,
        pipeline: Part | PathName = "auto",
        *,
        model: Part | PathName | None = None,
        sinks: SinksOf | None = None,
        on_start: Callable[[], None] = lambda: None,
    ) -> LiveFleetSummary:
        """Run until `stop` is called, every home has failed or, on the main thread, SIGTERM or Ctrl-C comes.

        `sinks` is called in the workers with each home's name, and gives more sinks for that home. `on_start` is
        called once the state folder is locked.
        """
        if self._posts:
            raise HearthflowError("This fleet has run already. Make another with the same state folder.")
        part = chosen_pipeline(pipeline, model)[0]
        Engine(part)  # What is wrong with it for every home is said once.
        job = Job(packed((part, sinks)), self._login, self._mapping, self._settings)
        with ExitStack() as stack:
            start: Callable[[Path], Remote] = partial(Process, job)
            cores = joblib.cpu_count()
            if self._ray:
                ray = stack.enter_context(connected(self._ray))
                start, cores = partial(Actor, ray, job), max(int(ray.cluster_resources().get("CPU", 0)), 1)
            with writing(self._state):
                self._state.mkdir(0o700, parents=True, exist_ok=True)
            stack.enter_context(unless_in_use(self._state / OWN_FOLDER))
            remove_traces(self._state)
            on_start()
            stack.enter_context(stopped_by_signals(self.stop))
            count = min(self._settings["workers"] or cores, len(self._members))
            for first in range(count):
                self._posts.append(post := Post(self._members[first::count], self._state, start, self._settings))
                stack.callback(post.dismiss)
            self._oversee()
        return LiveFleetSummary(self.status(), sum(post.workers_lost for post in self._posts))

    def stop(self) -> None:
        """Have `run` save every home's state and return. Any thread may call it."""
        self._is_asked_to_stop = True

    def status(self) -> dict[str, HomeStatus]:
        """By name, as it was a second ago. Any thread may ask."""
        known = {name: own for post in self._posts for name, own in post.homes.items()}
        return {own.name: known.get(own.name, HomeStatus()) for own in self._members}

    def _oversee(self) -> None:
        told, next_telling = Counter[str](), 0.0
        while posts := [post for post in self._posts if not post.has_stopped]:
            for post in posts:
                post.attend(self._is_asked_to_stop)
            counts = Counter[str](own.status for post in self._posts for own in post.homes.values())
            if counts.keys() == {"failed"}:
                self.stop()
            if counts != told and (time.monotonic() > next_telling or len(counts) == 1):
                told, next_telling = counts, time.monotonic() + _TELLING_SECONDS
                log.info(f"Homes: {', '.join(f'{count:,} {status}' for status, count in counts.most_common())}.")
            time.sleep(_POLL_SECONDS)


def _followed(manifest: PathName) -> list[Member]:
    members, source, notes = find_homes(manifest)
    for own in members:
        if not own.prefix:
            raise SettingError(f"{source} gives {own.name!r} no topic prefix. A manifest needs the column 'prefix'.")
        if own.prefix.startswith("$") or own.prefix.partition("/")[0] == OWN:
            raise SettingError(f"{source}: the prefix of {own.name!r}, {own.prefix}, is the broker's or hearthflow's.")
    # A mark would tell them apart, but would also part the first from the state that it had before the second came.
    if alike := [repr(own.name) for own in members if own.stem != stem_of(own.name)]:
        raise SettingError(
            f"{source}: the names {', '.join(alike[:6])} are too alike to name folders. Rename the newer."
        )
    if any(own.logs for own in members):
        notes.append("The manifest's logs are not read. To learn from one first, use replay --state.")
    for note in notes:
        log.info(note)
    return members


def _shared_folder(state: PathName) -> Path:
    folder = named(state).absolute()
    if folder.is_file() or segments_of(folder):
        raise SettingError(f"{state} is a file, or one home's state folder. Give a folder for those of all homes.")
    return folder


def _absolute(path: PathName | None) -> Path | None:
    return Path(path).expanduser().absolute() if path else None
