"""`hearthflow run`."""

from typing import TYPE_CHECKING, Any

import click

from hearthflow.cli import run_acting, run_hass, run_mqtt
from hearthflow.cli.options import (
    READING,
    json_option,
    page_options,
    pipeline_options,
    reading_options,
    refuse_two_outputs,
)
from hearthflow.cli.page import serving

if TYPE_CHECKING:
    from hearthflow.live.ports import Feed
    from hearthflow.live.summary import LiveSummary

_OF_THE_SERVICE = "state", "tz", "home", "keep", "lateness", "label", *READING


@click.command()
@click.argument("feeds", metavar="FEED...", nargs=-1, required=True)
@click.option("--state", metavar="DIR", required=True, help="The folder for the archive and all that is learned.")
@pipeline_options
@click.option("--out", metavar="FILE", help="Append the output: .csv, .jsonl, or - for CSV on stdout.")
@json_option
@click.option(
    "--keep", metavar="DURATION", help="Delete archived events older than this, as in 400d.  [default: never]"
)
@click.option(
    "--lateness", metavar="DURATION", default="2s", show_default=True, help="How long lines wait to be put in order."
)
@page_options
@reading_options
@run_mqtt.options
@run_hass.options
@run_acting.options
def run(**settings: Any) -> None:
    """Run live, and go on where the last run stopped.

    A FEED is a growing file, - for standard input, mqtt://HOST, ha://HOST or a recorder database. The state folder
    remembers --home, --tz, --pipeline, --model, --mqtt-map and how to read the feeds, so they need be given only once.

    \b
    Example:
      hearthflow run home.txt --state state --out chances.csv
    """
    import json
    import sys
    from contextlib import nullcontext, redirect_stdout

    from hearthflow.cli.display import announce_compilation, show_messages
    from hearthflow.cli.recall import OF_A_RUN, Recall
    from hearthflow.live.folder import named
    from hearthflow.live.service import Live
    from hearthflow.replay.archive.segments import FOLDER
    from hearthflow.replay.replay import chosen_pipeline

    out, as_json = settings["out"], settings["as_json"]
    refuse_two_outputs(out, as_json)
    recall = Recall(named(settings["state"]) / FOLDER, settings, OF_A_RUN, settings["feeds"])
    announce_compilation()
    with show_messages(), redirect_stdout(sys.stderr) if as_json else nullcontext():
        feeds = [_feed(address, settings) for address in settings["feeds"]]
        service = Live(*feeds, **{name: settings[name] for name in _OF_THE_SERVICE})
        pipeline = chosen_pipeline(settings["pipeline"], settings["model"])[0]
        pipeline, acting = run_acting.extend(pipeline, list(service.feeds), settings)
        sinks = [*run_mqtt.sinks_for(service.feeds, settings), *acting]
        with serving(settings) as page:
            summary = service.run(pipeline, out, sinks=[*sinks, page.sink()] if page else sinks, on_start=recall.keep)
    click.echo(json.dumps(summary.to_dict()) if as_json else _in_words(summary), err=out == "-")


def _feed(address: str, settings: dict[str, Any]) -> "Feed | str":
    """Any other address is a file, or `-`."""
    return run_mqtt.feed_for(address, settings) or run_hass.feed_for(address, settings) or address


def _in_words(summary: "LiveSummary") -> str:
    odd = {"with late or absurd stamps": summary.restamped, "already in the state": summary.duplicates}
    return (
        f"Stopped, with the state saved. {summary.events_in:,} events in, {summary.events_out:,} out, "
        f"{summary.rejected:,} rejected{''.join(f', {count:,} {what}' for what, count in odd.items() if count)}."
    )
