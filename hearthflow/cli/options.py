"""The options that commands share."""

from collections.abc import Callable
from typing import Any

import click
from click.core import ParameterSource

Command = Callable[..., None]


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


MODEL_HELP = "A name such as event-lstm, or a file from train. Settings may follow: lights:precision=0.7."


def refuse_two_outputs(out: str | None, as_json: bool) -> None:
    if as_json and out == "-":
        raise click.UsageError("--json and --out - both need standard output. Give --out a file.")


def typed(settings: dict[str, Any]) -> dict[str, Any]:
    """Those that are not left at their defaults."""
    source_of = click.get_current_context().get_parameter_source
    return {name: own for name, own in settings.items() if source_of(name) != ParameterSource.DEFAULT}


json_option = click.option("--json", "as_json", is_flag=True, help="Print the summary as one JSON object.")

report_option = click.option("--report", metavar="FILE", help="Also write the HTML report.")

split_option = click.option(
    "--split",
    metavar="TIME",
    help="Score after this date or time.  [default: each light's median turn-on; 60% of each room's labels]",
)

pipeline_options = together(
    click.option(
        "--pipeline",
        default="auto",
        show_default=True,
        metavar="NAME",
        help="clean, lights, lights-online, occupancy, auto, a TOML file, file.py:name, or any operator. "
        "Its settings may follow: resample:every=1h,how=max.",
    ),
    click.option("--model", metavar="MODEL", help=f"Replaces the default predictor. {MODEL_HELP}"),
)

run_options = together(
    pipeline_options,
    click.option(
        "--speed",
        type=float,
        help="Run at this multiple of real time.  [default: as fast as possible; with --ui, the last hours at 30]",
    ),
    click.option("--out", metavar="FILE", help="Write the output: .csv, .jsonl, .parquet, or - for CSV on stdout."),
    json_option,
)

page_options = together(
    click.option("--ui", is_flag=True, help="Serve a live page, with /metrics and /healthz."),
    click.option(
        "--ui-address",
        metavar="HOST:PORT",
        help="Or only a port. Any host but loopback needs a token.  [default: 127.0.0.1:8421]",
    ),
    click.option("--ui-token-file", metavar="FILE", help="The page's token.  [default: HEARTHFLOW_UI_TOKEN]"),
)

READING = "format", "time_column", "sensor_column", "value_column", "room", "dates", "decimal", "encoding"

reading_options = together(
    click.option("--tz", metavar="ZONE", help="The home's time zone, such as Europe/Berlin."),
    click.option(
        "--home",
        metavar="FILE",
        help="A TOML file that corrects sensors' kinds, rooms, units and aliases.  [default: a state folder's own]",
    ),
    click.option(
        "--format",
        type=click.Choice(["casas", "history", "recorder", "openhab", "mqtt", "long", "wide"], case_sensitive=False),
        help="The format, if it is not recognised. A long table has a row for each message, a wide one a column for "
        "each sensor.",
    ),
    click.option("--time-column", metavar="NAME", multiple=True, help="Give it twice for a date and a time of day."),
    click.option("--sensor-column", metavar="NAME", multiple=True, help="Several are joined with a slash."),
    click.option("--value-column", metavar="NAME", multiple=True, help="Several choose a wide table's sensors."),
    click.option("--label", metavar="NAME", multiple=True, help="A column or sensor that is a truth, never an input."),
    click.option("--room", metavar="NAME", help="The room of wide tables and audio.  [default: each file's name]"),
    click.option(
        "--dates",
        type=click.Choice(["day-first", "month-first", "year-first"]),
        help="How to read 01/02/2024, if the log does not show it.",
    ),
    click.option(
        "--decimal", type=click.Choice(["point", "comma"]), help="How to read 1,250, if the log does not show it."
    ),
    click.option("--encoding", metavar="NAME", help="Such as cp1252, for text that is not Unicode."),
)

# The logs, and the keywords of `Replay` that say how to read them.
log_options = together(
    click.argument("logs", metavar="LOG...", nargs=-1, required=True),
    click.option("--from", "start", metavar="TIME", help="Begin at this date or time."),
    click.option("--until", metavar="TIME", help="Stop just before this date or time."),
    reading_options,
    click.option("--sound-start", metavar="TIME", help="When a recording began.  [default: the time in its name]"),
    click.option(
        "--sound-thresholds",
        metavar="LEVELS",
        help="auto follows the room's noise floor; paper is -67,-60,-50; or three levels in dBFS.  [default: auto]",
    ),
    click.option("--pcm-rate", type=int, metavar="HZ", help="Read -, .pcm and .raw as raw audio of this sample rate."),
    click.option("--pcm-format", metavar="NAME", help="Such as u8, s24le, s32le or f32le.  [default: s16le]"),
    click.option("--pcm-channels", type=int, metavar="COUNT", help="Of raw audio.  [default: 1]"),
)
