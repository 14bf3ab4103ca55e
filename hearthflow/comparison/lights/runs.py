"""Takes one model through a plan."""

from hearthflow.comparison.entrants import Entrant
from hearthflow.comparison.lights.plan import LightPlan
from hearthflow.comparison.outcome import Outcome
from hearthflow.comparison.recording import Recording
from hearthflow.comparison.witness import Witness
from hearthflow.engine.times import NEVER, micros
from hearthflow.evaluation.light_report import LightReport, Scope, mean_report
from hearthflow.evaluation.lights import BY_THRESHOLD, alarms_from
from hearthflow.evaluation.minutes import MINUTE_TASKS
from hearthflow.evaluation.predictions import Predictions
from hearthflow.operators.lights import TURN_ON
from hearthflow.spool import Spool


def run_lights(entrant: Entrant, plan: LightPlan, witness: Witness) -> Outcome:
    with Spool() as spool:
        if (run := entrant.recording) is None:
            engine = plan.passes.engine(entrant.pipeline)
            run = Recording(engine, spool).take(plan.passes.steps(engine))
        outcome = scored(plan, run.predictions)
        outcome.count(run)
        if not _emits(plan, run.predictions, TURN_ON):
            outcome.notes.append(f"it emitted no LIGHT{TURN_ON}, so each of its chances counts as 0.")
        witness.see_lights(entrant.name, plan, run)
    return outcome


def scored(plan: LightPlan, predictions: Predictions | None) -> Outcome:
    """Without predictions, the chance is always the base rate."""
    source = BY_THRESHOLD if predictions is None else alarms_from(predictions, plan.lights)
    tasks = [task for task in MINUTE_TASKS if predictions is not None and _emits(plan, predictions, task)]
    scope = Scope(plan.days, plan.calendar.last, micros(plan.settings.tolerance), source, tasks)
    reports = [LightReport(name, own, plan.splits[name], predictions, scope) for name, own in plan.lights.items()]
    mean, ap = mean_report(reports, plan.days)
    lights = {
        name: {"scored_from": None if split == NEVER else plan.calendar.iso(split)} | report.to_dict()
        for (name, split), report in zip(plan.splits.items(), reports, strict=True)
    }
    report = {"mean_ap": mean["ap"], "alarms_from": source, "mean": mean, "lights": lights}
    return Outcome(report, {"ap": plan.days.resampled(ap)})


def _emits(plan: LightPlan, predictions: Predictions, suffix: str) -> bool:
    return any(predictions.has(name + suffix) for name in plan.lights)
