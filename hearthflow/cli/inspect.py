"""`hearthflow inspect`."""

from pathlib import Path
from typing import Any

import click

from hearthflow.cli.options import json_option, log_options, refuse_two_outputs
from hearthflow.errors import OutputError


@click.command()
@click.option("--out", metavar="FILE", help="Write a home file to correct, or print it with -. It never overwrites.")
@click.option("--all", "in_full", is_flag=True, help="Do not shorten long lists.")
@json_option
@log_options
def inspect(logs: tuple[str, ...], out: str | None, in_full: bool, as_json: bool, **settings: Any) -> None:
    """Say what a log holds, and propose a home file.

    It shows each sensor's kind and values, the gaps, the sensors that look faulty, and what precedes each light.

    \b
    Example:
      hearthflow inspect history.csv --out home.toml
    """
    import json
    import os

    from hearthflow import inspection
    from hearthflow.cli.display import announce_compilation, printable, progress_bar, show_problems
    from hearthflow.inspection.proposal import propose
    from hearthflow.inspection.terminal import show
    from hearthflow.replay.archive.kept_home import kept_home_file
    from hearthflow.replay.sinks import ending_of

    refuse_two_outputs(out, as_json)
    file = None if out in (None, "-") else Path(str(out)).expanduser()
    if file:
        ending_of(file, [".toml"])
    if file and os.path.lexists(file):
        raise OutputError(
            f"{out} exists, and will not be overwritten. To keep a home file's corrections in a new proposal, "
            f"give --home {out} and another name to --out."
        )
    announce_compilation()
    with progress_bar() as progress:
        found = inspection.inspect(*logs, progress=progress, **settings)
    show_problems(found.summary)
    if as_json:
        click.echo(json.dumps(found.to_dict()))
    else:
        show(found, printable, in_full=in_full, to_stderr=out == "-")
    home_file = settings["home"] or kept_home_file(logs)
    if file:
        _create(file, propose(found, home_file))
        click.echo(printable(f"Wrote {out}. Correct it, and give it to any command with --home {out}."), err=True)
    elif out:
        click.echo(propose(found, home_file).encode(), nl=False)
    elif not as_json:
        click.echo("To get a home file in which to correct kinds, rooms and names, add --out FILE.", err=True)


def _create(path: Path, text: str) -> None:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        if not isinstance(error, FileExistsError) and path.is_file():  # Half a file would block the next attempt.
            path.unlink()
        raise OutputError(f"Cannot write {path}: {error.strerror or error}.") from error
