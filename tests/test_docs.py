import re
import shlex
import shutil

import pytest

import hearthflow as hf
from hearthflow.datasets import simulate
from support import ROOT, invoke

EXAMPLES = [
    pytest.param(language, code, id=f"{page.name}-{number}")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for number, (language, code) in enumerate(re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.DOTALL))
    if language == "python" or (language != "text" and code.startswith(("hearthflow ", "[[operator]]", "latitude")))
]


@pytest.fixture(scope="module")
def home():
    return simulate(days=2, seed=1, residents=1)


@pytest.mark.parametrize(("language", "code"), EXAMPLES)
def test_the_example_runs(language, code, home, tmp_path, monkeypatch, write, capsys):
    monkeypatch.chdir(tmp_path)
    home.write_casas("home.txt")
    write("entity_id,state,last_changed\nlight.hall,off,2026-01-10T18:00:00.000Z\n", "history.csv")
    shutil.copy(ROOT / "examples/left_open.py", tmp_path)
    if language == "python":
        exec(code, {"__name__": __name__})
        assert bool(capsys.readouterr().out) == ("print(" in code)
    elif language == "sh":
        assert invoke(*shlex.split(code)[1:]).exit_code == 0
    elif code.startswith("latitude"):
        assert hf.Replay("home.txt", home=write(code, "home.toml")).run().summary.events_out
    else:
        assert hf.Replay("home.txt").run(write(code, "job.toml")).summary.events_out
