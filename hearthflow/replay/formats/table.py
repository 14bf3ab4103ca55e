"""A table with a header and a row for each message. Home Assistant's History export is one."""

import re

from hearthflow.engine.kinds import CASAS_ID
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
_DATE_BLANK_CLOCK = re.compile(r"\d[-/.]\d+\s+\d\d?:\d\d")


def recognise(lines: list[str]) -> Layout | None:
    for number in range(len(lines)):
        for separator in (",", ";", "\t", "|", BLANKS):
            if layout := _from_header(lines, number, separator):
                return layout
    return None


def _from_header(lines: list[str], number: int, separator: str) -> Layout | None:
    headings = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells(lines[number], separator)]
    date, sensor, message, room, sensor_type = (
        next((headings.index(name) for name in names.split() if name in headings), None) for names in _HEADINGS.values()
    )
    if date is None or sensor is None or message is None:
        return None
    if (
        separator == BLANKS
        and any(map(_DATE_BLANK_CLOCK.search, lines[number + 1 :]))
        and not {"date", "time"} <= set(headings)
    ):
        spelt_apart = " ".join([*headings[:date], "date", "time", *headings[date + 1 :]])
        return _from_header([*lines[:number], spelt_apart], number, separator)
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
        header=lines[number],
        allows_text=lambda name, sensor_type: not CASAS_ID.fullmatch(name) or casas.allows_text(name, sensor_type),
    )
