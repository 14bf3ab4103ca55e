"""A typical use of each operator that cannot act on `sample_events` with its defaults alone."""

import hearthflow as hf
from hearthflow import operators as op
from typical import numeric, timing

USES = {"online_lights": hf.Pipeline(op.HomeFeatures(), op.OnlineLights())} | numeric.USES | timing.USES
# A fitted network rounds differently in batches, so test_minute_models checks those with a tolerance.
USES |= {name: op.OPERATORS[name](adapt=False) for name in ("prior", "state_lstm", "switch_lstm", "turn_on_lstm")}


def typical(name):
    return USES.get(name) or op.OPERATORS[name]()
