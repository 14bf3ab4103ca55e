"""Home Assistant's recorder database. It is only ever read."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from hearthflow.decoders.own import is_own
from hearthflow.decoders.readings import Sender
from hearthflow.engine.batch import Origin
from hearthflow.errors import LogError
from hearthflow.replay.parsed import Events, NotALogError, Parsed, Source
from hearthflow.replay.text.objects import said_in, texts_of
from hearthflow.replay.text.stamps import UNREADABLE, stamps_from_numbers
from hearthflow.replay.text.words import distinct

_ROWS_PER_QUERY = 50_000  # Each query is a short transaction, which does not hold up a running Home Assistant.
_NEEDED = {"metadata_id", "last_updated_ts", "context_id_bin"}

# An automation that the clock or the sun sets off has no parent. Only its event shows it.
_AUTOMATED = """
CREATE TEMP TABLE automated (id BLOB PRIMARY KEY) WITHOUT ROWID;
INSERT OR IGNORE INTO automated SELECT context_id_bin FROM events WHERE event_type_id IN
    (SELECT event_type_id FROM event_types WHERE event_type = 'automation_triggered');
"""
# A row with no predecessor is the first after a restart, unless a conversion has dropped all such links.
IS_LINKED = "SELECT EXISTS (SELECT 1 FROM states WHERE old_state_id IS NOT NULL)"
ORIGIN = f"""CASE
    WHEN old_state_id IS NULL AND :linked THEN {Origin.SNAPSHOT:d}
    WHEN context_parent_id_bin IS NOT NULL OR {{is_automated}} THEN {Origin.AUTOMATION:d}
    WHEN context_user_id_bin IS NOT NULL THEN {Origin.PERSON:d}
    ELSE {Origin.DEVICE:d} END"""
# The entity, its attributes and the origin travel as one integer, since each Python object costs more than its row.
_STATES = f"""
SELECT (ifnull(metadata_id, 0) << 40) | (ifnull(attributes_id, 0) << 3)
        | {ORIGIN.format(is_automated="context_id_bin IN automated")},
    CAST(ifnull(last_updated_ts, 0) AS REAL), ifnull(state, '')
FROM states WHERE state_id BETWEEN :first AND :last ORDER BY state_id
"""
_ATTRIBUTES = """
SELECT attributes_id, json_extract(shared_attrs, '$.device_class'), json_extract(shared_attrs, '$.unit_of_measurement')
FROM state_attributes WHERE attributes_id IN (SELECT value FROM json_each(?)) AND json_valid(shared_attrs)
"""
RENAMES = """
SELECT time_fired_ts,
    json_extract(shared_data, '$.old_entity_id') AS old, json_extract(shared_data, '$.entity_id') AS new
FROM events JOIN event_data USING (data_id)
WHERE event_type_id IN (SELECT event_type_id FROM event_types WHERE event_type = 'entity_registry_updated')
    AND json_valid(shared_data) AND typeof(old) = 'text' AND typeof(new) = 'text' AND time_fired_ts > 0
"""


def recorder_sources(name: str, path: Path) -> Iterator[Source]:
    with opened_recorder(name, path) as database:
        yield Source(name, "Home Assistant recorder", _Recorder(database).blocks())


@contextmanager
def opened_recorder(name: str, path: Path) -> Iterator[sqlite3.Connection]:
    path = path.resolve()
    # Recent rows are in the -wal file. Without one, `immutable` keeps SQLite from making files beside the database.
    is_open = any(path.with_name(path.name + ending).exists() for ending in ("-wal", "-journal"))
    address = f"{path.as_uri()}?mode=ro{'' if is_open else '&immutable=1'}"
    with closing(sqlite3.connect(address, uri=True, isolation_level=None)) as database:
        _check_schema(name, database)
        yield database


def described(database: sqlite3.Connection, attributes: list[int]) -> dict[int, tuple[str, str | None]]:
    """The device class and the unit in each of these sets of attributes."""
    return {
        own: (str(device_class or ""), str(unit) if unit else None)
        for own, device_class, unit in database.execute(_ATTRIBUTES, [json.dumps(attributes)])
    }


def _check_schema(name: str, database: sqlite3.Connection) -> None:
    columns = {row[1] for row in database.execute("PRAGMA table_info(states)")}
    if not columns:
        raise NotALogError(
            f"{name} is an SQLite database, but not Home Assistant's recorder. "
            "If it is a copy of a running one, copy its -wal file too."
        )
    if not columns >= _NEEDED:
        raise LogError(f"{name} is from before Home Assistant 2023.4. Let a newer one open a copy, which upgrades it.")


class _Recorder:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        # Asked first, so that rows which arrive later are left out with all that they refer to.
        self._last = self._one("SELECT max(state_id) FROM states")
        self._entities = dict(database.execute("SELECT metadata_id, entity_id FROM states_meta").fetchall())
        self._own = [own for own, entity in self._entities.items() if is_own(entity or "")]
        self._linked = self._one(IS_LINKED)
        self._tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        database.executescript(_AUTOMATED if {"events", "event_types"} <= self._tables else _AUTOMATED.split(";")[0])

    def blocks(self) -> Iterator[Parsed]:
        first = self._one("SELECT min(state_id) FROM states")
        while first is not None and self._last is not None and first <= self._last:
            last = min(self._last, first + _ROWS_PER_QUERY - 1)
            if rows := self._database.execute(
                _STATES, {"first": first, "last": last, "linked": self._linked}
            ).fetchall():
                yield self._states(rows)
            first = self._one(f"SELECT min(state_id) FROM states WHERE state_id > {last}")
        if {"events", "event_types", "event_data"} <= self._tables:
            yield self._renames()

    def _states(self, rows: list[tuple[int, float, str]]) -> Parsed:
        packed = np.array([row[0] for row in rows], np.int64)
        stamps = stamps_from_numbers(np.array([row[1] for row in rows], np.float64))
        good = ((stamps.offset != UNREADABLE) & ~np.isin(packed >> 40, self._own)).nonzero()[0]
        codes, firsts = distinct(packed >> 3, np.ones(len(rows), np.bool_))
        entities, attributes = (packed[firsts] >> 40).tolist(), (packed[firsts] >> 3 & (1 << 37) - 1).tolist()
        descriptions = described(self._database, attributes)
        senders = [
            Sender(self._entities.get(entity) or "", device_class, None, unit)
            for entity, (device_class, unit) in zip(
                entities, (descriptions.get(own, ("", None)) for own in attributes), strict=True
            )
        ]
        said = texts_of([row[2] for row in rows]).take(good).said()
        return Parsed(
            stamps,
            Events(good, codes[good], senders, said, (packed[good] & 7).astype(np.uint8)),
            len(rows),
            lambda row: (row, f"{senders[codes[row]].name} {rows[row][2]} {rows[row][1]}"),
            (stamps.offset == UNREADABLE).nonzero()[0].tolist(),
            lambda row: "last_updated_ts is not a time",
        )

    def _renames(self) -> Parsed:
        rows = self._database.execute(RENAMES).fetchall()
        renames = [(row, old, new) for row, (_, old, new) in enumerate(rows)]
        nothing = Events(np.zeros(0, np.intp), np.zeros(0, np.int32), [], said_in([]), renames=renames)
        return Parsed(
            stamps_from_numbers(np.array([row[0] for row in rows], np.float64)), nothing, 0, lambda row: (row, "")
        )

    def _one(self, query: str) -> int | None:
        value: int | None = self._database.execute(query).fetchall()[0][0]
        return value
