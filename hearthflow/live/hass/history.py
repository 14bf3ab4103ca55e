"""Recorded states, a slice at a time, with their origins from the logbook."""

from collections.abc import Iterator
from contextlib import suppress
from queue import SimpleQueue

from hearthflow.decoders.own import OWN
from hearthflow.engine.batch import Origin
from hearthflow.engine.times import HOUR
from hearthflow.live.folder import log
from hearthflow.live.hass.connection import Connection, Json, RefusedError
from hearthflow.live.hass.registry import LAMPS
from hearthflow.live.hass.states import State, from_seconds, iso, state_of

SLICE = 3 * HOUR
_COMMIT_SECONDS = 60


def recorded(connection: Connection, entities: list[str], start: int, end: int, opening: bool) -> Iterator[list[State]]:
    """From `start` to `end` inclusive, in time order. With `opening`, the states at `start` come first."""
    try:
        _await_commit(connection, start)
        for first in range(start, end + 1, SLICE):
            # Both bounds are exclusive.
            span = {"start_time": iso(first - 1), "end_time": iso(min(first + SLICE, end + 1))}
            reply = connection.ask(
                "history/history_during_period",
                None,
                entity_ids=entities,
                include_start_time_state=opening and first == start,
                **span,
            )
            states = [
                state_of(max(first, from_seconds(row["lu"])), entity, row["s"], row.get("a") or {})
                for entity, rows in reply.items()
                for row in rows
            ]
            origins = _origins(connection, [entity for entity in reply if entity.startswith(LAMPS)], span)
            states.sort(key=lambda state: state.time)
            yield [state._replace(origin=origins.get(state[:2], Origin.DEVICE)) for state in states]
    except RefusedError as error:
        log.warning("Home Assistant gave no history (%s), so only its current states are read.", error)


def _await_commit(connection: Connection, start: int) -> None:
    """The recorder commits every few seconds. A stream of no entity sends its second message once it has."""
    stream: SimpleQueue[Json] = SimpleQueue()
    with suppress(RefusedError, TimeoutError):
        connection.ask("history/stream", stream, start_time=iso(start), entity_ids=[f"sensor.{OWN}_nothing"])
        for _ in range(2):
            connection.take(stream, _COMMIT_SECONDS)


def _origins(connection: Connection, lamps: list[str], span: dict[str, str]) -> dict[tuple[int, str], Origin]:
    """History has no contexts. The logbook has, but is costly, so it is asked only where origins make labels."""
    try:
        entries = connection.ask("logbook/get_events", None, entity_ids=lamps, **span) if lamps else []
    except RefusedError:
        return {}
    return {(from_seconds(entry["when"]), entry["entity_id"]): _origin(entry) for entry in entries if "state" in entry}


def _origin(entry: Json) -> Origin:
    if entry.get("context_event_type") == "automation_triggered":
        return Origin.AUTOMATION
    return Origin.PERSON if entry.get("context_user_id") else Origin.DEVICE
