import importlib
import itertools
import pkgutil

import numpy as np
import pytest

import hearthflow as hf
from hearthflow import operators as op
from hearthflow.testing import check_operator, sample_events
from typical import typical


@pytest.mark.parametrize("name", op.OPERATORS)
def test_every_built_in_operator_passes(name, monkeypatch):
    monkeypatch.setattr("hearthflow.testing.conformance._MOST_POINTS", 4)
    check_operator(typical(name), tz="UTC")


def test_no_operator_is_left_unregistered():
    modules = [importlib.import_module(m.name) for m in pkgutil.walk_packages(op.__path__, f"{op.__name__}.")]
    classes = {value for module in modules for value in vars(module).values() if isinstance(value, type)}
    operators = {cls for cls in classes if issubclass(cls, hf.Operator)}
    bases = {base for cls in operators for base in cls.__mro__[1:]}
    assert operators - bases <= set(op.OPERATORS.values())


@pytest.mark.parametrize("how", ["last", "mean", "min", "max", "sum", "count"])
def test_filled_windows_pass(how):
    check_operator(op.Resample(every="30m", how=how, fill=True), sample_events(100), tz="Asia/Kolkata")


class BatchMean(hf.Operator):
    def on_batch(self, batch, ctx):
        return batch.replace(value=np.nan_to_num(batch.value).mean()) if len(batch) else batch


class CountsHeartbeats(hf.Operator):
    beats = 0

    def on_batch(self, batch, ctx):
        self.beats += not len(batch)
        return batch.replace(value=self.beats)


class KnowsSensorsAhead(hf.Operator):
    def on_event(self, event, ctx):
        ctx.emit("sensors", len(ctx.home.sensors))


class UsesAGlobal(hf.Operator):
    COUNTER = itertools.count()

    def on_event(self, event, ctx):
        ctx.emit("count", next(self.COUNTER))


class HidesState(hf.Operator):
    def on_event(self, event, ctx):
        ctx.hidden = getattr(ctx, "hidden", 0) + 1
        ctx.emit("count", ctx.hidden)


class Silent(hf.Operator):
    def on_event(self, event, ctx):
        pass


@pytest.mark.parametrize(
    ("faulty", "finding"),
    [
        (BatchMean, "depends on the batch size"),
        (CountsHeartbeats, "depends on when the clock moves"),
        (KnowsSensorsAhead, "sees beyond event"),
        (UsesAGlobal, "differs from run to run"),
        (HidesState, "changes if saved and restored"),
        (Silent, "emitted nothing"),
    ],
)
def test_each_fault_is_found(faulty, finding):
    with pytest.raises(AssertionError, match=finding):
        check_operator(faulty())


def test_a_tolerance_admits_rounding():
    class Rounds(hf.Operator):
        def on_batch(self, batch, ctx):
            return batch.replace(value=batch.value + 1e-12 * len(batch))

    check_operator(Rounds(), sample_events(30), tolerance=1e-6)
    with pytest.raises(AssertionError, match="batch size"):
        check_operator(Rounds(), sample_events(30))
