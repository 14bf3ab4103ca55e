"""What the name of a sound file says: a room, and when the recording began."""

import re

AUDIO_ENDING = re.compile(r"\.(wav|wave|bwf|rf64|pcm|raw|flac|mp3|ogg|opus|m4a|aiff?)(\.(gz|bz2|xz|zst))*$", re.I)
_TIME = re.compile(
    r"(?<!\d)((?:19|20|21)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:[-_.T ]| at )?(\d\d)[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d)s?)?"
    r"(Z(?![A-Za-z])|\+\d\d:?\d\d|-\d\d:\d\d)?(?!\d)"
)
_DATE = re.compile(r"(?<!\d)(19|20|21)\d\d[-_.]?[01]\d[-_.]?[0-3]\d(?!\d)")


def time_in(name: str) -> str | None:
    """As ISO text.

    >>> time_in("office_20240131-1830.wav"), time_in("2024-01-31T18-30-05Z.wav"), time_in("office_2024-01-31.wav")
    ('2024-01-31T18:30:00', '2024-01-31T18:30:05Z', None)
    """
    found = _TIME.search(name)
    return found and "{}-{}-{}T{}:{}:{}".format(*found.groups("00")) + (found[7] or "")


def room_in(name: str) -> str:
    """Empty if the name is only a time.

    >>> room_in("office_2_2024-01-31_18-30-00.wav.gz")
    'office_2'
    """
    parts = _DATE.sub("/", _TIME.sub("/", AUDIO_ENDING.sub("", name))).split("/")
    return "_".join(filter(None, (part.strip("-_. ") for part in parts)))
