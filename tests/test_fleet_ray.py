import json
import socket
import subprocess
import sys

import pandas as pd
import pytest

import hearthflow as hf
from brokers import wait_for
from fleets import Homes, is_running, summaries_in
from ray_clusters import RayCluster
from support import run


@pytest.fixture(scope="module")
def cluster():
    with RayCluster(nodes=2) as cluster:
        yield cluster


@pytest.fixture
def homes(tmp_path):
    return Homes(tmp_path)


def test_a_node_is_killed_in_mid_run_and_nothing_is_lost_or_doubled(cluster, homes):
    arguments = homes.folder, "--out", homes.out, "--ray", cluster.address
    with homes.held(*arguments, env=cluster.environment) as (command, pid, node):
        (homes.root / "mine.py").rename(homes.root / "away")  # The next worker must get it from the command.
        cluster.kill(node)
        wait_for(lambda: not is_running(pid))
        homes.release()
        printed, errors = command.communicate(timeout=300)
    cluster.add_node()
    assert command.returncode == 0, errors
    assert json.loads(printed)["homes"]["long"]["status"] == "resumed"
    late_days = [(day, own == node) for day, _, own in homes.days() if day > 3]
    assert late_days == [(4, True), (5, True), (5, False), (6, False)]
    output = pd.read_parquet(homes.out / "long.parquet")
    events = sum(len(pd.read_csv(file)) for file in homes.logs["long"].iterdir())
    assert output.value[output.sensor == "number"].tolist() == [*range(1, events + 1)]
    assert not [*homes.out.rglob(".partial*")]
    (homes.root / "away").rename(homes.root / "mine.py")
    homes.assert_as_alone(homes.out, summaries_in(json.loads(printed)))


def test_a_signal_stops_the_task_and_a_bad_home_fails_alone(cluster, homes):
    homes.keep("long")
    arguments = homes.folder, "--out", homes.out, "--ray", cluster.address
    with homes.held(*arguments, env=cluster.environment) as (command, pid, _):
        command.terminate()
        assert command.wait() == 143, command.stderr.read()
        wait_for(lambda: not is_running(pid))
        assert "Traceback" not in command.stderr.read()
    assert not [*homes.out.rglob(".partial*"), *homes.out.glob("long.parquet")]
    homes.add_faults()
    printed = json.loads(
        run("fleet", *arguments, "--pipeline", homes.pipeline, "--json", env=cluster.environment).stdout
    )
    assert (printed["failed"], printed["homes"]["long"]["status"]) == (3, "resumed")
    for name, cause in {"junk": "is no log", "raises": "no such thing", "dies": "worker process died"}.items():
        assert cause in printed["homes"][name]["cause"]
    homes.assert_as_alone(homes.out, summaries_in(printed))


SCRIPT = """
import json, sys
import hearthflow as hf
from mine import Threads

class Pass(hf.Operator):
    def on_batch(self, batch, ctx):
        return batch

fleet = hf.Fleet("homes", ray=sys.argv[1])
fleet.run(Threads(), "threads")
result = fleet.run(hf.Pipeline(Pass(), hf.load_pipeline("auto")), "out", model="lights.model")
json.dump(result.summaries, open("summaries.json", "w"))
"""


def test_objects_and_model_files_reach_the_workers_which_have_one_thread(cluster, homes):
    homes.keep("a")
    model = homes.root / "lights.model"
    hf.train(homes.logs["a"], model="apriori", out=model)
    subprocess.run([sys.executable, "-c", SCRIPT, cluster.address], cwd=homes.root, env=cluster.environment, check=True)
    assert pd.read_parquet(homes.root / "threads/a.parquet").value.tolist() == [1]
    summaries = json.loads((homes.root / "summaries.json").read_text())
    pipeline = hf.Pipeline(hf.Branch(hf.load_model(model), hf.operators.Occupancy()))
    for summary in summaries.values():  # `Pass` has moved the operators' numbers.
        summary["notes"] = [note.replace("operator 2", "operator 1") for note in summary["notes"]]
    homes.assert_as_alone(homes.out, summaries, pipeline)


def test_a_cluster_that_is_not_there_is_reported_at_once(homes):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        command = run("fleet", homes.folder, "--ray", f"127.0.0.1:{closed.getsockname()[1]}")
    assert (command.returncode, command.stderr.startswith("Error: Cannot connect to Ray")) == (1, True)
