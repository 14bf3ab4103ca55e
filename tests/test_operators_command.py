import json
import os
import tomllib

import pytest
from click.testing import CliRunner

from hearthflow import operators as op
from hearthflow.cli.operators import operators
from hearthflow.engine.operator import parameters_of
from support import ROOT, run

TIMING = [
    name for name, cls in op.OPERATORS.items() if cls.__module__.split(".")[2] in ("cleaning", "windows", "learners")
]


def shown(*arguments):
    return CliRunner().invoke(operators, arguments, catch_exceptions=False).output


def test_every_operator_is_listed_with_its_parameters():
    entries = {entry["name"]: entry for entry in json.loads(shown("--json"))["operators"]}
    assert entries.keys() >= op.OPERATORS.keys()
    assert {"name": "wait", "type": "duration", "required": False, "default": "1s"} in entries["debounce"]["parameters"]
    assert entries["river"]["parameters"][0] == {"name": "model", "type": "any", "required": True, "default": None}
    assert "CLEANING\n  compress_runs: Shorten" in shown()


@pytest.mark.parametrize("name", TIMING)
def test_a_page_explains_each_parameter_and_its_table_gives_the_defaults(name):
    text, _, table = shown(name).partition("[[operator]]")
    settings, required = tomllib.loads(table), {"model": "any"} if name == "river" else {}
    assert settings.pop("use") == name
    defaults = parameters_of(op.OPERATORS[name](**required))
    assert parameters_of(op.OPERATORS[name](**settings, **required)) == defaults
    assert ">>>" in text
    assert [key for key in defaults if f"`{key}`" not in text] == []


def test_installed_operators_are_listed_and_a_broken_one_is_reported(write, tmp_path):
    write("Metadata-Version: 2.1\nName: mine\nVersion: 1\n", "mine-1.dist-info/METADATA")
    points = "left_open = left_open:LeftOpen\nbroken = absent_module:Thing\nhold = left_open:LeftOpen\n"
    points += "wasted = wasted_light:WastedLight\n"
    write(f"[hearthflow.operators]\n{points}", "mine-1.dist-info/entry_points.txt")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [ROOT, tmp_path, ROOT / "examples"]))}
    listing = run("operators", env=environment)
    assert listing.returncode == 0
    installed = listing.stdout.partition("INSTALLED")[2]
    for part in ["left_open: Report a door", '"10m"', "broken: Cannot load absent_module:Thing", "hold: left_open"]:
        assert part in installed
    assert '"00:00:00"' in installed.partition("wasted:")[2]


def test_a_misspelt_name_gets_a_suggestion():
    result = run("operators", "resampel")
    assert (result.returncode, result.stderr) == (2, "Error: Unknown operator 'resampel'. Did you mean 'resample'?\n")
