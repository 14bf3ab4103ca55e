"""Cuts a stream of text into blocks of whole lines, in UTF-8."""

import codecs
import io
import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from hearthflow.errors import LogError
from hearthflow.replay.text.split import LONGEST_BROKEN_FIELD, Block

BLOCK_BYTES = 2 << 20
MAX_LINE_BYTES = 16 << 20  # Zigbee2MQTT lists all its devices on one line.
_SMALL_FILE = 1 << 17


def read_blocks(name: str, stream: "io.BufferedReader[Any]", encoding: str | None) -> Iterator[Block]:
    """Each block ends in a line break."""
    encoding = encoding or json.detect_encoding(stream.peek(4)[:4])
    if codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig"):
        stream = io.BufferedReader(_AsUtf8(stream, encoding))
    rest = stream.read(min(_SMALL_FILE, BLOCK_BYTES)).removeprefix(codecs.BOM_UTF8)
    while stream.peek(1):
        block = bytearray(len(rest) + BLOCK_BYTES)
        block[: len(rest)] = rest
        del block[len(rest) + stream.readinto(memoryview(block)[len(rest) :]) :]
        if (block.find(b"\n") + 1 or block.find(b"\r") + 1 or len(block)) > MAX_LINE_BYTES:
            raise LogError(f"{name} has a line of more than {MAX_LINE_BYTES:,} bytes, which is the limit.")
        end = _end_of_last_row(block) if stream.peek(1) else 0
        rest = bytes(block[end:])
        if end:
            del block[end:]
            yield block
    if rest:
        yield rest if rest.endswith((b"\n", b"\r")) else rest + b"\n"


class _AsUtf8(io.RawIOBase):
    def __init__(self, stream: "io.BufferedReader[Any]", encoding: str) -> None:
        self._text = io.TextIOWrapper(stream, encoding, errors="replace", newline="")
        self._encoded = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        encoded = self._encoded or self._text.read(len(buffer)).encode()
        count, self._encoded = min(len(buffer), len(encoded)), encoded[len(buffer) :]
        buffer[:count] = encoded[:count]
        return count


def _end_of_last_row(block: bytearray) -> int:
    """A line break after an odd number of quotes is inside a field, unless one of them is stray."""
    end = cut = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
    nearest = max(0, end - LONGEST_BROKEN_FIELD)
    if block.find(b'"', nearest, end) < 0:
        return end
    quotes = int(np.count_nonzero(np.frombuffer(block, np.uint8, end) == ord('"')))
    while quotes % 2 and cut > nearest:
        start = block.rfind(b"\n", 0, cut - 1) + 1
        quotes, cut = quotes - block.count(b'"', start, cut), start
    return end if quotes % 2 else cut
