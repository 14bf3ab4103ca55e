"""Runs models on one log, one after another, and gathers their scores."""

import time
from contextlib import ExitStack
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hearthflow.comparison.entrants import Entrant, Models, entrants
from hearthflow.comparison.export import export_examples
from hearthflow.comparison.lights import BASELINE, DEFAULT_MODEL, LightTask
from hearthflow.comparison.passes import Passes
from hearthflow.comparison.result import Comparison, open_result
from hearthflow.comparison.task import BASE_RATE, Scored, Settings, Task
from hearthflow.engine.engine import Engine
from hearthflow.engine.pipeline import Pipeline
from hearthflow.engine.times import BEFORE_ALL
from hearthflow.errors import LogError, OperatorError, SettingError
from hearthflow.evaluation.days import Calendar, Days
from hearthflow.evaluation.findings import gather_findings
from hearthflow.evaluation.predictions import Predictions
from hearthflow.evaluation.training_spans import seen_until
from hearthflow.replay.replay import PathName, Progress, Replay, read_moment
from hearthflow.replay.sinks.tables import open_table
from hearthflow.replay.summary import Summary, Tally
from hearthflow.spool import Spool

if TYPE_CHECKING:
    from hearthflow.replay.replay import Given


def evaluate(
    *logs: "Given | list[Given]",
    models: Models = DEFAULT_MODEL,
    horizon: timedelta | str = "2m",
    split: datetime | date | str | None = None,
    seed: int = 0,
    tolerance: timedelta | str = "15m",
    export: PathName | None = None,
    out: PathName | None = None,
    progress: Progress = lambda phase, done, total: None,
    **reading: Any,
) -> Comparison:
    """Score models on the same instants, forward in time, beside simple counts and the base rate.

    `models` are what `--model` takes, or pipelines; a dict names them. Scoring begins after `split`, or else after
    each light's median turn-on. `export` names a file for the features and labels, and `out` one for the result.
    The other keywords are those of `Replay`.
    """
    settings, split_at = Settings(horizon=horizon, tolerance=tolerance, seed=seed), read_moment(split)
    replay = Replay(*logs, **reading)
    LightTask.check(settings)
    field = entrants(models, BASELINE, settings)
    inputs = [*replay.inputs, *(file for own in field for file in own.files)]
    if export is not None and out is not None and Path(export).resolve() == Path(out).resolve():
        raise SettingError(f"The export and the result cannot both be written to {out}.")
    with ExitStack() as stack:
        save = None if out is None else stack.enter_context(open_result(out, inputs))
        examples = None if export is None else stack.enter_context(open_table(export, inputs))
        log = stack.enter_context(replay.parsed(progress))
        passes = Passes(replay, log, progress, 1 + len(field) + 2 * (examples is not None))
        engine = passes.engine(Pipeline())
        task = LightTask(engine.home, stack.enter_context(Spool()), settings)
        summary, calendar = _survey(passes, engine, task)
        earliest, notes = _end_of_training(field, calendar)
        notes += task.settle(calendar, _split_time(split_at, calendar), earliest)
        scored = {own.name: _run(own, passes, task, notes) for own in field} | {BASE_RATE: task.score(None)}
        if examples is not None:
            export_examples(examples, task, passes, settings.horizon)
        summary.notes.extend(note for note in notes if note not in summary.notes)
        result = Comparison(summary, settings, split_at, *_ranked(scored, task.days))
        if save is not None:
            save(result)
    return result


def _survey(passes: Passes, engine: Engine, task: Task) -> tuple[Summary, Calendar]:
    calendar = Calendar(engine.home.zone)
    with Spool() as spool:
        tally = Tally(passes.log, engine.home, spool, list(passes.log.notes), time.perf_counter(), spans=[])
        for step in passes.steps(engine):
            tally.count(step)
            task.watch(step)
            calendar.watch(step.inputs.time)
        if not calendar.dates:
            raise LogError("There is no event to score: the log, or the span that was asked for, is empty.")
        return tally.summary(interrupted=False), calendar


def _split_time(split: datetime | None, calendar: Calendar) -> int | None:
    moment = None if split is None else calendar.zone.to_micros(split)
    if moment is not None and not calendar.first <= moment < calendar.last:
        span = f"from {calendar.iso(calendar.first)} to {calendar.iso(calendar.last)}"
        raise SettingError(f"The split, {split}, is outside the log, which runs {span}.")
    return moment


def _end_of_training(field: list[Entrant], calendar: Calendar) -> tuple[int, list[str]]:
    """The last moment of this log that some model has seen before, and a note if there is one."""
    end, name = max((seen_until(own.trained_spans, calendar.first, calendar.last), own.name) for own in field)
    if end == BEFORE_ALL:
        return end, []
    trained = f"{name} was trained on events up to {calendar.iso(end)}"
    if end >= calendar.last:
        raise SettingError(f"{trained}, which leaves nothing of this log to score. Train it with an earlier --until.")
    return end, [f"{trained}, so no model is scored before then."]


def _run(entrant: Entrant, passes: Passes, task: Task, notes: list[str]) -> Scored:
    began, engine, events_out = time.perf_counter(), passes.engine(entrant.pipeline), 0
    with Spool() as spool:
        predictions = Predictions(engine.home, spool, task.suffixes)
        try:
            for step in passes.steps(engine):
                predictions.watch(step)
                events_out += len(step.outputs)
            findings = gather_findings(engine.operators, engine.home)
        except OperatorError as error:
            raise OperatorError(f"{entrant.name}: {error}") from error
        predictions.close()
        facts = {"events_out": events_out, "seconds": time.perf_counter() - began, "findings": findings}
        scored = task.score(predictions)
    notes += (f"{entrant.name}: {note}" for note in [*engine.notes(), *scored.notes])
    return scored._replace(report=scored.report | facts)


def _ranked(scored: dict[str, Scored], days: Days) -> tuple[dict[str, dict[str, Any]], str | None]:
    """The reports, each with its distance from the best on the same resampled days, and that model's name."""
    means = {name: own.ap[0] for name, own in scored.items() if not np.isnan(own.ap[0])}
    best = max(means, key=means.__getitem__, default=None)
    reports = {}
    for name, (report, ap, _) in scored.items():
        gap = None if best is None else ap - scored[best].ap
        behind = None if gap is None else {"difference": float(gap[0]), "interval": days.interval(gap)}
        reports[name] = {"events_out": 0, "seconds": 0.0, "findings": {}} | report | {"ap_minus_best": behind}
    return reports, best
