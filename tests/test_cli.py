import contextlib
import json
import os
import pty
import signal
import subprocess
import sys

import pytest

from commands import invoke
from support import COMMAND, run

LOG = "2024-01-01 10:00 L001 OFF\n2024-01-01 10:01 M001 ONc\n2024-01-01 10:02 L001 ON\n2024-01-01 10:03 L001 ON\n"


def test_json_is_alone_on_standard_output(write):
    chatty = write("import hearthflow as hf\nclass Say(hf.Operator):\n def on_event(self, e, ctx): print(e)", "say.py")
    done = run("replay", write(LOG), "--json", "--pipeline", f"{chatty}:Say")
    summary = json.loads(done.stdout)
    assert [summary[key] for key in ("events_in", "events_out", "rejected", "turn_ons")] == [3, 0, 1, {"L001": 1}]
    assert "log.txt:2: 'ONc' is not a message" in done.stderr


def test_it_works_in_a_pipe():
    done = invoke("replay", "-", "--pipeline", "clean", "--out", "-", input=LOG)
    assert done.stdout.splitlines() == [
        "time,sensor,value,message",
        "2024-01-01T10:00:00.000000,L001,0,",
        "2024-01-01T10:02:00.000000,L001,1,",
    ]
    assert "3 events in, 2 out, 1 rejected" in done.stderr


def test_a_reader_that_stops_early_causes_no_traceback(simulated):
    command = [*COMMAND, "replay", simulated[1], "--pipeline", "clean", "--out", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"time,")
        process.stdout.close()
        assert b"Error" not in process.stderr.read()


def test_redirected_input_is_not_overwritten(write):
    log = write(LOG, "log.csv")
    with log.open() as file:
        assert "is an input" in run("replay", "-", "--out", log, stdin=file).stderr
    assert log.read_text() == LOG


def test_names_reach_the_terminal_as_text(write):
    done = invoke("replay", write("time,sensor,state\n2024-01-01 10:00,light.[red]\x1b[2J,on\n"))
    assert r"light.[red]\x1b[2J" in done.stdout


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_stopping_leaves_no_output_and_no_traceback(write, tmp_path, sent, code):
    say = write(
        "import hearthflow as hf\nclass Say(hf.Operator):\n def on_event(self, e, c): print('go', flush=True)", "s.py"
    )
    out = write("old", "out/chances.csv")
    command = [*COMMAND, "replay", write(LOG), "--speed", "0.01", "--pipeline", f"{say}:Say", "--out", out]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "go\n"
        process.send_signal(sent)
        stdout, stderr = process.communicate()
    assert process.returncode == code
    assert "Traceback" not in stderr
    assert ("events in" in stdout) == (sent == signal.SIGINT)
    assert [path.read_text() for path in out.parent.iterdir()] == ["old"]


def test_a_terminal_shows_progress(write):
    ours, theirs = pty.openpty()
    command, environment = [*COMMAND, "replay", write(LOG), "--speed", "200"], os.environ | {"TERM": "xterm"}
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=theirs, env=environment, check=True)
    os.set_blocking(ours, False)
    shown = b""
    with contextlib.suppress(BlockingIOError):  # A terminal gives 4 kB at a time, which a slow start can fill.
        while True:
            shown += os.read(ours, 1 << 16)
    os.close(theirs)
    os.close(ours)
    assert b"Replaying" in shown


def test_the_demo_says_that_it_is_simulated(tmp_path):
    printed = invoke("demo", "--days", 2, "--report", tmp_path / "demo.html").stdout
    assert "simulated" in printed
    assert "False alarms a day" in printed


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "replay", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "click" in imported
    assert not any(name in imported for name in ("numpy", "pydantic", "rich"))


NEW_KERNEL = """
import hearthflow as hf
from hearthflow.compiled import kernel

@kernel
def same(value):
    return value

class Same(hf.Operator):
    def on_event(self, event, ctx):
        ctx.emit("same", same(1.0))

pipeline = hf.Pipeline(hf.load_pipeline("clean"), Same())
"""


def test_only_a_first_run_compiles_and_it_says_so(write):
    pipeline = f"{write(NEW_KERNEL, 'new.py')}:pipeline"
    first, second = (run("replay", write(LOG), "--pipeline", pipeline) for _ in range(2))
    assert (first.stderr.count("Compiling"), second.stderr.count("Compiling"), second.returncode) == (1, 0, 0)
