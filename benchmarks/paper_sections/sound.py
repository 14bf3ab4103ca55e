"""A forest on CO2 and sound."""

from paper_sections.markdown import interval, picked, printed, table
from paper_sections.runs import CLOCK, DEFAULT, OURS, Run, rooms, with_settings
from paper_sections.simulated import DAYS, NODES

_FOREST = "co2-sound-forest"
_NONE, _LEVEL = f"{_FOREST}:sound=none", f"{_FOREST}:sound=level"
_REAL = rooms("robod_1_classroom", "robod_2_classroom", "uci_lab")
_FIGURES = "recall", "precision", "f1"
_HEADINGS = ["Paper: recall", "Precision", "F1", "Ours: recall", "Precision", "F1", "95% interval of F1"]
# Recall, precision and F1, from the paper's table 5.
_FEATURES = {"none": "0.82 0.88 0.85", "level": "0.84 0.90 0.87", "amplitude": "", "entropy": "0.91 0.90 0.91"}
# With CO2 alone and with sound: its tables 6 and 7, and 8 and 9.
_PAPER_NODES = {
    "103": ("0.81 0.90 0.85", "0.87 0.90 0.88"),
    "109": ("0.75 0.88 0.81", "0.84 0.91 0.87"),
    "111": ("0.84 0.90 0.87", "0.91 0.94 0.92"),
    "114": ("0.89 0.88 0.89", "0.94 0.93 0.94"),
}
_OTHER_ROOMS = {
    "robod_1_classroom": ("Room 1", "0.82 0.88 0.85", "0.91 0.90 0.91"),
    "robod_2_classroom": ("Room 2", "0.80 0.81 0.81", "0.77 0.89 0.83"),
    "uci_lab": ("Room 3", "0.97 0.52 0.67", "0.99 0.60 0.75"),
}
_ACROSS_ROOMS = _NONE, _LEVEL, *OURS
RUNS = {
    ("real", _LEVEL): Run(_LEVEL, _REAL, analyses=("sound",)),
    **{("real", model): Run(model, _REAL) for model in (_NONE, *OURS)},
    ("peaks", _FOREST): Run(_FOREST, ("peaks_livingroom",), analyses=("sound",)),
    **{("peaks", model): Run(model, ("peaks_livingroom",)) for model in OURS},
    **{
        (node, model): Run(with_settings(model, f"inputs=*_{node}"), ("nodes_livingroom",))
        for node in NODES
        for model in (_NONE, _LEVEL, DEFAULT)
    },
    **{("moved", model): Run(model, _REAL[:1], _REAL[1:]) for model in _ACROSS_ROOMS},
}
BEHIND = {
    heading: [run for (case, _), run in RUNS.items() if case in cases]
    for heading, cases in {
        "### With and without the sound level": ["real"],
        "### Entropy against amplitude": ["peaks"],
        "### Placement": NODES,
        "### Trained in one room, tested in others": ["moved"],
    }.items()
}


def page(results):
    yield "## CO2 and sound"
    yield (
        "*Investigation of Audio Feature Application for CO₂ Sensor-Based Occupancy Detection Enhancement.* Its three "
        "offices are not public. **Two classrooms of ROBOD and the lab of UCI Room Occupancy Estimation, by Singh et "
        "al., stand in.** They have a sound level and no counts of peaks, and one sensor of each kind. So the tests "
        "of entropy and of placement are **simulated**."
    )
    yield from _real_rooms(results)
    yield from _peaks(results)
    yield from _placements(results)
    yield from _other_rooms(results)


def _scores(row):
    return [*picked(row, *_FIGURES), interval(row, "f1")]


def _gain(figures, model, over):
    row = figures.row("differences", model=model, minus=over, figure="f1")
    return f"{row['difference']:+.3f} (95% interval {interval(row, 'difference')})"


def _real_rooms(results):
    yield "### With and without the sound level"
    yield "Ours are forward, as a mean over the three real rooms. The default also reads the classrooms' other sensors."
    papers = _FEATURES["none"], _FEATURES["level"], "", ""
    rows = [
        [f"`{model}`", *printed(paper, 3), *_scores(results["real", model].row())]
        for model, paper in zip(_ACROSS_ROOMS, papers, strict=True)
    ]
    yield table(["Model", *_HEADINGS], rows)
    yield f"The level changes our F1 by {_gain(results['real', _LEVEL], _LEVEL, f'{_LEVEL} (sound=none)')}."


def _peaks(results):
    yield "### Entropy against amplitude"
    yield (
        f"Ours are forward on {DAYS} **simulated** days of a living room. Its counts of peaks are drawn at random from "
        "the simulated level, so they hold nothing that the level does not."
    )
    forests = results["peaks", _FOREST]
    names = {sound: f"{_FOREST} (sound={sound})" for sound in _FEATURES} | {"entropy": _FOREST}
    rows = [
        [f"`{_FOREST}:sound={sound}`", *printed(paper, 3), *_scores(forests.row(model=names[sound]))]
        for sound, paper in _FEATURES.items()
    ]
    rows += [[f"`{model}`", *printed("", 3), *_scores(results["peaks", model].row())] for model in OURS]
    yield table(["Model", *_HEADINGS], rows)
    yield (
        "Over CO2 alone, the paper's F1 gains 7% with entropy (95% interval of the difference 0.031 to 0.056) and 3.5% "
        f"with amplitude. Ours changes by {_gain(forests, _FOREST, names['none'])} with entropy, and by "
        f"{_gain(forests, names['amplitude'], names['none'])} with amplitude."
    )


def _placements(results):
    yield "### Placement"
    yield "The paper has four nodes in one room."
    rows = [[node, *alone.split(), *both.split()] for node, (alone, both) in _PAPER_NODES.items()]
    yield table(["Node", "CO2: recall", "Precision", "F1", "With sound: recall", "Precision", "F1"], rows)
    clock = results["peaks", CLOCK].row()["f1"]
    yield (
        "Ours tell of the same **simulated** living room from its own sensors, or from those of a room next to it. "
        f"`clock` has an F1 of {clock:.3f}."
    )
    rows = [
        [
            room,
            *(cell for model in (_NONE, _LEVEL) for cell in picked(results[node, model].row(), *_FIGURES)),
            results[node, DEFAULT].row()["f1"],
        ]
        for node, room in NODES.items()
    ]
    headings = ["Sensors in", "CO2: recall", "Precision", "F1", "With the level: recall", "Precision", "F1"]
    yield table([*headings, f"`{DEFAULT}`: F1"], rows)


def _other_rooms(results):
    yield "### Trained in one room, tested in others"
    yield (
        "The paper trains in room 1, and tests there, in the like room 2 and in the unlike room 3. Ours are forward "
        "in the first classroom, and trained on all of it for the other two. The lab's sound is on another scale than "
        "the classrooms'. The paper's rows with sound have all its audio features."
    )
    rows = [
        [
            f"{theirs}; `{room}`",
            f"`{model}`",
            *printed(paper, 3),
            *_scores(results["real" if theirs == "Room 1" else "moved", model].row("rooms", room=room)),
        ]
        for room, (theirs, *papers) in _OTHER_ROOMS.items()
        for model, paper in zip(_ACROSS_ROOMS, [*papers, "", ""], strict=True)
    ]
    yield table(["Rooms", "Model", *_HEADINGS], rows)
