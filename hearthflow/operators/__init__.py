"""The built-in operators. Importing one here registers it, under its class's name in snake case."""

from pydantic.alias_generators import to_snake

from hearthflow.engine.operator import Operator
from hearthflow.operators.debounce import Debounce as Debounce
from hearthflow.operators.drop_repeats import DropRepeats as DropRepeats
from hearthflow.operators.lights.features import HomeFeatures as HomeFeatures
from hearthflow.operators.lights.online import OnlineLights as OnlineLights
from hearthflow.operators.normalise import Normalise as Normalise
from hearthflow.operators.resample import Resample as Resample

OPERATORS: dict[str, type[Operator]] = {
    to_snake(name): value
    for name, value in dict(globals()).items()
    if isinstance(value, type) and issubclass(value, Operator) and value is not Operator
}
