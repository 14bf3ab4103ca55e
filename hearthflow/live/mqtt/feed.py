"""A broker's messages as a feed."""

import math
import secrets
import time
import zlib
from functools import partial
from pathlib import Path

from hearthflow.decoders.own import OWN
from hearthflow.errors import SettingError
from hearthflow.live.mqtt.broker import Broker
from hearthflow.live.mqtt.client import Message
from hearthflow.live.mqtt.connection import MOST_AT_ONCE, Connection, Terms
from hearthflow.live.mqtt.decoding import Decoding
from hearthflow.live.mqtt.mapping import read_mapping
from hearthflow.live.mqtt.reconnecting import Dialler
from hearthflow.live.mqtt.topics import pattern_of
from hearthflow.live.ports import Inlet, Position

_QUIET_SECONDS = 0.1  # MQTT does not mark the end of what a broker has kept, so a pause must.
_LONGEST_BACKLOG_SECONDS = 3
_LARGEST_BACKLOG = 20 * MOST_AT_ONCE
_COMMAND_SECONDS = 2
_LONGEST_ABSENCE_MINUTES = 10  # What was kept for longer says nothing of the time at which it arrives.


class MqttFeed:
    """Reads the address's topic and all below it. `mapping` is a TOML file of `[[topic]]` tables.

    With a `prefix`, it reads and writes only below that topic, and knows each topic without it.

    Its position is its session's name at the broker, a mark of the last acknowledged message, and the minute since
    1970 in which it was last live, or 0.
    """

    def __init__(self, broker: Broker | str, mapping: str | Path | None = None, *, prefix: str | None = None) -> None:
        self.broker = Broker(broker) if isinstance(broker, str) else broker
        self._prefix = f"{prefix.rstrip('/')}/" if prefix else ""
        if "#" in self._prefix or "+" in self._prefix:
            raise SettingError(f"{prefix!r} is no topic prefix. Write one like homes/12.")
        path = self._prefix + self.broker.path
        self._topic = path if "#" in path or "+" in path else f"{path.rstrip('/')}/#" if path else "#"
        pattern_of(self._topic)
        self.name = f"{self.broker}/{self._topic}"
        self._decoding = Decoding(read_mapping(mapping) if mapping else [])
        self._connection: Connection | None = None
        self._session, self._mark, self._minute = "", 0, 0
        self.connections = self._put = self._acknowledged = 0

    def read(self, position: Position, inlet: Inlet) -> None:
        self.dialler(position, inlet).stay_connected(partial(self._serve, inlet))

    def dialler(self, position: Position, inlet: Inlet) -> Dialler:
        """In place of `read`, for whoever has no thread to spare: `catch_up` on each connection, and `follow` it."""
        # 23 letters and digits are what every broker must take.
        self._session, self._mark, self._minute = position or (OWN + secrets.token_hex(6), 0, 0)
        if position is None:
            inlet.put([], self._position())
        terms = Terms([self._topic], self._session)
        return Dialler(self.broker, terms, inlet.stopping, inlet.down, self._minute > 0)

    def switch(self, light: str, on: bool) -> bool:
        if command := self._decoding.commands.command(light, on):
            self.publish(*command, within=_COMMAND_SECONDS)
        return command is not None

    def publish(self, topic: str, payload: str, *, retain: bool = False, within: float = math.inf) -> None:
        """At QoS 0, neither we nor the broker keep it for a device that is away. `within` is in seconds."""
        deadline, topic = time.monotonic() + within, self._prefix + topic
        if connection := self._connection:
            connection.soon(
                lambda: time.monotonic() < deadline and connection.client.publish(topic, payload, 0, retain)
            )

    def follow(self, inlet: Inlet, connection: Connection, wait: float) -> None:
        messages, self._minute = connection.receive(wait), _minute()
        self._hand_over(messages, inlet, connection)

    def sign_off(self, inlet: Inlet) -> None:
        inlet.put([], self._position())

    def catch_up(self, inlet: Inlet, connection: Connection) -> None:
        self._connection, self.connections = connection, self.connections + 1
        deadline = time.monotonic() + _LONGEST_BACKLOG_SECONDS
        is_stale = 0 < self._minute < _minute() - _LONGEST_ABSENCE_MINUTES
        while not inlet.stopping.is_set():
            # A broker may hold more back until what it has sent is acknowledged.
            is_settled = self._acknowledged == self._put
            backlog = _until_quiet(connection, deadline)
            self._hand_over(backlog, inlet, connection, self._archived_among(backlog), is_stale)
            if is_settled and not any(message.number for message in backlog):
                break
            if time.monotonic() > deadline:
                break
        if not inlet.stopping.is_set():
            self._minute = _minute()
            inlet.put([], self._position())
            inlet.caught_up()

    def _serve(self, inlet: Inlet, connection: Connection) -> None:
        self.catch_up(inlet, connection)
        while not inlet.stopping.is_set():
            self.follow(inlet, connection, 0.25)
        self.sign_off(inlet)

    def _archived_among(self, messages: list[Message]) -> int:
        """A broker begins by repeating, in order, all that it has no acknowledgement of."""
        return next((count for count, own in enumerate(messages, 1) if own.is_repeated and _mark(own) == self._mark), 0)

    def _hand_over(
        self, messages: list[Message], inlet: Inlet, connection: Connection, archived: int = 0, is_stale: bool = False
    ) -> None:
        new = [message for message in messages[:archived] if not message.is_repeated] + messages[archived:]
        if prefix := self._prefix:
            new = [own._replace(topic=own.topic.removeprefix(prefix)) for own in new if own.topic.startswith(prefix)]
        readings = self._decoding.readings(new, inlet, is_stale)
        owed = [message for message in messages if message.number]
        if owed:
            self._mark, self._put = _mark(owed[-1]), self._put + 1
            acknowledge = partial(self._acknowledge, connection, [message.number for message in owed], self._put)
            inlet.put(readings, self._position(), acknowledge)
        elif readings:
            inlet.put(readings)

    def _position(self) -> Position:
        return [self._session, self._mark, self._minute]

    def _acknowledge(self, connection: Connection, numbers: list[int], put: int) -> None:
        connection.soon(partial(connection.client.acknowledge, numbers))
        self._acknowledged = put


def _until_quiet(connection: Connection, deadline: float) -> list[Message]:
    messages, now = list[Message](), time.monotonic()
    quiet = now + _QUIET_SECONDS
    while now < quiet and len(messages) < _LARGEST_BACKLOG:
        try:
            more = connection.receive(quiet - now)
        except ConnectionError:
            if not messages:
                raise
            break  # The next call fails again, once these are handed over.
        now = time.monotonic()
        messages += more
        if more and now < deadline:
            quiet = now + _QUIET_SECONDS
    return messages


def _minute() -> int:
    return int(time.time() // 60)


def _mark(message: Message) -> int:
    return zlib.crc32(f"{message.number} {message.topic} ".encode() + message.payload)
