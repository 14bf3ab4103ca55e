"""Who caused a change, from its context."""

from collections import deque
from concurrent.futures import Future, wait
from typing import Any

from hearthflow.engine.batch import Origin
from hearthflow.live.folder import log
from hearthflow.live.hass.connection import Json

_CONTEXTS_KEPT, _CALLS_KEPT = 5000, 200
_REPLY_SECONDS = 0.5


class Origins:
    def __init__(self) -> None:
        self._automated: dict[str, None] = {}
        self._calls: deque[tuple[str, Future[Any]]] = deque(maxlen=_CALLS_KEPT)

    def note_automation(self, context: Json) -> None:
        """One that the clock or the sun sets off leaves no parent in what it does."""
        self._automated[context["id"]] = None
        if len(self._automated) > _CONTEXTS_KEPT:
            del self._automated[next(iter(self._automated))]

    def note_call(self, light: str) -> Future[Any]:
        """Where the reply goes. Any thread may call it, just before it sends the call."""
        reply: Future[Any] = Future()
        self._calls.append((light, reply))
        reply.add_done_callback(lambda _: _report(light, reply))
        return reply

    def drop_unanswered_calls(self) -> None:
        """Their connection is lost."""
        for _, reply in self._calls.copy():
            if reply.cancel():
                reply.set_running_or_notify_cancel()

    def of(self, entity: str, context: Json) -> Origin:
        if context.get("parent_id") or context["id"] in self._automated:
            return Origin.AUTOMATION
        if not context.get("user_id"):
            return Origin.DEVICE
        return Origin.HEARTHFLOW if self._is_ours(entity, context["id"]) else Origin.PERSON

    def _is_ours(self, entity: str, context: str) -> bool:
        """A change can overtake the reply that names its context."""
        calls = self._calls.copy()
        wait([reply for _, reply in calls], _REPLY_SECONDS)
        return any(_context_in(reply) == context if reply.done() else light == entity for light, reply in calls)


def _context_in(reply: Future[Any]) -> object:
    return None if reply.cancelled() or reply.exception() else reply.result()["context"]["id"]


def _report(light: str, reply: Future[Any]) -> None:
    if not reply.cancelled() and (error := reply.exception()):
        log.warning("Home Assistant did not switch %s: %s", light, error)
