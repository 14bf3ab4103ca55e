"""Each command, and what does the same in Python.

Both run in an empty folder, with the log on standard input too. LOG is its path, HOMES a folder that has it twice,
and DAYS the days that it spans.
"""

from typing import NamedTuple

PYTHON = "import sys, hearthflow as hf; LOG, HOMES, DAYS = sys.argv[1], sys.argv[2], int(sys.argv[3])\n"

# A file never ends, so the command reads standard input, and Python stops once it has caught up with the file.
_FOLLOW = """
live = hf.Live(LOG, state="state")
class Stop:
    name = "stop"
    open = close = position = lambda *_: None
    write = lambda self, step, is_live: is_live and live.stop()
live.run({!r}, sinks=[Stop()])
"""


class Job(NamedTuple):
    command: str
    python: str
    homes: int = 1


def _replay(pipeline: str, out: str | None = None) -> Job:
    command = f"replay LOG --pipeline {pipeline}" + (f" --out {out}" if out else "")
    return Job(command, f"hf.Replay(LOG).run({pipeline!r}, {out!r}, keep=False)")


JOBS = {
    "inspect": Job("inspect LOG", "hf.inspect(LOG)"),
    "clean": _replay("clean"),
    "csv": _replay("clean", "out.csv"),
    "jsonl": _replay("clean", "out.jsonl"),
    "parquet": _replay("clean", "out.parquet"),
    "lights-online": _replay("lights-online"),
    "lights": _replay("lights"),
    "occupancy": _replay("occupancy"),
    "auto": _replay("auto"),
    "run": Job("run - --pipeline clean --state state", _FOLLOW.format("clean")),
    "state": Job(
        "replay LOG --pipeline clean --state state", "hf.ContinuedReplay(LOG, state='state').run('clean', keep=False)"
    ),
    "evaluate": Job("evaluate LOG", "hf.evaluate(LOG)"),
    "train": Job("train LOG --out model", "hf.train(LOG, out='model')"),
    "report": Job("report LOG", "hf.Report('report.html').replay(LOG, keep=False)"),
    "online-report": Job(
        "report LOG --pipeline lights-online", "hf.Report('report.html').replay(LOG, 'lights-online', keep=False)"
    ),
    "fleet": Job(
        "fleet HOMES --pipeline lights-online --out results", "hf.Fleet(HOMES).run('lights-online', 'results')", 2
    ),
    "datasets": Job(
        "datasets simulate --days DAYS --out home.txt", "hf.datasets.save(hf.datasets.simulate(DAYS), 'home.txt')"
    ),
    "demo": Job(
        "demo --days DAYS",
        "hf.datasets.simulate(DAYS).write_casas('home.txt'); hf.Report('report.html').replay('home.txt', keep=False)",
    ),
}
