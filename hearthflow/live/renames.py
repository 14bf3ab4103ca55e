"""Translates between the names that feeds use now and those that the stream keeps, by the ledger's `renames`."""

from collections.abc import Mapping


def is_under(name: str, device: str) -> bool:
    return name == device or name.startswith(f"{device}/")


def translated(name: str, names: Mapping[str, str]) -> str:
    """By its own entry, or else by its device's.

    >>> translated("porch/state", {"porch": "bulb_3"})
    'bulb_3/state'
    """
    found = max((own for own in names if is_under(name, own)), key=len, default=None)
    return name if found is None else names[found] + name.removeprefix(found)


def name_now(first: str, renames: Mapping[str, str]) -> str | None:
    """None if another sensor was renamed to its name."""
    now = translated(first, {own: new for new, own in renames.items()})
    return now if translated(now, renames) == first else None
