"""What new users get wrong, and what they are then told."""

import json
from datetime import timedelta

import pytest

import hearthflow as hf
from hearthflow import operators as op
from hearthflow.errors import SettingError
from hearthflow.testing import feed
from support import run

LOG = "2024-01-01 10:00:00 M001 OFF\n2024-01-01 10:00:05 M001 ON\n"


class Estimator:
    def fit(self):
        pass


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda log: hf.Replay(log).run(op.Normalise), r"write Normalise\(\)"),
        (lambda log: hf.Replay(log).run([op.Normalise()]), "takes operators"),
        (lambda log: hf.Replay(log).run(model=Estimator()), "Wrap the estimator"),
        (lambda log: hf.Replay(log).run("debounce:wiat=1s"), "Did you mean 'wait'"),
        (lambda log: hf.Replay(log).run("job.toml:wait=1s"), "Write them in the file"),
        (lambda log: hf.Fleet([log]), "homes cannot be"),
        (lambda log: hf.Fleet(log.parent).run("clean", out=True), "out cannot be True"),
        (lambda log: hf.Fleet(log.parent).run("clean", progress=True), "progress cannot be True"),
        (lambda log: hf.Fleet(log.parent).run(["clean"]), "takes operators"),
        (lambda log: hf.Live([log], state=log.parent), "A feed is"),
        (lambda log: hf.Live(log, state=None), "path of a folder"),
        (lambda log: hf.Live(log, state=log.parent, tz=2), "tz cannot be 2"),
        (lambda log: hf.LiveFleet(log, 1883, state=log.parent), "broker cannot be 1883"),
        (lambda log: hf.Replay(log).run(model="nope.model"), r"no file\.$"),
        (lambda log: hf.Replay(log).run("clean", "out.html"), "--report"),
        (lambda log: hf.Replay(log, timezone="UTC"), "'tz'"),
        (lambda log: hf.evaluate(log, model="counts"), "`models`"),
        (lambda log: feed(op.Normalise(), ("10:00", "door", "on")), "a list of"),
        (lambda log: feed(op.Normalise(), [("10:00", "door", "on")], until="1h"), "is no time"),
        (lambda log: feed(op.Normalise(), [("10:00", "door", "on")], until=timedelta(1)), "is no time"),
    ],
)
def test_a_mistake_in_python_is_named(write, mistake, message):
    with pytest.raises(SettingError, match=message):
        mistake(write(LOG))


def test_a_timer_takes_a_duration_as_text_and_one_note_needs_no_list(write):
    class Waits(hf.Operator):
        def on_event(self, event, ctx):
            ctx.set_timer("late", "5m")

        def on_timer(self, key, ctx):
            ctx.emit(key, 1)

        def end_notes(self, ctx):
            return "all is well."

    assert feed(Waits(), [("10:00", "door", "on")], until="11:00") == [("10:05:00", "late", 1.0)]
    assert hf.Replay(write(LOG)).run(Waits()).summary.notes == ["In operator 1 (Waits), all is well."]


def test_inspect_reads_a_state_folder(write, tmp_path):
    hf.ContinuedReplay(write(LOG), state=tmp_path / "state").run("clean")
    assert hf.inspect(tmp_path / "state").sensors["M001"].events == 2


def test_run_and_replay_count_an_annotated_log_alike(write, tmp_path):
    text = LOG.replace("OFF", "OFF Sleep begin").replace(" ON", " ON Sleep end")
    log, state = write(text), tmp_path / "state"
    first, again = (hf.ContinuedReplay(log, state=state).run("clean").summary for _ in range(2))
    assert first.annotations > 0
    assert (first.events_in, again.duplicates) == (2, 2)
    live = run("run", "-", "--state", tmp_path / "live", "--pipeline", "clean", "--json", input=text)
    assert json.loads(live.stdout)["events_in"] == 2
