import numpy as np
import pytest

import hearthflow as hf
from habit_logs import chances_after, frame, visits
from hearthflow import operators as op
from hearthflow.engine.times import DAY, HOUR, SECOND
from hearthflow.operators.adaptation.memory import EPISODE, Memory
from hearthflow.operators.adaptation.schedule import Schedule
from hearthflow.operators.adaptation.succession import Succession

CHANGING = visits(14) + visits(30, cue="window", first_day=14)


@pytest.mark.parametrize("model", ["lights", "forest"])
def test_adapting_follows_a_new_habit_and_a_frozen_model_does_not(model):
    adapting, frozen = (hf.Replay(frame(CHANGING)).run(model=model + own) for own in ("", ":freeze_at=2024-01-14"))
    for result, cue, other in ((adapting, "window", "door"), (frozen, "door", "window")):
        assert chances_after(result, CHANGING, cue)[-16:].min() > chances_after(result, CHANGING, other)[-16:].max()
    drifts = [own["time"] for own in adapting.summary.findings["adaptations"] if own["cause"] == "drift"]
    assert "2024-01-15" < drifts[0] < "2024-01-21"
    assert frozen.summary.findings["adaptations"][-1]["time"] == "2024-01-14T00:00:00"


def test_without_adapting_there_is_one_fit():
    result = hf.Replay(frame(visits(9))).run(op.Forest(adapt=False, freeze_at="2024-01-05"))
    assert [own["cause"] for own in result.summary.findings["adaptations"]] == ["freezing"]


def test_refits_are_daily_at_first_and_monthly_in_the_end():
    schedule = Schedule()
    gaps = np.diff(np.flatnonzero([schedule.end_day(0.7) for _ in range(500)]))
    assert (list(gaps[:8]), list(gaps[-6:])) == ([1] * 8, [30] * 6)


@pytest.mark.parametrize("seed", range(3))
def test_noise_is_seldom_taken_for_drift_and_a_lasting_rise_in_loss_is(seed):
    schedule, chance = Schedule(), np.random.default_rng(seed)
    assert [schedule.end_day(chance.normal(0.7, 0.05)) for _ in range(3650)].count("drift") <= 5
    assert "drift" in [schedule.end_day(0.95) for _ in range(4)]


class Guess:
    """Learns the last number that it saw."""

    def fit(self, rows, start, seed):
        return {"guess": np.array(rows)}

    def loss(self, weights, rows):
        return abs(float(weights["guess"]) - rows)


@pytest.mark.parametrize(
    ("later", "in_use", "outcome"), [(5, 4, "took over"), (0, 1, "discarded"), (2.5, 1, "discarded")]
)
def test_a_new_model_takes_over_only_if_it_does_better_later(later, in_use, outcome):
    succession, models = Succession(), {"own": Guess()}
    succession.refit(models, 1, 10, "schedule", 0)
    succession.refit(models, 4, 20, "schedule", 0)
    assert succession.in_use["own"]["guess"] == 1
    succession.judge(models, later, 30)
    assert succession.in_use["own"]["guess"] == in_use
    assert succession.decisions[-1] == {
        "time": 30,
        "model": "own",
        "cause": "schedule",
        "old_loss": abs(later - 1),
        "new_loss": abs(later - 4),
        "outcome": outcome,
    }


@pytest.mark.parametrize("seed", range(3))
def test_the_memory_is_bounded_keeps_the_rare_and_the_old_and_stays_unbiased(seed):
    memory, size = Memory(400 * EPISODE, 60 * DAY, seed), 50 * EPISODE
    number = np.arange(200 * size)
    time, rare = number * (240 * DAY // len(number)), number // EPISODE % 100 == 0
    for first in range(0, len(number), size):
        own = slice(first, first + size)
        memory.admit({"time": time[own], "number": number[own], "rare": rare[own]}, 1 + 100 * rare[own][::EPISODE])
    rows, weight = memory.recall({"time": time[:0], "number": number[:0], "rare": rare[:0]}, time[-1], 0)
    assert len(weight) == len(memory.columns["time"]) * EPISODE == 400 * EPISODE
    assert (np.diff(rows["number"]) > 0).all()
    np.testing.assert_array_equal(rows["time"], time[rows["number"]])
    assert rows["rare"].sum() > 0.7 * rare.sum()
    assert (rows["time"][~rows["rare"]] < 60 * DAY).any()
    faded = 0.5 ** ((time[-1] - time) / (60 * DAY))
    assert weight.sum() == pytest.approx(faded.sum(), rel=0.15)
    assert weight[rows["rare"]].sum() == pytest.approx(faded[rare].sum(), rel=0.15)


def test_remembered_waits_end_at_the_next_turn_on_and_are_censored_until_then(monkeypatch):
    monkeypatch.setattr("hearthflow.operators.lights.lessons._ROWS_FOR_TEN_MINUTES", 64)
    log = [
        (0, "light.a", "on"),
        (0, "pir", 0),
        (10, "light.a", "off"),
        *((10 * n, "pir", n % 2) for n in range(2, 500)),
    ]
    log += [(3005, "light.a", "on"), (3006, "light.a", "off")]
    (operator,) = hf.Replay(frame(log)).run(op.Counts()).operators
    midnight = operator._began
    rows = operator._lessons.recall(midnight + 2 * HOUR, operator._watcher.traits)
    seconds = (rows.local - midnight) / SECOND
    assert len(rows) == 500
    np.testing.assert_allclose(rows.wait[:, 0], np.where(seconds < 3005, 3005 - seconds, seconds - 7200))
