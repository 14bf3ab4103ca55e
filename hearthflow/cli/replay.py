"""`hearthflow replay`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from hearthflow.replay.replay import Replay


def run_options(command: Callable[..., None]) -> Callable[..., None]:
    """The options of every command that runs a pipeline."""
    options = [
        click.option(
            "--pipeline",
            default="auto",
            show_default=True,
            help="clean, lights, lights-online, auto, a TOML file, or file.py:name.",
        ),
        click.option("--speed", type=float, help="Run at this multiple of real time.  [default: as fast as possible]"),
        click.option("--out", metavar="FILE", help="Write the output: .csv, .jsonl, .parquet, or - for CSV on stdout."),
        click.option("--json", "as_json", is_flag=True, help="Print the summary as one JSON object."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@click.argument("logs", metavar="LOG...", nargs=-1, required=True)
@run_options
@click.option("--from", "start", metavar="TIME", help="Begin at this date or time.")
@click.option("--until", metavar="TIME", help="Stop just before this date or time.")
@click.option("--tz", metavar="ZONE", help="The home's time zone, such as Europe/Berlin.")
@click.option(
    "--dates",
    type=click.Choice(["day-first", "month-first"]),
    help="How to read 01/02/2024, if the log does not show it.",
)
@click.option("--home", metavar="FILE", help="A TOML file that corrects sensors' kinds, rooms, units and aliases.")
def replay(logs: tuple[str, ...], pipeline: str, out: str | None, as_json: bool, **settings: Any) -> None:
    """Replay history, and say how well each light was predicted.

    A LOG is a file, a folder, or - for standard input. Several are merged by time.

    \b
    Example:
      hearthflow replay home.txt.gz --from 2024-01-01 --out chances.parquet
    """
    from hearthflow.cli.display import announce_compilation
    from hearthflow.replay.replay import Replay

    announce_compilation()
    run_and_show(Replay(*logs, **settings), pipeline, out, as_json)


def run_and_show(history: "Replay", pipeline: str, out: str | None, as_json: bool, **facts: object) -> None:
    """Run with a progress bar and print the summary, also after Ctrl-C. `facts` are added to the JSON."""
    import json
    import sys
    from contextlib import nullcontext, redirect_stdout

    from hearthflow.cli.display import progress_bar, show_problems, show_summary
    from hearthflow.replay.replay import Interrupted

    if as_json and out == "-":
        raise click.UsageError("--json and --out - both need standard output. Write the output to a file.")
    try:
        # What a custom operator prints must not spoil the JSON.
        with progress_bar() as progress, redirect_stdout(sys.stderr) if as_json else nullcontext():
            summary = history.run(pipeline, out, keep=False, progress=progress).summary
    except Interrupted as interruption:
        summary = interruption.summary
    show_problems(summary)
    if as_json:
        click.echo(json.dumps(summary.to_dict() | facts))
    else:
        show_summary(summary, to_stderr=out == "-")
    if summary.interrupted:
        raise KeyboardInterrupt
