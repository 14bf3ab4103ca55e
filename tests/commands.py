"""Runs a command in this process, which spares the seconds that a new one takes to load."""

import gc

from click.testing import CliRunner

from hearthflow.cli import main


def invoke(*arguments, **options):
    """An exception that would end in a traceback fails the test."""
    thresholds = gc.get_threshold()
    try:
        return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False, **options)
    finally:
        gc.set_threshold(*thresholds)
