"""Activity annotations, which become label events."""

import re

import numpy as np

from hearthflow.arrays import Array
from hearthflow.decoders.readings import Sender
from hearthflow.engine.kinds import ANNOTATION
from hearthflow.replay.parsed import Events
from hearthflow.replay.text.texts import Texts

_BEGIN_OR_END = re.compile(r"(\w.*?)(?:\s*=\s*\"*|[\s,;]+)(begin|start|end)\b", re.IGNORECASE)
_LONGEST = 500
_AROUND = ' \t",;'


def annotations(rows: Array, texts: Texts) -> list[Events]:
    """`Sleep begin` sets `activity/Sleep` to 1 and `Sleep end` to 0. A bare `Sleep` is a message of `activity`."""
    codes, firsts = texts.codes(texts.filled)
    labels = [_labels(text) for text in texts.take(firsts).strings()]
    parts = []
    for place in range(max(map(len, labels), default=0)):
        has_one = np.array([*(place < len(own) for own in labels), False])[codes]
        names, messages = zip(*(own[place] if place < len(own) else ("activity", "") for own in labels), strict=True)
        said, code = Texts.of(messages).said(), codes[has_one]
        senders = [Sender(name, ANNOTATION) for name in names]
        parts.append(Events(rows[has_one], code, senders, said._replace(value=said.value[code], word=said.word[code])))
    return parts


def _labels(text: str) -> list[tuple[str, str]]:
    marks = [
        (f"activity/{name}", "0" if mark.lower() == "end" else "1")
        for name, mark in _BEGIN_OR_END.findall(text[:_LONGEST])
    ]
    return marks or [("activity", word) for word in [text.strip(_AROUND)] if word]
