"""A report in the making."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from hearthflow.comparison import Comparison
from hearthflow.comparison.lights.plan import LightPlan
from hearthflow.comparison.passes import Passes
from hearthflow.comparison.recording import Recording
from hearthflow.comparison.result import Row
from hearthflow.comparison.witness import Witness
from hearthflow.errors import some_of
from hearthflow.evaluation.room_report import Target
from hearthflow.replay.sinks import whole_or_not_at_all, writing_to
from hearthflow.report.glosses import about
from hearthflow.report.pages import asset, page
from hearthflow.report.static.exploration import explore
from hearthflow.report.static.history import History
from hearthflow.report.static.lights import LightsPart
from hearthflow.report.static.rooms import RoomsPart
from hearthflow.spool import Spool

_OTHER_TASK = "This evaluation was of {} only. The command “hearthflow report” covers both lights and rooms."


class Draft(Witness):
    """What it opens lasts as long as the `stack`. A task's outcome is its comparison, or why there is none."""

    def __init__(self, path: Path, title: str | None, stack: ExitStack) -> None:
        self._path, self._title, self._stack = path, title, stack
        self.rooms = RoomsPart()
        self._histories: dict[Passes, History] = {}
        self._lights: LightsPart | None = None

    def open(self, inputs: Sequence[Path]) -> None:
        self._file = self._stack.enter_context(whole_or_not_at_all(self._path, inputs))

    def new_spool(self) -> Spool:
        return self._stack.enter_context(Spool())

    def history(self, passes: Passes) -> History:
        if passes not in self._histories:
            self._histories[passes] = History(passes.twin(), self.new_spool)
        return self._histories[passes]

    def see_lights(self, model: str, plan: LightPlan, run: Recording) -> None:
        self._lights = self._lights or LightsPart(self.history(plan.passes))
        self._lights.see(model, plan, run)

    def see_room(self, name: str, target: Target, passes: Passes, run: Recording) -> None:
        self.rooms.see(name, target.room, self.history(passes), run)

    def conclude(self, passes: Passes, result: Comparison) -> None:
        if result.task == "lights":
            self.write(passes, result, _OTHER_TASK.format("lights"), result.summary.notes)
        else:
            self.write(passes, _OTHER_TASK.format("occupancy"), result, result.summary.notes)

    def write(self, passes: Passes, lights: Comparison | str, rooms: Comparison | str, notes: list[str]) -> None:
        from plotly.offline import get_plotlyjs

        history = self.history(passes)
        facts, lights_part = history.facts, self._lights or LightsPart(history)
        html = page(
            "report.html",
            [get_plotlyjs(), *map(asset, ("charts.js", "timeline.js", "report.js"))],
            report_style=asset("report.css"),
            title=self._title or _title_of(passes.replay.logs),
            facts=facts,
            about=partial(about, history.home.sensors),
            days=history.days(),
            kinds=Counter(own.kind for own in facts.sensors.values()).most_common(),
            log=explore(history),
            lights=lights_part.rows(None if isinstance(lights, str) else lights),
            of_lights=_about(lights),
            rooms=self.rooms.rows(None if isinstance(rooms, str) else rooms),
            of_rooms=_about(rooms),
            # Those on reading can quote a file that was skipped, which may hold anything.
            notes=[note for note in dict.fromkeys(notes) if note not in passes.log.notes],
        )
        with writing_to(str(self._path)):
            self._file.write(html.encode(errors="replace"))


def _about(outcome: Comparison | str) -> Row:
    """What holds for all lights, or for all rooms."""
    if isinstance(outcome, str):
        return {"why_not": outcome}
    model = next(iter(outcome.models.values()))
    renewed = {
        str(own["time"])[:10] for own in model["findings"].get("adaptations", []) if own["outcome"] == "took over"
    }
    has_rules = bool(model["findings"].get("rule_conditions"))
    facts = {"model": model, "labels": outcome.settings.labels, "horizon": outcome.settings.horizon.total_seconds()}
    return facts | {"why_not": None, "renewed": sorted(renewed), "has_rules": has_rules}


def _title_of(logs: list[str]) -> str:
    names = [Path(os.path.abspath(log)).name for log in logs if log != "-"]  # noqa: PTH100
    return some_of(names, 2) or "Your home"
