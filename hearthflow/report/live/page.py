"""The server, and its two ways to follow a stream."""

import threading
import time
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Self

import uvicorn

from hearthflow.decoders.readings import Sender
from hearthflow.engine.batch import EMPTY, Origin
from hearthflow.engine.engine import Engine, Step
from hearthflow.errors import some_of
from hearthflow.live.ports import FeedHealth, Host, Position, Reading, Sink
from hearthflow.live.summary import Counts
from hearthflow.replay.log import Log
from hearthflow.replay.pacing import Playback
from hearthflow.replay.replay import Onlooker, Replay
from hearthflow.report.live.board import Board, Source
from hearthflow.report.live.door import door_at
from hearthflow.report.live.guard import Guard
from hearthflow.report.live.routes import Routes


class LivePage:
    """Serves the page at `url` while its `with` block lasts. Give its `sink` to a run, or its `onlooker` to a replay.

    `address` is `PORT`, `HOST` or `HOST:PORT`; port 0 is any free one. A host other than loopback needs a token,
    which is read from `token_file` or else from HEARTHFLOW_UI_TOKEN.
    """

    def __init__(
        self,
        address: str | int | None = None,
        *,
        token_file: str | PathLike[str] | None = None,
        title: str = "Your home",
    ) -> None:
        self._door, self._title = door_at(address, token_file), title
        self._board: Board | None = None
        self.has_token = self._door.token is not None

    def __enter__(self) -> Self:
        app = Guard(Routes(self._title, lambda: self._board).app, self._door)
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        self._socket, self._server = self._door.listen(), uvicorn.Server(config)
        self.url = self._door.url(self._socket.getsockname()[1])
        self._thread = threading.Thread(
            target=self._server.run, args=([self._socket],), name="hearthflow page", daemon=True
        )
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.should_exit = True
        self._thread.join()
        self._socket.close()

    def sink(self) -> Sink:
        return _Sink(self._show)

    def onlooker(self, replay: Replay) -> Onlooker:
        return _Onlooker(self._show, replay.playback)

    def _show(self, board: Board) -> None:
        self._board = board


class _Sink:
    name = "page"

    def __init__(self, show: Callable[[Board], None]) -> None:
        self._show = show

    def open(self, position: Position, host: Host) -> None:
        def send(sender: Sender, value: float) -> None:
            host.inlet.put([Reading(sender, value, origin=Origin.PERSON)])

        self._board = Board(host.engine, Source(host.health, send), position, host.latest())
        self._show(self._board)

    def write(self, step: Step, is_live: bool) -> None:
        self._board.watch(step, is_live)

    def position(self) -> Position:
        return self._board.position()

    def close(self) -> None:
        """The page shows the last state until its block ends."""


class _Onlooker:
    """The logs are the page's one feed, which is catching up while the replay runs at full speed."""

    def __init__(self, show: Callable[[Board], None], playback: Playback) -> None:
        self._show, self._playback = show, playback
        self._last_heard: float | None = None

    def open(self, log: Log, engine: Engine) -> None:
        self._name, self._rejected = some_of([Path(name).name for name in log.formats]), log.rejects.count
        self._counts = Counts(engine.home)
        self._board = Board(engine, Source(self._health, self._playback.send, self._playback), None, EMPTY)
        self._show(self._board)

    def watch(self, step: Step) -> None:
        self._board.watch(step, is_live=step.clock >= self._playback.paced_from)
        self._counts.count(step)
        if len(step.inputs):
            self._last_heard = time.time()

    def finish(self) -> None:
        """The page shows the last state until its block ends."""

    def _health(self) -> list[FeedHealth]:
        is_paced, counts = self._board.clock >= self._playback.paced_from, (self._counts.events_in, self._rejected, 0)
        health = FeedHealth(self._name, "live" if is_paced else "catching up", "", *counts, self._last_heard)
        return [health._replace(status="ended") if self._playback.has_ended else health]
