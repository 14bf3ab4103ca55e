import gc
import os

import pytest
from hypothesis import settings

from brokers import Mosquitto
from hearthflow.datasets import simulate
from recorders import Recorder

collect_ignore = ["home_assistant/serve.py", "home_assistant/automate.py"]  # They run in Home Assistant's own Python.

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


# A worker takes the next file when it is free. The first files each compile other kernels, so that with a cold cache
# two workers seldom compile the same ones. The long files follow, and leave the short ones to even out the end.
COMPILING = "lights numeric_agreement occupancy windows numeric_operators cleaning"
LONG = """light_models cli fleet fleet_live fleet_ray real_home_assistant check_operator report_browser fleet_s3 docs
    report fleet_live_ray live_state minute_models mqtt_run model_files real_homes live_page_browser inspect"""


def pytest_collection_modifyitems(items):
    places = {f"test_{name}": place for place, name in enumerate([*COMPILING.split(), *LONG.split()])}
    items.sort(key=lambda item: places.get(item.path.stem, len(places)))


def pytest_make_parametrize_id(val, argname):
    # Packed bytes hold the time of packing, and every worker must give a test the same name.
    return argname if isinstance(val, bytes) else None


def pytest_configure():
    # The workers fill the cores, so a thread that spins while it waits takes its time from another test.
    os.environ |= {"OMP_WAIT_POLICY": "passive", "OPENBLAS_NUM_THREADS": "1"}
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Each command that a test starts would parse the package anew.


def pytest_collection_finish():
    # Searching the lasting objects of torch, numba and pandas for garbage takes a tenth of the time.
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture
def write(tmp_path):
    def write(text, name="log.txt"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """A simulated home, and its log."""
    home, path = simulate(days=30, seed=11), tmp_path_factory.mktemp("simulated") / "home.txt"
    home.write_casas(path)
    return home, path


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a short log go through everything that a huge one does: many blocks, pages and the spill file."""
    monkeypatch.setattr("hearthflow.replay.text.blocks.BLOCK_BYTES", 600)
    monkeypatch.setattr("hearthflow.replay.merge._PAGE_ROWS", 4)
    monkeypatch.setattr("hearthflow.replay.merge.BATCH_ROWS", 4)
    monkeypatch.setattr("hearthflow.evaluation.instants._ROWS_PER_BLOCK", 8)
    monkeypatch.setattr("hearthflow.spool.MEMORY_BUDGET", 500)


@pytest.fixture
def recorder(tmp_path):
    """A database that stays open, as a running Home Assistant's does, so that its rows are in the WAL."""
    (tmp_path / "config #1?").mkdir()
    made = Recorder(tmp_path / "config #1?" / "home-assistant_v2.db")
    yield made
    made.database.close()


@pytest.fixture
def mosquitto(tmp_path_factory):
    """A real broker on loopback, with no login."""
    with Mosquitto(tmp_path_factory.mktemp("mosquitto")) as broker:
        yield broker
