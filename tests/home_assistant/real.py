"""Starts the real Home Assistant, and does in it what people and devices would."""

import json
import socket
import subprocess
import threading
import urllib.request
from contextlib import suppress
from pathlib import Path

from websockets.sync.client import connect

from support import ROOT

INSTALLED = ROOT / ".home-assistant"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


class RealHomeAssistant:
    def __init__(self, folder, broker_port):
        self.folder, self.port, self._broker_port = folder, free_port(), broker_port
        self.address, self.database = f"ha://127.0.0.1:{self.port}", folder / "home-assistant_v2.db"
        self._process = None

    def start(self):
        command = [INSTALLED / "bin/python", "-I", Path(__file__).with_name("serve.py"), self.folder]
        with (self.folder / "errors.txt").open("w") as errors:
            self._process = subprocess.Popen(
                [*command, str(self.port), str(self._broker_port)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
            )
        line = self._process.stdout.readline()
        assert line, (self.folder / "errors.txt").read_text()
        self.tokens = json.loads(line)

    def stop(self):
        with self._process as process:
            try:
                process.communicate(timeout=120)
            finally:
                process.kill()

    def ask(self, command, **fields):
        with connect(f"ws://127.0.0.1:{self.port}/api/websocket", proxy=None, open_timeout=60) as websocket:
            websocket.recv()
            websocket.send(json.dumps({"type": "auth", "access_token": self.tokens["admin"]}))
            websocket.recv()
            websocket.send(json.dumps({"id": 1, "type": command, **fields}))
            reply = json.loads(websocket.recv(60))
        assert reply["success"], reply
        return reply["result"]

    def turn(self, entity, state):
        self.ask("call_service", domain=entity.split(".")[0], service=f"turn_{state}", target={"entity_id": entity})

    def set(self, entity, state, **attributes):
        request = urllib.request.Request(
            f"http://127.0.0.1:{self.port}/api/states/{entity}",
            json.dumps({"state": state, "attributes": attributes}).encode(),
            {"Authorization": f"Bearer {self.tokens['admin']}"},
        )
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60).close()

    def states(self):
        return {state["entity_id"]: state["state"] for state in self.ask("get_states")}


class Cable:
    """A way to a port that can be pulled out."""

    def __init__(self, port):
        self._port, self._ends, self.is_plugged = port, [], True
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"ha://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def pull(self):
        self.is_plugged = False
        while self._ends:
            _close(self._ends.pop())

    def close(self):
        _close(self._listener)
        self.pull()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                if not self.is_plugged:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", self._port))
                self._ends += near, far
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=_carry, args=ends, daemon=True).start()


def _carry(source, target):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


def _close(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()
