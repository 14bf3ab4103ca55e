import contextlib
from datetime import UTC, datetime, time, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hearthflow as hf
from hearthflow import operators as op
from hearthflow.errors import OperatorError, SettingError
from hearthflow.testing import check_operator, events_from, feed, sample_events
from support import ROOT

LeftOpen = type(hf.load_pipeline(f"{ROOT}/examples/left_open.py:LeftOpen"))


class Tag(hf.Operator):
    tag: str

    def on_event(self, event, ctx):
        ctx.emit(f"{event.sensor}/{self.tag}", event.value)


class Tick(hf.Operator):
    every: timedelta = timedelta(minutes=10)
    started = False

    def on_event(self, event, ctx):
        if not self.started:
            self.started = True
            ctx.set_timer("tick", self.every)

    def on_timer(self, key, ctx):
        ctx.emit("tick", ctx.now.minute)
        ctx.set_timer(key, self.every)


def test_a_timer_fires_at_its_own_time_between_events():
    log = [("10:00", "door", "OPEN"), ("10:02", "door", "CLOSE"), ("11:00", "door", "OPEN"), ("12:00", "pir", "on")]
    assert feed(LeftOpen(after="5m"), log) == [("11:05:00", "door/left_open", 1)]


def test_a_timer_fires_before_an_event_of_the_same_instant():
    assert feed(LeftOpen(after="5m"), [("10:00", "door", "open"), ("10:05", "door", "closed")]) == [
        ("10:05:00", "door/left_open", 1)
    ]


def test_a_timer_fires_on_a_quiet_feed_but_not_beyond_the_end_of_a_log():
    log = [("23:00", "door", "open")]
    assert feed(LeftOpen(), log) == []
    assert feed(LeftOpen(), log, until="23:30") == [("23:10:00", "door/left_open", 1)]


def test_an_unavailable_door_is_not_open():
    assert feed(LeftOpen(), [("10:00", "door", "closed"), ("10:01", "door", "unavailable")], until="12:00") == []


def test_a_timer_counts_real_time_across_a_clock_change():
    log = [("2026-03-29 01:55", "door", "open")]
    assert feed(LeftOpen(), log, until="2026-03-29 06:00", tz="Europe/Berlin") == [
        ("2026-03-29T03:05:00+02:00", "door/left_open", 1)
    ]


def test_a_timer_in_the_past_fires_now():
    class Backdates(LeftOpen):
        def on_event(self, event, ctx):
            ctx.set_timer("door", event.time - self.after)

    assert feed(Backdates(), [("10:00", "door", "open")]) == [("10:00:00", "door/left_open", 1)]


def test_a_timer_that_would_loop_for_ever_is_an_error():
    with pytest.raises(OperatorError, match="would never end"):
        feed(Tick(every="0s"), [("10:00", "door", "open")])


def test_timer_output_comes_in_bounded_pieces():
    engine = hf.Engine(Tick(every="1s"))
    engine.send("2024-01-01", "door", "open")
    sizes = [len(step.outputs) for step in engine.steps(engine.home.batch("2024-01-02", "door", "open"))]
    assert sum(sizes) == 86_400
    assert max(sizes) <= 32_768


def test_branches_merge_by_time_and_then_by_branch():
    merged = feed(hf.Branch(Tag(tag="a"), Tag(tag="b")), [("10:00", "x", 1), ("10:00", "y", 2), ("10:01", "x", 3)])
    assert [sensor for _, sensor, _ in merged] == ["x/a", "y/a", "x/b", "y/b", "x/a", "x/b"]


PARTS = st.recursive(
    st.sampled_from([Tag(tag="t"), Tick(), op.Debounce(wait="10s"), op.Resample(every="1m", how="sum"), hf.Pipeline()]),
    lambda parts: st.builds(
        lambda group, inner: group(*inner),
        st.sampled_from([hf.Pipeline, hf.Branch]),
        st.lists(parts, min_size=1, max_size=3),
    ),
    max_leaves=5,
)


@settings(max_examples=30)
@given(PARTS, st.integers(0, 1000))
def test_any_arrangement_of_branches_and_timers_hides_its_batches(part, seed):
    check_operator(hf.Branch(part, hf.Pipeline()), sample_events(12, seed), seed=seed)


def test_a_kind_comes_from_the_messages_so_far():
    log = [("10:00", "cam.motion", None), ("10:01", "cam.motion", 1), ("10:02", "cam.motion", 17)]

    class Kinds(hf.Operator):
        def on_event(self, event, ctx):
            ctx.emit("kind", event.kind)

    assert [event.message for event in events_from(Kinds(), log)] == ["motion", "motion", "number"]
    check_operator(Kinds(), log)


def test_each_run_starts_from_the_pipeline_as_it_was_written():
    tick, log = Tick(), [("10:00", "x", 1), ("10:15", "x", 1)]
    assert feed(tick, log) == feed(tick, log) == [("10:10:00", "tick", 10)]


def test_an_error_names_the_operator_the_event_and_the_users_line():
    class Ratio(hf.Operator):
        def on_event(self, event, ctx):
            ctx.emit("ratio", 1 / event.value)

    with pytest.raises(OperatorError) as caught:
        feed(hf.Pipeline(op.Normalise(), Ratio()), [("10:00", "power", 5), ("10:01", "power", 0)])
    message = str(caught.value)
    assert "operator 2 (Ratio) failed at Event(2024-01-01T10:01:00 power 0): ZeroDivisionError" in message
    assert f"{__file__}:{Ratio.on_event.__code__.co_firstlineno + 1}, in on_event" in message
    assert 'ctx.emit("ratio", 1 / event.value)' in message


def test_an_error_in_a_timer_names_the_timer():
    class Broken(LeftOpen):
        def on_timer(self, key, ctx):
            ctx.emit(key, [1])

    with pytest.raises(OperatorError, match=r"(?s)timer 'door', due 2024-01-01T10:10:00.*ctx.emit\(key, \[1\]\)"):
        feed(Broken(), [("10:00", "door", "open")], until="11:00")


@pytest.mark.parametrize(
    ("hook", "cause"),
    [
        (lambda batch: batch.replace(time=batch.time - 1), "backdated"),
        (lambda batch: batch.replace(time=batch.time + 1), "ahead of the clock"),
        (lambda batch: batch.replace(sensor=99), "holds a code"),
        (lambda batch: None, "must return a Batch"),
        (lambda batch: batch.value.fill(0), "read-only"),
    ],
)
def test_a_batch_hook_cannot_corrupt_the_stream(hook, cause):
    class Hook(hf.Operator):
        def on_batch(self, batch, ctx):
            return hook(batch) if len(batch) else batch

    with pytest.raises(OperatorError, match=cause):
        feed(Hook(), [("10:00", "x", 1)])


def test_the_engine_refuses_to_go_back_in_time_and_carries_on():
    engine = hf.Engine(hf.Pipeline())
    engine.send("2024-01-01 10:00", "x", 1)
    with pytest.raises(hf.HearthflowError, match="time order"):
        engine.send("2024-01-01 09:00", "x", 2)
    assert [event.value for event in engine.send("2024-01-01 10:00", "x", 3)] == [3]


def test_events_keep_the_offset_that_they_were_sent_with():
    log = [("2026-03-28T22:30+01:00", "x", 1), ("2026-03-29T22:30+02:00", "x", 1)]
    first, second = events_from(hf.Pipeline(), log)
    assert (first.time.hour, second.time.hour, second.time - first.time) == (22, 22, timedelta(hours=23))
    assert first.time == datetime(2026, 3, 28, 21, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: op.Resample(evry="1m"), "unknown key 'evry'. Did you mean 'every'"),
        (lambda: op.Resample(how="maxx"), "how cannot be 'maxx'. Did you mean 'max'"),
        (lambda: op.Resample(every="5 parsecs"), "every: '5 parsecs' is not a duration"),
        (lambda: op.Resample(every="0s"), "every cannot be .* greater than"),
        (lambda: Tag(), "'tag' is required"),
        (lambda: Tag(tga="x"), "Did you mean 'tag'"),
        (lambda: hf.Pipeline(op.Normalise), r"write Normalise\(\)"),
    ],
)
def test_a_wrong_parameter_is_named(make, message):
    with pytest.raises(SettingError, match=message):
        make()


def test_a_time_of_day_timer_follows_the_local_clock():
    class Nightly(hf.Operator):
        def on_event(self, event, ctx):
            ctx.set_timer("night", time(2, 30))

        def on_timer(self, key, ctx):
            ctx.emit(key, 1)
            ctx.set_timer(key, time(2, 30))

    def nights(first, last):
        return [row[0][8:] for row in feed(Nightly(), [(f"{first} 12:00", "x", 1)], f"{last} 12:00", "Europe/Berlin")]

    assert nights("2026-10-24", "2026-10-26") == ["25T02:30:00+02:00", "26T02:30:00+01:00"]
    assert nights("2026-03-28", "2026-03-30") == ["29T03:00:00+02:00", "30T02:30:00+02:00"]


def test_an_operator_may_reuse_its_buffer(write):
    class Doubles(hf.Operator):
        def setup(self):
            self.buffer = np.zeros(100)

        def on_batch(self, batch, ctx):
            return batch.replace(value=np.multiply(batch.value, 2, out=self.buffer[: len(batch)]))

    log = write("".join(f"2024-01-01 10:0{n} T00{n} {n}\n" for n in (1, 2, 3)))
    assert list(hf.Replay(log).run(Doubles()).to_pandas().value) == [2, 4, 6]


def test_an_event_has_its_own_vector_whatever_shares_its_batch():
    class TicksAndForwards(Tick):
        def on_event(self, event, ctx):
            super().on_event(event, ctx)
            ctx.forward(event)

    check_operator(hf.Branch(hf.Pipeline(), op.HomeFeatures()), sample_events(60))
    check_operator(hf.Pipeline(op.HomeFeatures(), TicksAndForwards(), op.OnlineLights()), sample_events(60))


class Returns(hf.Operator):
    def on_event(self, event, ctx):
        return event


class Yields(hf.Operator):
    def on_event(self, event, ctx):
        yield event


class SetsTimerInBatch(hf.Operator):
    def on_batch(self, batch, ctx):
        ctx.set_timer("x", timedelta(0))
        return batch


class Decorated(hf.Operator):
    @contextlib.contextmanager
    def quietly():
        yield

    @quietly()
    def on_event(self, event, ctx):
        ctx.emit("x", 1 / 0)


@pytest.mark.parametrize(
    ("operator", "cause"),
    [
        (Returns, "emits with ctx.emit"),
        (Yields, "emits with ctx.emit"),
        (SetsTimerInBatch, "timers do not fire"),
        (Decorated, r"test_engine.py:\d+, in on_event"),
    ],
)
def test_a_hook_that_is_written_wrongly_says_so(operator, cause):
    with pytest.raises(OperatorError, match=cause):
        feed(operator(), [("10:00", "x", 1)])


def test_annotations_that_only_a_type_checker_could_read_do_no_harm():
    class Loose(Tag):
        last: float = None
        model: "NotImported | None" = None  # noqa: F821

    assert feed(Loose(tag="t"), [("10:00", "x", 1)]) == [("10:00:00", "x/t", 1)]


def test_times_with_and_without_an_offset_do_not_mix_silently():
    assert hf.Engine(hf.Pipeline()).advance("2024-01-01T10:00Z") == []
    with pytest.raises(SettingError, match="--tz"):
        feed(hf.Pipeline(), [("2024-01-01T10:00", "x", 1), ("2024-01-01T12:00+01:00", "x", 1)])
