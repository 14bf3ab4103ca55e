"""Recognises a log's format from its first lines."""

from hearthflow.replay.formats import casas, table
from hearthflow.replay.layout import Layout

RECOGNISERS = [table.recognise, casas.recognise]


def recognise(lines: list[str]) -> Layout | None:
    return next(filter(None, (recogniser(lines) for recogniser in RECOGNISERS)), None)
