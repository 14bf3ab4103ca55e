"""`hearthflow train`."""

from typing import Any

import click

from hearthflow.cli.options import MODEL_HELP, json_option, log_options


@click.command()
@click.option(
    "--model",
    "--pipeline",
    "model",
    metavar="MODEL",
    help=f"{MODEL_HELP}  [default: lights or, if there are none, occupancy]",
)
@click.option("--out", metavar="FILE", required=True, help="The model file to write.")
@json_option
@log_options
def train(logs: tuple[str, ...], out: str, as_json: bool, **settings: Any) -> None:
    """Learn from history, and write a model file for --model.

    \b
    Example:
      hearthflow train home.txt --model event-lstm --out home.model
    """
    import json

    from hearthflow.cli.display import announce_compilation, printable, progress_bar, show_problems
    from hearthflow.cli.summary import show_summary
    from hearthflow.replay import training

    announce_compilation()
    with progress_bar() as progress:
        summary = training.train(*logs, out=out, progress=progress, **settings)
    show_problems(summary)
    if as_json:
        click.echo(json.dumps(summary.to_dict()))
    else:
        show_summary(summary, to_stderr=False)
        click.echo(printable(f"Wrote {out}."))
