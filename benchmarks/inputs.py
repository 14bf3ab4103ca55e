"""The logs that several benchmarks share. Each is made when it is first asked for, and kept in .cache/inputs.

Another process makes them, since a parent's memory counts towards that of the commands that it times.
"""

import gzip
import random
import shutil
import sys
from functools import partial
from itertools import islice
from pathlib import Path

from processes import timed

HERE = Path(__file__).parent
PEERS = HERE.parents[1] / "shared/peers"
CACHE = HERE / ".cache/inputs"
BUSY_EVENTS, BUSY_DAYS = 50_000, 5


def log(name: str) -> Path:
    path = CACHE / name
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        timed(__file__, name, partial_file := path.with_name(f"partial.{name}"))
        partial_file.rename(path)
    return path


def head(whole: Path, lines: int, path: Path) -> Path:
    with whole.open("rb") as source, path.open("wb") as out:
        out.writelines(islice(source, lines))
    return path


def _simulated(days: int, path: Path) -> None:
    from hearthflow.datasets import simulate

    simulate(days=days).write_casas(path)


def _shuffled(path: Path) -> None:
    lines = log("year.txt").read_bytes().splitlines(keepends=True)
    random.Random(0).shuffle(lines)
    path.write_bytes(b"".join(lines))


def _compressed(path: Path) -> None:
    with log("year.txt").open("rb") as plain, gzip.open(path, "wb", compresslevel=6) as packed:
        shutil.copyfileobj(plain, packed)


def _busy(sensors: int, lights: int, path: Path) -> None:
    """Random events. A room has twenty sensors, of which half are for motion and the rest gauges."""
    import numpy as np
    import pandas as pd

    chance, rooms = np.random.default_rng(0), sensors // 20
    kinds = ["binary_sensor.{}_motion", "sensor.{}_temperature", "binary_sensor.{}_motion", "sensor.{}_illuminance"]
    names = [(kinds[n % 4] if n < sensors else "light.{}_lamp").format(f"s{n}") for n in range(sensors + lights)]
    code = chance.integers(len(names), size=BUSY_EVENTS)
    turn = pd.Series(code).groupby(code).cumcount() % 2
    is_gauge = (code < sensors) & (code % 2 == 1)
    columns = {
        "time": np.datetime64("2024-01-01", "ms") + np.sort(chance.integers(BUSY_DAYS * 86_400_000, size=BUSY_EVENTS)),
        "sensor": np.array(names)[code],
        "room": [f"room {own}" for own in code // 4 % rooms],
        "value": np.where(
            is_gauge, chance.normal(21, 2, BUSY_EVENTS).round(1).astype(str), np.where(turn, "on", "off")
        ),
    }
    pd.DataFrame(columns).to_csv(path, index=False)


_MAKERS = {
    "year.txt": partial(_simulated, 365),
    "36-days.txt": partial(_simulated, 36),
    "1000-lines.txt": lambda path: timed(PEERS / "make_log.py", 1000, path),
    "unsorted.txt": _shuffled,
    "year.txt.gz": _compressed,
    "200-sensors.csv": partial(_busy, 200, 10),
    "2000-sensors.csv": partial(_busy, 2000, 10),
    "100-lights.csv": partial(_busy, 200, 100),
    "long.txt": lambda path: timed(PEERS / "make_log.py", 11_700_000, path),
    "tenth-of-long.txt": lambda path: head(log("long.txt"), 1_170_000, path),
}

if __name__ == "__main__":
    _MAKERS[sys.argv[1]](Path(sys.argv[2]))
