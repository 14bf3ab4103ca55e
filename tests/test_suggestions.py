import random

import numpy as np
import pytest

import hearthflow as hf
from habit_logs import frame, visits
from hearthflow import operators as op
from hearthflow.engine.times import DAY, MINUTE
from hearthflow.operators.lights.suggestions import Suggestions
from hearthflow.testing.feeding import moment


def test_suggestions_come_true_and_say_why():
    result = hf.Replay(frame(visits(6))).run()
    suggested = result.to_pandas().query("sensor == 'light.hall/suggest'")
    score = result.summary.lights["light.hall"]
    assert (score.caught, score.false_alarms_a_day) == (1, 0)
    assert suggested.message.tail(16).str.contains("door went on just now").all()
    assert not any("withheld" in note for note in result.summary.notes)


def test_a_light_that_cannot_be_predicted_is_withheld_and_named():
    chance = random.Random(0)
    log = [(700 * n + chance.uniform(0, 600), name, n % 2) for name in ("door", "window") for n in range(700)]
    log += [(3500 * n + chance.uniform(0, 3400), "light.hall", ["off", "on"][n % 2]) for n in range(140)]
    result = hf.Replay(frame(log)).run("lights")
    assert set(result.to_pandas().sensor) == {"light.hall/turn_on"}
    assert "suggestions are withheld for light.hall" in result.summary.notes[0]
    assert result.summary.findings["suggestions"][0]["threshold"] is None


@pytest.mark.parametrize(("precision", "false_alarms"), [(0.4, None), (0.7, None), (None, 3), (None, 20), (0.4, 3)])
def test_the_threshold_gives_what_was_asked_on_later_days(precision, false_alarms):
    chance, suggestions = np.random.default_rng(0), Suggestions(2 * MINUTE, precision, false_alarms)
    suggestions.make_room(1)
    outcomes, always = [], np.ones((400, 1), bool)
    for day in range(80):
        time, chances = day * DAY + np.arange(400) * 3 * MINUTE, chance.beta(0.4, 3, (400, 1)).astype(np.float32)
        label = chance.random(chances.shape) < chances
        outcomes += [is_right for is_right in label[suggestions.due(time, chances, always)] if day >= 20]
        suggestions.review(time, chances, label, always)
        suggestions.end_day()
    if false_alarms:
        assert 0.6 * false_alarms < outcomes.count(False) / 60 < 1.1 * false_alarms
    else:
        assert precision - 0.04 < np.mean(outcomes) < precision + 0.08


@pytest.mark.parametrize(
    ("settings", "evidence"),
    [
        ({"origin": hf.Origin.AUTOMATION}, "16 of its last 16 turn-ons were made by one"),
        ({"delay": 0.2}, "16 of its last 16 turn-ons came within a second after door went on"),
        ({"delay": 4}, None),
        ({"origin": hf.Origin.HEARTHFLOW, "delay": 0.2}, None),
    ],
)
def test_an_automated_light_is_named(settings, evidence):
    engine = hf.Engine(op.Lights(adapt=False))
    for time, *rest in visits(2, **settings):
        engine.send(moment(time), *rest)
    assert engine.operators[0].findings(engine.home)["suggestions"][0]["automated"] == evidence
    assert any(f"driven by an automation: {evidence}" in note for note in engine.notes()) == bool(evidence)
