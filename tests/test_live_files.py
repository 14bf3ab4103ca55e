"""Growing files and standard input."""

import gzip
import json
import shutil

import pytest

import hearthflow as hf
from live_runs import running, until
from support import capture, read, run

HEADER = "time,sensor,value\n"


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr("hearthflow.live.tail._POLL_SECONDS", 0.01)


def lines(letters):
    return "".join(f"2024-01-01 {ord(own) - 60:02}:00:00,{own},1\n" for own in letters)


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def renamed(log):
    append(log, lines("C"))
    log.rename(log.with_name("home.csv.1"))
    log.write_text(HEADER + lines("DE"))


def copied_and_truncated(log):
    shutil.copy(log, log.with_name("home.csv.1"))
    log.write_text(HEADER + lines("CDE"))


def copied_before_it_was_read(log):
    append(log, lines("C"))
    shutil.copy(log, log.with_name("home-20240101.csv"))
    log.write_text(HEADER + lines("DE"))


def replaced(log):
    log.unlink()
    log.write_text(HEADER + lines("CDE"))


def rotated_twice_and_compressed(log):
    log.with_name("home.csv.2.gz").write_bytes(gzip.compress((log.read_text() + lines("C").strip()).encode()))
    log.with_name("home.csv.1").write_text(HEADER + lines("D"))
    log.write_text(HEADER + lines("E"))


ROTATIONS = [renamed, copied_and_truncated, copied_before_it_was_read, replaced, rotated_twice_and_compressed]


@pytest.mark.parametrize("is_stopped", [False, True])
@pytest.mark.parametrize("rotate", ROTATIONS)
def test_each_line_comes_once_and_in_order_through_a_rotation(rotate, is_stopped, write, tmp_path):
    log, settings = write(HEADER + lines("AB"), "home.csv"), {"state": tmp_path / "state", "lateness": "0s"}
    with running(log, **settings) as before:
        before.wait_for(2)
        if not is_stopped:
            rotate(log)
            before.wait_for(5)
    if is_stopped:
        rotate(log)
    append(log, lines("F"))
    with running(log, **settings) as after:
        until(lambda: after.events and after.events[-1].sensor == "F")
    assert "".join(event.sensor for event in before.events + after.events) == "ABCDEF"
    assert after.summary.restamped == after.summary.duplicates == 0


def test_a_writer_may_go_on_in_the_renamed_file(write, tmp_path):
    log = write(HEADER + lines("A"), "home.csv")
    with running(log, state=tmp_path / "state", lateness="0s") as kept:
        kept.wait_for(1)
        old = log.rename(tmp_path / "elsewhere")
        log.touch()
        append(old, lines("B"))
        kept.wait_for(2)
        append(log, HEADER + lines("C"))
        kept.wait_for(3)
    assert [event.sensor for event in kept.events] == ["A", "B", "C"]


def test_a_half_written_line_waits_for_its_end_also_across_a_restart(write, tmp_path):
    log, settings = write(HEADER + lines("A") + "2024-01-01 09:00:00,B,12"), {"state": tmp_path / "state"}
    with running(log, lateness="0s", **settings) as before:
        before.wait_for(1)
    append(log, "34\nnonsense\n")
    with running(log, lateness="0s", **settings) as after:
        after.wait_for(1)
    assert before.said + after.said == [("05:00:00", "A", "1"), ("09:00:00", "B", "1234")]
    assert after.summary.rejected == 1


def test_a_file_that_does_not_exist_yet_is_waited_for(tmp_path, caplog):
    with running(log := tmp_path / "home.csv", state=tmp_path / "state", lateness="0s") as kept:
        log.write_text(HEADER + lines("A"))
        kept.wait_for(1)
    assert "There is no file" in caplog.text


FORMATS = {
    "casas": "2024-01-01 08:00:00 M001 ON\n2024-01-01 09:00:00 T001 20.5 Sleep begin\n2024-01-01 10:00:00 M001 OFF\n",
    "wide": "\ufefftime;co2;occupied\r\n2024-01-01 08:00;400,5;0\r\n2024-01-01 09:00;600;1\r\n2024-01-01 10:00;;0\r\n",
    "json": "".join(f'{{"time": "2024-03-31T0{hour}:00+0{hour // 3}:00", "s{hour}": 1}}\n' for hour in (1, 5, 8)),
    "history": "entity_id,state,last_changed\n"
    + "".join(f"light.a,{word},2024-01-01T0{hour}:00:00.000Z\n" for hour, word in enumerate(["off", "on", "unknown"])),
    "mqtt": capture(*((f"0{hour}:00:00", "zigbee2mqtt/door", {"contact": hour == 2}) for hour in (1, 2, 3))),
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_that_grows_between_runs_reads_as_a_replay_does(name, write, tmp_path):
    *head, last = FORMATS[name].splitlines(keepends=True)
    log, out = write(""), tmp_path / "live.jsonl"
    for text in "".join(head), last:
        append(log, text)
        end = [*read(log).events()][-1].micros
        with running(log, state=tmp_path / "state", out=out, tz=None, lateness="0s") as kept:
            until(lambda end=end, kept=kept: kept.events and kept.events[-1].micros >= end)
    for source in log, tmp_path / "state", tmp_path / "state/archive":
        hf.Replay(source).run(hf.Pipeline(), tmp_path / "replayed.jsonl")
        assert out.read_text() == (tmp_path / "replayed.jsonl").read_text()


@pytest.mark.parametrize(
    ("content", "cause"), [(gzip.compress(b"a\n") + b"\n", "replay --state"), (b"no time here\n" * 40, "is no log")]
)
def test_a_file_that_cannot_be_followed_stops_the_run_with_the_cause(content, cause, write, tmp_path):
    with pytest.raises(hf.HearthflowError, match=cause):
        hf.Live(write(content), state=tmp_path / "state").run("clean")


def test_a_column_that_the_file_lacks_is_refused_before_a_line_is_archived(write, tmp_path):
    log = write("time,sensor,value,raw\n2024-01-01 08:00:00,a,1,2\n", "home.csv")
    with pytest.raises(hf.HearthflowError, match="No table has the column 'rwa'"):
        hf.Live(log, state=tmp_path / "state", value_column="rwa").run("clean")
    with running(log, state=tmp_path / "state", value_column="raw", lateness="0s") as kept:
        kept.wait_for(1)
    assert [event.value for event in kept.events] == [2]


def test_standard_input_ends_with_its_input_and_is_not_learned_twice(tmp_path):
    text = "2024-01-01 08:00:00 L001 OFF\n2024-01-01 08:01:00 L001 ON"
    command = "run", "-", "--state", tmp_path / "state", "--pipeline", "clean", "--out", tmp_path / "out.csv", "--json"
    first = json.loads(run(*command, input=text).stdout)
    assert (first["events_in"], first["events_out"], first["rejected"], first["turn_ons"]) == (2, 2, 0, {"L001": 1})
    second = json.loads(run(*command, input=text + "\n2024-01-01 08:01:00 M001 ON\n").stdout)
    assert (second["events_in"], second["duplicates"]) == (1, 2)
    assert [line.split(",")[1] for line in (tmp_path / "out.csv").read_text().split()[1:]] == ["L001", "L001", "M001"]


@pytest.mark.parametrize(
    "rows",
    [
        [(hour, sensor) for sensor in "abc" for hour in range(24)],
        [(hour, sensor) for hour in range(24)[::-1] for sensor in "ab"],
    ],
    ids=["by sensor", "newest first"],
)
def test_an_export_that_is_not_in_time_order_is_refused_before_anything_is_archived(rows, write, tmp_path):
    log = write(HEADER + "".join(f"2024-01-01 {hour:02}:00:00,{sensor},1\n" for hour, sensor in rows), "home.csv")
    with pytest.raises(hf.HearthflowError, match="replay --state"):
        hf.Live(log, state=tmp_path / "state").run("clean")
    assert not (tmp_path / "state").exists()
