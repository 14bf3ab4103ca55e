"""`hearthflow report`."""

from typing import Any

import click

from hearthflow.cli.options import json_option, log_options, pipeline_options, split_option


@click.command(short_help="Write one HTML file on a home's lights and rooms.")
@pipeline_options
@click.option("--out", metavar="FILE", default="report.html", show_default=True, help="The HTML file to write.")
@split_option
@json_option
@log_options
def report(
    logs: tuple[str, ...], pipeline: str, model: str | None, out: str, split: str | None, as_json: bool, **settings: Any
) -> None:
    """Write one HTML file on a home: its lights, rooms and sensors, and the automations worth having.

    The file needs no network. Its answers are also printed.

    \b
    Example:
      hearthflow report history.csv --tz Europe/Berlin --out report.html
    """
    import json

    import hearthflow as hf
    from hearthflow.cli.answers import show_answers
    from hearthflow.cli.display import announce_compilation, running, show_problems, show_report
    from hearthflow.cli.tables import span_of

    announce_compilation()
    page, history = hf.Report(out), hf.Replay(*logs, **settings)
    with running(as_json) as progress:
        summary = page.replay(history, pipeline, split=split, model=model, keep=False, progress=progress).summary
    show_problems(summary)
    if as_json:
        click.echo(json.dumps(summary.to_dict()))
    else:
        click.echo(span_of(summary))
        show_answers(page.path)
        click.echo()
    show_report(page, to_stderr=as_json)
