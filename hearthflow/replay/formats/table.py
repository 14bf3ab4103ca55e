"""A table with a header and a row for each message. Home Assistant's History export is one."""

import re

from hearthflow.engine.kinds import CASAS_ID
from hearthflow.errors import LogError
from hearthflow.replay.formats import casas
from hearthflow.replay.layout import Layout
from hearthflow.replay.text.split import BLANKS, cells

# For each part, the better heading comes first.
_HEADINGS = {
    "date": "lastchanged timestamp datetime date time lastupdated ts",
    "sensor": "entityid sensor sensorid entity sensorname item deviceid device name",
    "message": "state value newstatus newstate message status reading",
    "room": "room area",
    "type": "type sensortype kind deviceclass",
}
_PART_OF_A_NAME = ("room", "area", "location", "device", "deviceid", "type", "measurement", "home")
_DATE_BLANK_CLOCK = re.compile(r"\d[-/.]\d+\s+\d\d?:\d\d")


def recognise(lines: list[str]) -> Layout | None:
    for separator in (",", ";", "\t", "|", BLANKS):
        for number in range(len(lines)):
            if layout := _from_header(lines, number, separator):
                return layout
    return None


def _from_header(lines: list[str], number: int, separator: str) -> Layout | None:
    headings = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells(lines[number], separator)]
    date = _column("date", headings)
    if date is None:
        return None
    below = lines[number + 1 :]
    if separator == BLANKS and not {"date", "time"} <= set(headings) and any(map(_DATE_BLANK_CLOCK.search, below)):
        headings[date : date + 1] = "date", "time"  # One heading over two fields.
    sensor, message = _column("sensor", headings), _column("message", headings)
    if sensor is None or message is None:
        return None
    clock = headings.index("time") if headings[date] == "date" and "time" in headings else None
    rows = [row for line in below if len(row := cells(line, separator)) == len(headings) and row[date][:1].isdigit()]
    if separator == BLANKS and not rows:
        return None  # A title, such as "Sensor state by date".
    _refuse_ambiguity(headings, rows, sensor)
    return Layout(
        separator=separator,
        date=date,
        clock=clock,
        sensor=sensor,
        message=message,
        fewest=max(date, sensor, message, clock or 0) + 1,
        most=len(headings),
        room=_column("room", headings),
        type=_column("type", headings),
        first_line=number + 1,
        header=lines[number],
        allows_text=lambda name, sensor_type: not CASAS_ID.fullmatch(name) or casas.allows_text(name, sensor_type),
    )


def _column(part: str, headings: list[str]) -> int | None:
    return next((headings.index(name) for name in _HEADINGS[part].split() if name in headings), None)


def _refuse_ambiguity(headings: list[str], rows: list[list[str]], sensor: int) -> None:
    if {"state", "value"} <= set(headings):
        raise LogError("the columns 'state' and 'value' could each hold the reading. Rename the one that does not.")
    for column, heading in enumerate(headings):
        seen: dict[str, str] = {}
        for row in rows if heading in _PART_OF_A_NAME else []:
            if row[column] and seen.setdefault(row[sensor], row[column]) != row[column]:
                raise LogError(
                    f"the name {row[sensor]!r} has the {heading} {seen[row[sensor]]!r} and also {row[column]!r}. "
                    f"Give each sensor a name of its own or, if it is one sensor, remove the column {heading!r}."
                )
