"""The lines that could not be read, and why."""

from dataclasses import dataclass, field

SHOWN = 100
_SHOWN_CHARACTERS = 160


@dataclass(frozen=True)
class Rejected:
    file: str
    line: int
    cause: str
    text: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}: {self.text!r}"


@dataclass
class Rejects:
    """Counts every rejected line, and keeps the first ones."""

    count: int = 0
    first: list[Rejected] = field(default_factory=list)

    @property
    def room(self) -> int:
        return SHOWN - len(self.first)

    def keep(self, file: str, line: int, cause: str, text: str) -> None:
        self.first.append(Rejected(file, line, cause[: 2 * _SHOWN_CHARACTERS], text[:_SHOWN_CHARACTERS]))
