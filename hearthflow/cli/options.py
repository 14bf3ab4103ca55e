"""The options that commands share."""

from collections.abc import Callable

import click

Command = Callable[..., None]


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


json_option = click.option("--json", "as_json", is_flag=True, help="Print the summary as one JSON object.")

run_options = _together(
    click.option(
        "--pipeline",
        default="auto",
        show_default=True,
        help="clean, lights, lights-online, auto, a TOML file, or file.py:name.",
    ),
    click.option("--speed", type=float, help="Run at this multiple of real time.  [default: as fast as possible]"),
    click.option("--out", metavar="FILE", help="Write the output: .csv, .jsonl, .parquet, or - for CSV on stdout."),
    json_option,
)

# The logs, and the keywords of `Replay` that say how to read them.
log_options = _together(
    click.argument("logs", metavar="LOG...", nargs=-1, required=True),
    click.option("--from", "start", metavar="TIME", help="Begin at this date or time."),
    click.option("--until", metavar="TIME", help="Stop just before this date or time."),
    click.option("--tz", metavar="ZONE", help="The home's time zone, such as Europe/Berlin."),
    click.option("--home", metavar="FILE", help="A TOML file that corrects sensors' kinds, rooms, units and aliases."),
    click.option(
        "--dates",
        type=click.Choice(["day-first", "month-first"]),
        help="How to read 01/02/2024, if the log does not show it.",
    ),
)
