"""Predicting which light is about to be switched on."""

from hearthflow.engine.times import MINUTE

HORIZON = 2 * MINUTE
TURN_ON = "/turn_on"
