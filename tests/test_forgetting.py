"""Leaving out a span, and resetting a room or a light."""

import json

import pandas as pd
import pytest
from click.testing import CliRunner

import hearthflow as hf
from habit_logs import DAY, chances_after, frame, visits
from hearthflow import operators as op
from hearthflow.cli.forget import forget
from hearthflow.cli.replay import replay
from hearthflow.decoders.readings import Sender
from hearthflow.errors import SettingError, StateError
from hearthflow.live.history import ContinuedReplay
from hearthflow.live.ports import Reading
from hearthflow.operators.shared.names import is_or_is_in
from hearthflow.testing import check_operator, events_from

SPAN = "2024-01-02..2024-01-03"
LOG = [
    (day * DAY + 100 * number + 60 * step, sensor, state)
    for day in range(4)
    for number, sensor in enumerate(["light.hall", "hall_motion", "kitchen_motion"])
    for step, state in enumerate(["off", "on", "off"])
]


class Count(hf.Operator):
    """What it has learned: how often each sensor went on."""

    seen = {}

    def on_event(self, event, ctx):
        if event.value and event.origin != hf.Origin.SNAPSHOT:
            self.seen[event.sensor] = self.seen.get(event.sensor, 0) + 1
            ctx.emit(f"{event.sensor}/count", self.seen[event.sensor])


def counts(result):
    return [result.operators[-1].seen.get(name, 0) for name in ("light.hall", "hall_motion", "kitchen_motion")]


def restarted(state):
    return ContinuedReplay(frame(LOG[:1]), state=state).run(Count())


@pytest.fixture
def state(tmp_path):
    ContinuedReplay(frame(LOG), state=tmp_path / "state").run(Count())
    return tmp_path / "state"


def test_a_span_becomes_an_outage_after_which_the_states_are_known():
    log = [("09:00", "door", "closed"), ("09:00", "count", 2), ("10:00", "door", "open"), ("11:00", "door", "closed")]
    operator = op.LeaveOut(start="2024-01-01T10:00", until="2024-01-01T11:00", name="door")
    assert [(f"{e.time:%H}", e.message, e.origin.name) for e in events_from(operator, log)][2:] == [
        ("10", "unavailable", "SNAPSHOT"),
        ("11", "open", "SNAPSHOT"),
        ("11", "closed", "DEVICE"),
    ]
    check_operator(op.LeaveOut(until="2024-01-01T12:00", name="kitchen"))


def test_a_party_teaches_the_lights_nothing():
    log = visits(3) + visits(6, cue="window", first_day=3)[3:] + visits(1, first_day=9, rounds=1)[3:]
    taught, spared = (
        chances_after(hf.Replay(frame(log), forget=forgotten).run("lights-online"), log, "window")[-1]
        for forgotten in ([], "2024-01-04..2024-01-10")
    )
    assert spared < 0.2 < 0.5 < taught


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        (SPAN, [3, 3, 3]),
        ("Hall", [0, 0, 4]),
        ("light.hall", [0, 4, 4]),
        ("light.*@2024-01-04", [1, 4, 4]),
        (f"kitchen@{SPAN}", [4, 4, 3]),
    ],
)
def test_a_state_folder_forgets_for_good_and_a_replay_of_it_does_the_same(state, request_, expected):
    hf.forget(state, request_)
    assert counts(restarted(state)) == counts(restarted(state)) == counts(hf.Replay(state).run(Count())) == expected


def test_what_is_forgotten_is_not_scored_as_missed():
    log = frame(visits(8))
    whole, spared = (hf.Replay(log, forget=own).run("counts").summary for own in ([], "2024-01-07..2024-01-08"))
    assert spared.events_in == whole.events_in
    assert spared.turn_ons["light.hall"] == whole.turn_ons["light.hall"] * 7 / 8
    assert spared.mean_ap == pytest.approx(whole.mean_ap, abs=0.02)


@pytest.mark.parametrize("log", ["Dear diary", "2024-02-01T10:00:00Z,hall_motion,on"])
def test_a_refused_replay_forgets_nothing_and_keeps_no_home_file(state, write, log):
    with pytest.raises(hf.HearthflowError):
        ContinuedReplay(write(log), state=state, forget=SPAN, home=write("", "home.toml")).run(Count())
    assert (hf.forget(state), hf.Replay(state).home_file) == ([], None)


def test_the_live_service_goes_on_from_a_reset(state, tmp_path):
    class Later:
        name = "later"

        def read(self, position, inlet):
            time = pd.Timestamp("2024-01-09").value // 1000
            inlet.put([Reading(Sender(name), "on", time) for name in ("hall_motion", "kitchen_motion")])

    hf.forget(state, "hall")
    hf.Live(Later(), state=state).run(Count(), tmp_path / "live.csv")
    hf.Replay(state).run(Count(), tmp_path / "again.csv")
    live, again = pd.read_csv(tmp_path / "live.csv"), pd.read_csv(tmp_path / "again.csv")
    assert live.value.tolist() == [1, 5]
    assert live.equals(again.tail(2).reset_index(drop=True))


def test_the_command_lists_its_records_and_takes_them_back(state):
    def said(*arguments):
        return CliRunner().invoke(forget, ["--state", str(state), *arguments], catch_exceptions=False).stdout.split()

    assert said(SPAN) == said(SPAN) == said() == [SPAN]
    assert json.loads("".join(said("--json"))) == {"forgotten": [SPAN]}
    assert counts(restarted(state)) == [3, 3, 3]
    assert said("--undo", SPAN) == []
    assert counts(restarted(state)) == [4, 4, 4]


def test_what_a_replay_into_a_state_folder_forgets_is_recorded(tmp_path):
    frame(LOG).to_csv(tmp_path / "log.csv", index=False)
    arguments = [tmp_path / "log.csv", "--pipeline", "clean", "--state", tmp_path / "state", "--forget", SPAN]
    assert CliRunner().invoke(replay, [*map(str, arguments)], catch_exceptions=False).exit_code == 0
    assert hf.forget(tmp_path / "state") == [SPAN]
    assert counts(restarted(tmp_path / "state")) == [3, 3, 3]


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ("kitchn", "no room 'kitchn'. Did you mean 'kitchen'"),
        ("2024-01-03..2024-01-02", "its start must be before its end"),
        ("2024-01-03..", "Write a span as FROM..UNTIL"),
        ("monday..friday", "'monday' is not a time"),
        ("2024-01-03..2024-02-01", "the archive ends at 2024-01-04"),
        ("hall@2024-01-03T00:00Z", "has a UTC offset"),
    ],
)
def test_a_wrong_request_is_refused_and_nothing_is_recorded(state, request_, cause):
    with pytest.raises(SettingError, match=cause):
        hf.forget(state, SPAN, request_)
    assert hf.forget(state) == []


def test_the_records_may_be_edited_by_hand(state):
    (path := state / "archive/forgotten.txt").write_bytes(f"\ufeff{SPAN} \r\n \r\n".encode())
    assert hf.forget(state) == [SPAN]
    path.write_bytes(b"k\xfcche")
    with pytest.raises(SettingError, match=r"In .*forgotten\.txt: Cannot forget"):
        hf.forget(state)


def test_other_mistakes_are_named(tmp_path):
    with pytest.raises(StateError, match="is no state folder"):
        hf.forget(tmp_path, SPAN)
    with pytest.raises(SettingError, match="a reset as NAME@TIME"):
        hf.Replay(frame(LOG), forget="hall")
    (note,) = hf.Replay(frame(LOG), forget="kitchn@2024-01-02").run(Count()).summary.notes
    assert "Did you mean 'kitchen'" in note


def test_a_numbered_room_is_not_taken_for_another_with_the_same_digits():
    sensors = hf.Home().sensors
    code = sensors.code("pir", "motion", "R1.11")
    assert is_or_is_in(code, "r 1.11", sensors)
    assert not is_or_is_in(code, "R11.1", sensors)
