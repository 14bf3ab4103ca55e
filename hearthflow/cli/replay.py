"""`hearthflow replay`."""

from typing import TYPE_CHECKING, Any

import click

from hearthflow.cli.options import log_options, page_options, refuse_two_outputs, report_option, run_options
from hearthflow.cli.page import WATCHABLE_SPEED, linger, serving

if TYPE_CHECKING:
    from hearthflow.cli.recall import Recall
    from hearthflow.replay.replay import Replay
    from hearthflow.report.live import LivePage
    from hearthflow.report.static.making import Report


@click.command(short_help="Replay history, and say how well it was predicted.")
@run_options
@report_option
@page_options
@click.option("--state", metavar="DIR", help="Go on from this folder and add to it, for `run` to go on from.")
@click.option(
    "--forget", metavar="WHAT", multiple=True, help="Leave out FROM..UNTIL, or reset a room or a light: NAME@TIME."
)
@log_options
def replay(logs: tuple[str, ...], out: str | None, as_json: bool, state: str | None, **settings: Any) -> None:
    """Replay history, and say how well each light was predicted and how each room was used.

    A LOG is a file, a folder, or - for standard input. Several are merged by time.

    \b
    Example:
      hearthflow replay home.txt.gz --from 2024-01-01 --out chances.parquet
    """
    import hearthflow as hf
    from hearthflow.cli.display import announce_compilation, show_messages

    refuse_two_outputs(out, as_json)
    announce_compilation()
    if state is not None:
        settings.update(state=state, on_start=_recall(state, settings, logs).keep)
    pipeline, model = settings.pop("pipeline"), settings.pop("model")
    report = None if (file := settings.pop("report")) is None else hf.Report(file)
    with serving(settings) as page:
        if page and settings["speed"] is None:
            settings |= {"speed": WATCHABLE_SPEED, "fast_forward": True}
        with show_messages():
            history = (hf.Replay if state is None else hf.ContinuedReplay)(*logs, **settings)
            run_and_show(history, pipeline, model, out, as_json, page, report)
        linger(page)


def _recall(state: str, settings: dict[str, Any], logs: tuple[str, ...]) -> "Recall":
    from hearthflow.cli.recall import OF_A_REPLAY, Recall
    from hearthflow.live.folder import named
    from hearthflow.replay.archive.segments import FOLDER

    return Recall(named(state) / FOLDER, settings, OF_A_REPLAY, logs)


def run_and_show(
    history: "Replay",
    pipeline: str,
    model: str | None,
    out: str | None,
    as_json: bool,
    page: "LivePage | None",
    report: "Report | None",
    **facts: object,
) -> None:
    """Run with a progress bar and print the summary, also after Ctrl-C. `facts` are added to the JSON."""
    import json
    from functools import partial

    from hearthflow.cli.display import running, show_problems, show_report
    from hearthflow.cli.summary import show_summary
    from hearthflow.replay.result import Interrupted

    onlookers = [page.onlooker(history)] if page else []
    run = partial(report.replay, history) if report else history.run
    is_interrupted = False
    try:
        with running(as_json) as progress:
            summary = run(pipeline, out, model=model, keep=False, progress=progress, onlookers=onlookers).summary
    except Interrupted as interruption:
        summary, is_interrupted = interruption.summary, True
    show_problems(summary)
    if as_json:
        click.echo(json.dumps(summary.to_dict() | facts))
    else:
        show_summary(summary, to_stderr=out == "-")
    if summary.interrupted:
        raise KeyboardInterrupt
    if is_interrupted:
        click.echo("Interrupted. The replay is complete, but no report was written.", err=True)
        raise click.exceptions.Exit(130)
    show_report(report, to_stderr=as_json or out == "-")
