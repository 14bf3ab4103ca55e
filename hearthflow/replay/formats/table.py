"""A table with a header and a row for each message. Home Assistant's History export is one."""

import csv
import re

from hearthflow.replay.layout import Layout
from hearthflow.replay.text.split import BLANKS

# For each part, the better heading comes first.
_HEADINGS = {
    "date": "lastchanged timestamp datetime date time lastupdated ts",
    "sensor": "entityid sensor sensorid entity sensorname item deviceid device name",
    "message": "state value newstatus newstate message status reading",
    "room": "room area",
    "type": "type sensortype kind deviceclass",
}


def recognise(lines: list[str]) -> Layout | None:
    for number, line in enumerate(lines):
        for separator in (",", ";", "\t", "|", BLANKS):
            if layout := _from_header(line, separator, number):
                return layout
    return None


def _from_header(line: str, separator: str, number: int) -> Layout | None:
    cells = line.split() if separator == BLANKS else next(csv.reader([line[:10_000]], delimiter=separator), [])
    headings = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
    date, sensor, message, room, sensor_type = (
        next((headings.index(name) for name in names.split() if name in headings), None) for names in _HEADINGS.values()
    )
    if date is None or sensor is None or message is None:
        return None
    clock = headings.index("time") if headings[date] == "date" and "time" in headings else None
    return Layout(
        format="table",
        separator=separator,
        date=date,
        clock=clock,
        sensor=sensor,
        message=message,
        fewest=max(date, sensor, message, clock or 0) + 1,
        most=len(headings),
        room=room,
        type=sensor_type,
        first_line=number + 1,
        header=line,
    )
