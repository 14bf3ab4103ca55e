"""`hearthflow demo`."""

from typing import Any

import click

from hearthflow.cli.options import page_options, refuse_two_outputs, run_options
from hearthflow.cli.page import WATCHABLE_SPEED, linger, serving
from hearthflow.cli.replay import run_and_show

_TITLE = "A simulated home"


@click.command()
@run_options
@click.option("--report", metavar="FILE", default="hearthflow-demo.html", show_default=True, help="The HTML report.")
@page_options
@click.option("--days", default=30, show_default=True, help="How many days to simulate.")
@click.option("--seed", default=0, show_default=True, help="Each seed is another home.")
def demo(
    pipeline: str,
    model: str | None,
    speed: float | None,
    out: str | None,
    as_json: bool,
    report: str,
    days: int,
    seed: int,
    **ui: Any,
) -> None:
    """Replay a simulated home, and write its report. Nothing is downloaded.

    \b
    Example:
      hearthflow demo --days 90 --seed 3
    """
    from pathlib import Path
    from tempfile import TemporaryDirectory

    from hearthflow.cli.display import announce_compilation
    from hearthflow.datasets import simulate
    from hearthflow.replay.replay import Replay, chosen_pipeline
    from hearthflow.replay.sinks import WRITERS, ending_of
    from hearthflow.report.static.making import Report

    refuse_two_outputs(out, as_json)
    if out not in (None, "-"):
        ending_of(str(out), WRITERS)
    chosen_pipeline(pipeline, model)
    announce_compilation()
    html = Report(report, _TITLE)
    with serving(ui, title=_TITLE) as page, TemporaryDirectory() as folder:
        (log := Path(folder, "simulated.txt")).touch()
        speed = WATCHABLE_SPEED if page and speed is None else speed
        history = Replay(log, speed=speed, fast_forward=page is not None)
        simulate(days=days, seed=seed).write_casas(log)  # Only now that every option has been accepted.
        click.echo(
            f"This home is simulated ({days} day{'s' * (days > 1)}, seed {seed}); real homes will score differently.",
            err=out == "-" or as_json,
        )
        run_and_show(history, pipeline, model, out, as_json, page, html, simulated=True)
        linger(page)
