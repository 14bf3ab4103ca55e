"""The built-in operators. Listing one in its folder's `__all__` registers it, under its class's name in snake case.

A folder is loaded when it is first needed, so that a short run does not wait for the whole library.
"""

import importlib
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from pydantic.alias_generators import to_pascal, to_snake

from hearthflow.engine.operator import Operator
from hearthflow.operators.selection import Selective as Selective

if TYPE_CHECKING:
    from hearthflow.operators.cleaning import *
    from hearthflow.operators.features import *
    from hearthflow.operators.learners import *
    from hearthflow.operators.lights.default import Lights as Lights
    from hearthflow.operators.lights.export import LightExamples as LightExamples
    from hearthflow.operators.lights.features import HomeFeatures as HomeFeatures
    from hearthflow.operators.lights.next_minute import *
    from hearthflow.operators.lights.online import OnlineLights as OnlineLights
    from hearthflow.operators.lights.single import *
    from hearthflow.operators.lights.time_to_on import TimeToOn as TimeToOn
    from hearthflow.operators.occupancy.default import Occupancy as Occupancy
    from hearthflow.operators.occupancy.papers.clock import RoomClock as RoomClock
    from hearthflow.operators.occupancy.papers.rate import HourlyRate as HourlyRate
    from hearthflow.operators.occupancy.papers.residential import Residential as Residential
    from hearthflow.operators.occupancy.papers.sound import AirAndSound as AirAndSound
    from hearthflow.operators.occupancy.papers.translution import Translution as Translution
    from hearthflow.operators.occupancy.papers.translution import WindowBaseline as WindowBaseline
    from hearthflow.operators.switching.decision import Switching as Switching
    from hearthflow.operators.values import *
    from hearthflow.operators.windows import *

_FOLDERS = ("cleaning", "windows", "values", "features", "learners")  # They are searched in this order.
_OTHERS = {"HomeFeatures": "lights.features", "OnlineLights": "lights.online", "Lights": "lights.default"}
_OTHERS |= {"LightExamples": "lights.export", "Switching": "switching.decision"}
_OTHERS |= dict.fromkeys(["Apriori", "Counts", "EventLstm", "Forest"], "lights.single")
_OTHERS |= dict.fromkeys(["Prior", "StateLstm", "SwitchLstm", "TurnOnLstm"], "lights.next_minute")
_OTHERS |= {"TimeToOn": "lights.time_to_on", "Occupancy": "occupancy.default"}
_OTHERS |= {"RoomClock": "occupancy.papers.clock", "Residential": "occupancy.papers.residential"}
_OTHERS |= {"HourlyRate": "occupancy.papers.rate", "AirAndSound": "occupancy.papers.sound"}
_OTHERS |= dict.fromkeys(["Translution", "WindowBaseline"], "occupancy.papers.translution")


def _classes() -> Iterator[tuple[str, str]]:
    """Each operator's class name and module."""
    yield from _OTHERS.items()
    for folder in _FOLDERS:
        yield from ((name, folder) for name in importlib.import_module(f"{__name__}.{folder}").__all__)


def _find(wanted: str) -> type[Operator] | None:
    module = next((module for name, module in _classes() if name == wanted), None)
    return None if module is None else getattr(importlib.import_module(f"{__name__}.{module}"), wanted)


class _Operators(Mapping[str, type[Operator]]):
    def __getitem__(self, name: str) -> type[Operator]:
        if to_snake(name) != name or (found := _find(to_pascal(name))) is None:
            raise KeyError(name)
        return found

    def __iter__(self) -> Iterator[str]:
        return (to_snake(name) for name, _ in _classes())

    def __len__(self) -> int:
        return sum(1 for _ in self)


OPERATORS: Mapping[str, type[Operator]] = _Operators()

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return __dir__()
        if not name[:1].isupper() or (found := _find(name)) is None:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = found
        return found

    def __dir__() -> list[str]:
        return ["OPERATORS", "Selective", *(name for name, _ in _classes())]
