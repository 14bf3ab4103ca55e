"""The parameters that say how far back a rolling operator looks."""

from datetime import timedelta
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import BeforeValidator, Field

from hearthflow.engine.parameters import PositiveDuration
from hearthflow.engine.times import NEVER, micros
from hearthflow.errors import SettingError
from hearthflow.operators.shared.transform import Transform


def _with_unit(given: Any) -> Any:
    # Elsewhere a number is seconds, and in pandas it is readings. Either guess would be silently wrong for someone.
    if isinstance(given, int | float):
        raise ValueError(
            f'{given} has no unit; write window="{given}s" for a duration, or readings={given} for a count'
        )
    return given


Span = Annotated[PositiveDuration, BeforeValidator(_with_unit)]
Count = Annotated[int, Field(gt=0, le=10**9, strict=True)]


class Extent(NamedTuple):
    """A window holds the latest `readings` that are less than `micros` old."""

    micros: int = NEVER
    readings: int = NEVER


WHOLE_PAST = Extent()


class Rolling(Transform):
    """A transform that looks back over a `window` of time or a number of `readings`; with both, the shorter."""

    DEFAULT_EXTENT: ClassVar[Extent] = Extent(micros(timedelta(minutes=10)))

    window: Span | None = None
    readings: Count | None = None

    @property
    def extent(self) -> Extent:
        if self.window is None and self.readings is None:
            return self.DEFAULT_EXTENT
        return Extent(micros(self.window) if self.window else NEVER, self.readings or NEVER)

    def require_readings(self, least: int, reason: str) -> None:
        if self.extent.readings < least:
            raise SettingError(f"readings must be at least {least} {reason}, not {self.extent.readings}.")
