"""A typical use of each operator that cannot act on `sample_events` with its defaults alone."""

import hearthflow as hf
from hearthflow import operators as op
from typical import numeric, timing

USES = {"online_lights": hf.Pipeline(op.HomeFeatures(), op.OnlineLights())} | numeric.USES | timing.USES


def typical(name):
    return USES.get(name) or op.OPERATORS[name]()
