"""Captures that a real mosquitto_sub makes from a real broker, on loopback."""

import os
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from brokers import Mosquitto
from support import read

pytestmark = pytest.mark.skipif(not shutil.which("mosquitto_sub"), reason="mosquitto is not installed")


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with Mosquitto(tmp_path_factory.mktemp("mosquitto")) as broker:
        broker.publish("zigbee2mqtt/Front door", '{"contact": false}', retain=True)
        yield ["-h", "127.0.0.1", "-p", str(broker.port)]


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
