"""What every decoder produces."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic_core import from_json

MAX_JSON_DEPTH = 32
_TOO_DEEP = f"the JSON is nested more than {MAX_JSON_DEPTH} deep, which is the limit"


class Sender(NamedTuple):
    """What a message says of its sensor. `place`, `device` and `aspect` tell sensors of one name apart."""

    name: str
    type: str = ""
    room: str | None = None
    unit: str | None = None
    place: str = ""
    device: str = ""
    aspect: str = ""
    allows_text: bool = True  # Otherwise a word that is no known state is damage.


class UndecodableError(ValueError):
    """One message is bad. The text is the cause."""


@dataclass
class Readings:
    """Parallel lists that decoders add to. A message is a number, a word, a truth value, or None."""

    senders: list[Sender] = field(default_factory=list)
    messages: list[Any] = field(default_factory=list)
    renames: list[tuple[str, str]] = field(default_factory=list)

    def add(self, sender: Sender, message: Any) -> None:
        self.senders.append(sender)
        self.messages.append(message)


def parse_json(text: str | bytes) -> Any:
    try:
        return from_json(text)
    except ValueError as error:
        cause = str(error).partition(" at line")[0]
        raise UndecodableError(_TOO_DEEP if "recursion" in cause else f"not valid JSON: {cause}") from None


def flattened(fields: dict[str, Any], depth: int = 1) -> dict[str, Any]:
    """Nested objects as keys with slashes.

    >>> flattened({"AM2301": {"Temperature": 20.4}, "TempUnit": "C"})
    {'AM2301/Temperature': 20.4, 'TempUnit': 'C'}
    """
    if depth > MAX_JSON_DEPTH:
        raise UndecodableError(_TOO_DEEP)
    if dict not in map(type, fields.values()):
        return fields
    flat = {}
    for key, value in fields.items():
        if type(value) is dict:
            for inner, own in flattened(value, depth + 1).items():
                flat[f"{key}/{inner}"] = own
        else:
            flat[key] = value
    return flat
