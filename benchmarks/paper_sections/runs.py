"""One model on some data, and the figures that it leaves."""

import shlex
import textwrap
from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePath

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

    @property
    def single_fit(self):
        return self.name != DEFAULT


def commands(runs):
    """As a block for the page. Runs that differ only in their model share a command, which always shows `clock`."""
    models = defaultdict(dict)
    for run in (own for own in runs if own.model != CLOCK or own.analyses):
        words = ["hearthflow evaluate", *map(_file_name, run.logs), *["--test"] * bool(run.tests)]
        words += [*map(_file_name, run.tests), *(f"--analysis={own}" for own in run.analyses)]
        words += ["--leave-one-room-out"] * run.leave_one_room_out + ["--single-fit"] * run.single_fit
        models[" ".join(words)][f"--model={shlex.quote(run.model)}"] = None
    lines = (" ".join([start, *own]) for start, own in models.items())
    wrapped = (textwrap.wrap(own, 116, subsequent_indent="  ", break_on_hyphens=False) for own in lines)
    return "\n".join(["```text", *(" \\\n".join(own) for own in wrapped), "```"])


def _file_name(log):
    return f"{log}.csv" if log in TABLES else PurePath(log).name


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
        single_fit=run.single_fit,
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
