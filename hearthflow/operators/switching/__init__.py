"""Deciding when to switch a light. Only the live service carries a decision out."""

COMMAND, WITHHELD = "/command", "/withheld"
PAUSE = "hearthflow/pause"
