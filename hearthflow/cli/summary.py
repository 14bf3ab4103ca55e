"""What a replay shows of its lights and rooms."""

from rich.console import Console

from hearthflow.cli.display import plain_console
from hearthflow.cli.tables import TEXT, show_table
from hearthflow.evaluation.lights import BY_SUGGESTIONS
from hearthflow.evaluation.metrics import EVEN_CHANCE
from hearthflow.evaluation.rules import MIN_TURN_ONS
from hearthflow.replay.summary import Summary


def show_summary(summary: Summary, to_stderr: bool) -> None:
    console = plain_console(to_stderr)
    duplicates = f", {summary.duplicates:,} already read" if summary.duplicates else ""
    console.print(
        f"{summary.events_in:,} events in, {summary.events_out:,} out, {summary.rejected:,} rejected{duplicates}, "
        f"in {summary.seconds:.1f} s"
    )
    if not (summary.first_event and summary.last_event):
        return
    console.print(f"From {summary.first_event[:16]} to {summary.last_event[:16]}")
    if summary.lights:
        _show_lights(console, summary)
    if summary.rooms:
        _show_rooms(console, summary)
    if not (summary.lights or summary.rooms):
        console.print("No light was found. If a sensor is one, give it the kind 'light' in a home file (--home).")


def _show_rooms(console: Console, summary: Summary) -> None:
    columns = {"room": ("Room", TEXT), "occupied": ("Occupied", "{:.0%}"), "stays": ("Stays", "{:,}")}
    if labelled := any(score.labels for score in summary.rooms.values()):
        columns |= {"labels": ("Labels", "{:,}"), "balanced_accuracy": ("Balanced accuracy", "{:.3f}")}
        columns |= {"f1": ("F1", "{:.3f}")}
    rows = [{"room": room} | vars(score) for room, score in summary.rooms.items()]
    show_table(console, "Share of the time in which each room was taken to be occupied", list(columns), rows, columns)
    if labelled:
        console.print("Each label is scored before it is learned.")


def _show_lights(console: Console, summary: Summary) -> None:
    columns = {"light": ("Light", TEXT), "turn_ons": ("Turn-ons", "{:,}")}
    if scored := any(score.instants for score in summary.lights.values()):
        columns |= {"base_rate": ("Base rate", "{:.4f}"), "ap": ("AP", "{!s}"), "caught": ("Caught", "{:.0%}")}
        columns |= {"false_alarms_a_day": ("False alarms a day", "{:.2f}")}
    few = {light for light, own in summary.lights.items() if own.ap is not None and own.turn_ons < MIN_TURN_ONS}
    rows = [vars(score) | {"light": light} for light, score in summary.lights.items()]
    for row in (own for own in rows if own["ap"] is not None):
        row["ap"] = ("({:.3f})" if row["light"] in few else "{:.3f}").format(row["ap"])
    console.print()
    show_table(console, "", list(columns), rows, columns)
    if summary.mean_ap is not None:
        console.print(f"Mean AP {summary.mean_ap:.3f}. Guessing scores the base rate, and perfect predictions 1.")
    if scored:
        console.print("Scored after each light's median turn-on, each chance before its label was learned.")
        alarm = "suggestion" if summary.alarms_from == BY_SUGGESTIONS else f"chance of {EVEN_CHANCE:.0%} or more"
        console.print(f"An alarm is a {alarm} of a turn-on within two minutes.")
    if few:
        console.print(f"An AP in brackets rests on fewer than {MIN_TURN_ONS} turn-ons, and is not in the mean.")
