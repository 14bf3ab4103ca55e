"""Predicting which light is about to be switched on."""

from datetime import timedelta
from typing import Annotated

from pydantic import Field

from hearthflow.engine.parameters import PositiveDuration
from hearthflow.engine.sensors import Sensors
from hearthflow.engine.times import MINUTE

Horizon = Annotated[PositiveDuration, Field(ge=timedelta(seconds=2), le=timedelta(hours=6))]

HORIZON = 2 * MINUTE
TURN_ON = "/turn_on"
SUGGEST = "/suggest"
NEXT_STATE = "/next_state"
NEXT_SWITCH = "/next_switch"
NEXT_TURN_ON = "/next_turn_on"
TIME_TO_ON = "/time_to_on"


def result_of(light: int, suffix: str, sensors: Sensors) -> int:
    """The code of one of a light's results, which is in the light's room."""
    return sensors.code(sensors.names[light] + suffix, "result", sensors.rooms[light])
