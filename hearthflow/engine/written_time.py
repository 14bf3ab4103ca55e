"""A time that a user gives as a setting."""

from datetime import datetime
from typing import Annotated

from pydantic import BeforeValidator


def as_time(given: object) -> datetime | None:
    """pydantic would take 20240103 for a count of seconds."""
    try:
        return None if given is None else datetime.fromisoformat(str(given).strip())
    except ValueError:
        raise ValueError(f"{given!r} is not a time; write one like 2024-01-31 or 2024-01-31T18:30") from None


WrittenTime = Annotated[datetime | None, BeforeValidator(as_time)]
