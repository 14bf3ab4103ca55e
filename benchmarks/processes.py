"""Times whole processes."""

import os
import statistics
import subprocess
import sys
import time
from typing import IO, NamedTuple

# An installed package has its bytecode, as the peers do. A checkout must be allowed to keep its own.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    printed: str


def timed(*arguments: object, stdin: IO[bytes] | None = None) -> Timing:
    """Run Python with these arguments. Linux counts the parent's memory too, so the parent must be small."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"Failed: {arguments}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Timing(time.perf_counter() - start, peak_bytes / 1e6, printed)


def side_by_side(commands: dict[str, list[object]], rounds: int) -> dict[str, Timing]:
    """The median time and the highest memory. The commands take turns, so that noise hits all alike."""
    runs = [{name: timed(*command) for name, command in commands.items()} for _ in range(rounds)]
    return {
        name: Timing(
            statistics.median(run[name].seconds for run in runs),
            max(run[name].megabytes for run in runs),
            runs[0][name].printed,
        )
        for name in commands
    }
