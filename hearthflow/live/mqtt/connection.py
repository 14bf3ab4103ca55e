"""One connection to a broker. Each has a client of its own, so nothing that waited on one is sent on the next."""

import selectors
import socket
import ssl
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from paho.mqtt.client import Client, ConnectFlags
from paho.mqtt.enums import MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from hearthflow.decoders.own import OWN
from hearthflow.live.mqtt.broker import Broker
from hearthflow.live.mqtt.client import LeanClient, Message

MOST_AT_ONCE = 2000
_KEEPALIVE_SECONDS = 30
_ANSWER_SECONDS = 10
_LEAVING_SECONDS = 1
_SESSION_SECONDS = 7 * 24 * 3600
_IN_FLIGHT = 20_000  # Brokers' own default of about 20 would allow only so many for each write to the archive.
_BAD_LOGIN = ("Bad user name or password", "Not authorized")


class RefusedError(ConnectionError):
    """Trying again is unlikely to help. The text is a whole message."""


class OldBrokerError(ConnectionError):
    """The broker does not speak MQTT 5."""


class Terms(NamedTuple):
    """With a `session`, the broker keeps messages while we are away. `will` is a topic and its retained payload."""

    topics: list[str]
    session: str = ""
    will: tuple[str, str] | None = None


class Connection:
    """Only `soon` and `wake` may be called from another thread. A lost connection raises ConnectionError."""

    def __init__(self, broker: Broker, terms: Terms, version: MQTTProtocolVersion) -> None:
        self._broker, self._terms = broker, terms
        self._jobs: deque[Callable[[], object]] = deque()
        self._answer: ReasonCode | None = None
        self._granted: list[ReasonCode] = []
        self._bell, self._ringer = socket.socketpair()
        self._ringer.setblocking(False)
        self.client = LeanClient(terms.session, version)

    def open(self, stopping: Callable[[], bool]) -> None:
        client, broker, terms = self.client, self._broker, self._terms
        client.on_connect = self._on_connect
        client.on_subscribe = lambda _client, _data, _mid, codes, _properties: self._granted.extend(codes)
        if broker.user:
            client.username_pw_set(broker.user, broker.password or None)  # type: ignore[arg-type]
        if broker.tls:
            client.tls_set_context(broker.tls)
        if terms.will:
            client.will_set(*terms.will, qos=1, retain=True)
        try:
            client.connect(broker.host, broker.port, _KEEPALIVE_SECONDS, **self._session())
        except ssl.SSLCertVerificationError as error:
            raise RefusedError(
                f"The certificate of {broker} is not trusted: {error.verify_message.rstrip('.')}. "
                "If the broker has its own authority, give that with --mqtt-ca."
            ) from None
        self._socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._await_subscription(stopping)

    def receive(self, wait: float) -> list[Message]:
        """Do the jobs that wait, and return the messages that have come, if need be after `wait` seconds."""
        self._turn(0 if self.client.messages else wait)
        messages, self.client.messages = self.client.messages, []
        return messages

    @property
    def descriptors(self) -> tuple[int, int]:
        """`receive` has work when one of these can be read, when there is hidden news, and every few seconds."""
        return self._socket().fileno(), self._bell.fileno()

    @property
    def has_hidden_news(self) -> bool:
        """Bytes that have been read already, or the connection's end."""
        return self.client.unread > 0 or self.client.socket() is None

    def soon(self, job: Callable[[], object]) -> None:
        """Have the connection's own thread do this, unless the connection ends first."""
        self._jobs.append(job)
        self.wake()

    def wake(self) -> None:
        """Cut the wait in `receive` short."""
        with suppress(OSError):  # It is ringing already, or closed.
            self._ringer.send(b"!")

    def leave(self) -> None:
        """End in good order. A socket that is closed with bytes unread may lose what it has just sent."""
        deadline, answers = time.monotonic() + _LEAVING_SECONDS, list[object]()
        self._turn(0)
        # The answer to this shows that the broker has read everything before it.
        self.client.on_unsubscribe = lambda *answer: answers.append(answer)
        self.client.unsubscribe(f"{OWN}/nothing")
        while not answers and time.monotonic() < deadline:
            self._turn(0.1)
        self.client.disconnect()

    def close(self) -> None:
        """Without `leave`, the broker publishes the will."""
        for own in self.client.socket(), self._bell, self._ringer:
            if own is not None:
                own.close()

    def _session(self) -> dict[str, Any]:
        if not (self.client.is_v5 and self._terms.session):
            return {}
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.SessionExpiryInterval, properties.ReceiveMaximum = _SESSION_SECONDS, _IN_FLIGHT
        return {"clean_start": False, "properties": properties}

    def _on_connect(self, client: Client, _: Any, flags: ConnectFlags, answer: ReasonCode, properties: Any) -> None:
        self._answer = answer
        if not answer.is_failure:
            qos = 1 if self._terms.session else 0
            options = SubscribeOptions(qos, noLocal=bool(qos)) if self.client.is_v5 else qos  # A feed wants no echo.
            client.subscribe([(topic, options) for topic in self._terms.topics])  # type: ignore[arg-type]

    def _await_subscription(self, stopping: Callable[[], bool]) -> None:
        deadline, heard = time.monotonic() + _ANSWER_SECONDS, 0
        try:
            while not self._granted:
                if stopping() or time.monotonic() > deadline:
                    raise ConnectionError("it does not answer")
                self._turn(0.1)
                if len(self.client.messages) > heard:  # What the broker has kept comes first, and may be a lot.
                    deadline, heard = time.monotonic() + _ANSWER_SECONDS, len(self.client.messages)
        except ConnectionError as error:
            raise self._explained(error) from None
        for topic, code in zip(self._terms.topics, self._granted, strict=False):
            if code.is_failure and self._terms.session:
                raise RefusedError(f"{self._broker} refused the subscription to {topic!r}: {code}.")

    def _explained(self, error: ConnectionError) -> ConnectionError:
        if self._answer is None:
            return ConnectionError(f"{error}. If this port is for TLS, use mqtts://" if not self._broker.tls else error)
        if str(self._answer) in _BAD_LOGIN:
            return RefusedError(self._broker.refusal())
        if str(self._answer) == "Unsupported protocol version" and self.client.is_v5:
            return OldBrokerError()
        return ConnectionError(f"it answered {str(self._answer)!r}") if self._answer.is_failure else error

    def _turn(self, wait: float) -> None:
        client, own = self.client, self._socket()
        with selectors.PollSelector() as selector:  # `select` takes no descriptor above 1,023.
            selector.register(own, selectors.EVENT_READ | selectors.EVENT_WRITE * client.want_write())
            selector.register(self._bell, selectors.EVENT_READ)
            ready = {key.fileobj: events for key, events in selector.select(0 if client.unread else wait)}
        if self._bell in ready:
            self._bell.recv(1 << 16)
        for _job in range(len(self._jobs)):
            self._jobs.popleft()()
        if ready.get(own, 0) & selectors.EVENT_WRITE:
            client.loop_write()
        if ready.get(own, 0) & selectors.EVENT_READ or client.unread:
            self._read(own)
        client.loop_misc()
        if not self.client.messages:  # What came before the end is handed over first.
            self._socket()

    def _read(self, own: socket.socket) -> None:
        for _ in range(MOST_AT_ONCE):
            before = len(self.client.messages)
            if self.client.loop_read() or len(self.client.messages) == before:
                break
        # A broker holds a small message back until TCP has acknowledged the last one, which can take 40 ms.
        if hasattr(socket, "TCP_QUICKACK") and self.client.socket():
            own.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

    def _socket(self) -> socket.socket:
        own = self.client.socket()
        if not isinstance(own, socket.socket):
            raise ConnectionError("the connection was closed")
        return own
