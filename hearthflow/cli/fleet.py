"""`hearthflow fleet`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from hearthflow.cli import fleet_live
from hearthflow.cli.evaluate import evaluate
from hearthflow.cli.options import MODEL_HELP, json_option, log_options, typed

if TYPE_CHECKING:
    from hearthflow.fleet.jobs import Outcome
    from hearthflow.fleet.results import FleetResult
    from hearthflow.fleet.running import Progress

_OF_EVALUATE = "task", "split", "seed", "horizon", "tolerance", "labels", "single_fit"
_HOMES_SHOWN, _NOTES_SHOWN = 50, 10


@click.command(short_help="Replay, evaluate or follow many homes.")
@click.argument("folder")
@click.option("--out", metavar="DIR", help="Write DIR/HOME.parquet for each home, fleet.csv and fleet.html.")
@click.option("--pipeline", metavar="NAME", help="As for replay: a name, a TOML file or file.py:name.  [default: auto]")
@click.option("--model", "models", metavar="MODEL", multiple=True, help=f"Replaces the default predictor. {MODEL_HELP}")
@click.option("--evaluate", "evaluates", is_flag=True, help="Compare models in each home. Repeat --model for several.")
@click.option("--workers", type=int, metavar="COUNT", help="Processes on this machine.  [default: one for each core]")
@click.option("--ray", metavar="ADDRESS", help="Run on the Ray cluster at HOST:PORT, or auto.")
@click.option("--checkpoint-every", metavar="DURATION", help="How often a long home is saved.  [default: 1m; live, 1d]")
@json_option
@log_options
@click.pass_context
def fleet(
    ctx: click.Context,
    /,
    folder: str,
    out: str | None,
    pipeline: str | None,
    models: tuple[str, ...],
    evaluates: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Replay, evaluate or follow many homes, on this machine's cores or a Ray cluster.

    FOLDER has a log or a subfolder for each home, or is a manifest. It and DIR may be s3://BUCKET/FOLDER. A rerun
    skips finished homes and resumes the others.

    \b
    Examples:
      hearthflow fleet homes --out results
      hearthflow fleet homes.csv --evaluate --model lights --model apriori --ray auto --out s3://study/scores
      hearthflow fleet homes.csv --live mqtt://broker.local --state state
    """
    import json
    import sys
    from contextlib import redirect_stdout

    from hearthflow.fleet.running import Fleet

    given = typed(settings)
    if fleet_live.is_asked_for(given):
        ctx.exit(fleet_live.follow(folder, pipeline, models, as_json, given))
    comparing = {key: given.pop(key) for key in _OF_EVALUATE if key in given}
    if not evaluates and (comparing or len(models) > 1):
        option = f"--{next(iter(comparing)).replace('_', '-')}" if comparing else "A second --model"
        raise click.UsageError(f"{option} needs --evaluate.")
    if out == "-":
        raise click.UsageError("--out names a folder, which gets a file for each home.")
    try:
        # What Ray passes on from its workers must not spoil the JSON.
        with _progress() as progress, redirect_stdout(sys.stderr):
            homes = Fleet(folder, **given)
            if evaluates:
                result = homes.evaluate(
                    [*filter(None, [pipeline]), *models] or None, out, **comparing, progress=progress
                )
            else:
                result = homes.run(pipeline or "auto", out, model=next(iter(models), None), progress=progress)
    except KeyboardInterrupt:
        click.echo("Interrupted." + " Finished homes are kept, and the same command goes on." * bool(out), err=True)
        ctx.exit(130)
    _show_notes(result)
    click.echo(json.dumps(result.to_dict())) if as_json else _show(result, out)
    ctx.exit(1 if result.failures else 0)


fleet.params = [own for own in fleet.params if own.name != "logs"]
fleet.params += [own for own in evaluate.params if own.name in _OF_EVALUATE]
fleet.params += fleet_live.OPTIONS


@contextmanager
def _progress() -> Iterator["Progress"]:
    """A bar on a terminal, and each failure as it comes."""
    from rich.progress import MofNCompleteColumn, Progress

    from hearthflow.cli.display import plain_console, printable

    console = plain_console(to_stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Homes", total=None)

        def advance(name: str, outcome: "Outcome", homes: int) -> None:
            bar.update(task, advance=1, total=homes)
            if outcome.cause is not None:
                console.print(printable(f"{name} failed: {outcome.cause}"), soft_wrap=True)

        yield advance


def _show_notes(result: "FleetResult") -> None:
    from hearthflow.cli.display import printable

    lines = [
        f"{name}: {own['rejected']:,} rejected, first {first['file']}:{first['line']}: {first['cause']}"
        for name, own in result.summaries.items()
        for first in own["rejected_lines"][:1]
    ]
    lines += (f"{name}: {note}" for name, own in result.summaries.items() for note in own["notes"])
    more = [f"... and {len(lines) - _NOTES_SHOWN:,} more notes, which --json has."] * (len(lines) > _NOTES_SHOWN)
    for line in [*result.notes, *lines[:_NOTES_SHOWN], *more]:
        click.echo(printable(line), err=True)


def _show(result: "FleetResult", out: str | None) -> None:
    from hearthflow.cli.display import plain_console
    from hearthflow.cli.tables import TEXT, say, show_table
    from hearthflow.fleet.overview import PAGE, TABLE

    console, totals = plain_console(), result.totals()
    statuses = ", ".join(f"{totals[key]:,} {key}" for key in ("done", "resumed", "skipped", "failed") if totals[key])
    say(console, f"Homes: {statuses}, in {result.seconds:.1f} s")
    say(console, f"{totals['events_in']:,} events in, {totals['events_out']:,} out, {totals['rejected']:,} rejected")
    if result.evaluated:
        columns = {"task": ("Task", TEXT), "model": ("Model", TEXT), "median": ("Median", "{:.3f}")}
        columns |= {"homes": ("Homes", "{:,}"), "best_in": ("Best in", "{:,}")}
        show_table(console, "Across homes: AP for lights, F1 for occupancy", list(columns), result.models(), columns)
    else:
        columns = {"home": ("Home", TEXT), "status": ("Status", TEXT), "events_in": ("Events", "{:,}")}
        columns |= {"events_out": ("Emitted", "{:,}")}
        columns |= {"turn_ons": ("Turn-ons", "{:,}"), "ap": ("Mean AP", "{:.3f}"), "occupied": ("Occupied", "{:.0%}")}
        title = f"The first {_HOMES_SHOWN} homes" if len(result.homes) > _HOMES_SHOWN else "Each home"
        rows = result.rows()[:_HOMES_SHOWN]
        show_table(console, title, [key for key in columns if any(row[key] is not None for row in rows)], rows, columns)
    say(console, f"\nThe results, {TABLE} and {PAGE} are in {out}." if out else "\nNothing was written; see --out.")
