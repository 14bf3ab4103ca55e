"""Makes a recorder database with the columns that Home Assistant's schema 53 has for what is read."""

import json
import sqlite3
from datetime import UTC, datetime

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE states (state_id INTEGER PRIMARY KEY, entity_id CHAR(0), metadata_id INTEGER, state VARCHAR(255),
    attributes_id INTEGER, old_state_id INTEGER, last_updated_ts FLOAT, last_changed_ts FLOAT, context_id_bin BLOB,
    context_user_id_bin BLOB, context_parent_id_bin BLOB);
CREATE TABLE states_meta (metadata_id INTEGER PRIMARY KEY, entity_id VARCHAR(255) UNIQUE);
CREATE TABLE state_attributes (attributes_id INTEGER PRIMARY KEY, shared_attrs TEXT UNIQUE);
CREATE TABLE events (event_id INTEGER PRIMARY KEY, event_type_id INTEGER, data_id INTEGER, time_fired_ts FLOAT,
    context_id_bin BLOB, event_type CHAR(0));
CREATE TABLE event_types (event_type_id INTEGER PRIMARY KEY, event_type VARCHAR(64) UNIQUE);
CREATE TABLE event_data (data_id INTEGER PRIMARY KEY, shared_data TEXT UNIQUE);
CREATE INDEX ix_events_context_id_bin ON events (context_id_bin);
CREATE INDEX ix_states_old_state_id ON states (old_state_id);
CREATE INDEX ix_states_last_updated_ts ON states (last_updated_ts);
"""


class Recorder:
    """Times are times of day on 2024-01-01, in UTC."""

    def __init__(self, path):
        self.path, self.latest = path, {}
        self.database = sqlite3.connect(path, isolation_level=None)
        self.database.executescript(SCHEMA)

    def state(self, clock, entity, state, context=None, user=None, parent=None, **attributes):
        self.latest[entity] = self.database.execute(
            "INSERT INTO states VALUES (NULL, NULL, ?, ?, ?, ?, ?, NULL, ?, ?, ?)",
            [
                self._id("states_meta", "entity_id", entity),
                state,
                self._id("state_attributes", "shared_attrs", json.dumps(attributes)),
                self.latest.get(entity),
                _seconds(clock),
                context,
                user,
                parent,
            ],
        ).lastrowid

    def event(self, clock, event_type, context=None, **data):
        ids = self._id("event_types", "event_type", event_type), self._id("event_data", "shared_data", json.dumps(data))
        self.database.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, NULL)", [*ids, _seconds(clock), context])

    def restart(self):
        self.latest.clear()

    def _id(self, table, column, value):
        self.database.execute(f"INSERT OR IGNORE INTO {table} ({column}) VALUES (?)", [value])
        return self.database.execute(f"SELECT rowid FROM {table} WHERE {column} = ?", [value]).fetchone()[0]


def _seconds(clock):
    return datetime.fromisoformat(f"2024-01-01T{clock}").replace(tzinfo=UTC).timestamp()
