"""Results for Home Assistant, by MQTT discovery."""

from datetime import timedelta
from typing import Annotated

import numpy as np
from pydantic import Field

from hearthflow.engine.batch import EMPTY, Batch
from hearthflow.engine.engine import Step
from hearthflow.engine.event import Event
from hearthflow.engine.parameters import validated
from hearthflow.engine.times import BEFORE_ALL
from hearthflow.live.mqtt.broker import Broker
from hearthflow.live.mqtt.entities import Entities
from hearthflow.live.mqtt.publisher import Publisher
from hearthflow.live.mqtt.results import UNKNOWN, Result, look_by_name, result_of
from hearthflow.live.ports import Host, Position
from hearthflow.operators.lights import HORIZON, SUGGEST, TURN_ON
from hearthflow.operators.occupancy import CHANCE, OCCUPIED
from hearthflow.operators.switching import PAUSE

_FEW = 100  # Up to so many results cost less to offer than to thin.
# These are rare, and an automation needs its entity before the first of them.
_COMPANIONS = {TURN_ON: SUGGEST, CHANCE: OCCUPIED}


class _Settings:
    every: Annotated[timedelta, Field(ge=timedelta(0), le=timedelta(days=1))]


class MqttSink:
    """Shows every result and feature as an entity, and offers a pause switch.

    A path in the address names this instance, for several on one broker. A drifting number is sent once in `every`.
    Its position holds the latest values, since many results are emitted only when they change.
    """

    def __init__(self, broker: Broker | str, *, every: timedelta | str = "30s", prefix: str = "homeassistant") -> None:
        broker = Broker(broker) if isinstance(broker, str) else broker
        self._every: timedelta = validated(_Settings, {"every": every}, "MqttSink")["every"]
        self.name = f"{broker}/{broker.path}".rstrip("/")
        self._broker, self._entities = broker, Entities(broker.path.strip("/"), prefix)

    def open(self, position: Position, host: Host) -> None:
        is_paused = False if host.home.sensors.find(PAUSE, -1) < 0 else None  # It was set on another broker.
        position = position or {"paused": is_paused, "results": {}, "expiries": {}, "has_worked": False}
        self._home, self._is_paused = host.home, position["paused"]
        self._results = {name: Result(*own) for name, own in position["results"].items()}
        self._expiries: dict[str, int] = dict(position["expiries"])
        every, has_worked = self._every.total_seconds(), position["has_worked"]
        self._publisher = Publisher(self._broker, self._entities, every, host.inlet, has_worked)
        self._publisher.show(list(self._results.items()), self._is_paused, is_live=False)
        self.write(Step(EMPTY, host.latest(), BEFORE_ALL), is_live=False)  # From a replay, or a run without this sink.

    def write(self, step: Step, is_live: bool) -> None:
        changes: list[tuple[str, Result]] = []
        outputs = step.outputs
        if len(outputs) > (_FEW if is_live else 1):
            outputs = self._thinned(outputs, is_live)
        for event in self._home.events(outputs) if len(outputs) else ():
            if event.kind in ("result", "feature") and event.vector is None:
                self._note(event, step.clock, is_live, changes)
        for name in [name for name, expiry in self._expiries.items() if expiry < step.clock]:
            del self._expiries[name]
            self._results[name] = self._results[name]._replace(payload=UNKNOWN, value=None)
            changes.append((name, self._results[name]))
        if (pause := self._home.sensors.find(PAUSE, -1)) >= 0:
            for value in step.inputs.value[step.inputs.sensor == pause].tolist():
                self._is_paused = value > 0
        self._publisher.show(changes, self._is_paused, is_live)

    def position(self) -> Position:
        return {
            "paused": self._is_paused,
            "results": dict(self._results),
            "expiries": dict(self._expiries),
            "has_worked": self._publisher.has_worked,
        }

    def close(self) -> None:
        self._publisher.close()

    def _thinned(self, outputs: Batch, is_live: bool) -> Batch:
        """Of history only each result's last value matters, and of a live burst only each chance's."""
        codes, from_end = np.unique(outputs.sensor[::-1], return_index=True)
        chances = [code for code in codes.tolist() if look_by_name(self._home.sensors.names[code]) == "share"]
        is_kept = ~np.isin(outputs.sensor, chances if is_live else codes)
        is_kept[len(outputs) - 1 - from_end] = True
        return outputs.take(is_kept)

    def _note(self, event: Event, clock: int, is_live: bool, changes: list[tuple[str, Result]]) -> None:
        name = event.sensor
        if (result := result_of(event, self._results.get(name))) is None:
            return
        if result.look == "suggestion":
            self._results[name] = Result("suggestion")
            is_fresh = is_live and clock - event.micros < HORIZON
            changes.append((name, result if is_fresh else self._results[name]))
            return
        self._results[name] = result
        changes.append((name, result))
        subject, _, suffix = name.rpartition("/")
        if f"/{suffix}" == TURN_ON:
            self._expiries[name] = event.micros + HORIZON
        companion = subject + _COMPANIONS.get(f"/{suffix}", f"/{suffix}")
        is_new = companion not in self._results and self._home.sensors.find(companion, -1) >= 0
        if is_new and (look := look_by_name(companion)):
            self._results[companion] = Result(look)
            changes.append((companion, self._results[companion]))
