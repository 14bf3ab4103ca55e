"""The options of `hearthflow run` that switch lights."""

from typing import TYPE_CHECKING, Any

import click

from hearthflow.cli.options import together

if TYPE_CHECKING:
    from hearthflow.engine.pipeline import Part
    from hearthflow.live.ports import Feed, Sink

options = together(
    click.option(
        "--switch",
        metavar="LIGHT",
        multiple=True,
        help="Switch this light on when it is suggested, and off when its room empties. * and ? are wildcards.",
    ),
    click.option(
        "--off-only", metavar="LIGHT", multiple=True, help="Never switch this light on, but off in an empty room."
    ),
    click.option("--dry-run", is_flag=True, help="Say what would be switched, and switch nothing."),
    click.option(
        "--dark-below",
        metavar="[ROOM=]LUX",
        multiple=True,
        help="Switch on only below this illuminance; inf is at any.  [default: 30]",
    ),
    click.option(
        "--hands-off", metavar="DURATION", help="Leave a light alone after someone has switched it.  [default: 30m]"
    ),
    click.option(
        "--most-an-hour", metavar="COUNT", type=int, help="How often each light may be switched on.  [default: 6]"
    ),
)


def extend(pipeline: "Part", feeds: "list[Feed]", settings: dict[str, Any]) -> "tuple[Part, list[Sink]]":
    tuning = ("dry_run", "dark_below", "hands_off", "most_an_hour")
    given = {key: settings[key] for key in tuning if settings[key] not in (None, ()) and settings[key] is not False}
    is_on = settings["switch"] or settings["off_only"]
    if given and not is_on:
        raise click.UsageError(f"--{next(iter(given)).replace('_', '-')} needs --switch or --off-only.")
    # With no light it switches nothing, but knows the rooms and the pause switch on the day that it gets one.
    if not (is_on or any(hasattr(feed, "switch") for feed in feeds)):
        return pipeline, []

    from hearthflow.live.acting import Acting
    from hearthflow.operators.switching.decision import Switching

    by_room = {room: lux for room, _, lux in (own.rpartition("=") for own in given.pop("dark_below", ()))}
    if "" in by_room:
        given["dark_below"] = by_room.pop("")
    switching = Switching(lights=settings["switch"], off_only=settings["off_only"], dark_below_in=by_room, **given)
    return pipeline, [Acting(switching)]
