"""`hearthflow datasets`."""

import json
from dataclasses import asdict
from datetime import datetime

import click

from hearthflow.cli.display import announce_compilation, printable
from hearthflow.cli.options import json_option

list_json_option = click.option("--json", "as_json", is_flag=True, help="Print the list as JSON.")


@click.group(invoke_without_command=True)
@list_json_option
@click.pass_context
def datasets(ctx: click.Context, as_json: bool) -> None:
    """List, download and simulate data.

    \b
    Examples:
      hearthflow datasets
      hearthflow datasets download uci-occupancy
      hearthflow datasets simulate --out home.txt --occupancy truth.csv
    """
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_sets, as_json=as_json)
    elif as_json:
        raise click.UsageError(f"Put --json after {ctx.invoked_subcommand}.")


@datasets.command("list")
@list_json_option
def list_sets(as_json: bool) -> None:
    """List the public data sets, with credit and licence.

    \b
    Example:
      hearthflow datasets list --json
    """
    from hearthflow.datasets import CATALOGUE

    if as_json:
        click.echo(json.dumps({"datasets": [*map(asdict, CATALOGUE)]}))
        return
    for own in CATALOGUE:
        click.echo(f"{click.style(own.name, bold=True)}: {own.holds}")
        click.echo(f"  Credit    {own.credit}\n  Licence   {own.terms}\n  Page      {own.page}")
        if own.files:
            megabytes = sum(file.size for file in own.files) / 1e6
            click.echo(f"  Download  hearthflow datasets download {own.name}  ({megabytes:.1f} MB)")
        click.echo()
    click.echo("For a home that needs no download: hearthflow datasets simulate --out home.txt")


@datasets.command()
@click.argument("name")
@click.option("--out", metavar="DIR", help="Where the files go.  [default: NAME]")
@click.option("--overwrite", is_flag=True, help="Replace a file that differs from the published one.")
@json_option
def download(name: str, out: str | None, overwrite: bool, as_json: bool) -> None:
    """Download a data set, and check its checksums.

    \b
    Example:
      hearthflow datasets download uci-occupancy --out uci
    """
    from hearthflow.datasets import catalogue, downloading

    dataset = catalogue.find(name)
    paths = [*map(str, downloading.download(dataset, out, overwrite=overwrite))]
    click.echo(f"Credit: {dataset.credit}. Licence: {dataset.terms}. See {dataset.page}", err=True)
    click.echo(json.dumps(asdict(dataset) | {"paths": paths}) if as_json else printable("\n".join(paths)))


@datasets.command()
@click.option("--out", metavar="FILE", required=True, help="The log, as raw CASAS: .txt, .tsv or .log.")
@click.option("--occupancy", metavar="FILE", help="Also write each room's true occupancy: .csv or .parquet.")
@click.option("--every", metavar="DURATION", default="1min", show_default=True, help="The step of the true occupancy.")
@click.option("--days", default=30, show_default=True, help="How many days to simulate.")
@click.option("--seed", default=0, show_default=True, help="Each seed is another home.")
@click.option("--residents", default=2, show_default=True, help="From 1 to 6.")
@click.option("--start", type=click.DateTime(["%Y-%m-%d"]), default="2024-01-01", show_default=True, help="Day 0.")
@click.option("--habits-change-on", type=int, metavar="DAY", help="From this day on, everyone has new habits.")
@json_option
def simulate(out: str, occupancy: str | None, every: str, start: datetime, as_json: bool, **settings: int) -> None:
    """Write a simulated home's log.

    \b
    Example:
      hearthflow datasets simulate --days 90 --out home.txt
    """
    from hearthflow import datasets

    announce_compilation()
    home = datasets.simulate(start=start.date(), **settings)
    datasets.save(home, out, occupancy, every)
    rooms = list(home.plan.rooms)
    if as_json:
        facts = {"log": out, "occupancy": occupancy, "rooms": rooms, "turn_ons": home.turn_ons}
        click.echo(json.dumps({"simulated": True, **settings, **facts}))
    else:
        written = f"{out} and {occupancy}" if occupancy else out
        days = f"{home.days} day{'s' * (home.days > 1)}"
        click.echo(printable(f"Wrote {written}: a simulated home of {len(rooms)} rooms, for {days}."))
