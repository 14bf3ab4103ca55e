"""Takes one model through a plan."""

import time

from hearthflow.comparison.outcome import Outcome, Row
from hearthflow.comparison.passes import Shown
from hearthflow.comparison.recording import Recording
from hearthflow.comparison.rooms.carrying import Trained
from hearthflow.comparison.rooms.cost import cost_of
from hearthflow.comparison.rooms.plan import FORWARD, RoomPlan, Round, Trial
from hearthflow.comparison.rooms.shuffled import shuffled_split
from hearthflow.comparison.rooms.single_fit import awaits_a_fit, fitted_once
from hearthflow.comparison.witness import Witness
from hearthflow.engine.engine import Engine
from hearthflow.engine.pipeline import Part
from hearthflow.evaluation.room_report import RoomReport, mean_figures, with_intervals
from hearthflow.operators.occupancy.learning import RoomLearning
from hearthflow.operators.shared.names import room_key
from hearthflow.spool import Spool

_COMPARED = "f1", "balanced_accuracy", "auroc", "rate_r2"


def run_rooms(pipeline: Part, plan: RoomPlan, single_fit: bool, witness: Witness) -> Outcome:
    settings = plan.settings
    run = _Run(pipeline, plan, single_fit or (awaits_a_fit(pipeline) and settings.labels == "withheld"), witness)
    outcome, reports = run.outcome, run.reports()
    if silent := [name for name, report in reports.items() if report.is_silent]:
        outcome.notes.append(f"it emitted no ROOM/occupied for {', '.join(silent)}, which counts as always vacant.")
    shuffled = shuffled_split(pipeline, plan) if plan.kind == FORWARD and settings.labels != "none" else {}
    rooms = {name: reports[name].to_dict() | {"shuffled": shuffled.get(name, {})} for name in plan.targets}
    means = mean_figures(list(reports.values()))
    mean = {"rooms": sum(own.in_mean for own in reports.values())} | with_intervals(means)
    outcome.report = {"mean": mean, "rooms": rooms, "cost": run.cost}
    outcome.means = {name: means[name] for name in _COMPARED}
    return outcome


class _Run:
    def __init__(self, pipeline: Part, plan: RoomPlan, single_fit: bool, witness: Witness) -> None:
        self._pipeline, self._plan, self._single_fit, self._witness = pipeline, plan, single_fit, witness
        self.outcome, self.cost = Outcome(), Row()

    def reports(self) -> dict[str, RoomReport]:
        return {name: own for round_ in self._plan.rounds(self._single_fit) for name, own in self._play(round_).items()}

    def _play(self, round_: Round) -> dict[str, RoomReport]:
        trained = None if round_.training is None else self._train(round_.training)
        return {name: own for trial in round_.trials for name, own in self._try(trial, trained).items()}

    def _train(self, shown: Shown) -> Trained:
        began = time.perf_counter()
        pipeline = fitted_once(self._pipeline, None) if self._single_fit else self._pipeline
        trained = Trained(self._pipeline, self._plan.log.passes.finished(pipeline, shown))
        self.outcome.seconds += time.perf_counter() - began
        self.outcome.notes += trained.notes
        return trained

    def _try(self, trial: Trial, trained: Trained | None) -> dict[str, RoomReport]:
        passes, settings = trial.scene.passes, self._plan.settings
        pipeline = self._pipeline if trial.fit_at is None else fitted_once(self._pipeline, trial.fit_at)
        engine = passes.engine(pipeline) if trained is None else trained.engine(passes)
        with Spool() as spool:
            run, reports = Recording(engine, spool).take(passes.steps(engine, trial.shown)), {}
            for name, target in trial.targets.items():
                reports[name] = RoomReport(target, run.predictions, settings.seed)
                self._witness.see_room(name, target, passes, run)
        # The findings of other rooms come from the trials in which they are scored.
        others = {room_key(own.room) for own in self._plan.targets.values()}
        others -= {room_key(own.room) for own in trial.targets.values()}
        self.outcome.count(run, lambda row: room_key(str(row.get("room"))) not in others)
        if "cost" in settings.analyses and not self.cost:
            self.cost = cost_of(trained or self._as_it_ended(engine), trial.scene)
        return reports

    def _as_it_ended(self, engine: Engine) -> Trained:
        for operator in engine.operators:
            if isinstance(operator, RoomLearning):
                operator.freeze()
        return Trained(self._pipeline, engine)
