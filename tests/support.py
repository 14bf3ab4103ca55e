import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import hearthflow as hf
from hearthflow.cli import main

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the real logs are not in ../shared")
COMMAND = [sys.executable, "-m", "hearthflow"]


def read(*logs, **settings):
    """A replay that changes nothing."""
    return hf.Replay(*logs, **settings).run(hf.Pipeline())


def rows(result):
    return [(e.time.isoformat(), e.sensor, e.value if e.has_value else None) for e in result.events()]


def run(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **options)


def invoke(command, *arguments, **options):
    """A command in this process, which is much quicker than `run`. Errors are raised."""
    return CliRunner().invoke(main.commands[command], [*map(str, arguments)], catch_exceptions=False, **options)


def capture(*messages):
    """What `mosquitto_sub -F %j` prints for (time of day, topic, payload), and perhaps the retain flag."""
    return "".join(
        json.dumps({"tst": f"2024-01-01T{clock}Z+0000", "topic": topic, "retain": sum(flag), "payload": payload}) + "\n"
        for clock, topic, payload, *flag in messages
    )
