"""What the report says."""

import json
import re
import signal
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import hearthflow as hf
from habit_logs import DAY, START, frame, visits
from hearthflow.cli import main
from hearthflow.cli.evaluate import evaluate
from hearthflow.comparison.settings import Settings
from hearthflow.engine.times import SECOND
from hearthflow.errors import LogError, OutputError, SettingError
from hearthflow.report.static.steps import Steps
from hearthflow.report.static.timeline import _thinned
from reports import Page
from room_logs import gauges


def run(command, *arguments, **options):
    """In this process, which has everything loaded already."""
    return CliRunner().invoke(main.commands[command], [*map(str, arguments)], catch_exceptions=False, **options)


@pytest.fixture
def reported(tmp_path):
    def reported(log, pipeline="auto", model=None, **reading):
        hf.Report(tmp_path / "report.html").replay(hf.Replay(log, **reading), pipeline, model=model)
        return Page(tmp_path / "report.html")

    return reported


class Scripted(hf.Operator):
    """Takes the hall to be occupied while its door is on, and gives the light the chance that `odds` names."""

    def on_event(self, event, ctx):
        if event.sensor == "hall_door":
            ctx.emit("hall/occupied", event.value)
        elif event.sensor == "odds":
            ctx.emit("light.hall/turn_on", event.value)


def test_its_figures_for_lights_are_those_of_evaluate(reported):
    log = frame(visits(8) + visits(4, cue="window", first_day=8))
    page, result = reported(log, "lights", "apriori"), hf.evaluate(log, models="apriori")
    scores = {name: model["lights"]["light.hall"] for name, model in result.models.items()}
    ((chart,), (bands,)) = page.charts("precision"), page.charts("calibration")
    assert [own["ap"] for own in chart["models"]] == [own["ap"] for own in scores.values()]
    assert 0.1 < scores["apriori"]["ap"] < 0.95
    assert bands == scores["apriori"]["reliability"]
    assert f"{scores['apriori']['caught']:.0%} {scores['apriori']['false_alarms_a_day']:.1f}" in page.text
    curve = chart["models"][0]["curve"]
    assert np.diff([0, *curve["recall"]]) @ curve["precision"] == pytest.approx(scores["apriori"]["ap"], abs=0.03)


def test_its_figures_for_rooms_are_those_of_evaluate_though_a_replay_gets_every_label(reported):
    table, count = gauges("work", days=8, seed=1)
    log = table.assign(occupied=(count > 0).astype(int))
    page, score = reported(log, room="office"), hf.evaluate(log, room="office").models["occupancy"]["rooms"]["office"]
    assert f"hearthflow {score['balanced_accuracy']:.3f} {score['f1']:.3f}" in page.text
    assert f"{score['confusion']['true_vacant']:,} labels" in page.text
    (timeline,) = page.charts("timeline")
    assert [track["style"] for track in timeline["tracks"]] == ["shading", "state", "level", "level", "level"]


def test_the_slider_counts_alarms_at_each_threshold(reported):
    log = [(0, "light.hall", "off"), (0, "pir", "off")]
    for hour in range(
        1, 97
    ):  # Half of the turn-ons follow a chance of 0.8. The rest, and as many nothings, follow 0.3.
        start, odds, is_switched = hour * 3600, (0.8, 0.3, 0.3)[hour % 3], hour % 3 < 2
        log += [(start - 1, "odds", odds), (start, "pir", "on"), (start + 199, "odds", 0), (start + 200, "pir", "off")]
        log += [(start + 10, "light.hall", "on"), (start + 300, "light.hall", "off")] * is_switched
    source = reported(frame([(time, name, str(state)) for time, name, state in log]), Scripted()).source
    rows = {row[0]: row[1:] for row in json.loads(source.split('class="slider"')[1].split('json">')[1].split("</")[0])}
    assert [rows[level][0] for level in ("20%", "50%", "90%")] == ["100%", "50%", "0%"]
    assert [round(float(rows[level][1])) for level in ("20%", "50%")] == [8, 0]


def test_hours_in_an_empty_room_and_the_week_leave_out_an_outage(reported):
    log = [(0, "light.hall", "off"), (0, "hall_door", "off")]
    for day in *range(7), *range(14, 21):
        noon = day * DAY + 12 * 3600
        log += [(noon, "hall_door", "on"), (noon + 1800, "hall_door", "off")]
        log += [(noon + 900, "light.hall", "on"), (noon + 5400, "light.hall", "off")]
        log += [(day * DAY + step * 600, "hall_temperature", str(20 + step % 3)) for step in range(144)]
    page = reported(frame(log), Scripted())
    assert "light.hall 17.5 14.0 80%" in page.text
    assert "hall 0.5 1.0" in page.text
    assert "7 Jan 2024, 23:50 15 Jan 2024, 00:00 7 days" in page.text
    assert page.charts("week") == [[[0.5 * (hour == 12) for hour in range(24)]] * 7]
    assert page.charts("hours")[-1][3] == 6
    assert "hall_door 100% 15 minutes" in page.text


def test_hours_are_on_the_homes_clock_and_a_stray_stamp_stretches_nothing(reported):
    rows = frame(visits(4))
    rows["time"] = rows.time.dt.tz_localize("UTC")
    stray = pd.DataFrame({"time": [pd.Timestamp("1971-01-01", tz="UTC")], "sensor": ["door"], "state": ["off"]})
    page = reported(pd.concat([stray, rows]), "clean", tz="Asia/Tokyo")
    turn_ons = rows.time[(rows.sensor == "light.hall") & (rows.state == "on")].dt.tz_convert("Asia/Tokyo")
    assert page.charts("hours")[0] == np.bincount(turn_ons.dt.hour, minlength=24).tolist()
    assert sum(page.charts("days")[0]["counts"]) == len(rows)
    assert len(page.charts("days")[0]["counts"]) == 5
    assert "1 message had dates far from all the rest" in page.text


@pytest.mark.parametrize(
    ("log", "pipeline", "reasons"),
    [
        ([(0, "light.hall", "off")], "auto", ["made no prediction for a light", "None is stuck"]),
        ([(0, "pir", "off"), (9, "pir", "on")], "auto", ["No light was found", "verdicts cannot be checked"]),
        ([(0, "weather", "rain"), (9, "weather", "sun")], "auto", ["judged no room"]),
        (visits(1), "clean", ["made no prediction for a light", "judged no room", "When it is switched on"]),
        (visits(1, rounds=2), "lights-online", ["Used too seldom to tell", "The model has no rules"]),
        ([(0, "light.a", "off"), (0, "pir", "off"), (9, "pir", "on")], "auto", ["No light is ever switched on"]),
    ],
)
def test_a_section_with_no_data_says_why(reported, log, pipeline, reasons):
    text = reported(frame(log), pipeline).text
    assert [reason for reason in reasons if reason not in text] == []


def test_a_room_with_nothing_but_labels_is_not_called_empty(reported):
    table = pd.DataFrame(
        {"time": pd.date_range(START, periods=300, freq="10min"), "occupied": np.arange(300) // 20 % 2}
    )
    text = reported(table, room="office").text
    assert "no sensor to judge it from" in text
    assert "Spots 0% of the occupied moments (120 labels)" in text
    assert "0.0 hours a day" not in text


def test_a_short_log_gives_no_verdict_and_warns_of_its_figures_a_day(reported):
    text = reported(frame(visits(1, rounds=48)[:60]), "lights-online").text
    assert "1 Jan 2024. Times" in text
    assert "Less than a day was recorded" in text
    assert "It is too early to tell" in text


def test_a_light_with_hardly_a_turn_on_after_the_split_gets_no_verdict(tmp_path):
    hf.Report(tmp_path / "report.html").replay(hf.Replay(frame(visits(4))), "lights-online", split="2024-01-04T20:00")
    assert "light.hall Too few turn-ons scored" in Page(tmp_path / "report.html").text


def test_a_light_that_came_late_is_not_made_to_look_idle(reported):
    text = reported(frame(visits(3) + visits(3, first_day=3, light="light.new")), "clean").text
    assert round(float(re.findall(r"light\.new ([\d.]+)", text.partition("All lights")[2])[0])) == 8


def test_a_name_that_says_nothing_is_explained(reported):
    log = frame(visits(3, light="L001")).replace({"sensor": {"door": "M004"}}).assign(room="Bathroom")
    page = reported(log, model="apriori")
    assert "When M004 (Bathroom motion) goes on, switch on L001 (Bathroom light) ." in page.text
    assert "M004 (Bathroom motion) 100% 10 seconds" in page.text
    assert "M004 (motion)" in [own["row"] for own in page.charts("timeline")[1]["tracks"]]
    assert "alias: When M004 goes on, switch on L001\n" in page.automations[0]


class Busy(hf.Operator):
    """Takes a room to be occupied while its reading is high."""

    def on_event(self, event, ctx):
        if event.kind == "co2":
            ctx.emit(f"{event.room}/occupied", float(event.value > 600))


@pytest.mark.filterwarnings("error")
def test_a_room_counts_only_while_its_gauges_report_and_absurd_readings_do_no_harm(reported):
    log = [(hour * 3600, "office_co2", "900" if hour % 4 == 1 else "400") for hour in range(49)]
    log += [(hour * 3600, "kitchen_co2", ("1e300", "3e38", "inf", "500")[hour % 4]) for hour in range(240)]
    assert "office Occupied 6.0 hours a day" in reported(frame(log), Busy()).text


def test_a_press_of_a_button_is_not_drawn_for_days(reported):
    log = frame([(hour * 3600, "office_co2", str(500 + hour % 3 * 100)) for hour in range(96)]).assign(type="")
    presses = frame([(hour * 3600, "hearthflow/office/label/occupied", "1") for hour in (5, 30, 70)])
    page = reported(pd.concat([log, presses.assign(type="label")]).assign(room="office"), Busy())
    truth = page.charts("timeline")[0]["tracks"][1]
    assert (truth["v"], truth["t"][1::2]) == ([1, None] * 3, [300] * 3)


def test_a_month_without_a_scored_turn_on_has_no_point(reported):
    log = visits(3, first_day=27) + [row for row in visits(2, first_day=31) if row[1] == "window"]
    assert [own["months"] for own in reported(frame(log), "lights-online").charts("months")] == [["2024-01"]]


def test_what_a_state_folder_forgets_is_neither_learned_nor_scored(tmp_path):
    usual, party = visits(3) + visits(3, first_day=5), visits(2, cue="window", first_day=3)
    state, span = tmp_path / "state", "2024-01-04..2024-01-06"
    hf.ContinuedReplay(frame(usual + party), state=state, forget=span).run("clean")
    result = hf.Report(tmp_path / "report.html").evaluate(state, models="counts", split="2024-01-03")
    score, text = result.models["counts"]["lights"]["light.hall"], Page(tmp_path / "report.html").text
    assert (score["turn_ons"], score["scored_turn_ons"], score["ap"]) == (48, 32, 1)
    assert f"{span} is left out" in text
    assert "door 100% 10 seconds" in text


def test_a_report_on_a_state_folder_leaves_out_what_an_earlier_run_had_it_forget(tmp_path):
    usual, party = visits(3) + visits(3, first_day=5), visits(2, cue="window", first_day=3)
    state, span, log = tmp_path / "state", "2024-01-04..2024-01-06", frame(usual + party)
    hf.ContinuedReplay(log, state=state, forget=span, until="2024-01-07").run("lights-online")
    hf.Report(tmp_path / "report.html").replay(hf.ContinuedReplay(log, state=state), "lights-online")
    text = Page(tmp_path / "report.html").text
    assert f"{span} is left out" in text
    assert "door 100% 10 seconds" in text


def test_the_pipeline_is_loaded_once(write, reported, capsys):
    script = write("import hearthflow as hf\ndef make():\n    print('made')\n    return hf.Pipeline()\n", "mine.py")
    reported(frame(visits(1)), f"{script}:make")
    assert capsys.readouterr().out == "made\n"


@pytest.mark.parametrize("mishap", [OutputError, KeyboardInterrupt])
def test_a_report_that_fails_costs_neither_the_output_nor_the_state(tmp_path, monkeypatch, mishap):
    def fail(*_):
        raise mishap

    monkeypatch.setattr("hearthflow.report.static.draft.Draft.write", fail)
    report, log, state = hf.Report(tmp_path / "report.html"), frame(visits(1)), tmp_path / "state"
    with pytest.raises(mishap):
        report.replay(hf.ContinuedReplay(log, state=state), "clean", tmp_path / "out.csv")
    with pytest.raises(mishap):
        report.evaluate(log, models="counts", out=tmp_path / "result.json")
    assert sorted(own.name for own in tmp_path.iterdir()) == ["out.csv", "result.json", "state"]
    assert hf.Replay(state).run("clean").summary.events_in == len(log)


def test_ctrl_c_during_the_report_says_that_the_replay_is_complete(tmp_path, write, monkeypatch):
    monkeypatch.setattr("hearthflow.report.static.draft.Draft.write", lambda *_: signal.raise_signal(signal.SIGINT))
    log = write(frame(visits(1)).to_csv(index=False), "home.csv")
    done = run("replay", log, "--pipeline", "clean", "--report", tmp_path / "report.html")
    assert (done.exit_code, done.stderr) == (130, "Interrupted. The replay is complete, but no report was written.\n")
    assert "light.hall" in done.stdout


def test_the_command_has_the_defaults_of_evaluate():
    options = vars(Settings())
    options |= {own.name: own.default for own in evaluate.params if own.name in options and own.show_default}
    assert vars(Settings(**options)) == vars(Settings())


def test_a_skipped_file_is_not_quoted(reported, tmp_path, write):
    frame(visits(1)).to_csv(write("", "logs/home.csv"), index=False)
    write("password: hunter2\n", "logs/secrets.yaml")
    assert "hunter2" not in reported(tmp_path / "logs", "clean").source


def test_a_mistake_leaves_the_old_report(tmp_path, write):
    report, log = hf.Report(write("old", "report.html")), frame(visits(1))
    with pytest.raises(SettingError, match="outside the log"):
        report.replay(hf.Replay(log), split="2030-01-01")
    with pytest.raises(LogError, match="empty"):
        report.replay(hf.Replay(log, start="2030-01-01"))
    with pytest.raises(SettingError, match=r"\.html"):
        hf.Report(tmp_path / "home.csv")
    with pytest.raises(OutputError, match="Cannot write"):
        hf.Report(tmp_path / "nowhere/report.html").replay(hf.Replay(log))
    assert [(own.name, own.read_text()) for own in tmp_path.iterdir()] == [("report.html", "old")]


def test_replay_writes_the_same_output_and_summary_with_a_report(tmp_path, write):
    text, page = frame(visits(3)).to_csv(index=False), tmp_path / "report.html"
    common = "replay", write(text, "a.csv"), "-", "--pipeline", "lights-online", "--json", "--out"
    plain = run(*common, tmp_path / "plain.csv", input=text)
    both = run(*common, tmp_path / "both.csv", "--report", page, input=text)
    assert json.loads(both.stdout) | {"seconds": 0} == json.loads(plain.stdout) | {"seconds": 0}
    assert (tmp_path / "both.csv").read_bytes() == (tmp_path / "plain.csv").read_bytes()
    assert f"{json.loads(plain.stdout)['mean_ap']:.3f}" in Page(page).text
    assert str(page) in both.stderr


def test_history_that_a_state_folder_has_had_is_not_scored_nor_archived_again(tmp_path):
    log, state = frame(visits(6)), tmp_path / "state"
    hf.ContinuedReplay(log, state=state, until=START + timedelta(5)).run("lights-online")
    hf.Report(tmp_path / "report.html").replay(hf.ContinuedReplay(log, state=state), "lights-online")
    assert "scored from 5 Jan 2024, on 8 turn-ons" in Page(tmp_path / "report.html").text
    assert hf.Replay(state).run("clean").summary.events_in == len(log)
    hf.Report(tmp_path / "report.html").replay(hf.ContinuedReplay(log, state=state), "lights-online")
    assert "has had all of this log already" in Page(tmp_path / "report.html").text


def test_evaluate_reports_on_its_first_model_beside_the_others(tmp_path, write):
    log, out = write(frame(visits(4)).to_csv(index=False), "home.csv"), tmp_path / "report.html"
    done = run("evaluate", log, "--model", "lights-online", "--model", "apriori", "--report", out, "--json")
    (chart,), models = Page(out).charts("precision"), json.loads(done.stdout)["models"]
    assert [own["ap"] for own in chart["models"]] == [own["mean_ap"] for own in models.values()]
    assert "This evaluation was of lights only" in Page(out).text


def test_evaluate_reports_on_the_rooms_of_its_test_files(tmp_path):
    for name, seed in ("office", 1), ("lab", 2):
        table, count = gauges("work", days=3, seed=seed)
        table.assign(count=count).to_csv(tmp_path / f"{name}.csv")
    result = hf.Report(tmp_path / "report.html").evaluate(tmp_path / "office.csv", test=tmp_path / "lab.csv")
    page = Page(tmp_path / "report.html")
    score = result.models["occupancy"]["rooms"]["lab"]
    assert f"occupancy {score['balanced_accuracy']:.3f}" in page.text
    assert f"off by {100 * score['rate_mae']:.1f} percentage points" in page.text
    assert page.charts("timeline")[0]["tracks"][2]["row"] in ("co2", "temperature", "humidity")


def test_report_and_demo_write_a_file_and_say_where(tmp_path, write, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = write(frame(visits(1)).to_csv(index=False), "home.csv")
    for command in ("report", log), ("demo", "--days", 1):
        said = run(*command, "--pipeline", "lights-online").stdout
        path = Path(said.splitlines()[-1].removeprefix("The report is in "))
        assert path.parent == tmp_path
        assert ("simulated" in Page(path).text) == (command[0] == "demo")


@given(st.lists(st.tuples(st.integers(0, 50), st.floats(0, 1, width=32)), min_size=12, max_size=80), st.integers(2, 5))
def test_thinning_keeps_the_latest_points_the_peak_and_the_area(rows, count):
    waits, values = zip(*rows, strict=True)
    steps = Steps(np.cumsum(waits) * SECOND, np.array(values))
    peaks, means = _thinned(steps, count, True), _thinned(steps, count, False)
    for own in peaks, means:
        assert len(own.time) <= 2 * count
        assert own.value[-count:].tolist() == steps.value[-count:].tolist()
        assert (np.diff(own.time) >= 0).all()
    assert peaks.value.max() == steps.value.max()
    edges = np.array([0, steps.time[-1] + SECOND])
    assert means.seconds_between(edges)[0] == pytest.approx(steps.seconds_between(edges)[0])


def test_many_lights_and_rooms_over_six_years_stay_under_ten_megabytes(tmp_path, monkeypatch):
    monkeypatch.setattr("hearthflow.evaluation.days.RESAMPLES", 1)  # They are slow, and the page shows no interval.

    class Noisy(hf.Operator):
        def on_batch(self, batch, ctx):
            names, chance = ctx.home.sensors.names, np.random.default_rng(len(batch))
            results = [
                own + "/turn_on" if own.startswith("light.") else own.partition("/")[0] + "/occupied"
                for own in names[:165]
            ]
            codes = np.array([ctx.home.sensors.code(own, "result") for own in results])
            return hf.Batch(batch.time, codes[batch.sensor], chance.random(len(batch)))

    chance, rows = np.random.default_rng(0), 400_000
    names = np.array([own for n in range(55) for own in (f"light.room{n}", f"room{n}/motion", f"room{n}/co2")])
    sensor, state = chance.integers(0, len(names), rows), chance.integers(0, 2, rows)
    log = pd.DataFrame({"time": START + pd.to_timedelta(np.sort(chance.uniform(0, 2191, rows)), "D").round("ms")})
    log = log.assign(sensor=names[sensor], room=[f"room{n // 3}" for n in sensor])
    log["value"] = np.where(sensor % 3 == 2, chance.uniform(400, 2000, rows), state)
    hf.Report(tmp_path / "report.html").replay(hf.Replay(log), Noisy(), keep=False)
    page = Page(tmp_path / "report.html")
    assert page.text.count("there is less detail before") == len(page.charts("timeline")) == 100
    assert len(page.source.encode()) < 10e6
