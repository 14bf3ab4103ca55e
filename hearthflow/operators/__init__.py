"""The built-in operators. Listing one in its folder's `__all__` registers it, under its class's name in snake case."""

from pydantic.alias_generators import to_snake

from hearthflow.engine.operator import Operator
from hearthflow.operators.cleaning import *
from hearthflow.operators.features import *
from hearthflow.operators.learners import *
from hearthflow.operators.lights.features import HomeFeatures as HomeFeatures
from hearthflow.operators.lights.online import OnlineLights as OnlineLights
from hearthflow.operators.values import *
from hearthflow.operators.windows import *

OPERATORS: dict[str, type[Operator]] = {
    to_snake(name): value
    for name, value in dict(globals()).items()
    if isinstance(value, type) and issubclass(value, Operator) and value is not Operator
}
