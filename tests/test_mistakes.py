"""Mistakes in a pipeline that would otherwise give a wrong result in silence."""

import subprocess
import sys

import numpy as np
import pytest

import hearthflow as hf
from hearthflow import operators as op
from hearthflow.engine.batch import BATCH_ROWS, PIECE_CELLS
from hearthflow.engine.state import Saved, Saving, Stateful
from hearthflow.errors import SettingError
from hearthflow.operators.rolling.history import History
from hearthflow.testing import feed
from hearthflow.testing.feeding import moment

LOG = [(n, *pair) for n in range(6) for pair in [("hall_co2", 400 + n), ("hall_motion", n % 2), ("busy", n % 2)]]
TREE = "tree.HoeffdingTreeClassifier"


def notes_of(part):
    engine = hf.Engine(part)
    engine.home.sensors.describe("busy", "label")
    for time, *rest in LOG:
        engine.send(moment(time), *rest)
    engine = hf.Engine.restore(part, engine.save())
    engine.finish()
    return engine.notes()


@pytest.mark.parametrize(
    ("part", "note"),
    [
        (op.Slope(sensors="hall_c02"), "(Slope), no event of the sensor 'hall_c02' came. Did you mean 'hall_co2'?"),
        (op.Slope(sensors=["hall_co2", "attic*"]), "sensor 'attic*'"),
        (op.Hold(rooms="hal"), "room 'hal' came. Did you mean 'hall'?"),
        (op.Cap(kinds="power"), "no sensor was chosen"),
        (hf.Pipeline(op.Snapshot(), op.Slope(sensors="hall_co2")), "sensor 'hall_co2'"),
        (op.Rename(names={"hall_c02": "co2"}), "Did you mean 'hall_co2'?"),
        (op.Rename(pattern="^sensor"), "in no sensor's name"),
        (op.Stuck(sensors="busy"), "left out, since it is a label"),
        (hf.Pipeline(op.Snapshot(), op.Resample()), "lost their vectors"),
        (hf.Pipeline(op.Snapshot(), op.Snapshot(name="again")), "only their values"),
        (hf.Branch(op.Slope(), op.RollingMax()), "'busy' and 2 more came out of several branches"),
        (op.River(model=TREE, target="busy", chance_of=2), "Choose from: 0, 1."),
        (op.River(model=TREE, target="busy", delay="1h"), "learned nothing"),
    ],
)
def test_a_setting_that_did_nothing_leaves_a_note(part, note):
    [found] = notes_of(part)
    assert note in found


def test_a_sound_pipeline_leaves_none():
    slopes = op.Slope(rooms="hall"), op.Slope(sensors="*co2", window="1h", suffix="trend")
    assert notes_of(hf.Pipeline(*slopes, op.Snapshot(), op.River(model=TREE, target="busy", chance_of="on"))) == []


@pytest.mark.parametrize("group", [hf.Pipeline, hf.Branch])
@pytest.mark.parametrize(
    "pair",
    [
        (op.Slope(), op.Slope(window="1h")),
        (op.TimeSince(), op.TimeSince(unit="1m")),
        (op.Clock(), op.Clock(every="1h")),
        (op.Snapshot(kinds="co2"), op.Snapshot(kinds="motion")),
        (op.TumblingWindow(kinds="co2", together=True), op.TumblingWindow(kinds="motion", together=True)),
        (op.River(model=TREE, target="busy", kinds="co2"), op.River(model=TREE, target="busy", kinds="motion")),
    ],
    ids=lambda pair: type(pair[0]).__name__,
)
def test_two_operators_cannot_mix_under_one_name(group, pair):
    with pytest.raises(hf.HearthflowError, match=r"another (suffix or )?name"):
        feed(group(*pair), LOG)


def test_one_name_may_serve_in_branches_that_keep_it_to_themselves():
    def branch(window):
        return hf.Pipeline(
            op.RollingMin(window=window), op.Rename(names={"hall_co2/min": window}), op.Select(sensors=window)
        )

    assert feed(hf.Branch(branch("2s"), branch("4s")), LOG)[-2:] == [("00:00:05", "2s", 404), ("00:00:05", "4s", 402)]


@pytest.mark.parametrize("every", [True, "1M", "never", "99999999999d"])
def test_a_doubtful_duration_is_refused(every):
    with pytest.raises(SettingError, match="every"):
        op.Resample(every=every)


def test_never_is_the_toml_spelling_of_none(write):
    pipeline = hf.load_pipeline(write('[[operator]]\nuse = "time_since"\nevery = "never"', "job.toml"))
    assert pipeline.parts[0].every is None


def test_a_sum_that_overflows_is_unavailable():
    assert feed(op.Resample(how="sum"), [(0, "co2", 1.7e308), (1, "co2", 1.7e308)]) == [("00:01:00", "co2", None)]


@pytest.mark.parametrize(
    "part",
    [
        hf.Branch(op.Clock(every="1s"), op.Resample(every="2s", fill=True), hf.Pipeline()),
        hf.Branch(hf.Pipeline(), op.CountWindow(sensors="co2", readings=1000, vector=True)),
        op.SlidingWindow(sensors="co2", window="1d", every="6h", vector=True),
    ],
)
def test_a_long_output_leaves_in_pieces_and_in_the_same_order(part):
    def outputs(size):
        engine, rows = hf.Engine(part), np.arange(6000)
        codes = np.array([engine.home.sensors.describe(name) for name in ("co2", "power")])
        batch = hf.Batch(rows * 40_000_000, codes[rows % 2], rows + 200)
        steps = [
            step for start in range(0, 6000, size) for step in engine.steps(batch.take(slice(start, start + size)))
        ]
        assert max(len(step.outputs) for step in steps) < 6 * BATCH_ROWS
        assert max(np.size(step.outputs.vector) for step in steps) < 5 * PIECE_CELLS
        return hf.Batch.concat([step.outputs.replace(vector=None) for step in steps]).columns

    np.testing.assert_equal(outputs(6000), outputs(50))


def test_saved_classes_of_one_name_are_not_confused():
    with pytest.raises(TypeError, match="has a History already"):
        type("History", (Stateful,), {"__module__": "hearthflow.other"})
    *_, mine = (type("History", (Stateful,), {"__module__": "notebook"}) for _ in range(2))
    saving = Saving()
    saving.add("both", {"mine": mine(), "ours": object.__new__(History)})
    assert [type(part) for part in Saved(saving.to_bytes()).part("both").values()] == [mine, History]


def test_cleaning_does_not_load_the_other_operators():
    code = "import sys, hearthflow as hf; hf.load_pipeline('clean'); print(*sys.modules)"
    assert "operators.windows" not in subprocess.check_output([sys.executable, "-c", code], text=True)
