"""What one run has learned, as plain data that another can start from."""

from typing import TYPE_CHECKING, Any

from hearthflow.engine.home import Home
from hearthflow.errors import StateError
from hearthflow.models.model import Weights

if TYPE_CHECKING:
    from hearthflow.operators.lights.learning import Learning

Learned = dict[str, Any]  # "facts" can be written as JSON, and "arrays" are Weights.


def flattened(parts: dict[str, Weights], prefix: str = "table") -> Weights:
    return {f"{prefix}/{part}/{name}": array for part, own in parts.items() for name, array in own.items()}


def fill(operator: "Learning", learned: Learned, home: Home) -> dict[str, Weights]:
    """Fill a new operator's tables, and return its models' weights.

    Kernels check no bounds, so whatever came from a file is checked here.
    """
    arrays: Weights = learned["arrays"]
    models = operator.models()
    weights = {
        model: {name.removeprefix(prefix): own for name, own in arrays.items() if name.startswith(prefix)}
        for model in models
        for prefix in [f"model/{model}/"]
    }
    try:
        operator.make_room_for(learned["facts"], home)
        for name, table in flattened(operator.tables()).items():
            table[...] = arrays[name].reshape(table.shape)
        operator.after_filling()
        no_rows = operator.examples(slice(0))
        misfits = [name for name, own in weights.items() if own and not models[name].check(own, no_rows)]
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise StateError(
            f"the model file does not fit this model, its settings or this home's aliases ({error!r})."
        ) from error
    if misfits:
        raise StateError(f"the model file's {misfits[0]} does not fit this model's settings.")
    return {name: own for name, own in weights.items() if own}
