"""Messages and progress."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from rich.console import Console

    from hearthflow.replay.replay import Progress
    from hearthflow.replay.summary import Summary
    from hearthflow.report.static.making import Report

_REJECTS_SHOWN = 20


def printable(text: str) -> str:
    """A log's text must not reach the terminal as control codes."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)


def announce_compilation() -> None:
    from hearthflow.compiled import on_first_compilation

    message = "Compiling for this machine, which can take a minute or two. Later runs use the cached code."
    on_first_compilation(lambda: print(message, file=sys.stderr))


@contextmanager
def show_messages() -> Iterator[None]:
    """Print what hearthflow logs."""
    import logging

    class Printing(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            click.echo(printable(record.getMessage()), err=True)

    logger, handler = logging.getLogger("hearthflow"), Printing()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    if not sys.stderr.isatty():
        yield lambda phase, done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        tasks = {"reading": bar.add_task("Reading", total=None), "replaying": bar.add_task("Replaying", visible=False)}
        yield lambda phase, done, total: bar.update(tasks[phase], completed=done, total=total or None, visible=True)


@contextmanager
def running(as_json: bool) -> Iterator["Progress"]:
    """With a progress bar. What a custom operator prints meanwhile must not spoil the JSON."""
    with progress_bar() as progress, redirect_stdout(sys.stderr) if as_json else nullcontext():
        yield progress


def show_report(report: "Report | None", to_stderr: bool) -> None:
    if report is not None:
        click.echo(printable(f"The report is in {report.path.absolute()}"), err=to_stderr)


def show_problems(summary: "Summary") -> None:
    lines = [*summary.notes, *(f"Rejected {line}" for line in summary.rejected_lines[:_REJECTS_SHOWN])]
    if summary.rejected > _REJECTS_SHOWN:
        lines.append(f"... and {summary.rejected - _REJECTS_SHOWN:,} more rejected lines.")
    for line in lines:
        click.echo(printable(line), err=True)


def plain_console(to_stderr: bool = False) -> "Console":
    """A console on which users' text is never markup."""
    from rich.console import Console

    console = Console(stderr=to_stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:  # Keep a light on one line for grep.
        console.width = 1000
    return console
