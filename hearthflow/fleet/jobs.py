"""What a worker does with one home."""

import hashlib
import json
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from hearthflow.errors import HearthflowError, LogError, explain
from hearthflow.fleet.homes import WORK_FOLDER, Member
from hearthflow.fleet.parcels import Parcel
from hearthflow.fleet.resuming import Resumable
from hearthflow.fleet.storage import Place
from hearthflow.replay.files import is_hidden
from hearthflow.replay.opening import reading
from hearthflow.replay.replay import Replay

Facts = dict[str, Any]
_LATEST_ROWS = "-wal"  # SQLite keeps them beside the database.
_OF_A_LOG = "events_in", "events_out", "rejected", "rejected_lines", "first_event", "last_event", "turn_ons", "notes"


@dataclass(frozen=True)
class Outcome:
    """A home that was `skipped` had been finished before. One that `failed` has a `cause`, the others a `summary`."""

    status: Literal["done", "resumed", "skipped", "failed"]
    summary: Facts | None = None
    cause: str | None = None


@dataclass(frozen=True)
class Job:
    """The parcel holds the pipeline and the keywords of `Replay`, or else the models and those of `evaluate`."""

    parcel: Parcel[tuple[Any, Facts]]
    evaluates: bool
    out: Place | None
    checkpoint_seconds: float


def result_of(member: Member) -> str:
    return f"{member.stem}.parquet"


def work_on(job: Job, member: Member) -> Outcome:
    """Whatever goes wrong is this home's failure alone."""
    with tempfile.TemporaryDirectory() as scratch:
        try:
            return _Work(job, member, Path(scratch)).outcome()
        except Exception as error:
            cause = str(error) if isinstance(error, HearthflowError) else explain(error)
            return Outcome("failed", cause=_as_stored(cause, Path(scratch)))


class _Work:
    def __init__(self, job: Job, member: Member, scratch: Path) -> None:
        if not member.logs:
            raise LogError("The manifest gives it no log.")
        self._job, self._member, self._scratch, self._has_resumed = job, member, scratch, False
        self._logs = [*map(self._on_disk, member.logs)]
        self._home_file = self._on_disk(member.home_file) if member.home_file else None

    def outcome(self) -> Outcome:
        if (out := self._job.out) is None:
            return Outcome("done", self._summary(None))
        work, result, digest = out / WORK_FOLDER, out / result_of(self._member), self._digest()
        record, checkpoints = work / f"{self._member.stem}.json", work / f"{self._member.stem}.checkpoints"
        if out.is_local and not work.is_folder():
            raise HearthflowError(f"The worker cannot see {out}. On a cluster, give a shared folder or S3.")
        with suppress(LogError, ValueError, KeyError, TypeError):  # With no record, or a damaged one, it is not done.
            kept = json.loads(record.read())
            if (kept["digest"], kept["size"]) == (digest, result.size()):
                checkpoints.remove()
                return Outcome("skipped", kept["summary"])
        record.remove()
        with result.writing(work) as path:
            summary = self._summary(path, checkpoints=checkpoints, digest=digest)
            size = path.stat().st_size
        record.write(json.dumps({"digest": digest, "size": size, "summary": summary}).encode())
        checkpoints.remove()
        return Outcome("resumed" if self._has_resumed else "done", summary)

    def _summary(self, out: Path | None, **resuming: Any) -> Facts:
        pipeline, settings = self._job.parcel.open()
        settings |= {"tz": self._member.tz, "home": self._home_file}
        if self._job.evaluates:
            facts = _evaluated(self._logs, pipeline, out, settings)
        elif out is None:
            facts = Replay(*self._logs, **settings).run(pipeline, keep=False).summary.to_dict()
        else:
            replay = Resumable(*self._logs, **resuming, seconds_between=self._job.checkpoint_seconds, **settings)
            facts, self._has_resumed = replay.write(pipeline, out).to_dict(), replay.resumed
        facts.pop("findings", None)
        return dict(json.loads(_as_stored(json.dumps(facts), self._scratch)))

    def _on_disk(self, place: Place) -> Path:
        if place.is_local:
            return Path(place.path)
        if (beside := place.parent / f"{place.name}{_LATEST_ROWS}").size():
            beside.copied_into(self._scratch)
        return place.copied_into(self._scratch)

    def _digest(self) -> str:
        """Of all that the result depends on. It takes the files' bytes, since copying changes their dates."""
        member, digest = self._member, hashlib.sha256()
        places = [*map(str, member.logs), str(member.home_file)]
        digest.update(ascii([self._job.parcel.digest, self._job.evaluates, member.tz, places]).encode())
        for path in filter(None, [*self._logs, self._home_file]):
            for file in _files_of(path):
                with reading(str(file)), file.open("rb") as content:
                    name = str(file)[len(str(path)) :]
                    digest.update(ascii(name).encode() + hashlib.file_digest(content, "sha256").digest())
        return digest.hexdigest()


def _files_of(log: Path) -> list[Path]:
    files = sorted(log.rglob("*")) if log.is_dir() else [log, Path(f"{log}{_LATEST_ROWS}")]
    inner = {file: Path(str(file).removesuffix(_LATEST_ROWS)).relative_to(log) for file in files if file.is_file()}
    return [file for file, path in inner.items() if not is_hidden(path) and file.stat().st_size]


def _evaluated(logs: list[Path], models: Any, out: Path | None, settings: Facts) -> Facts:
    from hearthflow.comparison import evaluate

    comparison = evaluate(*logs, models=models, out=out, **settings)
    facts, means = comparison.to_dict(), {row.pop("model"): row for row in comparison.rows("models")}
    return {key: facts[key] for key in (*_OF_A_LOG, "task", "best")} | {"models": means}


def _as_stored(text: str, scratch: Path) -> str:
    """Messages name the file on S3, not its copy."""
    return text.replace(f"{scratch}/", "s3://")
