import pytest

import hearthflow as hf
from hearthflow.errors import SettingError
from hearthflow.testing import feed

MINE = """
from __future__ import annotations
from datetime import timedelta
import hearthflow as hf

class Scale(hf.Operator):
    by: float = 1
    pause: timedelta | None = None

    def on_event(self, event, ctx):
        ctx.emit(event.sensor, event.value * self.by)

doubled = hf.Pipeline(Scale(by=2))

def tripled():
    return Scale(by=3)
"""


def values(source):
    return [value for *_, value in feed(hf.load_pipeline(source), [("10:00", "x", 5)])]


@pytest.mark.parametrize(("name", "value"), [("Scale", 5), ("doubled", 10), ("tripled", 15)])
def test_a_python_file_gives_a_class_a_pipeline_or_a_function(write, name, value):
    assert values(f"{write(MINE, 'mine.py')}:{name}") == [value]


def test_toml_finds_files_beside_it_and_can_branch(write):
    write(MINE, "mine.py")
    text = """
        [[operator]]
        use = "mine.py:Scale"
        by = 10
        pause = "5m"
        [[operator]]
        use = "branch"
        branches = [[], [{ use = "resample", how = "count" }]]
    """
    assert values(write(text, "job.toml")) == [50, 1]


def test_an_installed_package_adds_operators_by_entry_point(write, tmp_path, monkeypatch):
    write(MINE, "plugged_in.py")
    write("Metadata-Version: 2.1\nName: plug\nVersion: 1", "plug-1.dist-info/METADATA")
    write("[hearthflow.operators]\nscale = plugged_in:Scale", "plug-1.dist-info/entry_points.txt")
    monkeypatch.syspath_prepend(tmp_path)
    assert values(write('[[operator]]\nuse = "scale"\nby = 4', "job.toml")) == values("scale:by=4") == [20]


def test_settings_may_follow_a_class_in_a_file(write):
    assert values(f"{write(MINE, 'a=1/mine.py')}:Scale:by=4, pause=5m") == [20]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[[operator]]\nuse = "normalize"', r"job.toml, operator 1: Unknown .* Did you mean 'normalise'"),
        ('[[operator]]\nuse = "clean"\n[[operator]]\nuse = "resample"\nevry = "1m"', "operator 2: .*'evry'.*'every'"),
        ('[[operators]]\nuse = "normalise"', "unknown key 'operators'. Did you mean 'operator'"),
        ('[operator]\nuse = "normalise"', r"\[\[operator\]\]"),
        ('[[operator]]\nuses = "normalise"', "unknown key 'uses'. Did you mean 'use'"),
        ('[[operator]]\nuse = "clean"\nevery = "1m"', "takes no parameters"),
        ('[[operator]]\nuse = "mine.py:Scal"', "Did you mean 'Scale'"),
        ('[[operator]]\nuse = "mine.py"', "Choose from: Scale, doubled, tripled"),
        ('[[operator]]\nuse = "other.py:Scale"', "There is no file"),
        ('[[operator]]\nuse = "broken.py:Scale"', r"(?s)Cannot load broken.py: NameError.*broken.py:2"),
        ("[[operator]]\nuse = normalise", "line 2"),
    ],
)
def test_a_mistake_names_the_key_and_the_nearest_valid_one(write, text, message):
    write(MINE, "mine.py")
    write("\noops", "broken.py")
    with pytest.raises(SettingError, match=message):
        hf.load_pipeline(write(text, "job.toml"))
