"""The operator `lights`."""

from concurrent.futures import ThreadPoolExecutor
from itertools import compress
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from hearthflow.arrays import Array
from hearthflow.engine.batch import Batch
from hearthflow.engine.context import Context
from hearthflow.engine.home import Home
from hearthflow.engine.operator import started
from hearthflow.engine.times import micros
from hearthflow.errors import some_of
from hearthflow.models import blend
from hearthflow.models.lights import trees
from hearthflow.models.lights.event_lstm import EventLstm
from hearthflow.models.lights.examples import Examples
from hearthflow.models.lights.rules import Rules
from hearthflow.models.model import Model, Weights
from hearthflow.operators.adaptation.adaptive import Table
from hearthflow.operators.adaptation.memory import Columns
from hearthflow.operators.lights import SUGGEST, result_of
from hearthflow.operators.lights.automations import Automations
from hearthflow.operators.lights.features import HomeFeatures
from hearthflow.operators.lights.learning import LightLearning
from hearthflow.operators.lights.online import OnlineLights
from hearthflow.operators.lights.rule_tables import rule_tables
from hearthflow.operators.lights.suggestions import Suggestions
from hearthflow.operators.lights.watcher import LIGHT, TARGET, Moments
from hearthflow.operators.lights.words import reason
from hearthflow.threads import thread_limit

FIRST_WEIGHTS = {"online": 0.3, "forest": 0.65, "event-lstm": 0.05, "rules": 0.02}
_START = np.array(list(FIRST_WEIGHTS.values()))
_USUAL_PRECISION = 0.5
_LSTM_STEPS = 32  # So its refit ends with that of the trees, which runs beside it.
_LSTM_ROWS = 2048  # With fewer it adds nothing to the blend, and a short log need not wait for torch to load.
_ROWS_FOR_TWO_THREADS = 256


class Lights(LightLearning):
    """The default predictor: a calibrated blend of the online learner, trees, the event-LSTM and rules.

    It emits `LIGHT/turn_on` as `online_lights` does, and `LIGHT/suggest` with the chance and a reason in words.

    - `precision`: the share of suggestions that should come true. It is 0.5 if nothing is asked.
    - `false_alarms_a_day`: the most wrong suggestions for each light.

    >>> from hearthflow.testing import feed
    >>> feed(Lights(), [("10:00", "light.hall", "off"), ("10:00", "pir", "off"), ("10:01", "pir", "on")])
    [('10:01:00', 'light.hall/turn_on', 0.047426)]
    """

    MEMBERS: ClassVar[int] = len(FIRST_WEIGHTS)

    precision: Annotated[float, Field(gt=0, lt=1)] | None = None
    false_alarms_a_day: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None

    def models(self) -> dict[str, Model[Examples]]:
        return {
            "forest": trees.Trees(self.seconds),
            "event-lstm": EventLstm(self.seconds, max_steps=_LSTM_STEPS, fewest_rows=_LSTM_ROWS),
            "rules": Rules(self.seconds),
        }

    def setup(self) -> None:
        super().setup()
        self._features, self._online = started(HomeFeatures()), started(OnlineLights(horizon=self.horizon))
        self._blend = tuple(blend.with_room(None, 0, _START))
        precision = self.precision or (_USUAL_PRECISION if self.false_alarms_a_day is None else None)
        self._suggestions = Suggestions(micros(self.horizon), precision, self.false_alarms_a_day)
        self._automations = Automations()
        self._suggest_codes: list[int] = []  # By light.

    def answer(self, moments: Moments, rows: slice, events: Batch, ctx: Context) -> Batch:
        queue, examples, models = self._lessons.latest, self.examples(rows), self.models()
        said, by_light = queue["said"][rows], np.zeros(moments.light_is_off.shape, np.float32)

        def ask(*names: str) -> None:
            for name in names:
                said[..., list(FIRST_WEIGHTS).index(name)] = self.prediction(name, models[name], examples)

        def ask_trees_and_rules() -> None:
            self._habits.describe(self._lessons, rows, moments.turned_on, self._learning)
            ask("forest", "rules")

        with ThreadPoolExecutor(1) as pool:
            on_two_threads = len(examples) >= _ROWS_FOR_TWO_THREADS and thread_limit() > 1
            beside = pool.submit(ask_trees_and_rules) if on_two_threads else None
            by_light[moments.light_is_off] = self._online_chances(events, ctx)
            said[..., 0] = by_light[:, self._watcher.light_of_target]
            ask("event-lstm")
            ask_trees_and_rules() if beside is None else beside.result()
        queue["chance"][rows] = chances = blend.predict(self._with_room(), said, examples.is_off)
        self._automations.note(moments, queue, rows.start)
        return self._with_suggestions(
            self.chances_as_events(moments, chances, by_light), moments, examples, chances, ctx.home
        )

    def pass_by(self, events: Batch, ctx: Context) -> None:
        self._online_chances(events, ctx)

    def review(self, rows: Columns, label: Array, counts: Array) -> None:
        super().review(rows, label, counts)
        blend.learn(self._with_room(), rows["said"], label, counts)
        self._suggestions.review(rows["time"], rows["chance"], label, counts)

    def end_day(self) -> None:
        super().end_day()
        blend.end_day(self._with_room(), _START)
        self._suggestions.end_day()

    def freeze(self) -> None:
        super().freeze()
        self._online.freeze()

    def findings(self, home: Home) -> dict[str, Table]:
        weights, lights = self._with_room().weights, []
        for target, light in enumerate(self._watcher.names(TARGET)):
            threshold = float(self._suggestions.threshold[target])
            facts = {"light": light, "threshold": threshold if threshold <= 1 else None}
            facts |= {"best_precision": self._suggestions.best_precision(target)}
            facts |= {"automated": self._automations.evidence(target, self._watcher)}
            shares = zip(FIRST_WEIGHTS, weights[target, :-1].clip(0).round(3).tolist(), strict=True)
            lights.append(facts | {f"weight_{name}": share for name, share in shares})
        rules = rule_tables(self._succession, self._lessons, self._watcher, self.seconds, "recent")
        return super().findings(home) | {"suggestions": lights} | rules

    def end_notes(self, ctx: Context) -> list[str]:
        self._with_room()
        targets, notes = self._watcher.names(TARGET), super().end_notes(ctx)
        suggested = {light for light, own in zip(targets, self._suggestions.threshold, strict=True) if own <= 1}
        lights = compress(self._watcher.names(LIGHT), self._watcher.are_lights(ctx.home.sensors))
        if withheld := sorted(set(lights) - suggested):
            notes.append(f"suggestions are withheld for {some_of(withheld, 10)}: not yet predicted well enough.")
        evidence = ((light, self._automations.evidence(target, self._watcher)) for target, light in enumerate(targets))
        return notes + [f"{light} seems to be driven by an automation: {why}." for light, why in evidence if why]

    def facts_to_keep(self, home: Home) -> dict[str, Any]:
        return {"slotted": self._features.slotted(home.sensors)}

    def make_room_for(self, facts: dict[str, Any], home: Home) -> None:
        super().make_room_for(facts, home)
        self._online.expect(
            self._watcher.names(LIGHT), self._features.expect(facts["slotted"], home.sensors), home.sensors
        )

    def tables(self) -> dict[str, Weights]:
        own = {"blend": self._with_room()._asdict(), "online": self._online.learned()}
        return super().tables() | own | {"suggestions": self._suggestions.learned()}

    def after_filling(self) -> None:
        self._suggestions.choose_thresholds()

    def _with_room(self) -> blend.Blend:
        targets = len(self._watcher.light_of_target)
        if targets > len(self._blend[0]):
            self._blend = tuple(blend.with_room(blend.Blend(*self._blend), targets, _START))
            self._suggestions.make_room(targets)
        return blend.Blend(*self._blend)

    def _online_chances(self, events: Batch, ctx: Context) -> Array:
        """By moment and then by light, since both operators take lights in the order of their first messages."""
        described = self._features.on_batch(events, ctx)
        return Batch.concat([part for own in described for part in self._online.on_batch(own, ctx)]).value

    def _with_suggestions(self, output: Batch, moments: Moments, rows: Examples, chances: Array, home: Home) -> Batch:
        # A light has this sensor from the start, so that it can be announced before its first suggestion.
        while len(self._suggest_codes) < len(self._watcher.lights):
            self._suggest_codes.append(result_of(self._watcher.lights[len(self._suggest_codes)], SUGGEST, home.sensors))
        places, targets = self._suggestions.due(moments.time, chances, rows.is_off).nonzero()
        if not len(places):
            return output
        watcher, messages = self._watcher, []
        lights, forest = watcher.names(TARGET), self._succession.in_use.get("forest", {})
        for row, target in zip(places.tolist(), targets.tolist(), strict=True):
            moved = trees.contributions(forest, rows, row, target)
            why = reason(moved, rows.features[row], int(rows.token[row]), lights[target], watcher)
            messages.append(home.messages.code(why))
        codes = np.take(self._suggest_codes, watcher.light_of_target[targets])
        own = Batch(moments.time[places], codes, chances[places, targets].astype(float).round(6), messages)
        after_their_moment = moments.light_is_off.sum(axis=1).cumsum()[places]
        return Batch(
            *(np.insert(old, after_their_moment, new) for old, new in zip(output.columns, own.columns, strict=True))
        )
