import pytest

import hearthflow as hf
from hearthflow.errors import SettingError
from hearthflow.replay import pacing
from support import ROOT, read, rows

LEFT_OPEN = ROOT / "examples/left_open.toml"
LOG = "2024-01-01 10:00 D001 OPEN\n2024-01-01 11:00 D001 CLOSE\n2024-01-02 00:00 D001 OPEN\n"


def test_the_span_includes_its_start_and_not_its_end(write):
    assert rows(read(write(LOG), start="2024-01-01 11:00", until="2024-01-02")) == [("2024-01-01T11:00:00", "D001", 0)]
    assert len(rows(read(write(LOG), start="2024-01-01T10:00Z", tz="Europe/Berlin"))) == 2


def test_timers_run_up_to_until_if_the_log_does(write):
    assert rows(hf.Replay(write(LOG), until="2024-01-01 10:30").run(LEFT_OPEN)) == [
        ("2024-01-01T10:05:00", "D001/left_open", 1)
    ]
    assert len(rows(hf.Replay(write(LOG), until="2025-01-01").run(LEFT_OPEN))) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"start": "tuesday"}, "is not a time"),
        ({"start": "2024-02-01", "until": "2024-01-01"}, "span is empty"),
        ({"until": "2024-01-01T10:00Z"}, "--tz"),
        ({"speed": 0}, "above 0"),
        ({"speed": "fast"}, "speed cannot be 'fast'"),
        ({"tz": 1}, "tz cannot be 1"),
        ({"home": {"sensors": {}}}, "home cannot be"),
        ({"forget": 2024}, "forget cannot be 2024"),
        ({"tz": "Berlin"}, "Did you mean 'Europe/Berlin'"),
        ({"tz": "Europe/Berln"}, "Did you mean 'Europe/Berlin'"),
    ],
)
def test_a_wrong_setting_is_explained(write, settings, message):
    with pytest.raises(SettingError, match=message):
        read(write(LOG), **settings)


def test_an_output_that_is_no_name_is_explained(write):
    log = write(LOG)
    for attempt in lambda: hf.Replay(log).run("clean", 5), lambda: hf.train(log, out=5), lambda: hf.Report(5):
        with pytest.raises(SettingError, match="out must be a file's name, not 5"):
            attempt()


@pytest.mark.parametrize(
    ("start", "until", "is_empty"),
    [
        ("2025-01-01", None, True),
        (None, "2024-01-01", True),
        ("2024-01-01 12:00", "2024-01-02", True),
        ("2024-01-02", None, False),
    ],
)
def test_a_span_with_no_event_says_where_the_log_lies(write, start, until, is_empty):
    notes = " ".join(read(write(LOG), start=start, until=until).summary.notes)
    assert ("The log runs from 2024-01-01T10:00:00 to 2024-01-02T00:00:00" in notes) == is_empty


def test_a_paced_replay_delivers_events_and_timers_when_they_are_due(write, monkeypatch):
    class WallClock:
        now = 0.0

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            self.now += seconds + 1e-6

    class Stamp(hf.Operator):
        def on_event(self, event, ctx):
            ctx.emit(event.sensor, wall.now)

    wall = WallClock()
    monkeypatch.setattr(pacing, "time", wall)
    result = hf.Replay(write(LOG), speed=600).run(
        hf.Pipeline(hf.Branch(hf.Pipeline(), hf.load_pipeline(LEFT_OPEN)), Stamp())
    )
    assert [event.value for event in result.events()] == pytest.approx([0, 0.5, 6, 84], abs=0.11)


def test_speed_changes_no_output(simulated):
    fast, paced = (hf.Replay(simulated[1], until="2024-01-02T12:00", speed=speed).run() for speed in (None, 1e6))
    assert rows(fast) == rows(paced) != []
    assert fast.summary.lights == paced.summary.lights


def test_cutting_off_the_future_changes_no_earlier_chance(simulated, write):
    lines = [line for line in simulated[1].read_text().splitlines(keepends=True) if line < "2024-01-03"]
    early, whole = (
        hf.Replay(log, until="2024-01-03T12:00").run().to_pandas() for log in (write("".join(lines)), simulated[1])
    )
    assert len(early) > 1000
    assert early.equals(whole[whole.time < "2024-01-03"])


def test_a_result_shows_the_operators_final_state(write):
    class Count(hf.Operator):
        seen = 0

        def on_event(self, event, ctx):
            self.seen += 1

    assert hf.Replay(write(LOG)).run(Count()).operators[0].seen == 3
