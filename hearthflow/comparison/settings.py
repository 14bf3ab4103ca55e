"""What a user can say about how models are compared."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import Field

from hearthflow.engine.parameters import ONE_OR_MANY, validated
from hearthflow.engine.times import micros
from hearthflow.errors import SettingError
from hearthflow.evaluation.rules import LEAD
from hearthflow.operators.lights import HORIZON

Task = Literal["lights", "occupancy"]
Labels = Literal["withheld", "flowing", "none"]
Analysis = Literal["subsets", "placements", "sound", "correlations", "stays", "cost"]
_Duration = Annotated[timedelta, Field(ge=timedelta(0), le=timedelta(days=36_500))]


class Settings:
    task: Task | None = None
    seed: Annotated[int, Field(ge=0)] = 0
    horizon: _Duration = timedelta(microseconds=HORIZON)
    tolerance: _Duration = timedelta(minutes=15)
    labels: Labels = "withheld"
    leave_one_room_out: bool = False
    single_fit: bool = False
    analyses: Annotated[tuple[Analysis, ...], ONE_OR_MANY] = ()

    def __init__(self, **given: Any) -> None:
        vars(self).update(validated(Settings, given, "evaluate"))
        if micros(self.horizon) <= LEAD:
            raise SettingError("The horizon must be over a second: a turn-on within one leaves no time to act.")
