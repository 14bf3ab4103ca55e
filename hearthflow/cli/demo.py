"""`hearthflow demo`."""

import click

from hearthflow.cli.options import run_options
from hearthflow.cli.replay import run_and_show


@click.command()
@run_options
@click.option("--days", default=30, show_default=True, help="How many days to simulate.")
@click.option("--seed", default=0, show_default=True, help="Each seed is another home.")
def demo(
    pipeline: str, model: str | None, speed: float | None, out: str | None, as_json: bool, days: int, seed: int
) -> None:
    """Replay a simulated home. Nothing is downloaded.

    \b
    Example:
      hearthflow demo --days 90 --seed 3
    """
    from pathlib import Path
    from tempfile import TemporaryDirectory

    from hearthflow.cli.display import announce_compilation
    from hearthflow.datasets import simulate
    from hearthflow.replay.replay import Replay

    announce_compilation()
    home = simulate(days=days, seed=seed)
    click.echo(
        f"This home is simulated ({days} days, seed {seed}); real homes will score differently.",
        err=out == "-" or as_json,
    )
    with TemporaryDirectory() as folder:
        log = Path(folder, "simulated.txt")
        home.write_casas(log)
        run_and_show(Replay(log, speed=speed), pipeline, model, out, as_json, simulated=True)
