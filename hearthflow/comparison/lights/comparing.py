"""Runs models for lights one after another, and gathers their scores."""

from datetime import datetime

from hearthflow.comparison.entrants import Entrant, with_baseline
from hearthflow.comparison.lights.export import export_examples
from hearthflow.comparison.lights.plan import LightPlan
from hearthflow.comparison.lights.result import LightComparison
from hearthflow.comparison.lights.runs import run_lights, scored
from hearthflow.comparison.outcome import outcomes_of
from hearthflow.comparison.passes import Passes
from hearthflow.comparison.settings import Settings
from hearthflow.comparison.witness import Witness
from hearthflow.replay.sinks.tables import TableFile
from hearthflow.spool import Spool

BASELINE, BASE_RATE = "counts", "base-rate"


def compare_lights(
    passes: Passes,
    field: list[Entrant],
    settings: Settings,
    split: datetime | None,
    witness: Witness,
    examples: TableFile | None = None,
) -> LightComparison:
    field = with_baseline(field, BASELINE, settings, BASE_RATE)
    passes.expect(1 + sum(own.recording is None for own in field) + 2 * (examples is not None))
    with Spool() as spool:
        plan = LightPlan(passes, spool, settings, split, field)
        outcomes = outcomes_of(field, lambda entrant: run_lights(entrant, plan, witness))
        outcomes[BASE_RATE] = scored(plan, None)
        if examples is not None:
            export_examples(examples, plan)
    facts = {f"{name}_seconds": getattr(settings, name).total_seconds() for name in ("horizon", "tolerance")}
    return LightComparison.of(outcomes, plan.summary, plan.notes, settings, split, facts)
