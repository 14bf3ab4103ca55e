"""Translution, on its own data."""

from statistics import mean

from paper_sections.markdown import printed, table
from paper_sections.runs import CLOCK, DEFAULT, Run

_TRAINING, _TESTS = ("formats/uci/datatraining.txt",), ("datatest", "datatest2")
_FIGURES = "accuracy", "precision", "recall", "f1", "auroc", "balanced_accuracy"
# Accuracy, precision, recall, F1 and AUROC on each test file, from the paper's tables 2, 3, 5, 6 and 8.
_PAPER = {
    "translution": ("98.1 95.2 99.8 97.3 98.4", "98.9 96.2 98.5 97.3 98.7"),
    DEFAULT: ("", ""),
    CLOCK: ("", ""),
    "translution:window=5": ("91.3 96.4 79.1 86.9 88.7", "96.9 91.9 93.3 92.6 95.5"),
    "translution:window=15": ("91.5 94.1 81.6 87.4 89.3", "93.5 96.5 71.8 82.3 85.5"),
    "translution:window=20": ("88.6 93.7 73.9 82.7 85.6", "94.6 98 75.6 85.4 87.6"),
    "translution-no-gate": ("92.0 96.7 80.7 88.0 89.6", "96.6 98.2 84.8 91.0 92.2"),
    "translution-no-conv": ("86.7 95.8 66.2 78.3 82.3", "94.2 91.9 79.3 85.2 88.7"),
    "translution-no-attention": ("93.2 94.73 85.8 90.1 91.6", "96.1 94.82 86.1 90.3 92.4"),
    "translution-small": ("", ""),
    "random-forest": ("97.9 94.7 98.7 95.1 97", "97.3 95.4 97.4 96.4 97"),
    "mlp": ("96.4 94.5 98.9 96.1 96", "95.4 82.4 99.6 90.2 97"),
    "one-class-svm": ("93.9 86.3 99 92.2 95", "84.4 57.4 99.8 72.8 90"),
    "cnn": ("90 96.7 75.2 84.6 87", "89.3 71.6 81.6 76.3 87"),
    "rnn": ("96.9 96.3 95.2 95.7 97", "91.2 74 89.8 81.2 91"),
}
# Seconds for training and for the two test files, from table 7.
_PAPER_TIMES = {
    "random-forest": "0.06 0.01 0.03",
    "mlp": "12.06 0.25 0.68",
    "one-class-svm": "0.04 0.02 0.05",
    "cnn": "83.61 0.41 1.33",
    "rnn": "85.96 1.16 1.73",
    "translution": "222.19 2.22 11.81",
}
_SEEDS = {model: range(3 if model in ("translution", DEFAULT) else 1) for model in _PAPER}
RUNS = {
    (model, seed): Run(
        model, _TRAINING, tuple(f"formats/uci/{test}.txt" for test in _TESTS), seed, ("cost",) * (seed == 0)
    )
    for model, seeds in _SEEDS.items()
    for seed in seeds
}
BEHIND = {"## Translution": [RUNS[model, 0] for model in _PAPER]}


def page(results):
    yield "## Translution"
    yield (
        "*Translution: A Hybrid Transformer\N{EN DASH}Convolutional Architecture with Adaptive Gating for Occupancy "
        "Detection in Smart Buildings.* The data is the paper's own: UCI Occupancy Detection, by Candanedo and "
        "Feldheim. Each model is trained on `datatraining.txt` and scored frozen. Figures are in percent, the paper's "
        "and then **ours**. Our AUROC is that of the chances; that of the decisions is the balanced accuracy."
    )
    for number, test in enumerate(_TESTS):
        yield f"### Test {number + 1}: `{test}.txt`"
        headings = ["Model", "Accuracy", "Precision", "Recall", "F1", "AUROC", "Balanced accuracy"]
        yield table(headings, [_scores(model, own[number], test, results) for model, own in _PAPER.items()])
        for model in "translution", DEFAULT:
            seeds = (results[model, seed].row("rooms", room=test)["f1"] for seed in _SEEDS[model])
            yield f"The F1 of `{model}` by seed is {', '.join(f'{100 * own:.1f}' for own in seeds)}."
    yield "### Size and time"
    yield "The paper's times are from its own hardware. Ours include reading the events and making the features."
    headings = ["Model", "Paper: training, s", "Test 1, s", "Test 2, s", "Ours: training and both tests, s"]
    headings += ["Weights, bytes", "A sample in a batch, ms", "A sample alone, ms"]
    yield table(headings, [_cost(model, results[model, 0].row("cost")) for model in _PAPER if ":" not in model])


def _scores(model, paper, test, results):
    rows = [results[model, seed].row("rooms", room=test) for seed in _SEEDS[model]]
    ours = [f"**{100 * mean(row[name] or 0 for row in rows):.1f}**" for name in _FIGURES]
    cells = [
        f"{theirs} / {own}" if theirs else own for theirs, own in zip([*printed(paper, 5), None], ours, strict=True)
    ]
    return [f"`{model}`" + ", mean of 3 seeds" * (len(rows) > 1), *cells]


def _cost(model, cost):
    ours = f"{cost['seconds']:.1f}", cost["bytes"], cost["batched_ms"], f"{cost['latency_ms']:.2f}"
    return [f"`{model}`", *printed(_PAPER_TIMES.get(model), 3), *ours]
