"""Has a state folder forget a span, a room or a light."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from hearthflow.engine.sensors import Sensors
from hearthflow.engine.state import Saved
from hearthflow.engine.times import BEFORE_ALL
from hearthflow.errors import SettingError, StateError, suggest
from hearthflow.live.checkpoints import checkpoints_in
from hearthflow.live.folder import log, named, replacing
from hearthflow.operators.shared.names import is_or_is_in
from hearthflow.replay.archive.ledger import Ledger, last_ledger
from hearthflow.replay.archive.segments import FOLDER, segments_in
from hearthflow.replay.forgetting import FILE, forgotten_in, leaving_out
from hearthflow.replay.replay import PathName


def forget(state: PathName, *requests: str, undo: bool = False) -> list[str]:
    """Record spans as `FROM..UNTIL`, and resets of a room or a sensor as `NAME` or `NAME@TIME`. Returns all records.

    The next start learns again from the archive, without them. No event is deleted, so `undo` can take records back.
    """
    folder = named(state)
    if not (segments := segments_in(folder / FOLDER)):
        raise StateError(f"{folder} is no state folder: it has no archive.")
    before = forgotten_in(folder / FOLDER)
    if undo:
        if unknown := [own for own in requests if own not in before]:
            raise SettingError(f"There is no record {unknown[0]!r}. The records are: {', '.join(before) or 'none'}.")
        after = [own for own in before if own not in requests]
    else:
        ledger = last_ledger(segments, log.warning)
        after = list(dict.fromkeys(before + [_checked(own, folder, ledger) for own in requests]))
    if after != before:
        _write(folder, after)
        log.info("This takes effect at the next start, which learns again from the archive.")
        if int(segments[0].stem):
            log.warning("The archive's beginning has been deleted, so what was learned from that will be lost as well.")
    return after


def add_records(folder: Path, requests: Sequence[str]) -> None:
    """For history that is about to be replayed into the folder."""
    if requests:
        _write(folder, [*forgotten_in(folder / FOLDER), *requests])


def _write(folder: Path, requests: Iterable[str]) -> None:
    with replacing(folder / FOLDER / FILE, folder) as file:
        file.write("".join(f"{own}\n" for own in dict.fromkeys(requests)).encode())


def _checked(request: str, folder: Path, ledger: Ledger) -> str:
    """Only the past can be forgotten: live, a span would blind the service, and every room would seem empty."""
    if ledger.last_event == BEFORE_ALL:
        raise StateError(f"{folder} holds no event yet, so there is nothing to forget.")
    zone, end = ledger.local_clock(), max(ledger.clock, ledger.last_event) + 1
    if "@" not in request and ".." not in request:
        request += f"@{zone.to_datetime(end).isoformat()}"
    span = leaving_out(request)
    if span.until and zone.to_micros(span.until) > end:
        raise SettingError(
            f"Cannot forget {request!r} yet: the archive ends at {zone.to_datetime(end):%Y-%m-%dT%H:%M}."
        )
    if span.name is not None:
        _refuse_unknown(span.name, folder, ledger)
    return request


def _refuse_unknown(name: str, folder: Path, ledger: Ledger) -> None:
    """Rooms are known from the last checkpoint. Before the first, any name passes."""
    if (checkpoint := next(checkpoints_in(folder), None)) is None:
        return
    sensors: Sensors = Saved(checkpoint.engine).part("engine")["home"].sensors
    codes = [*map(sensors.describe, ledger.heard)]
    if not any(is_or_is_in(code, name, sensors) for code in codes):
        known = {own for code in codes for own in (sensors.names[code], sensors.rooms[code]) if own}
        raise SettingError(f"{folder} knows no sensor and no room {name!r}. {suggest(name, sorted(known), '')}".strip())
