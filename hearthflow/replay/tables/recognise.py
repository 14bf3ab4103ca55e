"""Works out a table's layout from its headings, its first rows and the user's options."""

from hearthflow.replay.options import ReadOptions
from hearthflow.replay.parsed import NotALogError
from hearthflow.replay.tables.columns import Columns
from hearthflow.replay.tables.decoded import Captured
from hearthflow.replay.tables.headings import columns_for, plain, unit_in
from hearthflow.replay.tables.identity import Identity
from hearthflow.replay.tables.layout import Layout
from hearthflow.replay.tables.long import History, Long
from hearthflow.replay.tables.sample import Sample
from hearthflow.replay.tables.time_columns import TimeColumns, take_time
from hearthflow.replay.tables.wide import Wide

_HISTORY = ["entityid", "state", "lastchanged"]
_BOTH_OPTIONS = "--sensor-column and --value-column"
_MOST_CANDIDATES = 8


def recognise(name: str, sample: Sample, room: str, options: ReadOptions) -> Layout:
    """`room` is that of a wide table."""
    columns = Columns(name, sample, options)
    time, wanted = take_time(columns), options.format
    topic = columns.given["sensor_column"] or columns.known("topic")
    payload = columns.given["value_column"] or columns.known("payload")
    if wanted == "mqtt" or (wanted is None and columns.known("topic") and payload):
        if not (topic and payload):
            raise columns.unclear("which columns hold the topic and the payload", _BOTH_OPTIONS)
        retained = columns.take_first(columns.known("retained"))
        return Captured(time=time, topic=topic[0], payload=payload[0], retained=retained)
    if wanted != "wide" and len(columns.given["value_column"]) <= 1 and (found := _name_and_value(columns)):
        return _long(columns, time, *found, wanted == "history")
    if wanted in ("long", "history"):
        raise columns.unclear("which columns hold the sensor and the value", _BOTH_OPTIONS)
    return _wide(columns, time, options.room or room, options)


def _name_and_value(columns: Columns) -> tuple[list[int], int] | None:
    """The columns of a long table, if it is one."""
    given_value = columns.given["value_column"]
    sure_names, sure_value = (
        columns.given["sensor_column"] or columns.known("name")[:1],
        given_value or columns.known("value"),
    )
    names = sure_names or columns.known("device", "aspect")[:1]
    if names and {"state", "value"} <= {plain(columns.headings[column]) for column in sure_value}:
        raise columns.unclear("whether 'state' or 'value' holds the reading", "--value-column")
    if sure_names and sure_value:
        return sure_names, sure_value[0]
    value = sure_value or columns.known("remark")
    others = [
        own for own in columns.holding("readings", "counts") if own not in names + value and columns.may_be_sensor(own)
    ]
    is_wide = any(map(columns.measure, others)) if sure_value else len(others) > 1 or (value and others)
    if is_wide and not given_value:
        return None
    if not value and others and (names or not (columns.measure(others[0]) or columns.holding("nothing"))):
        value, others = others, []
    if value and not names:
        names = _unnamed_names(columns, value[0], others)
    return (names, value[0]) if names and value else None


def _unnamed_names(columns: Columns, value: int, other_readings: list[int]) -> list[int]:
    texts = [column for column in columns.holding("text") if column != value]
    if other_readings:  # Numbered sensors, if nothing else could tell whose `value` it is.
        return (
            other_readings
            if not texts and len(other_readings) == 1 and columns.sample.has_only_integers(other_readings[0])
            else []
        )
    candidates = [column for column in texts if column not in columns.known("room", "home", "annotation", "remark")]
    if len(candidates) > 1:
        raise columns.unclear("which column names the sensor", "--sensor-column, or give --format wide")
    return candidates or columns.known("room")[:1]


def _long(columns: Columns, time: TimeColumns, names: list[int], value: int, is_history: bool) -> Layout:
    headings, notes = columns.headings, []
    is_named = names[0] in columns.given["sensor_column"] + columns.known("name", "device", "aspect", "room")
    if not (is_named or headings[value].isdecimal()):
        notes.append(
            f"took {headings[names[0]]!r} for the sensor and {headings[value]!r} for its value. "
            "If each column is a sensor, give --format wide."
        )
    columns.take([*names, value])
    types, remarks = columns.known("type"), columns.known("remark")
    is_output = [plain(headings[column]) for column in (value, *remarks)] == ["value", "message"]
    word, annotation = columns.take_first(remarks * is_output), columns.take_first(columns.known("annotation"))
    unit = columns.take_first(columns.known("unit") or columns.holding("units"))
    # Beside a sensor's own column, `name` is a caption that may change.
    devices = [column for column in columns.known("device") if plain(headings[column]) != "name"]
    aspects, measure = columns.take(columns.known("aspect")), columns.measure(value)
    identity = _identity(columns, devices)._replace(
        names=tuple(names), aspects=tuple(aspects), type=columns.take_first(types), unit=unit
    )
    if unread := [headings[column] for column in columns.holding("readings") if columns.may_be_sensor(column)]:
        notes.append(f"only {headings[value]!r} is read as a value, and not {', '.join(map(repr, unread[:8]))}.")
    is_history |= [plain(heading) for heading in headings[:3]] == _HISTORY
    return (History if is_history else Long)(
        time=time,
        identity=identity,
        value=value,
        word=word,
        type=measure if measure and measure != "label" else "",
        unit=unit_in(headings[value]),
        labels=tuple((column, headings[column]) for column in columns.given["label"]),
        annotation=annotation,
        notes=tuple(notes),
    )


def _wide(columns: Columns, time: TimeColumns, room: str, options: ReadOptions) -> Layout:
    headings, given = columns.headings, columns.given
    if len(columns.free) > 1 and all(map(str.isdecimal, headings)) and not (options.format or given["value_column"]):
        raise columns.unclear("what its columns are, as it has no header", f"{_BOTH_OPTIONS}, or give --format wide")
    activities = [column for column in columns.known("annotation") if columns.sample.holds(column) != "readings"]
    labels = columns.take(given["label"] + columns.labels + activities)
    identity = _identity(columns, given["sensor_column"] or columns.known("name", "device"))
    values = given["value_column"] or [
        own
        for own in columns.free
        if columns.may_be_sensor(own) and columns.sample.holds(own) not in ("dates", "clocks")
    ]
    if not (values or labels):
        raise NotALogError(f"{columns.name} has times, but no column of readings.")
    return Wide(
        time=time,
        headings=headings,
        unread=frozenset(range(len(headings))) - {*values, *labels},
        identity=identity,
        room=room,
        named_labels=frozenset(map(plain, [*options.label, *(headings[column] for column in labels)])),
    )


def _identity(columns: Columns, devices: list[int]) -> Identity:
    home, room = (columns.take_first(columns.known(part)) for part in ("home", "room"))
    columns.take(devices)
    free, sample = list(columns.free)[:_MOST_CANDIDATES], columns.sample
    named = [column for part in ("home", "room", "device") for column in columns_for(part, columns.headings)]
    # Of the readings with other headings, only the first may turn out to number the devices.
    first = [column for column in free if columns.may_be_sensor(column)][: len(free) > 1]
    candidates = [
        column
        for column in free
        if column in named or sample.holds(column) == "text" or (column in first and sample.repeats(column))
    ]
    unknown = tuple(column for column in candidates if not columns.measure(column))
    return Identity(home=home, room=room, devices=tuple(devices), candidates=unknown)
