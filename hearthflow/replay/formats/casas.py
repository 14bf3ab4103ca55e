"""CASAS logs. After the date and time, a line has one of:

sensor message [annotation]
area sensor message [activity]
sensor room place message [type or activity]
"""

import re
from collections import Counter

from hearthflow.engine.kinds import CASAS, CASAS_ID, guess_kind, guess_room
from hearthflow.engine.messages import Sent, meaning, number_in
from hearthflow.replay.layout import Layout
from hearthflow.replay.text.split import BLANKS, cells

_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}")
_CLOCK = re.compile(r"\d\d?:\d\d")
# Any other line above the data is a title.
_MEANT_AS_DATA = re.compile(r"\W*\d|.*\d:\d\d:\d\d.*\b(ON|OFF|OPEN|CLOSE)\b")
_DAMAGED = re.compile(r"(?!ONLINE|OFFLINE)(ON|OFF|OPEN|CLOSE).+|.(ON|OFF)|(O|OF|OPE?|CL|CLOS?)?", re.IGNORECASE)
# By the place of the message after the time: the places of the sensor, the room and the type.
_DIALECTS = {1: (0, None, None), 2: (1, 0, None), 3: (0, 1, 4)}


def recognise(lines: list[str]) -> Layout | None:
    """The layout that most lines fit. On a tie the more exact separator wins."""
    votes = Counter(
        layout for separator in ("\t", ",", ";", BLANKS) for line in lines if (layout := _of_line(line, separator))
    )
    if not votes:
        return None
    best = max(votes, key=votes.__getitem__)
    separator, stamp_fields, message = best
    sensor, room, sensor_type = _DIALECTS[message]
    numbered = any(CASAS_ID.fullmatch(cell) for line in lines for cell in line.split()[2:3])
    if separator == "\t" and message == 1 and numbered and votes[BLANKS, 2, 1] == votes[best]:
        separator, stamp_fields = BLANKS, 2  # The oldest logs switch between tabs and spaces as they go.
    return Layout(
        separator=separator,
        date=0,
        clock=1 if stamp_fields == 2 else None,
        sensor=stamp_fields + sensor,
        message=stamp_fields + message,
        fewest=stamp_fields + message + 1,
        room=None if room is None else stamp_fields + room,
        type=None if sensor_type is None else stamp_fields + sensor_type,
        first_line=next(number for number, line in enumerate(lines) if _MEANT_AS_DATA.match(line)),
        describe=_describe,
        allows_text=allows_text,
        is_damaged=lambda word: bool(_DAMAGED.fullmatch(word)) and not _is_reading(word),
    )


def _of_line(line: str, separator: str) -> tuple[str, int, int] | None:
    fields = cells(line, separator)
    if len(fields) < 3 or not _DATE.match(fields[0]):
        return None
    stamp_fields = 1 if _CLOCK.search(fields[0]) else 2
    if stamp_fields == 2 and not _CLOCK.match(fields[1]):
        return None
    rest = fields[stamp_fields:]
    places = (place for place in _DIALECTS if place < len(rest) and _is_reading(rest[place]))
    return next(((separator, stamp_fields, place) for place in places), None)


def _is_reading(text: str) -> bool:
    return number_in(text.replace(",", ".")) is not None or meaning(text)[2] not in (Sent.TEXT, Sent(0))


def _describe(last_field: str, room: str) -> tuple[str, str | None]:
    # Types are spelt like Control4-Motion. In annotated logs that field is an activity, which is never an input.
    return last_field if last_field.lower().startswith(
        ("control4-", "simulated-")
    ) else CASAS, None if room.lower() in ("", "ignore") else room


def allows_text(name: str, sensor_type: str) -> bool:
    kind = guess_kind(name, sensor_type, Sent(0))
    return kind in ("button", "binary") or (kind == "unknown" and guess_room(name) is None)
