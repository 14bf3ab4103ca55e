"""Predicting which light is about to be switched on."""

from hearthflow.engine.times import MINUTE

HORIZON = 2 * MINUTE
TURN_ON = "/turn_on"
SUGGEST = "/suggest"
NEXT_STATE = "/next_state"
NEXT_SWITCH = "/next_switch"
NEXT_TURN_ON = "/next_turn_on"
TIME_TO_ON = "/time_to_on"
