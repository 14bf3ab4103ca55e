"""What users have asked to have forgotten: how they write it, and where an archive keeps it."""

from collections.abc import Iterable
from pathlib import Path

from hearthflow import operators as op
from hearthflow.engine.pipeline import Part, Pipeline
from hearthflow.errors import SettingError
from hearthflow.replay.archive.segments import segments_of
from hearthflow.replay.files import LogFile

FILE = "forgotten.txt"  # Beside the archive's segments, with a request on each line.


def leaving_out(request: str) -> "op.LeaveOut":
    """The operator for `FROM..UNTIL`, `NAME@TIME` or `NAME@FROM..UNTIL`.

    >>> reset = leaving_out("kitchen@2024-03-01")
    >>> reset.name, reset.start, reset.until
    ('kitchen', None, datetime.datetime(2024, 3, 1, 0, 0))
    """
    name, _, span = request.rpartition("@")
    start, _, until = span.rpartition("..")
    if not (until and (name or start) and request.isprintable()):
        raise SettingError(f"Cannot forget {request!r}. Write a span as FROM..UNTIL, and a reset as NAME@TIME.")
    try:
        operator = op.LeaveOut(name=name or None, start=start or None, until=until)
    except SettingError as error:
        raise SettingError(f"Cannot forget {request!r}: {str(error).split(': ', 2)[-1]}") from None
    first, last = operator.start, operator.until
    if first and last and ((first.tzinfo is None) != (last.tzinfo is None) or first >= last):
        raise SettingError(f"Cannot forget {request!r}: its start must be before its end, and written in the same way.")
    return operator


def forgotten_in(archive: Path) -> list[str]:
    """The file may have been edited by hand."""
    path = archive / FILE
    lines = path.read_text("utf-8-sig", "replace").splitlines() if path.exists() else []
    requests = [line.strip() for line in lines if line.strip()]
    try:
        for request in requests:
            leaving_out(request)
    except SettingError as error:
        raise SettingError(f"In {path}: {error}") from None
    return requests


def forgotten_by(requests: list[str], logs: Iterable[LogFile]) -> list[str]:
    """The records of the archives among the logs, and what is asked besides."""
    for request in requests:
        leaving_out(request)
    archives = [first.parent for log in logs if log.path for first in segments_of(log.path)[:1]]
    return [own for archive in archives for own in forgotten_in(archive)] + requests


def forgetting(requests: Iterable[str], pipeline: Part) -> Part:
    operators = [*map(leaving_out, dict.fromkeys(requests))]
    return Pipeline(*operators, pipeline) if operators else pipeline
