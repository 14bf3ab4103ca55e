"""What mosquitto_sub prints: a time, perhaps the retain flag, a topic and a payload."""

import re
from collections.abc import Iterator
from functools import partial

from hearthflow.replay.formats.head import Head, TextFormat
from hearthflow.replay.options import ReadOptions
from hearthflow.replay.parsed import NotALogError
from hearthflow.replay.tables.decoded import Captured
from hearthflow.replay.tables.records import Matches
from hearthflow.replay.tables.time_columns import TimeColumns
from hearthflow.replay.text.split import Block

# Only where a time ends matters here. It is read like any other.
_TIME = r"\d{9,}(?:\.\d+)?|[\w/., -]{8,24}?[ T]\d\d?:\d\d[^\s\],;|]*+(?: [-+]\d\d:?\d\d| [AP]M)?"
_START = rf"[ \t]*\[?({_TIME})\]?(?: [-|] |[ \t,;|]+)(?:([01])[ \t,;|]+)?"
# Both may hold spaces: `zigbee2mqtt/Hall lamp {...}`, `home/sensor/x/state Partly cloudy`. The first that fits counts.
_TOPICS = [
    r"[^\s,;|]++(?=[,;|])",
    r'(?<=[,;|])[^,;|{\["\n]++(?=[,;|])',
    r'\S++(?= [{\["]|\t| \S*+ *$)',
    r"[^\t\n]++(?=\t)",
    r"\S+/state(?= )",
    r'[^{\["\n]+(?= [{\["])',
    r"zigbee2mqtt.*(?= \S)",
    r".*/\S+(?= \S+ *$)",
    r"\S++",
]
_LINE = rf"(?m:{_START}({'|'.join(_TOPICS)})[,;|]?[ \t]*(?:\(null\)|(.*)))"
_WITH_TOPIC = re.compile(rf"{_START}[^\s/,;]+/[^\s,;]+[ \t,;|]")
_UNTIMED = re.compile(r"(\w{3} +\d\d? \d\d:\d\d:\d\d )?[A-Za-z][\w-]*/\S+ \S")
_LONGEST_BURST = 1 << 16


def recognise(name: str, head: Head, room: str, options: ReadOptions) -> TextFormat | None:
    if head.share_matching(_UNTIMED) > 0.5:
        raise NotALogError(
            f"{name} looks like MQTT messages, but with no date and time. Capture with mosquitto_sub -F %j."
        )
    if not head.share_matching(re.compile(_LINE) if options.format else _WITH_TOPIC) > 0.3:
        return None
    layout = Captured(time=TimeColumns(0), retained=1, topic=2, payload=3)
    cut = partial(Matches, pattern=_LINE, expected="a time followed by a topic and a payload")
    return TextFormat(layout, cut, regroup=keeping_attributes_with_states)


def keeping_attributes_with_states(blocks: Iterator[Block]) -> Iterator[Block]:
    """statestream sends a state's unit after it, so a block must not end between the two."""
    held = next(blocks)
    for block in blocks:
        state = held.rfind(b"/state", -_LONGEST_BURST)
        state = held.rfind(b"/state", -_LONGEST_BURST, state) if held.startswith(b"/state_", state) else state
        cut = len(held) if state < 0 else held.rfind(b"\n", 0, state) + 1
        yield held[:cut]
        held = held[cut:] + block
    yield held
