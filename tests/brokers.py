"""A real mosquitto on loopback, and a client that watches it."""

import getpass
import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client

PROGRAM = shutil.which("mosquitto", path=os.environ["PATH"] + os.pathsep + "/usr/sbin")


def wait_for(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return value


class Mosquitto:
    """It keeps its port, sessions and retained messages over `stop` and `start`. `settings` are lines of its file."""

    def __init__(self, folder, *settings, login=None):
        if not PROGRAM:
            pytest.skip("mosquitto is not installed")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.address, self._login, self._clients = f"mqtt://127.0.0.1:{self.port}", login, []
        self._file, self._own = folder / "mosquitto.conf", None
        lines = [f"user {getpass.getuser()}", "persistence true", f"persistence_location {folder}/"]
        lines += [f"listener {self.port} 127.0.0.1", f"allow_anonymous {str(not login).lower()}", *settings]
        if login:
            subprocess.run(["mosquitto_passwd", "-c", "-b", folder / "users", *login], check=True)
            lines.append(f"password_file {folder}/users")
        self._file.write_text("\n".join(lines) + "\n")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._process = subprocess.Popen([PROGRAM, "-c", self._file], stderr=subprocess.DEVNULL)
        wait_for(self._is_listening)

    def stop(self):
        for client in self._clients:
            client.disconnect()
            client.loop_stop()
        self._clients, self._own = [], None
        self._process.terminate()
        self._process.wait()

    def publish(self, topic, payload, retain=False):
        """It returns when the broker has the message."""
        self._own = self._own or self.client()
        self._own.publish(topic, payload, 1, retain).wait_for_publish(60)

    def watch(self, topic="#"):
        """A list that grows by (topic, payload, retain flag) for each message, until the broker stops."""
        seen, subscribed, client = [], [], self.client()
        client.on_message = lambda _, __, own: seen.append((own.topic, own.payload.decode(), bool(own.retain)))
        client.on_subscribe = lambda *answer: subscribed.append(True)
        client.subscribe(topic)
        wait_for(lambda: subscribed)
        return seen

    def client(self, **settings):
        client = Client(CallbackAPIVersion.VERSION2, **settings)
        if self._login:
            client.username_pw_set(*self._login)
        client.connect("127.0.0.1", self.port)
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.loop_start()
        self._clients.append(client)
        wait_for(client.is_connected)
        return client

    def _is_listening(self):
        assert self._process.poll() is None, "mosquitto has ended"
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
