"""Deciding when to switch a light. Only the live service carries a decision out."""

COMMAND, WITHHELD = "/command", "/withheld"
PAUSE = "hearthflow/pause"


def room_key(name: str | None) -> str:
    """Rooms that differ only in spelling, such as LivingRoom and living_room, are one."""
    return "".join(filter(str.isalnum, (name or "").lower())) or name or ""
