"""What a table's headings mean."""

import re
from collections.abc import Sequence
from functools import lru_cache

from hearthflow.engine.units import standard_spelling

# For each part, the better heading comes first.
HEADINGS = {
    part: spellings.split()
    for part, spellings in {
        "date": "lastchanged timestamp datetime date time lastupdated ts tst timefired eventtimefired "
        "createdat recordedat receivedat",
        "name": "entityid sensor sensorid entity sensorname item itemname point pointname tag",
        "device": "deviceid device devicename name node nodeid station probe meter host mac address serial tags id",
        "aspect": "field measurement variable metric parameter quantity attribute property key channel domain "
        "type sensortype",
        "value": "state value newstatus newstate newstatestate newvalue reading val",
        "remark": "message status",
        "room": "room roomname roomid area location zone space place",
        "home": "home homeid house household flat apartment building site",
        "type": "type sensortype kind deviceclass attributesdeviceclass newstateattributesdeviceclass domain",
        "unit": "unit units uom unitofmeasurement attributesunitofmeasurement newstateattributesunitofmeasurement",
        "annotation": "activity annotation label",
        "topic": "topic",
        "payload": "payload message msg value data",
        "retained": "retain retained",
    }.items()
}
_ROW_NUMBER = re.compile(r"|id|index|idx|row|rowid|no|nr|unnamed0|indexlevel\d+")
_ZONE = re.compile(r"[(\[]?(?:utc|gmt) ?(?:([-+])([01]?\d)(?::?([0-5]\d))?)?[)\]]?$", re.IGNORECASE)
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*+)[)\]]\s*$")


@lru_cache(4096)
def plain(heading: str) -> str:
    """A heading without its case, its marks, its unit and its zone.

    >>> plain("Time_Stamp (UTC)"), plain("CO2 [ppm]")
    ('timestamp', 'co2')
    """
    bare = _BRACKETS.sub("", _ZONE.sub("", heading)) or heading
    return re.sub(r"^(tags|fields|(event/)?data)/|[\W_]", "", bare.lower())


def unit_in(heading: str) -> str | None:
    found = _BRACKETS.search(heading)
    return found[1].strip() if found and standard_spelling(found[1].strip()) else None


def offset_in(heading: str) -> int | None:
    """In minutes, from a heading such as `Time (UTC+1)`."""
    found = _ZONE.search(heading)
    if found is None:
        return None
    minutes = 60 * int(found[2] or 0) + int(found[3] or 0)
    return -minutes if found[1] == "-" else minutes


def may_number_rows(heading: str) -> bool:
    return _ROW_NUMBER.fullmatch(plain(heading)) is not None


def columns_for(part: str, headings: Sequence[str]) -> list[int]:
    """The columns whose headings name this part, best first."""
    columns = _columns_by_heading(tuple(headings))
    return [columns[spelling] for spelling in HEADINGS[part] if spelling in columns]


@lru_cache(4)
def _columns_by_heading(headings: tuple[str, ...]) -> dict[str, int]:
    return {plain(heading): column for column, heading in reversed(list(enumerate(headings)))}


def label_columns(headings: Sequence[str]) -> list[int]:
    """`Occupancy` is the truth in UCI's files, and a motion sensor anywhere else."""
    plains = [plain(heading) for heading in headings]
    others = set(plains) - {"", "id", "date", "occupancy"}
    is_uci = "humidityratio" in others or (
        "date" in plains and {"co2"} <= others <= {"temperature", "humidity", "light", "co2"}
    )
    labels = ("occupied", "count", "roomoccupancycount", *["occupancy"] * is_uci)
    return [column for column, heading in enumerate(headings) if plain(heading.rpartition("/")[2]) in labels]
