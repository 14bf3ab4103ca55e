"""`hearthflow evaluate`."""

from typing import Any

import click

from hearthflow.cli.options import json_option, log_options


@click.command()
@click.option(
    "--model",
    "--pipeline",
    "models",
    metavar="MODEL",
    multiple=True,
    default=["lights"],
    show_default=True,
    help="A name, a name with settings, a model file, a TOML file, or file.py:name. Repeat it to compare several.",
)
@click.option("--horizon", default="2m", show_default=True, metavar="DURATION", help="How soon a turn-on must follow.")
@click.option("--split", metavar="TIME", help="Score after this date or time.  [default: each light's median turn-on]")
@click.option("--seed", default=0, show_default=True, help="Of the models, and of the days drawn for the intervals.")
@click.option(
    "--tolerance",
    default="15m",
    show_default=True,
    metavar="DURATION",
    help="How near a turn-on must be to a run of positive predictions for that segment to be correct.",
)
@click.option("--by-month", is_flag=True, help="Also show each calendar month.")
@click.option("--export", metavar="FILE", help="Write the features with their labels: .csv or .parquet.")
@click.option("--out", metavar="FILE", help="Write the result: all of it as .json, or by light as .csv or .parquet.")
@json_option
@log_options
def evaluate(logs: tuple[str, ...], by_month: bool, as_json: bool, **settings: Any) -> None:
    """Compare models, forward in time.

    All are scored on the same instants, beside simple counts and the base rate.

    \b
    Example:
      hearthflow evaluate home.txt --model lights --model event-lstm --split 2024-06-01
    """
    import json
    import sys
    from contextlib import nullcontext, redirect_stdout

    from hearthflow import comparison
    from hearthflow.cli.comparison import show_comparison
    from hearthflow.cli.display import announce_compilation, progress_bar, show_problems

    announce_compilation()
    # What a custom operator prints must not spoil the JSON.
    with progress_bar() as progress, redirect_stdout(sys.stderr) if as_json else nullcontext():
        result = comparison.evaluate(*logs, progress=progress, **settings)
    show_problems(result.summary)
    if as_json:
        click.echo(json.dumps(result.to_dict()))
    else:
        show_comparison(result, by_month)
