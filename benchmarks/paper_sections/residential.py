"""Logistic regression, an SVM and an attention LSTM, within a flat and across flats."""

from dataclasses import replace

from paper_sections.markdown import interval, picked, printed, table
from paper_sections.runs import CLOCK, OURS, Run, rooms, with_settings
from paper_sections.simulated import DAYS

_FLAT_1 = rooms("aalborg_1_bedroom", "aalborg_1_kitchen_livingroom")
_FLAT_3 = rooms("aalborg_3_bedroom", "aalborg_3_kitchen_livingroom")
_ALL_FLATS = _FLAT_1 + rooms("aalborg_2_kitchen", "aalborg_2_office") + _FLAT_3
_THEIRS = "logistic", "svm:tune=10", "attention-lstm:tune=4"
_MODELS = *_THEIRS, *OURS
_HEADINGS, _FIGURES = (
    ["Precision", "Recall", "F1", "Accuracy", "AUROC"],
    ("precision", "recall", "f1", "accuracy", "auroc"),
)
# For each of the paper's models, the figures of its table 1.
_SUBSETS = {
    "All": (
        "",
        [
            "0.8396 0.8807 0.8597 0.8412 0.9164",
            "0.8099 0.9133 0.8585 0.8184 0.9028",
            "0.8436 0.8885 0.8655 0.8333 0.9100",
        ],
    ),
    "No humidity or temperature": (
        "inputs=co2",
        [
            "0.8602 0.8137 0.8363 0.8241 0.8964",
            "0.8189 0.8635 0.8406 0.8024 0.8774",
            "0.9105 0.8234 0.8648 0.8446 0.9108",
        ],
    ),
    "No CO2": (
        "without=co2",
        [
            "0.7873 0.6469 0.7103 0.7086 0.6987",
            "0.6032 1.0000 0.7525 0.6032 0.7283",
            "0.7327 0.8224 0.7749 0.7118 0.7181",
        ],
    ),
}
# The same of its tables 2 and 3, which have no AUROC.
_TRANSFERS = {
    "A simulated flat": (
        ("simulated_bedroom", "simulated_livingroom"),
        ["0.7235 1.0000 0.8396 0.7626", "0.7198 1.0000 0.8371 0.7582", "0.7205 1.0000 0.8375 0.7622"],
    ),
    "Another flat": (
        _FLAT_3,
        ["0.6817 0.8250 0.7466 0.7072", "0.6732 0.8512 0.7518 0.7062", "0.8436 0.8885 0.8655 0.8333"],
    ),
}
_PAPER_SECONDS = "11.3", "2058.1", ">3000"
_LEFT_OUT = "logistic", "svm", *OURS
RUNS = {
    **{
        (subset, model): Run(with_settings(model, settings), _ALL_FLATS, analyses=("correlations",) * (model == CLOCK))
        for subset, (settings, _) in _SUBSETS.items()
        for model in _MODELS
        if model != CLOCK or not settings
    },
    **{(name, model): Run(model, _FLAT_1, tests) for name, (tests, _) in _TRANSFERS.items() for model in _MODELS},
    **{("left out", model): Run(model, _ALL_FLATS, leave_one_room_out=True) for model in _LEFT_OUT},
    "seasons": Run(CLOCK, rooms("idlab_l1_office"), analyses=("correlations",)),
}
BEHIND = {
    "### Sensor subsets": [run for key, run in RUNS.items() if key[0] in _SUBSETS and key[1] != CLOCK],
    "### Trained in one flat, tested in another": [RUNS[name, model] for name in _TRANSFERS for model in _MODELS],
    "### Each room left out": [RUNS["left out", model] for model in _LEFT_OUT],
    "### Stays and seasons": [replace(RUNS["All", CLOCK], analyses=("correlations", "stays")), RUNS["seasons"]],
}


def page(results):
    yield "## Generalizability in residential buildings"
    yield (
        "*Generalizability of Learning-based Occupancy Detection in Residential Buildings (extended version).* Its "
        "KTH flats, with 29 months of 30-second samples, are not public. **Six rooms of three flats in Aalborg stand "
        "in**, by Andersen et al.: a week of 15-minute samples, labelled from the residents' logbooks. They are "
        "rooms, where the paper has a whole flat. `tune` is the number of trials of the Bayesian search."
    )
    yield "### Sensor subsets"
    judged = results["All", CLOCK].row()["rooms"]
    yield f"Ours are forward, as a mean over the {judged} rooms that are ever occupied after their split."
    yield _beside(_SUBSETS, "Sensors", 5, results)
    yield "### Trained in one flat, tested in another"
    yield (
        "Ours are trained on both rooms of flat 1, and scored frozen on those of flat 3. For the paper's IDA ICE model "
        f"stand {DAYS} **simulated** days of a bedroom and a living room from [our simulator](simulator.md). The "
        "paper's LSTM row for another flat has the same four figures as its row for all sensors above."
    )
    yield _beside(_TRANSFERS, "Tested in", 4, results)
    yield "### Each room left out"
    yield "The paper has no such test. Each of the six rooms is scored whole, by a model trained on the other five."
    means = {model: results["left out", model].row() for model in _LEFT_OUT}
    rows = [[f"`{name}`", *picked(own, "balanced_accuracy", "f1"), interval(own, "f1")] for name, own in means.items()]
    yield table(["Model", "Balanced accuracy", "F1", "95% interval of F1"], rows)
    yield "### Time"
    seconds = (f"{results['All', model].row()['seconds']:.1f}" for model in _THEIRS)
    rows = zip((f"`{model}`" for model in _THEIRS), _PAPER_SECONDS, seconds, strict=True)
    yield table(["Model", "Paper: training on 1,667,520 rows, s", "Ours: the six rooms forward, s"], rows)
    yield from _descriptions(results["All", CLOCK], results["seasons"])


def _beside(cases, title, count, results):
    rows = [
        [case, f"`{model}`", *printed(paper, count), *picked(results[case, model].row(), *_FIGURES)]
        for case, (_, papers) in cases.items()
        for model, paper in zip(_MODELS, [*papers, "", ""], strict=True)
        if (case, model) in results
    ]
    theirs, ours = ([f"{whose}: {_HEADINGS[0].lower()}", *_HEADINGS[1:]] for whose in ("Paper", "Ours"))
    return table([title, "Model", *theirs[:count], *ours], rows)


def _descriptions(flats, office):
    yield "### Stays and seasons"
    yield (
        "In the paper most stays last under an hour, and the correlations depend on the season. Aalborg's week is in "
        "winter. Each sensor's column has its correlation with occupancy."
    )
    rows = []
    for stays in flats.rows("stays", model="(all labels)"):
        pairs = flats.rows("correlations", room=stays["room"], season="all", first="occupied")
        by_kind = {own["second"].rpartition("/")[2]: own["r"] for own in pairs}
        lengths = stays["stays"], f"{stays['median_minutes']:.0f}", f"{stays['under_an_hour']:.0%}"
        rows.append([f"`{stays['room']}`", *lengths, *picked(by_kind, "co2", "temperature", "humidity")])
    yield table(["Room", "Stays", "Median, minutes", "Under an hour", "CO2", "Temperature", "Humidity"], rows)
    yield "An office of IDLab, by Vanhaeverbeke et al., shows the seasons. It has seven months of CO2 alone."
    yield table(
        ["Months", "Labels", "CO2"], [picked(own, "season", "rows", "r") for own in office.rows("correlations")]
    )
