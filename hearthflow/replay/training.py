"""Learns from history, and writes a model file."""

import time
from typing import TYPE_CHECKING, Any

from hearthflow import operators as op
from hearthflow.engine.engine import Engine
from hearthflow.engine.operator import Operator
from hearthflow.errors import SettingError
from hearthflow.evaluation.findings import gather_findings
from hearthflow.operators.adaptation.adaptive import Adaptive
from hearthflow.predictors import load_model
from hearthflow.predictors.files import model_bytes
from hearthflow.replay.contents import contents_of
from hearthflow.replay.forgetting import forgetting
from hearthflow.replay.replay import PathName, Progress, Replay
from hearthflow.replay.sinks import output_path, whole_or_not_at_all, writing_to
from hearthflow.replay.summary import Summary, Tally
from hearthflow.spool import Spool

if TYPE_CHECKING:
    from hearthflow.replay.replay import Given


def train(
    *logs: "Given | list[Given]",
    out: PathName,
    model: PathName | Operator | None = None,
    progress: Progress = lambda phase, done, total: None,
    **reading: Any,
) -> Summary:
    """Replay the logs through a model, fit it once more at their end, and write it to `out` for `--model`.

    The default model is `lights` or, if the logs have no light, `occupancy`. The summary's scores are those of the
    replay, forward in time. `reading` are the keywords of `Replay`.
    """
    began, predictor = time.perf_counter(), None if model is None else _trainable(model)
    if str(out) == "-":
        raise SettingError("A model file is not text. Give --out a file's name.")
    history = Replay(*logs, **reading)
    with (
        whole_or_not_at_all(output_path(out), history.inputs) as file,
        history.parsed(progress) as log,
        Spool() as spool,
    ):
        notes = list(log.notes)
        if predictor is None:
            has_lights = contents_of(history, log).has_lights
            predictor = _trainable("lights" if has_lights else "occupancy")
            notes += ["The log has no light, so the model is occupancy."] * (not has_lights)
        engine = Engine(forgetting(history.forgotten, predictor), log.home)
        tally = Tally(log, engine, spool, notes, began, history.forgotten)
        for step in history.steps(log, engine):
            tally.count(step)
            progress("replaying", tally.events_in, log.merger.rows)
        notes += engine.notes()
        assert isinstance(engine.operators[-1], Adaptive)
        summary = tally.summary(interrupted=False, findings=gather_findings(engine.operators, log.home))
        content = model_bytes(engine.operators[-1], log.home)
        with writing_to(str(out)):
            file.write(content)
    return summary


def _trainable(model: PathName | Operator) -> Adaptive:
    predictor = model if isinstance(model, Operator) else load_model(str(model))
    if not isinstance(predictor, Adaptive) or type(predictor) not in op.OPERATORS.values():
        raise SettingError(
            f"{model} has no model file. Train a named model, such as lights, which holds the online learner too."
        )
    return predictor
