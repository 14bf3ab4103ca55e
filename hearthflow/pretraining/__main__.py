"""`python -m hearthflow.pretraining` writes the weights that the default occupancy model ships with."""

from pathlib import Path

import click
import numpy as np

from hearthflow.models.occupancy.network import PRETRAINED
from hearthflow.pretraining.fitting import pretrain


@click.command()
@click.option("--logs", type=click.IntRange(1), default=2500, show_default=True, help="Simulated logs a network.")
@click.option("--steps", type=click.IntRange(1), default=20_000, show_default=True, help="Training steps a network.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), default=PRETRAINED, help="The .npz file.")
def main(logs: int, steps: int, seed: int, out: Path) -> None:
    """Fit the default occupancy model's networks to simulated rooms."""
    np.savez_compressed(out, allow_pickle=False, **pretrain(logs, steps, seed))


if __name__ == "__main__":
    main()
