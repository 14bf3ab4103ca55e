import csv
import json
import os
import shutil
import signal
import subprocess
import sys

import pandas as pd
import pytest

import hearthflow as hf
from brokers import wait_for
from browsers import Visit, chromium, needs_chromium
from commands import invoke
from fleets import Homes, figures, is_running, summaries_in
from habit_logs import frame, visits
from hearthflow.errors import OperatorError, OutputError, SettingError
from hearthflow.fleet.journal import checkpoint_in
from hearthflow.fleet.output import in_use
from hearthflow.fleet.resuming import Resumable
from hearthflow.fleet.storage import Place
from room_logs import gauges
from support import run


@pytest.fixture
def homes(tmp_path):
    return Homes(tmp_path)


def statuses(result):
    return {name: own.status for name, own in result.homes.items()}


@pytest.fixture(scope="module")
def with_faults(tmp_path_factory):
    homes = Homes(tmp_path_factory.mktemp("fleet"))
    homes.add_faults()
    shutil.copy(homes.logs["a"], homes.folder / "=1+1 <img src=x>.csv")
    options = "--pipeline", homes.pipeline, "--tz", "Asia/Tokyo", "--workers", 1, "--json"
    return homes, run("fleet", homes.folder, "--out", homes.out, *options)


def test_a_bad_home_fails_alone_with_its_cause(with_faults):
    homes, command = with_faults
    printed = json.loads(command.stdout)
    assert (command.returncode, printed["done"], printed["failed"]) == (1, 4, 3)
    causes = {"junk": "is no log", "raises": "KeyError: 'no such thing'", "dies": "signal 9"}
    for name, cause in causes.items():
        assert cause in printed["homes"][name]["cause"]
        assert f"{name} failed" in command.stderr
    assert "Traceback" not in command.stderr
    assert printed["events_in"] == sum(own["events_in"] for own in summaries_in(printed).values() if own)
    assert printed["turn_ons"]["long/light.hall"] == 72
    homes.assert_as_alone(homes.out, summaries_in(printed), tz="Asia/Tokyo")


def test_the_folder_is_private_and_names_stay_text_in_the_table(with_faults):
    out = with_faults[0].out
    assert out.stat().st_mode & 0o077 == 0
    with (out / "fleet.csv").open() as file:
        rows = {row["home"]: row for row in csv.DictReader(file)}
    assert rows["'=1+1 <img src=x>"]["file"] == "'=1+1 _img src=x_.parquet"
    assert (rows["long"]["turn_ons"], rows["junk"]["status"]) == ("72", "failed")
    assert len([*out.glob("*.parquet")]) == 4
    assert not [*out.rglob(".partial*")]


@needs_chromium
def test_the_page_gives_answers_failures_and_homes(with_faults):
    address = (with_faults[0].out / "fleet.html").as_uri()
    with chromium() as browser:
        visit = Visit(browser, address, viewport={"width": 380, "height": 800})
        assert "3 homes could not be replayed" in visit.page.inner_text("header")
        assert "no such thing" in visit.page.inner_text("#failures")
        assert visit.page.locator("#homes .name").all_inner_texts() == ["=1+1 <img src=x>", "a", "b", "long"]
        assert visit.page.evaluate("document.documentElement.scrollWidth") <= 380
        assert (visit.errors, visit.requests) == ([], [address])


def test_the_default_models_give_the_same_on_one_thread_as_alone(homes):
    homes.keep("long")
    result = hf.Fleet(homes.folder).run(out=homes.out)
    assert result.summaries["long"]["mean_ap"] > 0
    homes.assert_as_alone(homes.out, result.summaries, "auto")


def test_a_rerun_does_only_the_homes_for_which_something_has_changed(homes, write):
    for name in "zone", "file", "gone":
        shutil.copy(homes.logs["a"], homes.folder / f"{name}.csv")
    rows = "name,log,tz,home_file\na,a.csv\nb,b.csv\nlong,long\nzone,zone.csv,{}\nfile,file.csv,,f.toml\ngone,gone.csv"

    def again(zone="UTC", pipeline=homes.pipeline, **settings):
        write(rows.format(zone), "homes/homes.csv")
        result = hf.Fleet(homes.folder, workers=1, **settings).run(pipeline, homes.out)
        return {name for name, status in statuses(result).items() if status != "skipped"}, result

    write("", "homes/f.toml")
    done, first = again()
    assert done == set(first.summaries) == {"a", "b", "long", "zone", "file", "gone"}
    homes.logs["a"].touch()
    dates = homes.logs["b"].stat()
    write(homes.logs["b"].read_text().replace("door", "gate"), "homes/b.csv")
    os.utime(homes.logs["b"], ns=(dates.st_atime_ns, dates.st_mtime_ns))
    write('[sensors.door]\nroom = "hall"', "homes/f.toml")
    (homes.out / "gone.parquet").unlink()
    done, second = again("Asia/Tokyo")
    assert done == {"b", "zone", "file", "gone"}
    assert second.summaries["long"] == first.summaries["long"]
    write((homes.root / "mine.py").read_text().replace("+= 1", "+= 2"), "mine.py")
    assert len(again("Asia/Tokyo")[0]) == 6
    assert len(again("Asia/Tokyo", until="2024-01-03")[0]) == 6


def test_nothing_stale_is_left_where_it_would_pass_for_this_runs(homes):
    fleet = hf.Fleet(homes.folder, workers=1)
    fleet.run("clean", homes.out)
    older = (homes.out / "a.parquet").read_bytes()
    homes.logs["a"].unlink()
    homes.logs["a"].symlink_to(homes.root / "unmounted")
    homes.logs["b"].unlink()
    midway = []
    result = fleet.run("clean", homes.out, progress=lambda *_: midway.extend(homes.out.glob("fleet.*")))
    assert (statuses(result), midway) == ({"a": "failed", "long": "skipped"}, [])
    assert "There is no file" in result.failures["a"]
    assert sorted(own.stem for own in homes.out.glob("*.parquet")) == ["b", "long"]
    assert (homes.out / ".fleet/a.parquet").read_bytes() == older
    assert ["a.parquet is from an earlier run" in result.notes[0], "b.parquet" in result.notes[1]] == [True, True]


def test_a_state_folder_among_the_homes_brings_its_home_file(tmp_path, write):
    log, home_file = write("2024-01-01 10:00 a 1\n"), write('[sensors.a]\nkind = "light"', "home.toml")
    hf.ContinuedReplay(log, state=tmp_path / "states/one", home=home_file).run("clean")
    assert hf.Fleet(tmp_path / "states", workers=1).run("clean").summaries["one"]["turn_ons"] == {"a": 0}


def test_a_state_folder_that_has_forgotten_a_span_can_be_checkpointed(tmp_path, write):
    log = write(
        "".join(
            f"2024-01-0{day} {hour} L001 {word}\n"
            for day in "123"
            for hour, word in [("10:00", "OFF"), ("11:00", "ON")]
        )
    )
    hf.ContinuedReplay(log, state=tmp_path / "states/one", forget="2024-01-02..2024-01-03").run("clean")
    summary = hf.Fleet(tmp_path / "states", checkpoint_every="1ms").run("clean", tmp_path / "out").summaries["one"]
    assert (summary["turn_ons"], summary["notes"]) == ({"L001": 2}, [])


PACKAGE = """
from datetime import timedelta
from importlib.resources import files
import hearthflow as hf

SEEN = []

class Lately(hf.Operator):
    def on_event(self, event, ctx):
        SEEN.append(event.sensor)
        ctx.set_timer("lately", timedelta(minutes=int((files("lately") / "minutes.txt").read_text())))

    def on_timer(self, key, ctx):
        ctx.emit(key, len(SEEN))
"""


def test_a_package_with_an_entry_point_finds_its_files_and_its_globals_hold_one_home(homes, write, monkeypatch):
    (homes.root / "target").mkdir()
    write(PACKAGE, "target/lately/__init__.py")
    write("7", "target/lately/minutes.txt")
    write("Name: lately\nVersion: 1", "target/lately-1.dist-info/METADATA")
    write("[hearthflow.operators]\nlately = lately:Lately", "target/lately-1.dist-info/entry_points.txt")
    monkeypatch.syspath_prepend(homes.root / "target")
    sys.path.append(homes.root)  # As in many a notebook, it is no string.
    ended = []
    result = hf.Fleet(homes.folder, workers=1).run("lately", homes.out, progress=lambda name, *_: ended.append(name))
    assert (ended, result.failures) == (["long", "b", "a"], {})  # The largest first.
    homes.keep("a")
    homes.assert_as_alone(homes.out, result.summaries, "lately")


def test_a_model_file_counts_by_its_content(homes):
    homes.keep("a", "b")
    model = homes.folder / "lights.model"  # It is not taken for a home.
    for log in homes.logs.values():
        hf.train(log, model="apriori", out=model)
        result = hf.Fleet(homes.folder, workers=1).run("lights", homes.out, model=model)
        assert statuses(result) == {"a": "done", "b": "done"}
    homes.assert_as_alone(homes.out, result.summaries, hf.load_model(model))


def test_a_stopped_run_leaves_nothing_behind_and_is_resumed(homes):
    homes.keep("a", "long")
    (scratch := homes.root / "scratch").mkdir()
    arguments = homes.folder, "--out", homes.out, "--workers", 2
    for ending, code in (signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9):
        with homes.held(*arguments, env=os.environ | {"TMPDIR": str(scratch)}) as (command, pid, _):
            wait_for(lambda: (homes.out / ".fleet/a.json").exists())
            os.killpg(command.pid, ending)
            assert command.wait(60) == code
            wait_for(lambda pid=pid: not is_running(pid), 10 if ending == signal.SIGKILL else 0)
            assert "Traceback" not in command.stderr.read()
        assert not (homes.out / "long.parquet").exists()
        assert ending == signal.SIGKILL or not [*homes.out.rglob(".partial*"), *scratch.iterdir()]
        (homes.root / "days").unlink()
    result = hf.Fleet(homes.folder, workers=1).run(homes.pipeline, homes.out)
    assert statuses(result) == {"a": "skipped", "long": "resumed"}
    assert [own[0] for own in homes.days()] == [5, 6]
    assert not [*homes.out.rglob(".partial*"), *homes.out.rglob("*.checkpoints")]
    homes.assert_as_alone(homes.out, result.summaries)


SCRIPT = """
from __future__ import annotations
import enum, os
from dataclasses import dataclass
from datetime import timedelta
import hearthflow as hf
from hearthflow.engine.state import Stateful

class Part(Stateful):
    pass

class Mode(enum.Enum):
    IDLE = 1

@dataclass
class Box:
    mode: Mode

class Idle(hf.Operator):
    unused: timedelta = "5m"

    def setup(self):
        self.box, self.part = Box(Mode.IDLE), Part()

    def on_event(self, event, ctx):
        assert event.time.day < 5 or not os.path.exists("hold")
        ctx.emit("idle", self.box == Box(Mode.IDLE))

result = hf.Fleet("homes", workers=1, checkpoint_every="0.001ms").run(Idle(), "out")
print(*(own.cause or own.status for own in result.homes.values()))
"""


def test_a_script_needs_no_guard_and_its_classes_are_the_same_after_resuming(homes, write):
    def printed():
        return subprocess.run(
            [sys.executable, script], cwd=homes.root, capture_output=True, text=True, check=True
        ).stdout

    homes.keep("a", "long")
    script, _ = write(SCRIPT, "script.py"), write("", "hold")
    assert "AssertionError" in printed()
    homes.release()
    assert printed() == "skipped resumed\n"
    assert set(pd.read_parquet(homes.out / "long.parquet").value) == {1}


class Stop(hf.Operator):
    """It fails at these times, once each."""

    TIMES = []

    def on_batch(self, batch, ctx):
        if self.TIMES and ctx.clock > self.TIMES[0]:
            raise RuntimeError(self.TIMES.pop(0))
        return batch


def test_a_home_that_is_often_stopped_has_the_same_output_and_figures(tmp_path, monkeypatch):
    """With lights, a labelled room, a unit that changes late, rows that two files share and a bad line."""
    monkeypatch.setattr("hearthflow.evaluation.instants._ROWS_PER_BLOCK", 8)
    monkeypatch.setattr("hearthflow.evaluation.predictions._ROWS_PER_BLOCK", 8)
    monkeypatch.setattr("hearthflow.replay.merge._PAGE_ROWS", 32)
    monkeypatch.setattr("hearthflow.replay.merge.BATCH_ROWS", 128)
    (logs := tmp_path / "logs").mkdir()
    (table := gauges("work", 4, 1, ("co2", "count"), every=15)[0]).to_csv(logs / "office.csv")
    frame(visits(4, rounds=14)).to_csv(logs / "all.csv", index=False)
    frame(visits(1, rounds=14)).to_csv(logs / "again.csv", index=False)
    rows = "2024-01-01 01:00,gauge,5,\n2024-01-04 12:00,gauge,600,ppm\n2024-01-04 13:00,gauge,900,ppm\nnever,gauge,1,\n"
    (logs / "late.csv").write_text("time,sensor,value,unit\n" + rows)

    class Units(hf.Operator):
        def on_event(self, event, ctx):
            ctx.emit("has_unit", bool(event.unit))

    pipeline = hf.Pipeline(Stop(), hf.Branch(hf.load_pipeline("auto"), Units()))
    alone = hf.Replay(logs).run(pipeline, tmp_path / "alone.parquet").summary
    assert min(alone.duplicates, alone.rejected, alone.mean_ap, alone.rooms["office"].labels) > 0
    monkeypatch.setattr(Stop, "TIMES", [table.index[n].value // 1000 for n in (120, 200, 300)])
    resumable = Resumable(logs, checkpoints=Place.at(tmp_path / "checkpoints"), digest="digest", seconds_between=0)
    while Stop.TIMES:
        with pytest.raises(OperatorError):
            resumable.write(pipeline, tmp_path / "out.parquet")
    for number, damage in enumerate(["latest", "*-0-*"]):
        (file,) = shutil.copytree(tmp_path / "checkpoints", tmp_path / str(number)).glob(damage)
        assert checkpoint_in(file.parent, "digest")
        file.write_bytes(file.read_bytes()[:-9])
        assert checkpoint_in(file.parent, "digest") is None
    summary = resumable.write(pipeline, tmp_path / "out.parquet")
    assert resumable.resumed
    assert (figures(summary.to_dict()), summary.findings) == (figures(alone.to_dict()), alone.findings)
    assert (tmp_path / "out.parquet").read_bytes() == (tmp_path / "alone.parquet").read_bytes()


def test_state_that_cannot_be_saved_costs_only_the_checkpoints(homes):
    class Counts(hf.Operator):
        def setup(self):
            self.numbers = (number for number in range(10**6))

        def on_event(self, event, ctx):
            ctx.emit("number", next(self.numbers))

    resumable = Resumable(homes.logs["long"], checkpoints=Place.at(homes.root / "saved"), digest="", seconds_between=0)
    summary = resumable.write(Counts(), homes.root / "out.parquet")
    assert summary.events_out == summary.events_in
    assert "No checkpoint could be made" in summary.notes[0]


def test_workers_have_one_thread_and_what_they_print_spoils_no_json(homes):
    homes.keep("a")
    command = run("fleet", homes.folder, "--out", homes.out, "--pipeline", homes.root / "mine.py:Threads", "--json")
    assert (json.loads(command.stdout)["done"], command.returncode) == (1, 0)
    assert pd.read_parquet(homes.out / "a.parquet").value.tolist() == [1]


def test_models_are_compared_in_each_home(homes):
    homes.keep("a", "long")
    options = "--evaluate", "--model", "lights-online", "--model", "apriori", "--horizon", "1m", "--workers", 1
    command = invoke("fleet", homes.folder, "--out", homes.out, *options)
    assert command.exit_code == 0, command.stderr
    out = homes.root / "alone.parquet"
    alone = hf.evaluate(homes.logs["long"], models=["lights-online", "apriori"], horizon="1m", out=out)
    assert (homes.out / "long.parquet").read_bytes() == out.read_bytes()
    rows = pd.read_csv(homes.out / "fleet.csv").query("home == 'long'").set_index("model")
    assert rows.ap.to_dict() == pytest.approx({name: own["mean_ap"] for name, own in alone.models.items()})
    assert rows.index[rows.best].tolist() == [alone.best]
    assert "Which model is best for lights?" in (homes.out / "fleet.html").read_text()
    assert "apriori" in command.stdout


def test_results_are_kept_apart_from_logs(homes, write):
    manifest = write("log\n../homes/long\n../homes/a.csv", "lists/fleet.csv")
    (homes.root / "link").symlink_to(homes.folder)
    cases = [(homes.folder, own) for own in ("homes", "homes/out", "link/long/out")]
    before = sorted(homes.root.rglob("*"))
    for source, out in [*cases, *((manifest, own) for own in ("homes", "homes/long/out", "lists"))]:
        with pytest.raises(OutputError, match=r"read it as a log|an input of this run"):
            hf.Fleet(source).run("clean", homes.root / out)
    assert sorted(homes.root.rglob("*")) == before
    with in_use(Place.at(homes.out)), pytest.raises(OutputError, match="in use by another"):
        hf.Fleet(homes.folder).run("clean", homes.out)
    with pytest.raises(SettingError, match="holds a fleet's results"):
        hf.Fleet(homes.out).run("clean")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"tz": "Europe/Berln"}, "Europe/Berlin"),
        ({"workers": 0}, "workers cannot be 0"),
        ({"workers": 2, "ray": "auto"}, "--workers is for this machine"),
        ({"ray": "local"}, "running cluster's address"),
        ({"ray": "127.0.0.1"}, "HOST:PORT"),
        ({"encodng": "cp1252"}, "Did you mean 'encoding'"),
        ({"home": "missing.toml"}, "Cannot read"),
        ({"home": {"latitude": 1}}, "home cannot be"),
        ({"tz": 2}, "tz cannot be 2"),
    ],
)
def test_a_wrong_setting_is_refused_before_any_home_is_begun(homes, settings, cause):
    with pytest.raises(SettingError, match=cause):
        hf.Fleet(homes.folder, **settings).run("clean", homes.out)
    assert not homes.out.exists()
