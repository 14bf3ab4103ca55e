"""Whether a comparison is of lights or of occupancy."""

from hearthflow.comparison.entrants import Entrant
from hearthflow.comparison.settings import Task
from hearthflow.errors import SettingError
from hearthflow.predictors import is_for_lights, is_for_rooms
from hearthflow.replay.contents import Contents


def task_asked_for(field: list[Entrant], options: dict[Task, dict[str, bool]]) -> Task | None:
    """The task of the models and of the options that were given, if any of them serves only one."""
    causes = {task: name for task, own in options.items() for name, is_given in own.items() if is_given}
    for entrant in reversed(field):
        if (for_lights := is_for_lights(entrant.pipeline)) != is_for_rooms(entrant.pipeline):
            causes["lights" if for_lights else "occupancy"] = f"the model {entrant.name}"
    if len(causes) > 1:
        raise SettingError(
            f"One comparison has one task, but {causes['lights']} is for lights and {causes['occupancy']} for "
            "occupancy. Evaluate them in two runs."
        )
    return next(iter(causes), None)


def task_of(contents: Contents) -> tuple[Task, list[str]]:
    """The task that a log allows, and a note if it allows both."""
    if not contents.has_occupancy_labels:
        return "lights", []
    note = "The log has occupancy labels, so its rooms are scored. For its lights, give --task lights."
    return "occupancy", [note] * contents.has_lights
