"""Captures that a real mosquitto_sub makes from a real broker, on loopback."""

import os
import shutil
import socket
import subprocess
import time
from datetime import UTC, datetime, timedelta

import pytest

from support import read

BROKER = shutil.which("mosquitto", path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
pytestmark = pytest.mark.skipif(not (BROKER and shutil.which("mosquitto_sub")), reason="mosquitto is not installed")


@pytest.fixture(scope="module")
def address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = ["-h", "127.0.0.1", "-p", str(free.getsockname()[1])]
    # With no configuration file, it listens on loopback only.
    with subprocess.Popen([BROKER, *address[2:]], stderr=subprocess.DEVNULL) as broker:
        try:
            publish = [
                "mosquitto_pub",
                *address,
                "-q",
                "1",
                "-r",
                "-t",
                "zigbee2mqtt/Front door",
                "-m",
                '{"contact": false}',
            ]
            for _ in range(100):
                if subprocess.run(publish, check=False, capture_output=True).returncode == 0:
                    break
                time.sleep(0.1)
            yield address
        finally:
            broker.terminate()


@pytest.mark.parametrize(
    ("form", "origin"),
    [
        ("%j", "SNAPSHOT"),
        ("%J", "SNAPSHOT"),
        ("%U %r %t %p", "SNAPSHOT"),
        ("%I %t %p", "DEVICE"),
        ("@F @T %t %p", "DEVICE"),
    ],
)
def test_a_capture_is_read(address, write, form, origin):
    command = ["mosquitto_sub", *address, "-t", "#", "-C", "1", "-W", "10", "-F", form]
    printed = subprocess.check_output(command, env=os.environ | {"TZ": "IST-5:30"})
    (event,) = read(write(printed), tz="Asia/Kolkata").events()
    assert (event.sensor, event.message, event.origin.name) == ("zigbee2mqtt/Front door/contact", "open", origin)
    assert abs(event.time - datetime.now(UTC)) < timedelta(hours=1)
