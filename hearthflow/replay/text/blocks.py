"""Cuts a stream of text into blocks of whole lines, in UTF-8."""

import codecs
import io
import json
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from hearthflow.errors import LogError
from hearthflow.replay.text.split import LONGEST_BROKEN_FIELD

BLOCK_BYTES = 2 << 20
MAX_LINE_BYTES = 16 << 20  # Zigbee2MQTT lists all its devices on one line.


def read_blocks(name: str, stream: "io.BufferedReader[Any]", encoding: str | None) -> Iterator[bytes]:
    encoding = encoding or json.detect_encoding(stream.peek(4)[:4])
    if codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig"):
        text = io.TextIOWrapper(stream, encoding, errors="replace", newline="")
        return whole_lines(name, map(str.encode, iter(partial(text.read, BLOCK_BYTES), "")))
    if stream.peek(3).startswith(codecs.BOM_UTF8):
        stream.read(3)
    return whole_lines(name, iter(partial(stream.read, BLOCK_BYTES), b""))


def whole_lines(name: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Each block ends in a line break."""
    rest = b""
    for chunk in chunks:
        end = _end_of_last_row(chunk, rest)
        if len(rest) + ((chunk.find(b"\n") + 1 or chunk.find(b"\r") + 1) if end else len(chunk)) > MAX_LINE_BYTES:
            raise LogError(f"{name} has a line of more than {MAX_LINE_BYTES:,} bytes, which is the limit.")
        if end:
            yield b"".join([rest, memoryview(chunk)[:end]])
        rest = chunk[end:] if end else rest + chunk
    if rest:
        yield rest if rest.endswith((b"\n", b"\r")) else rest + b"\n"


def _end_of_last_row(chunk: bytes, before: bytes) -> int:
    """A line break after an odd number of quotes is inside a field, unless one of them is stray."""
    end = cut = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r") + 1
    nearest = max(0, end - LONGEST_BROKEN_FIELD)
    if chunk.find(b'"', nearest, end) < 0:
        return end
    quotes = before.count(b'"') + np.count_nonzero(np.frombuffer(chunk, np.uint8, end) == ord('"'))
    while quotes % 2 and cut > nearest:
        start = chunk.rfind(b"\n", 0, cut - 1) + 1
        quotes, cut = quotes - chunk.count(b'"', start, cut), start
    return end if quotes % 2 else cut
