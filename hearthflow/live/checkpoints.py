"""Checkpoints, which spare a restart from running the whole archive again."""

import json
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from zlib_ng import zlib_ng

from hearthflow.live.folder import log, private_file, sync_folder, writing

_MAGIC = b"hearthflow checkpoint 1\n"
_KEPT = 2


class Checkpoint(NamedTuple):
    """`facts` hold the ledger, with the feeds' and the sinks' positions. `engine` is from `Engine.save`."""

    path: Path
    facts: dict[str, Any]
    engine: bytes


def checkpoints_in(folder: Path) -> Iterator[Checkpoint]:
    """Those that can be read, the newest first."""
    for path in _paths(folder)[::-1]:
        try:
            content = path.read_bytes()
            if not content.startswith(_MAGIC):
                raise ValueError
            facts, _, engine = zlib.decompress(content[len(_MAGIC) :]).partition(b"\n")
        except (OSError, ValueError, zlib.error):
            log.warning(f"{path} is damaged or of another release. The one before it, or the archive, takes its place.")
            path.replace(folder / "unreadable.checkpoint")
        else:
            yield Checkpoint(path, json.loads(facts), engine)


def write_checkpoint(folder: Path, records: int, facts: str, engine: bytes) -> int:
    """Write it whole or not at all. Returns the number of records that the oldest one left covers."""
    partial = folder / "partial.checkpoint"
    with writing(partial):
        try:
            with private_file(partial) as raw, open(raw.fileno(), "wb", closefd=False) as file:
                file.write(_MAGIC + zlib_ng.compress(b"\n".join([facts.encode(), engine]), 2))
                file.flush()
                os.fsync(file.fileno())
            partial.replace(folder / f"{records:012}.checkpoint")
        finally:
            partial.unlink(missing_ok=True)
        sync_folder(folder)
        for path in _paths(folder)[:-_KEPT]:
            path.unlink()
    return int(_paths(folder)[0].stem)


def _paths(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"{'[0-9]' * 12}.checkpoint"))
