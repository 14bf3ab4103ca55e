"""The hourly occupancy rate from a CNN-ResNet and a forest."""

from paper_sections.markdown import picked, printed, table
from paper_sections.runs import DEFAULT, Run, rooms

_ROOMS = "robod_1_classroom", "robod_2_classroom"
_FULL, _BY_CLOCK = "cnn-resnet-forest", "clock-rate"
# R², RMSE and RPD from the paper's table 4. It shows its baselines' figures in charts only.
_PAPER = {
    _FULL: "0.96399 0.053617 5.2962",
    f"{_FULL}-75": "0.9596 0.0568 5.003",
    f"{_FULL}-50": "0.9613 0.0556 5.110",
    f"{_FULL}-25": "0.9748 0.0449 6.327",
    **dict.fromkeys(["rate-forest", "cnn-forest", "rate-cnn", DEFAULT], ""),
}
_FIGURES = "r2", "rmse", "mae", "rpd"
RUNS = {
    (room, model): Run(
        model, rooms(room), analyses=("cost", "correlations") if room == _ROOMS[0] else ("correlations",)
    )
    for room in _ROOMS
    for model in _PAPER
}
BEHIND = {f"### `{room}`": [RUNS[room, model] for model in _PAPER] for room in _ROOMS}


def page(results):
    yield "## CNN-ResNet and a forest"
    yield (
        "*Empirical Evaluation of a CNN-ResNet-RF Hybrid Model for Occupancy Rate Prediction in Passive "
        "Ultra-Low-Energy Buildings.* Its room is not public. **Two classrooms of ROBOD stand in**, by Tekler et al.: "
        "29 weekdays with head counts. The rate is a share of the highest count before the split."
    )
    yield (
        "The paper's split is **shuffled**: a random 60% of the hours are learned, so a tested hour's neighbours are "
        "known. Ours is the mean of three such splits. The **forward** split is what live use would give. The paper "
        "shows its baselines in charts only, in the order CNN-ResNet-RF ≈ RF > CNN-RF > CNN. `clock-rate` is a forest "
        "on the time alone."
    )
    for room in _ROOMS:
        yield f"### `{room}`"
        headings = ["Model", "Paper, shuffled: R²", "RMSE", "RPD", "Ours, shuffled: R²", "RMSE", "MAE", "RPD"]
        headings += ["Ours, forward: R²", "RMSE", "MAE", "RPD"]
        rows = [_row(model, paper, results[room, model]) for model, paper in _PAPER.items()]
        yield table(headings, [*rows, _row(_BY_CLOCK, "", results[room, _FULL])])
    yield "### Inputs"
    yield (
        "In the paper CO2 has the strongest correlation, 0.54, while plug energy and the doors and windows are the "
        f"most important. Our correlation is with the head count at each label. Our importance is that of `{_FULL}`: "
        "an input's share of the error that shuffling the inputs one by one adds."
    )
    yield _inputs([results[room, _FULL] for room in _ROOMS])
    yield "### Size and time"
    costs = {model: results[_ROOMS[0], model].row("cost") for model in _PAPER}
    rows = [
        [f"`{model}`", own["bytes"], f"{own['seconds']:.1f}", f"{own['latency_ms']:.2f}"]
        for model, own in costs.items()
    ]
    yield table(["Model", "Weights, bytes", f"`{_ROOMS[0]}` forward, s", "A sample alone, ms"], rows)


def _row(model, paper, figures):
    splits = (figures.row("rate", model=model, split=split) for split in ("shuffled 60/40", "forward"))
    return [f"`{model}`", *printed(paper, 3), *(cell for own in splits for cell in picked(own, *_FIGURES))]


def _inputs(runs):
    columns = []
    for own in runs:
        columns.append({row["second"]: row["r"] for row in own.rows("correlations", season="all", first="count")})
        columns.append({row["input"]: row["importance"] for row in own.rows("importance", model=_FULL)})
    headings = [heading for room in _ROOMS for heading in (f"`{room}`: correlation", "Importance")]
    return table(["Input", *headings], [[f"`{name}`", *(own.get(name) for own in columns)] for name in columns[1]])
