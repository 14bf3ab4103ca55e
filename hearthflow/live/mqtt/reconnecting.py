"""Keeps a connection up."""

import threading
from collections.abc import Callable
from contextlib import closing

from paho.mqtt.enums import MQTTProtocolVersion

from hearthflow.errors import SettingError
from hearthflow.live.mqtt.broker import Broker
from hearthflow.live.mqtt.connection import Connection, OldBrokerError, RefusedError, Terms

_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 10.0


class Dialler:
    """`down` hears each new cause of an outage once.

    A refusal is an error only until the login `has_worked`, in this run or an earlier one: a broker that asks
    Home Assistant about its users refuses everybody while that starts, as after a power cut.
    """

    def __init__(
        self, broker: Broker, terms: Terms, stopping: threading.Event, down: Callable[[str], None], has_worked: bool
    ) -> None:
        self._broker, self._terms, self._stopping, self._down = broker, terms, stopping, down
        self._version, self._has_worked = MQTTProtocolVersion.MQTTv5, has_worked
        self._pause, self._told = _FIRST_PAUSE, ""

    def stay_connected(self, serve: Callable[[Connection], None]) -> None:
        """`serve` each connection until `stopping`."""
        while not self._stopping.is_set():
            try:
                with closing(self.connect()) as connection:
                    serve(connection)
                    connection.leave()
            except OSError as error:
                self._stopping.wait(self.pause_after(error))

    def connect(self) -> Connection:
        connection = Connection(self._broker, self._terms, self._version)
        try:
            connection.open(self._stopping.is_set)
        except BaseException:
            connection.close()
            raise
        self._pause, self._told, self._has_worked = _FIRST_PAUSE, "", True
        return connection

    def pause_after(self, error: OSError) -> float:
        """The seconds until the next try."""
        if isinstance(error, OldBrokerError):
            self._version = MQTTProtocolVersion.MQTTv311
            return 0
        if isinstance(error, RefusedError) and not self._has_worked:
            raise SettingError(str(error)) from None
        cause = (error.strerror or str(error)).rstrip(".")
        if cause != self._told and not self._stopping.is_set():
            self._told = cause
            self._down(cause)
        pause, self._pause = self._pause, min(2 * self._pause, _LONGEST_PAUSE)
        return pause
