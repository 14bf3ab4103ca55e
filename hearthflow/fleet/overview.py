"""The table and the page across homes."""

from collections import defaultdict

import pyarrow as pa

from hearthflow.fleet.homes import WORK_FOLDER
from hearthflow.fleet.results import FleetResult, Row, median_of, score_of
from hearthflow.fleet.storage import Place
from hearthflow.replay.sinks.tables import open_table
from hearthflow.report.pages import page

# A home's result ends in .parquet, so no name can collide with these.
TABLE, PAGE = "fleet.csv", "fleet.html"
_HOMES_SHOWN = 2_000


def remove_overview(out: Place) -> None:
    """If this run is stopped, they would describe results that it has replaced."""
    for name in TABLE, PAGE:
        if (out / name).size() is not None:
            (out / name).remove()


def write_overview(out: Place, result: FleetResult) -> None:
    rows = result.rows()
    with (out / TABLE).writing(out / WORK_FOLDER) as path, open_table(path, []) as table:
        columns = {key: [row[key] for row in rows] for key in rows[0]}
        is_text = {key: any(isinstance(cell, str) for cell in cells) for key, cells in columns.items()}
        cells = [
            table.texts([cell or "" for cell in own]) if is_text[key] else pa.array(own) for key, own in columns.items()
        ]
        table.write(list(columns), cells)
    (out / PAGE).write(fleet_page(result).encode(errors="backslashreplace"), out / WORK_FOLDER)


def fleet_page(result: FleetResult) -> str:
    rows = [row for row in result.rows() if row["status"] == "ok"]
    homes: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        homes[row["home"]].append(row)
    models = result.models()
    medians = {key: median_of(rows, key) for key in ("ap", "base_rate", "occupied", "f1") if not result.evaluated}
    return page(
        "fleet.html",
        result=result,
        totals=result.totals(),
        homes=[own[0] | _scores(own, models) for own in homes.values()],
        models=models,
        medians=medians,
        shown=_HOMES_SHOWN,
        table_name=TABLE,
    )


def _scores(rows: list[Row], models: list[Row]) -> Row:
    """Of one home, in the order of the `models`, each with whether it is the best."""
    scores = {(row["task"], row["model"]): (score_of(row), row["best"]) for row in rows if "model" in row}
    return {"scores": [scores.get((own["task"], own["model"]), (None, False)) for own in models]}
