"""What all commands have in common, and what they remember. They run in this process."""

import json
import os
import shlex
from collections import defaultdict
from pathlib import Path

import click
import pytest

from commands import invoke
from habit_logs import frame, visits
from hearthflow.cli import main

LOG = "2024-01-01 10:00:00 L001 OFF\n2024-01-01 10:00:05 M001 ON\n2024-01-01 10:00:09 L001 ON\n"

# Each would end by itself, and reach no network.
SOUND = {
    "datasets download": "no-such-set",
    "datasets simulate": "--days 1 --out new.txt",
    "demo": "--days 1 --pipeline clean",
    "evaluate": "log.txt --model counts",
    "fleet": "homes --pipeline clean",
    "forget": "--state kept",
    "inspect": "log.txt",
    "replay": "log.txt --pipeline clean",
    "report": "log.txt --pipeline clean",
    "run": "- --state state --pipeline clean",
    "train": "log.txt --model counts --out new.model",
}
# A wrong value of these could name some other host or socket, so each has its own cases below.
ADDRESSES = "--ray", "--ui-address", "--publish", "--live"
# Any text is right for these, or they count only beside a feed or an option that is not given here.
TAKE_ANYTHING = "--room", "--switch", "--off-only", "--discovery-prefix", "--publish-every", "--ha-", "--mqtt-"
TAKE_ANYTHING += "--label", "--time-column", "--sensor-column", "--value-column", "--every"
WRONG = "log.txt/\x1b[2J"


def commands(group=main, path=()):
    for name, command in getattr(group, "commands", {}).items():
        yield " ".join([*path, name]), command
        yield from commands(command, (*path, name))


OPTIONS = [(name, own) for name, command in commands() for own in command.params if isinstance(own, click.Option)]


@pytest.fixture
def hearthflow(tmp_path, write, monkeypatch):
    def typed(line, *more, stdin=LOG):
        with write(stdin, "stdin").open() as file:
            monkeypatch.setattr("hearthflow.live.standard_input.sys", type("sys", (), {"stdin": file}))
            return invoke(*shlex.split(line), *more, input=stdin)

    monkeypatch.chdir(tmp_path)
    write(LOG), write(LOG, "homes/a.txt")
    return typed


def assert_refused(hearthflow, line, *more):
    Path("stdin").touch()
    before = sorted(Path().rglob("*"))
    done = hearthflow(line, *more)
    assert (done.exit_code in (1, 2), done.stdout, "\x1b" in done.stderr) == (True, "", False), (line, more)
    assert [own for own in done.stderr.splitlines() if own.startswith("Error: ")], (line, more)
    assert sorted(Path().rglob("*")) == before, (line, more)
    return done


@pytest.mark.parametrize("name", ["", *dict(commands())])
def test_help_gives_examples_whose_options_exist(hearthflow, name):
    text = hearthflow(f"{name} --help").stdout
    examples = [own.split()[1:] for own in text.splitlines() if own.startswith("    hearthflow ")]
    assert examples
    assert "...\n" not in text.partition("Commands:")[2]
    for first, *rest in examples:
        main.commands[first].make_context(first, rest)


def test_an_option_has_one_form_in_all_commands_and_each_can_print_json():
    forms = defaultdict(set)
    for _, option in OPTIONS:
        assert option.help, option.opts
        forms[option.opts[0]].add((option.is_flag, option.type.name, option.metavar))
    assert {flag for flag, own in forms.items() if len(own) > 1} == {"--out"}  # A file, or a folder of them.
    assert {name for name, option in OPTIONS if "--json" in option.opts} == set(dict(commands()))


@pytest.mark.parametrize("name", SOUND)
def test_a_wrong_value_of_any_option_is_refused_and_leaves_nothing(hearthflow, name):
    hearthflow("replay log.txt --pipeline clean --state kept")
    flags = [own.opts[0] for command, own in OPTIONS if command == name and not own.is_flag]
    for flag in [own for own in flags if own not in ADDRESSES and not own.startswith(TAKE_ANYTHING)]:
        assert_refused(hearthflow, f"{name} {SOUND[name]} {flag}", WRONG)


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("replay log.txt --pipeline ligths", 2, "Did you mean 'lights'"),
        ("replay log.txt --pipeline 'resample every=1h'", 2, "Write settings as in resample:every=1h"),
        ("replay log.txt --encoding \udcff", 2, "Unknown encoding"),
        ("replay ~log.txt", 2, "write ~/."),
        ("replay log.txt missing.txt", 1, "There is no file"),
        ("replay log.txt --ui-address 127.0.0.1:99999", 2, "Write the page's address"),
        (f"replay {'x' * 300}", 1, "File name too long"),
        *((f"{name} {SOUND[name]} --json --out -", 2, "both need") for name in ("replay", "run", "inspect", "demo")),
        ("run - --state s3://bucket/state", 2, "path of a folder"),
        ("run - --state state --out out.parquet", 2, "cannot be appended to"),
        ("run - --state state --publish 127.0.0.1", 2, "An MQTT address is"),
        ("run - --state state --publish mqtt://127.0.0.1:1 --publish-every soon", 2, "not a duration"),
        ("run - --state state --keep 6m", 2, "keep only 0:06:00"),
        ("run - --state state --dry-run", 2, "needs --switch"),
        ("run homes --state state", 1, "replay --state"),
        ("fleet homes --ray local", 2, "running cluster's address"),
        ("fleet homes --live 127.0.0.1 --state state", 2, "An MQTT address is"),
        ("fleet homes --state state", 2, "--state needs --live"),
        ("forget --state homes", 1, "is no state folder"),
        ("operators resmaple", 2, "Did you mean 'resample'"),
    ],
)
def test_a_mistake_is_named(hearthflow, line, code, message):
    done = assert_refused(hearthflow, line)
    assert (done.exit_code, message in done.stderr) == (code, True), done.stderr


def test_a_password_for_tls_goes_to_no_plain_broker_unasked(hearthflow, monkeypatch, mosquitto):
    monkeypatch.setenv("HEARTHFLOW_MQTT_PASSWORD", "secret")
    line = f"run {mosquitto.address.replace('mqtt', 'mqtts')} --publish {mosquitto.address} --mqtt-user me --state s"
    assert "unencrypted" in assert_refused(hearthflow, line).stderr


@pytest.mark.parametrize("mistake", ["--out x.html", "--report x.csv", "--pipeline ligths", "--speed 0"])
def test_the_demo_checks_its_options_before_it_simulates(hearthflow, monkeypatch, mistake):
    monkeypatch.setattr("hearthflow.datasets.simulate", None)
    assert assert_refused(hearthflow, f"demo {mistake}").exit_code == 2


def test_report_prints_its_answers(hearthflow):
    frame(visits(4, rounds=20)).replace("light.hall", "light.<b>&hall").to_csv("home.csv", index=False)
    Path("home.toml").write_text('[sensors."light.<b>&hall"]\nroom = "porch"')
    printed = " ".join(hearthflow("report home.csv --pipeline apriori --home home.toml").stdout.split())
    assert "False alarms a day" in printed.partition("light.<b>&hall")[0]
    assert printed.partition("light.<b>&hall")[2].split()[:2] == ["(porch)", "Well"]
    assert "AUTOMATIONS WORTH HAVING - When door" in printed


def test_an_export_without_a_zone_is_said_to_be_in_utc(hearthflow, write):
    write("entity_id,state,last_changed\nlight.hall,on,2024-01-01T10:00:01.000Z\n", "history.csv")
    assert "--tz" in hearthflow("replay history.csv --pipeline clean").stderr
    assert hearthflow("replay history.csv --pipeline clean --tz UTC --state state").stderr == ""
    assert "--tz" not in hearthflow("replay history.csv --state state").stderr


def test_a_state_folder_goes_on_with_what_it_was_last_given(hearthflow, write):
    def emitted(line, hour):
        done = hearthflow(f"{line} --out -", stdin=f"time;sensor;value\n01/02/2024 {hour}:00;a;1,500\n")
        assert done.exit_code == 0, done.stderr
        return done.stdout.splitlines()[1:]

    write('[sensors.b]\naliases = ["a"]', "home.toml")
    write('[[operator]]\nuse = "rename"\nnames = { b = "c" }', "job.toml")
    given = "--home home.toml --pipeline job.toml --dates day-first --decimal comma --tz Asia/Tokyo"
    assert emitted(f"run - --state state {given}", 10) == ["2024-02-01T10:00:00.000000+09:00,c,1.5,"]
    assert_refused(hearthflow, "run - --state state --pipeline ligths")
    os.chdir("homes")
    assert emitted("run - --state ../state", 11) == ["2024-02-01T11:00:00.000000+09:00,c,1.5,"]
    assert emitted("run - --state ../state --pipeline normalise", 12) == ["2024-02-01T12:00:00.000000+09:00,b,1.5,"]
    assert [own.split(",")[1] for own in emitted("replay ../state --pipeline normalise", 0)] == ["b"] * 3
    done = hearthflow("replay ../log.txt --state ../state --from 2024-03-01")
    assert (done.exit_code, "rebuilt" in done.stderr) == (0, False)


def test_a_run_reads_on_as_the_replay_did_whatever_was_replayed_since(hearthflow, write):
    def kinds(line, stdin):
        done = hearthflow(f"{line} --state state --out -", stdin=stdin)
        return [row.split(",")[1:3] for row in done.stdout.splitlines()[1:]]

    operator = "def on_event(self, event, ctx): ctx.emit(event.kind, event.value)"
    write(f"import hearthflow as hf\nclass Kind(hf.Operator):\n  {operator}", "kind.py")
    table = 'time,co2,busy\n{} 10:00,"1,500",1\n'.format
    given = "--dates day-first --decimal comma --label busy --pipeline kind.py:Kind"
    write(table("01/02/2024"), "größe\udcff.csv")
    assert kinds(f"replay größe\udcff.csv {given}", "") == [["co2", "1.5"], ["label", "1"]]
    assert kinds(f"replay - {given}", table("02/02/2024")) == [["co2", "1.5"], ["label", "1"]]
    assert kinds("replay log.txt --from 2024-03-01 --decimal point", "") == []
    assert kinds("run - --room new", table("03/02/2024")) == [["co2", "1.5"], ["label", "1"]]
    assert kinds("run - --room newer --label ''", table("04/02/2024"))[1] == ["binary", "1"]
    assert "--label" not in hearthflow("run - --state state", stdin="").stderr


def test_an_interrupted_replay_leaves_the_zone_that_it_archived_with(hearthflow, write):
    write("import hearthflow as hf\nclass Stop(hf.Operator):\n  def on_event(*_): raise KeyboardInterrupt", "stop.py")
    hearthflow("run - --state state --pipeline clean --tz Asia/Tokyo", stdin="")
    assert hearthflow("replay log.txt --state state --pipeline stop.py:Stop --tz Asia/Dubai").exit_code == 130
    done = hearthflow("run - --state state --pipeline clean --out -", stdin="2024-01-02 10:00:00 M002 ON\n")
    assert done.stdout.endswith("2024-01-02T10:00:00.000000+04:00,M002,1,\n")


@pytest.mark.parametrize(("home", "rejected"), [("", 1), ('[sensors.D001]\nkind = "cover"', 0)])
def test_a_run_rejects_the_lines_that_a_replay_does(hearthflow, write, home, rejected):
    log = "2024-01-01 10:00:00 D001 OPEN\n2024-01-01 10:01:00 D001 50\n"
    write(home, "home.toml")
    for line in "replay -", "run - --state state":
        done = hearthflow(f"{line} --pipeline clean --home home.toml --json", stdin=log)
        assert json.loads(done.stdout)["rejected"] == rejected


def test_an_export_on_standard_input_is_refused(hearthflow):
    rows = "".join(f"2024-01-01 {hour:02}:00:00 {sensor} ON\n" for sensor in ("M001", "M002") for hour in range(24))
    done = hearthflow("run - --state state --pipeline clean", stdin=rows)
    assert (done.exit_code, "replay --state" in done.stderr, Path("state").exists()) == (1, True, False)


@pytest.mark.parametrize("older", ["10:00:03 M002 ON", "09:00:00 M001 OFF"], ids=["a new sensor", "before the first"])
def test_history_that_a_state_folder_lacks_is_not_taken_for_duplicates(hearthflow, write, older):
    def counts(line):
        summary = json.loads(hearthflow(f"replay {line} --pipeline clean --json").stdout)
        return summary["events_in"], summary["duplicates"]

    write(f"2024-01-01 {older}\n2024-01-01 11:00:00 M001 OFF\n", "more.txt")
    assert [counts("log.txt --state state") for _ in range(2)] == [(3, 0), (0, 3)]
    refusal = assert_refused(hearthflow, "replay more.txt --state state").stderr
    assert counts("more.txt state --state both") == (5, 0)
    assert counts(f"more.txt --state state --from {refusal.split()[-1].rstrip('.')}") == (1, 0)


def test_a_sensor_whose_events_have_been_deleted_is_still_known(hearthflow, write):
    later = "".join(f"2024-{month:02}-01 10:00:00 M002 ON\n" for month in range(2, 6))
    for text in LOG, *later.splitlines(True):
        hearthflow("run - --state state --pipeline clean --keep 10d", stdin=text)
    assert not Path("state/archive/000000000000.events").exists()
    assert json.loads(hearthflow("replay log.txt --state state --pipeline normalise --json").stdout)["duplicates"] == 3


def test_a_folder_that_is_merged_with_an_older_export_passes_its_zone_on(hearthflow, write):
    write("entity_id,state,last_changed\nlight.hall,on,2023-07-01T10:00:01.000Z\n", "history.csv")
    hearthflow("replay log.txt --pipeline clean --tz Europe/Berlin --state old")
    hearthflow("replay history.csv old --pipeline clean --state new")
    done = hearthflow("run - --state new --out -", stdin="time,sensor,value\n2024-07-01T10:00:00Z,a,1\n")
    assert done.stdout.endswith("2024-07-01T12:00:00.000000+02:00,a,1,\n")


def test_a_live_fleet_remembers_its_pipeline(hearthflow, write, monkeypatch, mosquitto):
    monkeypatch.setattr("hearthflow.fleet.live.fleet.LiveFleet._oversee", lambda fleet: None)
    write("prefix\nhomes/a", "homes.csv")
    line = f"fleet homes.csv --live {mosquitto.address} --state state"
    assert hearthflow(f"{line} --pipeline clean --label busy").exit_code == 0
    assert hearthflow(line).stderr.startswith("As in the last run: --label busy --pipeline clean\n")


def test_a_model_is_remembered_until_a_pipeline_is_given(hearthflow):
    def recalled(options):
        hearthflow(f"replay log.txt --state state {options}")
        return json.loads(Path("state/archive/options.json").read_text())["options"]

    assert recalled("--pipeline lights --model counts") == recalled("") == {"pipeline": "lights", "model": "counts"}
    assert recalled("--pipeline clean") == {"pipeline": "clean"}
    Path("state/archive/options.json").write_text("[]")
    assert "options.json is damaged" in assert_refused(hearthflow, "run - --state state").stderr
