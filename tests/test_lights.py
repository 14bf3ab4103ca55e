import numpy as np
import pytest

import hearthflow as hf
from hearthflow.datasets import simulate
from hearthflow.errors import OperatorError
from hearthflow.models.online_logistic import OnlineLogistic
from hearthflow.testing import events_from, feed
from support import read

LIGHTS = hf.load_pipeline("lights-online")


def test_a_return_from_unavailable_is_no_turn_on(write):
    states = ["on", "off", "on", "on", "unavailable", "on", "off", "unavailable", "on"]
    log = write("time,sensor,state\n" + "".join(f"2024-01-01 18:0{n},light.hall,{s}\n" for n, s in enumerate(states)))
    assert read(log).summary.turn_ons == {"light.hall": 1}


def test_lights_that_are_off_get_a_chance_at_each_change_and_only_then():
    log = [
        ("10:00", "light.a", "off"),
        ("10:00", "light.b", "on"),
        ("10:00", "pir", "off"),
        ("10:01", "pir", "on"),
        ("10:02", "pir", "on"),
        ("10:03", "temperature", 21),
        ("10:04", "light.b", "off"),
        ("10:05", "light.a", "unavailable"),
        ("10:06", "pir", "off", hf.Origin.SNAPSHOT),
        ("10:07", "pir", "on"),
    ]
    assert [(time[:5], sensor[6]) for time, sensor, _ in feed(LIGHTS, log)] == [
        ("10:01", "a"),
        ("10:04", "a"),
        ("10:04", "b"),
        ("10:07", "b"),
    ]


def routine(rounds, delay=10, origin=hf.Origin.DEVICE):
    """The door is followed by the light; the window never is."""
    yield from [(0, "light.hall", "off"), (0, "door", "off"), (0, "window", "off")]
    for start in range(1000, 3000 * rounds, 3000):
        yield from [(start, "door", "on"), (start + delay, "light.hall", "on", origin), (start + 200, "door", "off")]
        yield from [(start + 300, "light.hall", "off"), (start + 1000, "window", "on"), (start + 1200, "window", "off")]


def chances_at(log, sensor):
    times = {round(row[0] * 1e6) for row in log if row[1:3] == (sensor, "on")}
    start = events_from(hf.Pipeline(), log[:1])[0].micros
    return [event.value for event in events_from(LIGHTS, log) if event.micros - start in times]


def test_it_learns_what_precedes_a_turn_on():
    log = list(routine(100))
    assert chances_at(log, "door")[-1] > 0.8
    assert chances_at(log, "window")[-1] < 0.1


@pytest.mark.parametrize(("delay", "learned"), [(120, True), (120.000001, False)])
def test_the_horizon_is_two_minutes(delay, learned):
    assert (chances_at(list(routine(60, delay)), "door")[-1] > 0.5) == learned


@pytest.mark.parametrize("origin", [hf.Origin.HEARTHFLOW, hf.Origin.AUTOMATION, hf.Origin.SNAPSHOT])
def test_it_learns_nothing_from_turn_ons_that_no_person_made(origin):
    assert chances_at(list(routine(60, origin=origin)), "door")[-1] < 0.05


def test_no_label_arrives_before_its_horizon():
    log = [(0, "light.a", "off"), (0, "pir", "off"), *((n, "pir", n % 2) for n in range(1, 130))]
    chances = [value for *_, value in feed(LIGHTS, log)]
    assert len(set(chances[:121])) == 1
    assert chances[-1] < chances[0]


def test_the_lamps_own_light_is_not_in_the_example_that_it_labels():
    log = [(0, "pir", "off"), (0, "lux", 8), (1, "pir", "on"), (3, "lux", 140), (4, "pir", "off")]
    dark = events_from(hf.operators.HomeFeatures(), log[:3])[-1].vector
    np.testing.assert_array_equal(events_from(hf.operators.HomeFeatures(), log)[1].vector, dark)


def test_features_follow_the_local_clock_through_a_clock_change():
    def vector(day, tz):
        log = [(f"{day} 22:30", "pir", state) for state in ("off", "on")]
        return events_from(hf.operators.HomeFeatures(), log, tz=tz)[-1].vector

    np.testing.assert_array_equal(vector("2026-03-28", "Europe/Berlin"), vector("2026-03-29", "Europe/Berlin"))
    np.testing.assert_array_equal(vector("2026-03-28", "Europe/Berlin"), vector("2026-03-28", None))


def test_a_flood_of_sensors_and_changes_still_gets_its_chances(write):
    lines = [f"2024-01-01 10:00,pir_{n},{state}\n" for state in ["off", "on"] * 3 for n in range(500)]
    log = write("time,sensor,state\n2024-01-01 09:00,light.a,off\n" + "".join(lines) + "2024-01-01 11:00,pir_0,off\n")
    chances = hf.Replay(log).run("lights").to_pandas().value
    assert len(chances) == 2501
    assert chances.between(0, 0.05).all()


def test_the_learner_says_what_it_lacks():
    with pytest.raises(OperatorError, match="put home_features before it"):
        feed(hf.operators.OnlineLights(), [(0, "pir", "off"), (1, "pir", "on")])


def test_a_simulated_home_is_counted_exactly_and_predicted_with_calibrated_chances(simulated):
    home, log = simulated
    result = hf.Replay(log).run(LIGHTS)
    summary, frame = result.summary, result.to_pandas()
    assert (summary.turn_ons, summary.rejected) == (home.turn_ons, 0)
    judged = {light: score for light, score in summary.lights.items() if score.turn_ons >= 50}
    assert len(judged) >= 3
    for light, score in judged.items():
        assert score.ap > 3 * score.base_rate
        chances = frame.value[(frame.sensor == f"{light}/turn_on") & (frame.time > score.scored_from)]
        assert 0.5 < chances.mean() / score.base_rate < 2


def test_learning_continues_exactly_after_a_restore_with_a_full_memory(tmp_path):
    simulate(days=12, seed=2).write_casas(tmp_path / "log.txt")
    source = read(tmp_path / "log.txt")
    batch = hf.Batch.concat(source._outputs)
    engine = hf.Engine(LIGHTS, source.home)
    list(engine.steps(batch.take(slice(-2000))))
    assert OnlineLogistic(*engine.operators[1]._model).seen.max() > 8192
    restored = hf.Engine.restore(LIGHTS, engine.save())
    one, other = (own.emitted(own.steps(batch.take(slice(-2000, None)))) for own in (engine, restored))
    assert one == other != []
