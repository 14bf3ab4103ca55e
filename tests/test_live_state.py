"""The state folder: what survives, and what is said when something is wrong."""

import gzip
import json
import resource
import shutil
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import hearthflow as hf
from commands import invoke
from hearthflow.datasets import simulate
from hearthflow.engine.times import DAY
from hearthflow.errors import LogError, OperatorError, SettingError, StateError
from hearthflow.live.folder import new_claim
from live_runs import PATIENCE, Kept, Pushed, reading, run_through, running, stamp, until
from support import COMMAND, ROOT, read, rows, run


class Count(hf.Operator):
    step: int = 1
    total = 0

    def on_event(self, event, ctx):
        self.total += self.step
        ctx.emit("count", self.total)


def count_one_more(state, hour, pipeline=None, **settings):
    kept = run_through(reading("a", 1, f"{hour:02}:00:00"), state=state, pipeline=pipeline or Count(), **settings)
    return [event.value for event in kept.events]


def spoil(path, place=40):
    content = bytearray(path.read_bytes())
    content[place] ^= 0xFF
    path.write_bytes(content)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    path = tmp_path_factory.mktemp("home") / "home.txt"
    simulate(days=3, seed=2).write_casas(path)
    return path


def test_a_reading_is_in_the_archive_when_it_is_acknowledged_and_its_position_comes_back(tmp_path):
    seen = []
    with running(feed := Pushed(), state=tmp_path):
        feed.inlet.put([reading("a", 7)], {"row": 1}, lambda: seen.append(rows(read(tmp_path))))
        until(lambda: seen)
    assert [own[1:] for own in seen[0]] == [("a", 7)]
    with running(feed := Pushed(), state=tmp_path):
        assert feed.inlet
    assert feed.position == {"row": 1}


@pytest.mark.parametrize("damaged", [1, 2])
def test_a_damaged_checkpoint_falls_back_and_says_so(damaged, tmp_path, caplog):
    out = tmp_path / "out.csv"
    assert [count_one_more(tmp_path / "state", hour, out=out) for hour in (1, 2, 3)] == [[1], [2], [3]]
    for path in sorted(tmp_path.glob("state/*.checkpoint"))[-damaged:]:
        spoil(path)
    assert count_one_more(tmp_path / "state", 4, out=out) == [4]
    assert caplog.text.count("is damaged") == damaged
    assert [line.split(",")[2] for line in out.read_text().split()] == ["value", "1", "2", "3", "4"]


def test_state_that_does_not_fit_the_pipeline_is_rebuilt_from_the_archive(tmp_path, caplog):
    assert [count_one_more(tmp_path, hour) for hour in (1, 2)] == [[1], [2]]
    assert count_one_more(tmp_path, 3, Count(step=10)) == [30]
    assert "rebuilt from the archive" in caplog.text


def test_a_changed_home_file_reaches_back_through_the_archive(tmp_path, write, caplog):
    count_one_more(tmp_path / "state", 1)
    home_file = write('[sensors.b]\naliases = ["a"]\n', "home.toml")
    kept = run_through(reading("a", 1, "02:00:00"), state=tmp_path / "state", pipeline=Count(), home=home_file)
    assert "a" not in kept.host.home.sensors.names
    assert kept.events[0].value == 2


def test_a_folder_keeps_its_home_file_until_another_is_given(tmp_path, write, caplog):
    def names(hour, **settings):
        kept = run_through(reading("a", 1, f"0{hour}:00:00"), state=tmp_path / "state", **settings)
        return [event.sensor for event in kept.events]

    assert names(1, home=write('[sensors.b]\naliases = ["a"]\n', "home.toml")) == ["b"]
    (tmp_path / "home.toml").unlink()
    assert (names(2), "rebuilt" in caplog.text) == (["b"], False)
    with pytest.raises(SettingError):
        names(3, home=write("oops", "home.toml"))
    with pytest.raises(LogError):
        hf.ContinuedReplay(write("Dear diary"), state=tmp_path / "state", home=write("", "home.toml")).run("clean")
    local = write("2024-01-02 10:00:00 M001 ON\n")
    assert hf.Replay(tmp_path / "state").run("normalise").to_pandas().sensor.tolist() == ["b", "b"]
    hf.ContinuedReplay(local, state=tmp_path / "other", tz="UTC", home=write("", "home.toml")).run("clean")
    assert hf.ContinuedReplay(tmp_path / "other", state=tmp_path / "state").home_file.read_text()
    assert [names(4), names(5, home=write("", "home.toml")), names(6)] == [["b"], ["a"], ["a"]]


def test_a_run_that_fails_before_its_first_event_leaves_no_new_folder(tmp_path, write):
    log = write("Dear diary\n" * 40)
    for start in hf.Live, hf.ContinuedReplay:
        with pytest.raises(LogError):
            start(log, state=tmp_path / "new/state").run("clean")
        assert [*tmp_path.iterdir()] == [log]


def test_history_in_utc_is_not_continued_in_another_zone_until_that_is_given(tmp_path, write):
    class Hub(Pushed):
        def read(self, position, inlet):
            inlet.zone("Asia/Tokyo")
            super().read(position, inlet)

    def said(tz):
        with running(Hub(reading("a", 2, "11:00:00"), ends=True), state=tmp_path / "state", tz=tz) as kept:
            kept.result.result()
        return kept.said

    hf.ContinuedReplay(write("time,sensor,value\n2024-01-01T10:00Z,a,1"), state=tmp_path / "state").run(hf.Pipeline())
    with pytest.raises(SettingError, match="Give --tz Asia/Tokyo"):
        said(None)
    assert said("Asia/Tokyo") == [("20:00:00", "a", "2")]


def test_a_damaged_archive_is_reported_and_the_checkpoint_carries_on(tmp_path, caplog):
    count_one_more(tmp_path, 1)
    spoil(next(tmp_path.glob("archive/*")))
    assert count_one_more(tmp_path, 2) == [2]
    assert "is damaged at byte" in caplog.text


def test_an_archive_that_was_cut_anywhere_opens(tmp_path):
    count_one_more(whole := tmp_path / "whole", 1)
    [segment] = whole.glob("archive/*")
    counts = []
    for size in range(segment.stat().st_size, 0, -23)[::-1]:
        (folder := tmp_path / str(size) / "archive").mkdir(parents=True)
        (folder / segment.name).write_bytes(segment.read_bytes()[:size])
        counts.append(count_one_more(folder.parent, 2)[-1])
    assert counts == sorted(counts)
    assert (counts[0], counts[-1]) == (1, 2)


def test_retention_deletes_old_events_but_not_what_was_learned(tmp_path):
    for week in range(6):
        times = (stamp("00:00") + (7 * week + day) * DAY for day in range(7))
        kept = run_through(*(reading("a", 1, time) for time in times), state=tmp_path, pipeline=Count(), keep="10d")
    assert kept.events[-1].value == 42
    assert len(rows(read(tmp_path))) == 14


def test_the_folder_is_private_and_locked(tmp_path):
    (state := tmp_path / "state").mkdir(0o755)
    with running(feed := Pushed(reading("a", 1)), state=state):
        assert feed.inlet
        with pytest.raises(StateError, match="in use by another"):
            hf.Live(Pushed(), state=state).run("clean")
    assert {stat.S_IMODE(path.stat().st_mode) for path in [state, *state.rglob("*")]} == {0o700, 0o600}


def test_a_writer_whose_folder_was_taken_over_can_neither_write_nor_acknowledge(tmp_path):
    acknowledged, service, kept = [], hf.Live(feed := Pushed(), state=tmp_path), Kept()

    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    with ThreadPoolExecutor() as pool:
        result = pool.submit(service.run, hf.Pipeline(), sinks=[kept])
        feed.inlet.put([reading("a", 1)])
        kept.wait_for(1)
        with new_claim(tmp_path).held():
            before = files()
        feed.inlet.put([reading("a", 2)], acknowledge=lambda: acknowledged.append(2))
        with pytest.raises(StateError, match="Another process has taken"):
            result.result(PATIENCE)
    assert files() == before
    assert (acknowledged, [own[2] for own in rows(read(tmp_path))]) == ([], [1])


def test_a_start_that_brings_nothing_writes_nothing(tmp_path):
    count_one_more(tmp_path, 1)
    before = {path: path.stat().st_mtime_ns for path in [*tmp_path.glob("*.checkpoint"), *tmp_path.glob("archive/*")]}
    run_through(state=tmp_path, pipeline=Count())
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("0*")} == before


def test_a_stop_does_not_wait_for_a_long_rebuild(tmp_path, monkeypatch):
    for hour in range(5):
        count_one_more(tmp_path, hour)
    monkeypatch.setattr("hearthflow.live.household.BATCH_ROWS", 1)
    monkeypatch.setattr("hearthflow.live.state.BATCH_ROWS", 1)
    service, kept = hf.Live(Pushed(), state=tmp_path), Kept()
    service.stop()
    service.run(Count(step=2), sinks=[kept])
    assert not hasattr(kept, "host")
    assert count_one_more(tmp_path, 5, Count(step=2)) == [12]


def test_a_shared_folder_with_other_files_is_not_made_private(write):
    folder = write("", "shared/other.txt").parent
    folder.chmod(0o755)
    with pytest.raises(StateError, match="holds other files"):
        hf.Live(Pushed(), state=folder).run("clean")
    assert stat.S_IMODE(folder.stat().st_mode) == 0o755


def test_a_failing_operator_loses_nothing_once_it_is_mended(tmp_path, monkeypatch):
    readings, out = [reading("a", 1, f"0{hour}:00:00") for hour in range(3)], tmp_path / "out.csv"
    with monkeypatch.context() as broken:
        broken.setattr(Count, "on_event", lambda *_: 1 / 0)
        with pytest.raises(OperatorError, match=r"(?s)Count.*ZeroDivisionError.*in the archive"):
            run_through(*readings, state=tmp_path / "state", pipeline=Count(), out=out)
    run_through(state=tmp_path / "state", pipeline=Count(), out=out)
    assert [line.split(",")[2] for line in out.read_text().split()[1:]] == ["1", "2", "3"]


def test_a_failing_feed_is_named_and_what_it_brought_is_kept(tmp_path):
    class Broken:
        name = "mine"

        def read(self, position, inlet):
            inlet.put([reading("a", 1)])
            raise KeyError("port")

    with pytest.raises(hf.HearthflowError, match="The feed mine failed: KeyError"):
        hf.Live(Broken(), state=tmp_path).run("clean")
    assert len(rows(read(tmp_path))) == 1


def test_out_appends_to_what_is_there_and_follows_a_rotation(tmp_path, write):
    out = write("time,sensor,value,message\nmine,x,1,\n", "out.csv")
    with running(feed := Pushed(), state=tmp_path / "state", out=out) as kept:
        feed.inlet.put([reading("a", 1)])
        kept.wait_for(1)
        old = out.rename(tmp_path / "old.csv")
        feed.inlet.put([reading("b", 1)])
    assert [[line.split(",")[1] for line in own.read_text().split()] for own in (old, out)] == [
        ["sensor", "x", "a"],
        ["sensor", "b"],
    ]


@pytest.mark.parametrize(("out", "cause"), [("out.parquet", "cannot be appended to"), ("home.csv", "is an input")])
def test_an_output_that_cannot_be_is_refused(out, cause, tmp_path, write):
    with pytest.raises(hf.HearthflowError, match=cause):
        hf.Live(write("", "home.csv"), state=tmp_path / "state").run("clean", tmp_path / out)


def test_a_full_disk_and_sigterm_are_explained_and_lose_nothing(home, tmp_path):
    out, expected = tmp_path / "out.csv", tmp_path / "expected.csv"
    hf.Replay(home).run("clean", expected)
    arguments = ["run", home, "--state", tmp_path / "state", "--pipeline", "clean", "--out", out]
    limit = expected.stat().st_size // 2
    full = run(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert (full.returncode, "The disk is full" in full.stderr, "Traceback" in full.stderr) == (1, True, False)
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE, text=True) as process:
        try:
            until(lambda: out.stat().st_size >= expected.stat().st_size)
        finally:
            process.send_signal(signal.SIGTERM)
        assert "Stopped, with the state saved" in process.communicate()[0]
    assert (process.returncode, out.read_bytes()) == (0, expected.read_bytes())


def test_kills_at_random_moments_change_nothing():
    command = [sys.executable, ROOT / "benchmarks/kills.py", "--kills", "15", "--days", "1", "--pipeline", "clean"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, "15 kills" in done.stdout) == (0, True), done.stdout + done.stderr


def test_history_carries_over_into_a_live_run_and_is_never_learned_twice(home, tmp_path):
    state, out, whole = tmp_path / "state", tmp_path / "out.csv", tmp_path / "whole.csv"
    hf.Replay(home).run("lights-online", whole)
    parts = [
        hf.ContinuedReplay(home, state=state, until=end).run("lights-online", tmp_path / f"{number}.csv").summary
        for number, end in enumerate(["2024-01-02", "2024-01-02", "2024-01-03"])
    ]
    assert (parts[1].events_in, parts[2].duplicates) == (0, parts[0].events_in + parts[0].annotations)
    end = [*read(home).events()][-1].micros
    with running(home, state=state, pipeline="lights-online", out=out, tz=None) as kept:
        until(lambda: kept.clock >= end)
    pieces = [tmp_path / "0.csv", tmp_path / "2.csv", out]
    assert [line for own in pieces for line in own.read_text().split()[1:]] == whole.read_text().split()[1:]


def test_the_command_replays_into_a_state_folder(write, tmp_path):
    log = write("2024-01-01 08:00:00 L001 OFF\n2024-01-01 08:01:00 L001 ON\n")
    command = "replay", log, "--state", tmp_path / "state", "--pipeline", "clean", "--json"
    assert [json.loads(invoke(*command).stdout)["events_in"] for _ in range(2)] == [2, 0]


def test_the_state_folder_and_the_model_file_of_the_first_release_still_open(tmp_path, caplog):
    kept_files = shutil.copytree(ROOT / "tests/format_1", tmp_path / "kept")
    state, log = kept_files / "state", kept_files / "home.txt"
    assert rows(read(state)) == rows(read(log, tz="Europe/Berlin"))
    repeat, change = (reading("light.hall", word, stamp("12:00", "2024-02-01")) for word in ("off", "on"))
    kept = run_through(repeat, change, state=state, pipeline=hf.load_pipeline("clean"), tz=None)
    assert (kept.said, caplog.text) == ([("13:00:00", "light.hall", "on")], "")
    (kept_files / "lights.model").write_bytes(gzip.decompress((kept_files / "lights.model.gz").read_bytes()))
    trained, untrained = (
        hf.Replay(log).run("lights", model=model).to_pandas()["value"].iloc[0]
        for model in (kept_files / "lights.model", None)
    )
    assert trained != untrained
