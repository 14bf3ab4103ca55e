"""What `evaluate` shows of the rooms."""

from collections.abc import Iterator, Sequence

from rich.console import Console

from hearthflow.cli.display import plain_console
from hearthflow.cli.tables import TEXT, say, show_findings, show_table, show_verdict, span_of
from hearthflow.comparison.result import Row
from hearthflow.comparison.rooms.plan import FORWARD, LEAVE_ONE_OUT, TEST
from hearthflow.comparison.rooms.result import SHUFFLED, RoomComparison
from hearthflow.comparison.rooms.shuffled import ROUNDS
from hearthflow.evaluation.correlations import ALL_YEAR, SEASONS

_SHARE, _COUNT, _MINUTES = "{:.3f}", "{:,}", "{:,.0f}"
_COLUMNS = {
    **{key: (key.capitalize(), TEXT) for key in ("model", "room", "month", "split", "sensor")},
    **{season: (season, "{:+.2f}") for season in (ALL_YEAR, *SEASONS)},
    "balanced_accuracy": ("Bal.\nacc.", _SHARE),
    "f1": ("F1", _SHARE),
    "interval": ("95%", "{0[0]:.2f}-{0[1]:.2f}"),
    "precision": ("Prec.", "{:.2f}"),
    "recall": ("Recall", "{:.2f}"),
    "accuracy": ("Acc.", _SHARE),
    "auroc": ("AUROC", _SHARE),
    "calibration_error": ("Calib.\nerror", _SHARE),
    "labels": ("Labels", _COUNT),
    "true_occupied": ("Occupied:\nfound", _COUNT),
    "false_vacant": ("\nmissed", _COUNT),
    "true_vacant": ("Vacant:\nfound", _COUNT),
    "false_occupied": ("\nmissed", _COUNT),
    "hours": ("Hours", _COUNT),
    **{prefix + key: (key.upper(), _SHARE) for key in ("r2", "rmse", "mae", "rpd") for prefix in ("", "people_")},
    "stays": ("Stays", _COUNT),
    "lower_quartile_minutes": ("25%", _MINUTES),
    "median_minutes": ("Median", _MINUTES),
    "upper_quartile_minutes": ("75%", _MINUTES),
    "longest_minutes": ("Longest", _MINUTES),
    "under_an_hour": ("Under\nan hour", "{:.0%}"),
    "bytes": ("Bytes", _COUNT),
    "seconds": ("Whole\nrun, s", "{:.1f}"),
    "batched_ms": ("Batched,\nms", "{:.4f}"),
    "latency_ms": ("Singly,\nms", "{:.2f}"),
    "latency_99_ms": ("99%,\nms", "{:.2f}"),
}
_OF_DECISIONS = "balanced_accuracy", "f1", "interval", "precision", "recall", "accuracy"
_SCORES = "model", *_OF_DECISIONS, "auroc", "calibration_error"
_CONFUSION = "room", "model", "true_occupied", "false_vacant", "true_vacant", "false_occupied"
_PLANS = {
    (FORWARD, "withheld"): "The models learn each room's labels up to its split. Later ones are withheld and scored.",
    (FORWARD, "flowing"): "The labels after each room's split are scored, each before the models learn it.",
    (FORWARD, "none"): "The models get no labels. Those after each room's split are scored.",
    (TEST, "withheld"): "The models are trained on the log, and scored frozen on each test file, without its labels.",
    (LEAVE_ONE_OUT, "withheld"): "Each room is scored without its labels, by frozen models trained on the others.",
}


def show_room_comparison(result: RoomComparison, by_month: bool) -> None:
    console, models = plain_console(), result.models
    first = next(iter(models.values()))
    say(console, span_of(result.summary))
    for room, own in first["rooms"].items():
        title = f"{room}: {own['labels']:,} labels from {own['scored_from'][:16]}, {own['base_rate']:.0%} occupied"
        title += "" if own["in_mean"] else " (not in the mean)"
        _scores(console, title, {name: model["rooms"][room] for name, model in models.items()})
    if first["mean"]["rooms"] > 1:
        _scores(
            console, f"Mean over {first['mean']['rooms']} rooms", {name: own["mean"] for name, own in models.items()}
        )
    show_verdict(console, result)
    _further_tables(console, result, by_month)
    show_findings(console, "Feature importance", result.findings("importance"))
    say(console, "\n" + " ".join(_legend(result)))


def _scores(console: Console, title: str, reports: dict[str, Row]) -> None:
    rows = [own | {"model": name, "interval": own["intervals"]["f1"]} for name, own in reports.items()]
    show_table(console, title, _SCORES, rows, _COLUMNS)


def _further_tables(console: Console, result: RoomComparison, by_month: bool) -> None:
    def show(title: str, rows: list[Row], keys: Sequence[str] = ()) -> None:
        rows = sorted(rows, key=lambda row: (row.get("room", ""), row.get("month", "")))
        show_table(console, title, keys or list(rows[0] if rows else ()), rows, _COLUMNS)

    show("Label rows", result.rows("confusion"), _CONFUSION)
    if by_month:
        show(
            "By month", result.rows("months"), ["room", "month", "model", "labels", "balanced_accuracy", "f1", "auroc"]
        )
    show("Hourly occupancy rate", result.rows("rate"))
    counted = [row for row in result.rows("rooms") if row["people_mae"] is not None]
    show("Head count", counted, ["model", "room", "people_r2", "people_rmse", "people_mae"])
    if "stays" in result.settings.analyses:
        show("Lengths of stay, in minutes", result.rows("stays"))
    by_sensor: dict[tuple[str, str], Row] = {}
    for row in (own for own in result.rows("correlations") if own["first"] == "occupied"):
        by_sensor.setdefault((row["room"], row["second"]), {"room": row["room"], "sensor": row["second"]})
        by_sensor[row["room"], row["second"]][row["season"]] = row["r"]
    seasons = [own for own in (ALL_YEAR, *SEASONS) if any(own in row for row in by_sensor.values())]
    show("Correlation with occupancy; --json has all pairs", list(by_sensor.values()), ["room", "sensor", *seasons])
    show("A room's weights, and the time for a sample", result.rows("cost"))


def _legend(result: RoomComparison) -> Iterator[str]:
    yield _PLANS[result.facts["plan"], result.facts["labels"]]
    if result.facts["single_fit"]:
        yield "Each model is fitted once."
    yield "The clock baselines know the time and no sensor. The 95% intervals of F1 come from resampling whole days."
    if any(row["split"] == SHUFFLED for row in result.rows("rate")):
        yield f"The {SHUFFLED} split is the paper's, here a mean of {ROUNDS}."
        yield "It learns from hours after the tested ones, so it says little of live use."
