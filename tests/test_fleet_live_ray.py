"""The command `fleet --live` on a Ray cluster that loses a node."""

import json
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from brokers import Mosquitto
from commands import invoke
from live_fleets import Talk, assert_whole, manifest_of, notes_in
from live_runs import PATIENCE, until
from ray_clusters import RayCluster
from support import COMMAND


def test_a_node_that_is_killed_in_mid_run_loses_and_doubles_nothing(tmp_path):
    pytest.importorskip("ray")
    names, log = [f"home{number}" for number in range(6)], tmp_path / "log"
    operator = Path(__file__).with_name("live_fleets.py")
    (pipeline := tmp_path / "sum.toml").write_text(f'[[operator]]\nuse = "{operator}:Summing"\nnotes = "{tmp_path}"\n')
    with Mosquitto(tmp_path) as broker, RayCluster(nodes=2) as cluster, log.open("w") as messages:
        command = ["fleet", manifest_of(tmp_path, names), "--live", broker.address, "--state", tmp_path / "state"]
        command += ["--ray", cluster.address, "--pipeline", pipeline, "--results", "csv", "--tz", "UTC", "--json"]
        command += ["--checkpoint-every", "1s", "--heartbeat", "1s"]
        talk, streams = Talk(broker), {"stdout": subprocess.PIPE, "stderr": messages}
        with subprocess.Popen([*COMMAND, *command], env=cluster.environment, **streams) as fleet:
            try:
                until(lambda: "Homes: 6 live" in log.read_text() or fleet.poll())
                assert fleet.poll() is None, log.read_text()
                talk.to(names)
                talk.wait_until_heard(tmp_path)
                nodes = {home: note[1] for home, note in notes_in(tmp_path).items()}
                assert set(nodes.values()) == set(cluster.nodes)
                with ThreadPoolExecutor(1) as pool:
                    killed = pool.submit(lambda: time.sleep(1.5) or cluster.kill(nodes[names[0]]))
                    deadline = time.monotonic() + PATIENCE
                    while not killed.done() or {note[1] for note in notes_in(tmp_path).values()} != {*cluster.nodes}:
                        assert time.monotonic() < deadline, log.read_text()
                        talk.to(names)
                        time.sleep(0.2 if killed.done() else 0.02)
                talk.to(names)
                talk.wait_until_heard(tmp_path)
            finally:
                fleet.send_signal(signal.SIGTERM)
            summary = json.loads(fleet.communicate(timeout=PATIENCE)[0])
    assert fleet.returncode == 0, log.read_text()
    assert summary["workers_lost"] >= 1  # Until Ray knows that the node is dead, it may put a new worker there.
    assert {own["status"] for own in summary["homes"].values()} == {"stopped"}
    assert_whole(tmp_path, talk)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--live mqtt://127.0.0.1", "--live needs --state"),
        ("--state state", "--state needs --live"),
        ("--live mqtt://127.0.0.1 --state state --out results", "--out does not go with --live"),
    ],
)
def test_options_that_do_not_go_together_are_refused(options, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = invoke("fleet", manifest_of(tmp_path, ["a"]), *options.split())
    assert (done.exit_code, cause in done.stderr) == (2, True)
