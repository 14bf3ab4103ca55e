"""The command line. Commands import what they need when they run, so that help comes at once."""

import atexit
import gc
import signal
import sys
from typing import Any

import click

from hearthflow.cli.datasets import datasets
from hearthflow.cli.demo import demo
from hearthflow.cli.evaluate import evaluate
from hearthflow.cli.fleet import fleet
from hearthflow.cli.forget import forget
from hearthflow.cli.inspect import inspect
from hearthflow.cli.operators import operators
from hearthflow.cli.replay import replay
from hearthflow.cli.report import report
from hearthflow.cli.run import run
from hearthflow.cli.train import train
from hearthflow.errors import HearthflowError, SettingError


class _Commands(click.Group):
    """Exit codes: 1 if the run failed, 2 for a wrong setting, 130 for Ctrl-C."""

    def invoke(self, ctx: click.Context) -> Any:
        from hearthflow.cli.display import printable

        # Loading numba makes a great many lasting objects. Searching them for garbage would double a short run.
        gc.set_threshold(500_000)
        atexit.register(gc.freeze)
        # Stopping by signal must clean up as Ctrl-C does.
        before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        ctx.call_on_close(lambda: signal.signal(signal.SIGTERM, before))
        try:
            return super().invoke(ctx)
        except HearthflowError as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            ctx.exit(2 if isinstance(error, SettingError) else 1)
        except BrokenPipeError:
            raise
        except OSError as error:  # Such as a folder that belongs to another user.
            subject = f"{error.filename}: " if error.filename else ""
            click.echo(printable(f"Error: {subject}{error.strerror or error}."), err=True)
            ctx.exit(1)
        except RuntimeError as error:
            if "home directory" not in str(error):  # pathlib has no error of its own for that.
                raise
            click.echo("Error: A path starts with ~ and no user's name. For your home folder, write ~/.", err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            click.echo("Interrupted. No unfinished file was left.", err=True)
            ctx.exit(130)


@click.group(
    cls=_Commands,
    commands=[datasets, demo, evaluate, fleet, forget, inspect, operators, replay, report, run, train],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="hearthflow")
def main() -> None:
    """Stream smart-home logs through operators, and learn which light is about to be switched on.

    \b
    Examples:
      hearthflow demo
      hearthflow replay history.csv --tz Europe/Berlin --out chances.csv
    """
