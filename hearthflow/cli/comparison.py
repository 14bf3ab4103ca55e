"""What `evaluate` shows of the lights."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from rich.console import Console

from hearthflow.cli.display import plain_console
from hearthflow.cli.tables import TEXT, say, show_findings, show_table, show_verdict, span_of
from hearthflow.comparison.result import MEAN, Comparison, Row
from hearthflow.evaluation.lights import BY_SUGGESTIONS
from hearthflow.evaluation.rules import MIN_TURN_ONS

# By key: the heading, and how a cell is printed.
_COLUMNS = {
    "model": ("Model", TEXT),
    "light": ("Light", TEXT),
    "month": ("Month", TEXT),
    "task": ("Task", TEXT),
    "segments": ("Segments", TEXT),
    "ap": ("AP", "{:.3f}"),
    "interval": ("95%", "{0[0]:.2f}-{0[1]:.2f}"),
    "precision": ("Prec.", "{:.2f}"),
    "recall": ("Recall", "{:.2f}"),
    "f1": ("F1", "{:.2f}"),
    "calibration_error": ("Calib.\nerror", "{:.3f}"),
    "caught": ("Caught", "{:.0%}"),
    "lead_seconds": ("Lead", "{:.0f}s"),
    "false_alarms_a_day": ("False\na day", "{:.1f}"),
    "scored_turn_ons": ("Turn-ons", "{:,}"),
    "number": ("Number", "{:,}"),
    "mean_length": ("Mean length", "{:.2f}"),
    "sd_length": ("SD", "{:.2f}"),
    "share": ("Of turn-ons", "{:.0%}"),
    "cases": ("Minutes", "{:,}"),
    "mae": ("MAE", "{:.1f}"),
    "r2": ("R2", "{:.2f}"),
}
_DECISIONS = "precision", "recall", "f1"
_SCORES = "model", "ap", "interval", *_DECISIONS, "calibration_error", "caught", "lead_seconds", "false_alarms_a_day"
_BY_MONTH = "month", "model", "scored_turn_ons", "ap", "f1", "caught", "false_alarms_a_day"
_SEGMENTS = "model", "task", "segments", "number", "mean_length", "sd_length", "share"


def show_comparison(result: Comparison, by_month: bool) -> None:
    console, summary, models = plain_console(), result.summary, result.models
    first = next(iter(models.values()))
    judged = first["mean"]["lights"]
    say(console, span_of(summary))
    if judged:
        title = f"Mean over {judged} light{'s' * (judged > 1)} with at least {MIN_TURN_ONS} turn-ons"
        _scores(console, title, models, lambda model: model["mean"])
        show_verdict(console, result)
    else:
        say(console, f"No light with at least {MIN_TURN_ONS} turn-ons was scored, so there is no mean.")
    for light, own in first["lights"].items():
        title = f"{light}: {own['turn_ons']:,} turn-ons"
        if not own["instants"]:
            say(console, f"\n{title}, nothing to score")
            continue
        title += f", {own['scored_turn_ons']:,} scored after {own['scored_from'][:16]}"
        title += "" if own["in_mean"] else " (not in the mean)"
        _scores(console, title, models, lambda model, light=light: model["lights"][light])
    _further_tables(console, result, bool(judged), by_month)
    show_findings(console, "Rules", result.findings("rules"))
    say(console, "\n" + _legend(result))


def _scores(console: Console, title: str, models: dict[str, Row], pick: Callable[..., Row]) -> None:
    rows = [pick(own) | {"model": name, "interval": pick(own)["intervals"]["ap"]} for name, own in models.items()]
    show_table(console, title, _SCORES, rows, _COLUMNS)


def _further_tables(console: Console, result: Comparison, has_mean: bool, by_month: bool) -> None:
    """Of the mean or, where there is none, of each light."""

    def show(title: str, table: str, keys: Sequence[str], wanted: Callable[[Row], bool] = bool) -> None:
        rows = [row for row in result.rows(table) if (row["light"] == MEAN) == has_mean and wanted(row)]
        rows.sort(key=lambda row: (row["light"], row.get("month", "")))
        show_table(console, title, keys if has_mean else ["light", *keys], rows, _COLUMNS)

    if by_month:
        show("By month", "months", _BY_MONTH)
    tolerance = _spoken(result.settings.tolerance)
    if has_mean:
        show(f"Runs of positive predictions, correct within {tolerance} of a turn-on", "segments", _SEGMENTS)
    show("The next minute", "minutes", ["model", "task", "cases", "ap", *_DECISIONS], lambda row: "ap" in row)
    show("Minutes until a turn-on", "minutes", ["model", "task", "cases", "mae", "r2"], lambda row: "mae" in row)


def _legend(result: Comparison) -> str:
    suggesting = [name for name, model in result.models.items() if model["alarms_from"] == BY_SUGGESTIONS]
    alarm = f"a suggestion for {', '.join(suggesting)}, and otherwise " if suggesting else ""
    return (
        f"The label is a turn-on within {_spoken(result.settings.horizon)}. Precision, recall and F1 are at the "
        f"threshold that had the best F1 before scoring began. Caught, Lead and False a day count alarms: {alarm}"
        "a chance at or above that threshold. The 95% interval of AP comes from resampling whole days."
    )


def _spoken(duration: timedelta) -> str:
    seconds = duration.total_seconds()
    return f"{seconds / 60:g} min" if seconds % 60 == 0 else f"{seconds:g} s"
