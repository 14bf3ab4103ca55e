import re
import subprocess
import sys

import pytest

import hearthflow as hf
from support import SHARED, needs_shared, read

pytestmark = needs_shared

TURN_ONS = {
    "casas_al.txt.gz": {"KitchenLight": 73, "BathroomLight": 13, "WorkAreaLight": 2},
    "casas_hh113_lights.csv": {"L005": 2373, "L004": 1679, "L002": 96},
    "argus_home1.csv.gz": {"ceilingLamp": 461, "deskLamp": 440},
    "argus_home4.csv.gz": {"ceilingLamp": 258, "deskLamp": 259},
    "ha_history": {
        "switch.luz_do_corredor": 143,
        "switch.shellyplus1pm_b0b21c1b64f8_switch_0": 134,
        "switch.luz_do_wc_do_quarto_r": 23,
    },
}


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    """For each log: the summary, and the independent scorer's (light, instants, base rate, AP) and mean."""
    folder, results = tmp_path_factory.mktemp("chances"), {}
    # The scorer leaves out a television's relay, which by default is a light like any other switch.
    (folder / "home.toml").write_text('[sensors."switch.tv_quarto_state"]\nkind = "device"')
    for name in TURN_ONS:
        log, out = SHARED / "data/homes" / name, folder / "out.csv"
        summary = hf.Replay(log, home=folder / "home.toml").run("lights-online", out).summary
        printed = subprocess.check_output([sys.executable, SHARED / "tools/score_lights.py", log, out], text=True)
        lights = re.findall(r"(.+): (\d+) instants, base rate (.+), AP (.+)", printed)
        results[name] = summary, lights, float(printed.split()[-1])
    return results


@pytest.mark.parametrize("name", TURN_ONS)
def test_turn_ons_are_counted_exactly(scored, name):
    summary = scored[name][0]
    assert {light: summary.turn_ons[light] for light in TURN_ONS[name]} == TURN_ONS[name]
    assert summary.rejected == 0


@pytest.mark.parametrize("name", TURN_ONS)
def test_the_summary_agrees_with_the_independent_scorer(scored, name):
    summary, lights, mean = scored[name]
    assert summary.mean_ap == pytest.approx(mean, abs=0.001)
    assert lights
    for light, instants, base_rate, ap in lights:
        own = summary.lights[light]
        assert (own.instants, f"{own.base_rate:.4f}") == (int(instants), base_rate)
        assert own.ap == pytest.approx(float(ap), abs=0.001)


@pytest.mark.parametrize("name", ["casas_hh113_lights.csv", "casas_al.txt.gz"])
def test_evaluate_agrees_with_the_independent_scorer(scored, name):
    _, lights, mean = scored[name]
    model = hf.evaluate(SHARED / "data/homes" / name, models="lights-online").models["lights-online"]
    assert (model["mean_ap"], model["mean"]["lights"]) == (pytest.approx(mean, abs=0.001), len(lights))
    for light, instants, base_rate, ap in lights:
        own = model["lights"][light]
        assert (own["instants"], f"{own['base_rate']:.4f}") == (int(instants), base_rate)
        assert own["ap"] == pytest.approx(float(ap), abs=0.001)


def test_predictions_reach_their_targets(scored):
    means = {name: mean for name, (*_, mean) in scored.items()}
    assert means["casas_al.txt.gz"] >= 0.27
    assert sum(means.values()) / len(means) >= 0.18


@pytest.mark.parametrize(
    "name", ["csv_with_header.csv", "kyoto_begin_end_tabs.txt", "raw_6col_sensor_type.txt", "tm_named_sensors_tabs.txt"]
)
def test_every_line_of_the_casas_dialects_is_read(name):
    path = SHARED / "data/formats/casas" / name
    summary = read(path).summary
    assert (summary.events_in, summary.rejected) == (sum(line[:2] == "20" for line in path.read_text().splitlines()), 0)
