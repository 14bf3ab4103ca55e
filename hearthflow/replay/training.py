"""Learns from history, and writes a model file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from hearthflow import operators as op
from hearthflow.engine.operator import Operator
from hearthflow.errors import SettingError
from hearthflow.operators.adaptation.adaptive import Adaptive
from hearthflow.predictors import load_model
from hearthflow.predictors.files import model_bytes
from hearthflow.replay.replay import PathName, Progress, Replay
from hearthflow.replay.sinks import whole_or_not_at_all, writing_to
from hearthflow.replay.summary import Summary

if TYPE_CHECKING:
    from hearthflow.replay.replay import Given


def train(
    *logs: "Given | list[Given]",
    out: PathName,
    model: PathName | Operator = "lights",
    progress: Progress = lambda phase, done, total: None,
    **reading: Any,
) -> Summary:
    """Replay the logs through a model, fit it once more at their end, and write it to `out` for `--model`.

    The summary's scores are those of the replay, forward in time. `reading` are the keywords of `Replay`.
    """
    predictor = model if isinstance(model, Operator) else load_model(str(model))
    if not isinstance(predictor, Adaptive) or type(predictor) not in op.OPERATORS.values():
        raise SettingError(
            f"{model} has no model file. Train a named model, such as lights, which holds the online learner too."
        )
    if str(out) == "-":
        raise SettingError("A model file is not text. Give --out a file's name.")
    history = Replay(*logs, **reading)
    with whole_or_not_at_all(Path(out).expanduser(), history.inputs) as file:
        result = history.run(predictor, keep=False, progress=progress)
        assert isinstance(result.operators[0], Adaptive)
        content = model_bytes(result.operators[0], result.home)
        with writing_to(str(out)):
            file.write(content)
    return result.summary
