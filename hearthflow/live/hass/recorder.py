"""Home Assistant's recorder database as it grows. It is only ever read."""

import sqlite3
from datetime import timedelta
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field

from hearthflow.decoders.own import is_own
from hearthflow.decoders.readings import Sender
from hearthflow.engine.batch import Origin
from hearthflow.engine.parameters import validated
from hearthflow.errors import LogError
from hearthflow.live.hass.states import from_seconds
from hearthflow.live.ports import Inlet, Position, Reading
from hearthflow.replay.formats.recorder import IS_LINKED, ORIGIN, RENAMES, described, opened_recorder

_ROWS_PER_QUERY = 5000
_POLL_SECONDS = 0.5
_COMMITTED_WITHIN = timedelta(seconds=7)
_LAST_SECOND = 1e11  # Later than any clock, and earlier than the end of `datetime`.

_IS_AUTOMATED = """EXISTS (SELECT 1 FROM events CROSS JOIN event_types USING (event_type_id)
    WHERE events.context_id_bin = states.context_id_bin AND event_types.event_type = 'automation_triggered')"""
_ROWS = f"""
SELECT state_id, last_updated_ts, states_meta.entity_id, state, attributes_id,
    {ORIGIN.format(is_automated=_IS_AUTOMATED)}
FROM states LEFT JOIN states_meta USING (metadata_id) WHERE state_id >= :first ORDER BY state_id LIMIT :count
"""
_IS_THERE = "SELECT EXISTS (SELECT 1 FROM states WHERE state_id = ? AND last_updated_ts IS ?)"
_NEXT_BY_ID = "SELECT min(state_id) FROM states WHERE state_id > ?"
_NEXT_BY_TIME = "SELECT min(state_id + 0) FROM states WHERE last_updated_ts > ?"  # The sum makes it use time's index.


class _Settings:
    lateness: Annotated[timedelta, Field(le=timedelta(minutes=5))]


class _Place(NamedTuple):
    """The last row read, by its id and its stamp; and the stamp of the last rename."""

    row: int
    stamp: float | None
    renamed: float


class _Row(NamedTuple):
    id: int
    stamp: float
    entity: str | None
    state: str | None
    attributes: int
    origin: int


class RecorderFeed:
    """Reads `home-assistant_v2.db` from its first row, and then each commit.

    Timers wait for `lateness`, and at least for the usual time between commits, so that they overtake no row.
    """

    def __init__(self, path: str | Path, lateness: str | timedelta = _COMMITTED_WITHIN) -> None:
        self._path = Path(path).expanduser().resolve()
        self.name = str(self._path)
        self.lateness = max(_COMMITTED_WITHIN, validated(_Settings, {"lateness": lateness}, "RecorderFeed")["lateness"])

    def read(self, position: Position, inlet: Inlet) -> None:
        place, is_live, has_worked, reported = _Place(*position) if position else None, False, bool(position), None
        while not inlet.stopping.is_set():
            try:
                place, renames, rows = self._after(place, inlet)
            except (sqlite3.Error, LogError) as error:
                is_busy = getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED"))
                if not (has_worked or is_busy):
                    raise LogError(str(error) if isinstance(error, LogError) else self._unreadable(error)) from None
                if str(error) != reported:
                    inlet.down(reported := str(error))
                is_live = False
                inlet.stopping.wait(_POLL_SECONDS)
                continue
            has_worked, reported = True, None
            for old, new in renames:
                inlet.rename(old, new)
            if rows is not None:
                inlet.put(rows, list(place or ()))
                continue
            if not is_live:
                inlet.caught_up()
                is_live = True
            inlet.stopping.wait(_POLL_SECONDS)

    def _after(
        self, place: _Place | None, inlet: Inlet
    ) -> tuple[_Place | None, list[tuple[str, str]], list[Reading] | None]:
        """Opened anew each time, so that it follows a file that is replaced and never holds up a purge."""
        with opened_recorder(self.name, self._path) as database:
            database.execute("BEGIN")
            first = _next_row(database, place)
            if first is None:
                return place, [], None
            asked = {"first": first, "count": _ROWS_PER_QUERY, "linked": database.execute(IS_LINKED).fetchone()[0]}
            rows = list(map(_Row._make, database.execute(_ROWS, asked)))
            descriptions = described(database, list({row.attributes for row in rows}))
            renames = sorted(database.execute(RENAMES))
        readings = []
        for row in rows:
            if not (row.entity and isinstance(row.stamp, float) and 0 < row.stamp < _LAST_SECOND):
                inlet.reject(f"{row.entity} {row.state} {row.stamp}", "the row lacks its entity or its time")
            elif not is_own(row.entity):
                device_class, unit = descriptions.get(row.attributes, ("", None))
                sender = Sender(row.entity, device_class, None, unit)
                readings.append(Reading(sender, row.state or None, from_seconds(row.stamp), Origin(row.origin)))
        readings.sort(key=lambda reading: reading.time or 0)
        # A rename rewrites old rows too, so those before the first start need no following.
        news = [(old, new) for stamp, old, new in renames if place and stamp > place.renamed and not is_own(new)]
        renamed = max([place.renamed if place else 0, *(stamp for stamp, *_ in renames)])
        return _Place(rows[-1].id, rows[-1].stamp, renamed), news, readings

    def _unreadable(self, error: Exception) -> str:
        if not self._path.exists():
            return f"There is no database {self.name}."
        return f"Cannot read {self.name}: {error}. Its -wal and -shm files must be readable too."


def _next_row(database: sqlite3.Connection, place: _Place | None) -> int | None:
    """Ids are used again once the top rows are deleted. If the last row read has gone, only its time tells."""
    if place is None or database.execute(_IS_THERE, place[:2]).fetchone()[0]:
        found = database.execute(_NEXT_BY_ID, [place.row if place else -1])
    else:
        found = database.execute(_NEXT_BY_TIME, [place.stamp or 0])
    first: int | None = found.fetchone()[0]
    return first
