"""Writes a simulated home as files."""

import os
from contextlib import ExitStack
from datetime import timedelta

import numpy as np

from hearthflow.datasets.paths import as_path
from hearthflow.datasets.simulator.home import SimulatedHome
from hearthflow.errors import SettingError

_LOG_ENDINGS = ".txt", ".tsv", ".log"


def save(
    home: SimulatedHome,
    out: str | os.PathLike[str],
    occupancy: str | os.PathLike[str] | None = None,
    every: str | timedelta = "1min",
) -> None:
    """Write the log as raw CASAS and, if `occupancy` names a table, each room's truth at steps of `every`.

    The files appear only once both are whole.
    """
    from hearthflow.engine.zone import Zone
    from hearthflow.replay.sinks import whole_or_not_at_all, writing_to
    from hearthflow.replay.sinks.tables import open_table

    if not isinstance(home, SimulatedHome):
        raise SettingError(f"home must be the result of simulate, not a {type(home).__name__}.")
    if (path := as_path("out", out)).suffix.lower() not in _LOG_ENDINGS:
        raise SettingError(f"The log is tab-separated text, so {out} must end in {' or '.join(_LOG_ENDINGS)}.")
    with ExitStack() as partials:
        log = partials.enter_context(whole_or_not_at_all(path, []))
        if occupancy is not None:
            table = partials.enter_context(open_table(as_path("occupancy", occupancy), []))
            counts = home.occupancy(every)
            times = counts.index.to_numpy("datetime64[us]").view(np.int64).repeat(counts.shape[1])
            rooms = table.texts(list(counts.columns)).take(np.tile(np.arange(counts.shape[1]), len(counts)))
            people = counts.to_numpy().ravel()
            columns = [table.times(times, Zone()), rooms, people.clip(max=1), people]
            table.write(["time", "room", "occupied", "count"], columns)
        with writing_to(str(out)):
            home.log.write_casas(log)
            log.flush()  # A full disk must show before the table is put in place.
