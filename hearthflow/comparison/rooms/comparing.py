"""Runs occupancy models one after another, and gathers their scores."""

from datetime import datetime

from hearthflow.comparison.entrants import Entrant, with_baseline
from hearthflow.comparison.outcome import Outcome, Row, outcomes_of
from hearthflow.comparison.passes import Passes
from hearthflow.comparison.rooms.baselines import BASELINE, RATE_BASELINE, RateByClock
from hearthflow.comparison.rooms.plan import RoomPlan
from hearthflow.comparison.rooms.result import RoomComparison
from hearthflow.comparison.rooms.runs import run_rooms
from hearthflow.comparison.rooms.scene import Scene
from hearthflow.comparison.rooms.variants import OF_SENSORS, with_variants
from hearthflow.comparison.settings import Settings
from hearthflow.comparison.witness import Witness
from hearthflow.evaluation.stays import stay_figures


def compare_rooms(
    passes: Passes,
    field: list[Entrant],
    settings: Settings,
    split: datetime | None,
    witness: Witness,
    tests: dict[str, Passes],
) -> RoomComparison:
    field = with_baseline(field, BASELINE, settings, RATE_BASELINE)
    log, others = Scene(passes), {name: Scene(own) for name, own in tests.items()}
    plan = RoomPlan(log, others, settings, split, field)
    has_variants = any(own in settings.analyses for own in OF_SENSORS)
    single_fit = settings.single_fit or (has_variants and settings.labels == "withheld")
    notes = [*plan.notes, *_problems(others)]
    if "sound" in settings.analyses and not any("peaks_" in name for name, _, _ in log.inputs):
        notes.append("The log has no counts of sound peaks, so sound=entropy, amplitude and level are all the same.")
    field = with_variants(field, settings.analyses, log)
    outcomes = outcomes_of(field, lambda entrant: run_rooms(entrant.pipeline, plan, single_fit, witness))
    if any(map(_has_rate, outcomes.values())):
        outcomes[RATE_BASELINE] = run_rooms(RateByClock(seed=settings.seed), plan, single_fit, witness)
    for name in outcomes.keys() & {BASELINE, RATE_BASELINE}:
        outcomes[name].notes.clear()
    facts = {"plan": plan.kind, "labels": settings.labels, "single_fit": single_fit, "tests": list(tests)}
    tables = {"true_stays": _true_stays(plan), "correlations": _correlations(plan)}
    return RoomComparison.of(outcomes, log.summary, notes, settings, split, facts | tables)


def _problems(tests: dict[str, Scene]) -> list[str]:
    notes = [f"{name}: {note}" for name, scene in tests.items() for note in scene.summary.notes]
    for name, scene in tests.items():
        if count := scene.summary.rejected:
            notes.append(f"{name}: {count:,} rejected, of which the first is {scene.summary.rejected_lines[0]}")
    return notes


def _has_rate(outcome: Outcome) -> bool:
    return any(room["hours"] for room in outcome.report["rooms"].values())


def _true_stays(plan: RoomPlan) -> list[Row]:
    rows = []
    for name, target in plan.targets.items():
        for title, truth in ("(all labels)", plan.scenes[name].truths[target.room]), ("(scored labels)", target.truth):
            rows.append({"model": title, "room": name} | stay_figures(truth.time, truth.occupied))
    return rows


def _correlations(plan: RoomPlan) -> list[Row]:
    targets = plan.targets if "correlations" in plan.settings.analyses else {}
    return [{"room": name} | row for name, own in targets.items() for row in plan.scenes[name].correlations(own.room)]
