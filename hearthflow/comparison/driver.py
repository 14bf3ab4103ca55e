"""`evaluate`: reads the logs, chooses the task, and saves the result."""

from collections.abc import Sequence
from contextlib import ExitStack
from datetime import date, datetime, timedelta
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hearthflow.comparison.choice import task_asked_for, task_of
from hearthflow.comparison.entrants import Models, entrants
from hearthflow.comparison.lights.comparing import compare_lights
from hearthflow.comparison.passes import Passes
from hearthflow.comparison.result import Comparison
from hearthflow.comparison.rooms.comparing import compare_rooms
from hearthflow.comparison.rooms.plan import check_plan
from hearthflow.comparison.saving import open_result
from hearthflow.comparison.settings import Analysis, Labels, Settings, Task
from hearthflow.comparison.witness import Witness
from hearthflow.errors import SettingError
from hearthflow.replay.contents import contents_of
from hearthflow.replay.replay import PathName, Progress, Replay, read_moment
from hearthflow.replay.sinks.tables import open_table

if TYPE_CHECKING:
    from hearthflow.replay.replay import Given

    Tests = Given | list[Given | list[Given]] | tuple[Given | list[Given], ...]  # An inner list is one home.


def evaluate(
    *logs: "Given | list[Given]",
    models: Models | None = None,
    task: Task | None = None,
    split: datetime | date | str | None = None,
    seed: int = Settings.seed,
    out: PathName | None = None,
    horizon: timedelta | str = Settings.horizon,
    tolerance: timedelta | str = Settings.tolerance,
    export: PathName | None = None,
    labels: Labels = Settings.labels,
    test: "Tests" = (),
    leave_one_room_out: bool = False,
    single_fit: bool = False,
    analyses: Analysis | Sequence[Analysis] = (),
    progress: Progress = lambda phase, done, total: None,
    witness: Witness | None = None,
    **reading: Any,
) -> Comparison:
    """Score models on the same instants, forward in time, beside simple baselines.

    `models` are what `--model` takes, or pipelines; a dict names them. The `task` follows from them, or else from
    the log. Scoring begins after `split`, or else after each light's median turn-on or 60% of each room's labels.
    `out` names a file for the result.

    For lights, `export` names a file for the features and labels. For occupancy, `labels` says which labels the
    models get, `test` are further logs on which they are scored once trained, and `analyses` add the papers' tables.
    A `witness` is how `Report.evaluate` looks on. The other keywords are those of `Replay`.
    """
    for_rooms = {"labels": labels, "leave_one_room_out": leave_one_room_out, "single_fit": single_fit}
    settings = Settings(task=task, seed=seed, horizon=horizon, tolerance=tolerance, analyses=analyses, **for_rooms)
    replay, split_at, tests = Replay(*logs, **reading), read_moment(split), _tests(test, reading)
    check_plan(settings, bool(tests), split_at is not None)
    field = entrants([] if models is None else models, settings)
    task, notes = task_asked_for(field, _options_by_task(settings, export is not None, bool(tests))), list[str]()
    inputs = [file for own in (replay, *tests.values()) for file in own.inputs]
    inputs += [file for own in field for file in own.files]
    if export is not None and out is not None and Path(export).resolve() == Path(out).resolve():
        raise SettingError(f"The export and the result cannot both be written to {out}.")
    witness = witness or Witness()
    witness.open(inputs)
    with ExitStack() as stack:
        writing = stack.enter_context(ExitStack())
        save = None if out is None else writing.enter_context(open_result(out, inputs))
        examples = None if export is None else writing.enter_context(open_table(export, inputs))
        passes = Passes(replay, stack.enter_context(replay.parsed(progress)), progress)
        if task is None:
            task, notes = task_of(contents_of(replay, passes.log))
        field = entrants(task, settings) if models is None else field  # A task's default model has its name.
        result: Comparison
        if task == "lights":
            result = compare_lights(passes, field, settings, split_at, witness, examples)
        else:
            others = {
                name: Passes(own, stack.enter_context(own.parsed(progress)), progress) for name, own in tests.items()
            }
            result = compare_rooms(passes, field, settings, split_at, witness, others)
        result.summary.notes.extend(notes)
        if save is not None:
            save(result)
        writing.close()  # Whatever becomes of the witness, the files are kept.
        witness.conclude(passes, result)
    return result


def _tests(given: "Tests", reading: dict[str, Any]) -> dict[str, Replay]:
    """By name. They are read as the log is, but whole."""
    reading = {key: value for key, value in reading.items() if key not in ("start", "until", "forget")}
    logs = enumerate(given if isinstance(given, list | tuple) else [given], 1)
    return {str(log) if isinstance(log, str | PathLike) else f"test {n}": Replay(log, **reading) for n, log in logs}


def _options_by_task(settings: Settings, exports: bool, has_tests: bool) -> dict[Task, dict[str, bool]]:
    """For the options that serve one task only, whether each was given."""
    return {
        "lights": {
            "--task lights": settings.task == "lights",
            "--horizon": settings.horizon != Settings.horizon,
            "--tolerance": settings.tolerance != Settings.tolerance,
            "--export": exports,
        },
        "occupancy": {
            "--task occupancy": settings.task == "occupancy",
            "--labels": settings.labels != Settings.labels,
            "--test": has_tests,
            "--leave-one-room-out": settings.leave_one_room_out,
            "--single-fit": settings.single_fit,
            "--analysis": bool(settings.analyses),
        },
    }
