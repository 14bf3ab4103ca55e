"""A model with other sensors, for the analyses that compare them."""

import copy
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from hearthflow.comparison.entrants import Entrant
from hearthflow.comparison.rooms.baselines import BASELINE
from hearthflow.comparison.rooms.scene import Scene
from hearthflow.comparison.rooms.single_fit import learners
from hearthflow.comparison.settings import Analysis
from hearthflow.engine.pipeline import Part
from hearthflow.errors import SettingError
from hearthflow.operators.occupancy.papers.sound import AirAndSound, Sound

OF_SENSORS: tuple[Analysis, ...] = "subsets", "placements", "sound"
_SOUNDS: tuple[Sound, ...] = "entropy", "amplitude", "level", "none"


def with_variants(field: list[Entrant], analyses: tuple[Analysis, ...], scene: Scene) -> list[Entrant]:
    """Each model, followed by its variants."""
    variants: dict[str, list[Entrant]] = {own.name: [] for own in field}
    for analysis in (own for own in OF_SENSORS if own in analyses):
        found = {own.name: list(_variants(own, analysis, scene)) for own in field if own.name != BASELINE}
        if not any(found.values()):
            raise SettingError(f"--analysis {analysis} has nothing to vary: it needs {_NEEDS[analysis]}.")
        for name, own in found.items():
            variants[name] += own
    return [entrant for own in field for entrant in (own, *variants[own.name])]


_NEEDS = {
    "subsets": "a built-in model, and sensors of at least two kinds",
    "placements": "a built-in model, and a room with two sensors of one kind",
    "sound": "the model co2-sound-forest, by its name and not from a file",
}


def _variants(entrant: Entrant, analysis: Analysis, scene: Scene) -> Iterator[Entrant]:
    if analysis == "sound":
        for sound in (sound for sound in _SOUNDS if any(own.sound != sound for own in _listeners(entrant.pipeline))):
            pipeline = copy.deepcopy(entrant.pipeline)
            for listener in _listeners(pipeline):
                listener.sound = sound
            yield replace(entrant, name=f"{entrant.name} (sound={sound})", pipeline=pipeline)
    elif learners(entrant.pipeline):
        for title, left_out in _subsets(scene) if analysis == "subsets" else _placements(scene):
            pipeline = copy.deepcopy(entrant.pipeline)
            for own in learners(pipeline):
                own.without = [*own.without, *left_out]
            yield replace(entrant, name=f"{entrant.name} ({title})", pipeline=pipeline)


def _listeners(part: Part) -> list[AirAndSound]:
    return [own for own in learners(part) if isinstance(own, AirAndSound) and own.trained_span is None]


def _subsets(scene: Scene) -> Iterator[tuple[str, list[str]]]:
    """Each kind alone, and all but each. A sensor is also named, as its kind can change while it speaks."""
    kinds: dict[str, list[str]] = {}
    for name, kind, _ in scene.inputs:
        kinds.setdefault(kind, [kind]).append(name)
    for kind in kinds if len(kinds) > 1 else ():
        yield f"only {kind}", [name for other, names in kinds.items() if other != kind for name in names]
    for kind in kinds if len(kinds) > 2 else ():
        yield f"without {kind}", kinds[kind]


def _placements(scene: Scene) -> Iterator[tuple[str, list[str]]]:
    """Each sensor without the others of its kind in its room."""
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, kind, room in scene.inputs:
        alike[room, kind].append(name)
    for (_, kind), names in alike.items():
        for name in names if len(names) > 1 else ():
            yield f"{kind} from {name}", [other for other in names if other != name]
