"""Which lights are scored, and from when."""

from datetime import datetime

from hearthflow.comparison.entrants import Entrant
from hearthflow.comparison.passes import Passes, split_time
from hearthflow.comparison.settings import Settings
from hearthflow.engine.pipeline import Pipeline
from hearthflow.engine.times import BEFORE_ALL, micros
from hearthflow.errors import LogError, SettingError
from hearthflow.evaluation.days import Days
from hearthflow.evaluation.instants import Instants
from hearthflow.evaluation.rules import Light
from hearthflow.evaluation.training_spans import seen_until
from hearthflow.spool import Spool


class LightPlan:
    """`lights` has each light's history, which lasts as long as the spool, and `splits` when its scoring begins."""

    def __init__(
        self, passes: Passes, spool: Spool, settings: Settings, split: datetime | None, field: list[Entrant]
    ) -> None:
        self.passes, self.settings, self.notes = passes, settings, list[str]()
        engine = passes.engine(Pipeline())
        instants = Instants(engine.home, spool)
        self.summary, self.calendar = passes.survey(engine, instants.watch)
        instants.close()
        earliest, given = self._end_of_training(field), split_time(split, self.calendar)
        self.lights = {name: Light(instants, own, micros(settings.horizon)) for name, own in instants.lights().items()}
        if not self.lights:
            raise LogError(
                "No light was found. If a sensor is one, give it the kind 'light' in a home file (--home). "
                "Occupancy is scored instead if the log has labels (--label) and no model is for lights."
            )
        if not any(len(light.turn_ons) for light in self.lights.values()):
            raise LogError("No light is ever switched on in this log, so there is nothing to predict.")
        self.splits = {
            name: max(light.median_turn_on if given is None else given, earliest) for name, light in self.lights.items()
        }
        self.days = Days(self.calendar, min(self.splits.values()), settings.seed)
        if not any(len(time) for name, own in self.lights.items() for time, _ in own.asked(self.splits[name])):
            self.notes.append("After the split, no sensor changed while a light was off, so no chance could be scored.")

    def _end_of_training(self, field: list[Entrant]) -> int:
        """The last moment of this log that some model file has seen. No model is scored up to then."""
        calendar = self.calendar
        end, name = max((seen_until(own.trained_spans, calendar.first, calendar.last), own.name) for own in field)
        if end != BEFORE_ALL:
            trained = f"{name} was trained on events up to {calendar.iso(end)}"
            if end >= calendar.last:
                raise SettingError(
                    f"{trained}, which leaves nothing of this log to score. Train it with an earlier --until."
                )
            self.notes.append(f"{trained}, so no model is scored before then.")
        return end
