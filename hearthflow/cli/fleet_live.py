"""What `--live` adds to `hearthflow fleet`."""

from typing import Any

import click

from hearthflow.cli.run import run

_OF_RUN = "keep", "mqtt_user", "mqtt_password_file", "mqtt_ca", "mqtt_map", "no_publish"
_SHARED = "workers", "ray", "tz", "home", "label", "checkpoint_every"

OPTIONS = [
    click.Option(["--live"], metavar="mqtt://HOST", help="Run live, each home on the topics below its prefix."),
    click.Option(["--state"], metavar="DIR", help="With --live: it gets a state folder DIR/HOME for each home."),
    click.Option(["--results"], type=click.Choice(["csv", "jsonl"]), help="With --live: append to DIR/HOME/results.*."),
    click.Option(["--heartbeat"], metavar="DURATION", help="With --live: how late a timer may fire.  [default: 10s]"),
    click.Option(["--patience"], metavar="DURATION", help="With --live: when a silent worker is lost.  [default: 30s]"),
    *(own for own in run.params if own.name in _OF_RUN),
]
_NAMES = [own.name for own in OPTIONS]


def is_asked_for(given: dict[str, Any]) -> bool:
    """`given` are the options that the user has typed."""
    if "live" not in given and (own := [name for name in given if name in _NAMES]):
        raise click.UsageError(f"{_flag_of(own[0])} needs --live.")
    return "live" in given


def follow(manifest: str, pipeline: str | None, models: tuple[str, ...], as_json: bool, given: dict[str, Any]) -> int:
    """Returns the exit code."""
    import json
    import sys
    from contextlib import redirect_stdout

    from hearthflow.cli.display import printable, show_messages
    from hearthflow.cli.recall import Recall
    from hearthflow.fleet.live.fleet import LiveFleet
    from hearthflow.fleet.live.post import OWN_FOLDER
    from hearthflow.live.folder import named

    typed = [*given, *(name for name in ("out", "evaluates") if click.get_current_context().params[name])]
    if unfit := [name for name in typed if name not in (*_NAMES, *_SHARED)]:
        raise click.UsageError(f"{_flag_of(unfit[0])} does not go with --live.")
    if len(models) > 1:
        raise click.UsageError("--live takes one --model.")
    if "state" not in given:
        raise click.UsageError("--live needs --state DIR.")
    given |= {"pipeline": pipeline} if pipeline else {}
    given |= {"model": models[0]} if models else {}
    recall = Recall(named(given["state"]) / OWN_FOLDER, given, ["pipeline", "model", "mqtt_map", "label"])
    pipeline, model = given.pop("pipeline", "auto"), given.pop("model", None)
    with show_messages(), redirect_stdout(sys.stderr):
        homes = LiveFleet(manifest, given.pop("live"), publish=not given.pop("no_publish", False), **given)
        summary = homes.run(pipeline, model=model, on_start=recall.keep)
    totals = summary.to_dict()
    lines = [
        f"Stopped. {totals['events_in']:,} events in, {totals['events_out']:,} out, {totals['rejected']:,} rejected.",
        *(f"{name} failed: {cause}" for name, cause in summary.failed.items()),
    ]
    click.echo(json.dumps(totals) if as_json else printable("\n".join(lines)))
    return 1 if summary.failed else 0


def _flag_of(name: str) -> str:
    return next(own.opts[0] for own in click.get_current_context().command.params if own.name == name)
