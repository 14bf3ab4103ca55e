import pytest

import hearthflow as hf
from hearthflow.testing import check_operator, feed, sample_events
from support import ROOT


def example(source, **parameters):
    return type(hf.load_pipeline(f"{ROOT}/examples/{source}"))(**parameters)


@pytest.mark.parametrize(
    ("source", "parameters"),
    [
        ("left_open.py:LeftOpen", {}),
        ("energy.py:Energy", {"kinds": "co2"}),
        ("wasted_light.py:WastedLight", {"at": "03:00"}),
    ],
)
def test_each_example_passes_the_checks(source, parameters):
    check_operator(example(source, **parameters), sample_events(150))


def test_energy_leaves_out_outages_and_long_silences():
    watts = [("10:00", 2000), ("10:30", None), ("11:00", 1000), ("15:00", 0)]
    found = feed(example("energy.py:Energy"), [("9:00", "door", "open"), *((t, "oven_power", w) for t, w in watts)])
    assert [row[1:] for row in found] == [("door", 1), *(("oven_power/energy", kwh) for kwh in (0, 1, 1, 2))]


def test_light_is_wasted_only_in_a_room_that_is_known_to_be_empty():
    motion = [("18:00", "on"), ("18:45", "off"), ("21:00", None)]
    log = [("18:00", "light.hall", "on"), *((time, "hall_motion", word) for time, word in motion)]
    pipeline = hf.load_pipeline(ROOT / "examples/wasted_light.toml")
    assert feed(pipeline, log, until="2024-01-02 01:00")[0] == ("2024-01-02T00:00:00", "light.hall/wasted_hours", 2)
