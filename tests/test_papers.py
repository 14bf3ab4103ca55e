import re
import shlex

import hearthflow as hf
from hearthflow.cli.evaluate import evaluate
from support import ROOT

PAGE = (ROOT / "docs/papers.md").read_text(encoding="utf-8")


def test_the_page_has_the_commands_that_the_script_would_write(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    import papers

    headings = [heading for section in papers.SECTIONS.values() for heading in section.BEHIND]
    assert [own for own in headings if papers.laid_out([own]) not in PAGE] == []


def test_each_command_has_known_options_and_models():
    commands = re.findall(r"^hearthflow evaluate (.*)", PAGE.replace("\\\n", ""), re.MULTILINE)
    assert commands
    for command in commands:
        options = evaluate.make_context("evaluate", shlex.split(command)).params
        assert options["logs"]
        assert [*map(hf.load_model, options["models"])]
