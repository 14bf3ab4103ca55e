"""How operators are put together. A pipeline is a description: each run works on its own copy."""

from collections.abc import Iterator

from hearthflow.engine.operator import Operator
from hearthflow.errors import SettingError


class _Group:
    def __init__(self, *parts: "Operator | Pipeline | Branch") -> None:
        self.parts = tuple(map(checked, parts))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.parts))})"

    def operators(self) -> Iterator[Operator]:
        for part in self.parts:
            yield from [part] if isinstance(part, Operator) else part.operators()


class Pipeline(_Group):
    """Parts in a row, each fed by the one before. With no parts, it passes events on unchanged."""


class Branch(_Group):
    """Parts side by side. Each gets every event, and their outputs merge in time order.

    Outputs of one instant come in the order of the branches. So those of later branches wait until the
    clock has left that instant.

    >>> from hearthflow.operators import Resample
    >>> from hearthflow.testing import feed
    >>> feed(Branch(Pipeline(), Resample(every="1m", how="max")), [("10:00:30", "co2", 600)])
    [('10:00:30', 'co2', 600.0), ('10:01:00', 'co2', 600.0)]
    """

    def __init__(self, *parts: "Operator | Pipeline | Branch") -> None:
        if not parts:
            raise SettingError("A Branch needs at least one part.")
        super().__init__(*parts)


Part = Operator | Pipeline | Branch


def checked(part: object) -> Part:
    if isinstance(part, type) and issubclass(part, Operator):
        raise SettingError(f"A pipeline takes operators, not classes: write {part.__name__}().")
    if not isinstance(part, Part):
        hint = " Wrap the estimator in hf.LightEstimator or hf.RoomEstimator." * hasattr(part, "fit")
        raise SettingError(f"A pipeline takes operators, pipelines and branches, not {part!r}.{hint}")
    return part
