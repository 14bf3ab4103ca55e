from datetime import timedelta

import hearthflow as hf

SECOND = 1_000_000


def through_buffer(messages):
    """Each message is (arrival, stamp, sensor); its value is its place in the list."""
    home, buffer = hf.Home(), hf.ReorderBuffer(timedelta(seconds=5))
    engine, out, aside = hf.Engine(hf.Pipeline(), home), [], []
    for number, (arrival, stamp, sensor) in enumerate(messages):
        now = int(home.batch(f"2024-01-01 {arrival}", sensor, 0).time[0])
        aside += home.events(buffer.add(home.batch(stamp, sensor, number), now))
        out += engine.emitted(engine.steps(buffer.release(now), buffer.clock))
    out += engine.emitted(engine.steps(buffer.release(now + 60 * SECOND), buffer.clock))
    return [(event.time.isoformat()[11:], event.value) for event in out], [event.value for event in aside], buffer


def test_absurd_stamps_take_the_clock_and_spoil_nothing():
    out, aside, buffer = through_buffer(
        [
            ("08:00:00", "2024-01-01 08:00:00", "a"),
            ("08:00:01", "2024-01-02 08:00:01", "b"),
            ("08:00:04", "2024-01-01 08:00:04", "a"),
            ("08:00:05", "2024-01-01 08:00:02", "a"),
            ("08:00:09", "1970-01-01 00:00:09", "c"),
            ("08:00:20", "2024-01-01 08:00:20", "a"),
        ]
    )
    assert out == [("08:00:00", 0), ("08:00:01", 1), ("08:00:02", 3), ("08:00:04", 2), ("08:00:09", 4), ("08:00:20", 5)]
    assert (aside, buffer.restamped) == ([], 2)


def test_a_late_event_never_overwrites_a_newer_reading():
    out, aside, buffer = through_buffer(
        [("08:00:00", "2024-01-01 08:00:00", "a"), ("08:01:00", "2024-01-01 07:59:00", "a")]
    )
    assert (out, aside, buffer.restamped) == ([("08:00:00", 0)], [1], 1)


def test_a_sensor_whose_clock_is_always_behind_loses_nothing():
    out, aside, _ = through_buffer([(f"08:00:0{n}", f"2024-01-01 07:00:0{n}", "a") for n in range(3)])
    assert ([value for _, value in out], aside) == ([0, 1, 2], [])
