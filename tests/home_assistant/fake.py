"""A stand-in for Home Assistant's WebSocket API, for what the real one cannot be made to do on cue.

Times are times of day on 2024-01-01, in UTC.
"""

import json
import threading
from contextlib import suppress
from datetime import datetime
from itertools import count

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

TOKEN = "a-secret-token"


class FakeHomeAssistant:
    """`before` maps a command to what happens just before it is answered."""

    def __init__(self, **serving):
        self.states, self.rows, self.entities, self.devices, self.commands = {}, [], [], [], []
        self.before, self.refused, self.unrecorded = {}, set(), set()
        self.logins, self.config = 0, {"time_zone": "UTC", "state": "RUNNING"}
        self._subscriptions, self._contexts, self._websocket = {}, count(), None
        self._server = serve(self._serve, "127.0.0.1", 0, **serving)
        self.port = self._server.socket.getsockname()[1]
        self.address = f"ha://127.0.0.1:{self.port}"
        self._thread = threading.Thread(target=self._server.serve_forever, daemon=True)
        self._thread.start()
        self.set("00:00", "zone.home", "0")

    def close(self):
        self._server.shutdown()
        self._thread.join()

    def hang_up(self):
        self._subscriptions = {}
        self._websocket.close()

    def set(self, clock, entity, value, context=None, user=None, parent=None, **attributes):
        old, time = self.states.get(entity), _iso(clock)
        context = {"id": context or f"fresh-{next(self._contexts)}", "user_id": user, "parent_id": parent}
        changed = old["last_changed"] if old and old["state"] == value else time
        new = {"entity_id": entity, "state": value, "attributes": attributes, "context": context}
        self.states[entity] = new = new | {"last_changed": changed, "last_updated": time}
        if changed == time and entity not in self.unrecorded:
            self.rows.append((entity, {"s": value, "a": attributes, "lu": _seconds(time)}))
        self.fire(clock, "state_changed", context["id"], entity_id=entity, old_state=old, new_state=new)

    def remove(self, clock, entity):
        self.fire(clock, "state_changed", entity_id=entity, old_state=self.states.pop(entity), new_state=None)

    def register(self, entity, **fields):
        self.entities.append({"id": str(len(self.entities)), "entity_id": entity, **fields})

    def rename(self, clock, old, new):
        """As in the real one, the entity hears of it before any client does."""
        next(entry for entry in self.entities if entry["entity_id"] == old)["entity_id"] = new
        self.rows = [(new if entity == old else entity, row) for entity, row in self.rows]
        value = self.states[old]["state"]
        self.remove(clock, old)
        self.set(clock, new, value)
        self.fire(clock, "entity_registry_updated", entity_id=new, old_entity_id=old, changes={"entity_id": old})

    def fire(self, clock, event_type, context="", **data):
        if subscription := self._subscriptions.get(event_type):
            event = {"event_type": event_type, "time_fired": _iso(clock), "context": {"id": context}, "data": data}
            self.send({"id": subscription, "type": "event", "event": event})

    def send(self, message):
        with suppress(ConnectionClosed):
            self._websocket.send(json.dumps(message))

    def asked(self, command):
        return [own for own in self.commands if own["type"] == command]

    def _serve(self, websocket):
        self._websocket, self._subscriptions, self.path = websocket, {}, websocket.request.path
        with suppress(ConnectionClosed):
            self.send({"type": "auth_required"})
            token = json.loads(websocket.recv())["access_token"]
            self.logins += 1
            self.send({"type": "auth_ok" if token == TOKEN else "auth_invalid"})
            for frame in websocket if token == TOKEN else ():
                self._answer(json.loads(frame))

    def _answer(self, command):
        self.commands.append(command)
        kind, reply = command["type"], {"id": command["id"], "type": "result"}
        self.before.pop(kind, lambda: None)()
        answers = {
            "get_config": lambda: self.config,
            "get_states": lambda: list(self.states.values()),
            "config/entity_registry/list": lambda: self.entities,
            "config/device_registry/list": lambda: self.devices,
            "subscribe_events": lambda: self._subscriptions.update({command["event_type"]: command["id"]}),
            "history/history_during_period": lambda: self._history(command),
            "call_service": lambda: {"context": {"id": "our-call"}},
        }
        if kind in answers and kind not in self.refused:
            self.send(reply | {"success": True, "result": answers[kind]()})
        else:
            self.send(reply | {"success": False, "error": {"code": "unknown_command", "message": "Unknown command."}})

    def _history(self, command):
        start, end, found = _seconds(command["start_time"]), _seconds(command["end_time"]), {}
        for entity, row in self.rows:
            if entity in command["entity_ids"]:
                if start < row["lu"] < end:
                    found.setdefault(entity, []).append(row)
                elif row["lu"] < start and command["include_start_time_state"]:
                    found[entity] = [row | {"lu": start}]
        return found


def _iso(clock):
    return f"2024-01-01T{clock}+00:00"


def _seconds(iso):
    return datetime.fromisoformat(iso).timestamp()
