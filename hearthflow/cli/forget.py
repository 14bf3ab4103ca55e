"""`hearthflow forget`."""

import click

from hearthflow.cli.options import json_option


@click.command(short_help="Leave out a span, or reset a room or a light.")
@click.argument("requests", metavar="[WHAT]...", nargs=-1)
@click.option("--state", metavar="DIR", required=True, help="The state folder. The service may be running.")
@click.option("--undo", is_flag=True, help="Take these records back.")
@json_option
def forget(requests: tuple[str, ...], state: str, undo: bool, as_json: bool) -> None:
    """Leave out a span, or reset a room or a light, and list what has been forgotten.

    WHAT is FROM..UNTIL, a NAME to reset now, NAME@TIME or NAME@FROM..UNTIL. It takes effect at the next start.

    \b
    Example:
      hearthflow forget --state state 2024-12-20..2025-01-02 kitchen light.hall
    """
    import json

    from hearthflow.cli.display import printable, show_messages
    from hearthflow.live import forgetting

    with show_messages():
        records = forgetting.forget(state, *requests, undo=undo)
    for line in [json.dumps({"forgotten": records})] if as_json else map(printable, records):
        click.echo(line)
