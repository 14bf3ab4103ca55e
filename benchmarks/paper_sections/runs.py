"""One model on some data, and the figures that it leaves."""

from dataclasses import dataclass

import hearthflow as hf
from paper_sections.simulated import TABLES

DEFAULT, CLOCK = "occupancy", "clock"
OURS = DEFAULT, CLOCK
_KEPT = "models", "rooms", "differences", "rate", "stays", "correlations", "cost"


@dataclass(frozen=True)
class Run:
    """`logs` and `tests` are files of the data folder, or names of simulated tables."""

    model: str
    logs: tuple[str, ...]
    tests: tuple[str, ...] = ()
    seed: int = 0
    analyses: tuple[str, ...] = ()
    leave_one_room_out: bool = False

    @property
    def name(self):
        return self.model.partition(":")[0]


def rooms(*names):
    return tuple(f"rooms/{name}.csv" for name in names)


def with_settings(model, settings):
    return f"{model}{',' if ':' in model else ':'}{settings}" if settings else model


def carry_out(run, data, scratch):
    def path_of(log):
        if log not in TABLES:
            return data / log
        TABLES[log]().to_csv(scratch / f"{log}.csv")
        return scratch / f"{log}.csv"

    result = hf.evaluate(
        *map(path_of, run.logs),
        models=run.model,
        test=[*map(path_of, run.tests)],
        seed=run.seed,
        analyses=run.analyses,
        leave_one_room_out=run.leave_one_room_out,
        single_fit=run.name != DEFAULT,
    )
    return {table: result.rows(table) for table in _KEPT} | {"importance": result.findings("importance")}


class Figures:
    """A finished run's tables."""

    def __init__(self, tables):
        self._tables, self.model = tables, tables["models"][0]["model"]

    def rows(self, table, **where):
        return [row for row in self._tables[table] if where.items() <= row.items()]

    def row(self, table="models", **where):
        """The first that fits, of the run's own model unless another is named. It is empty if there is none."""
        return next(iter(self.rows(table, **{"model": self.model} | where)), {})
