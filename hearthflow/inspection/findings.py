"""What `inspect` finds, as plain data. Times are ISO 8601 on the home's clock."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from hearthflow.replay.summary import Summary

Problem = Literal["stuck", "silent", "new", "renamed", "unit", "unavailable"]


@dataclass(frozen=True)
class Gap:
    start: str
    end: str
    seconds: float


@dataclass(frozen=True)
class Strays:
    """Events whose stamps are far from all the rest."""

    start: str
    end: str
    events: int
    sensors: list[str]


@dataclass(frozen=True)
class Doubt:
    """Why a guessed kind may be wrong, and the kind that it would most likely be."""

    reason: str
    kind: str


@dataclass(frozen=True)
class Sensor:
    """`lowest` and `highest` are of its numbers, and `unavailable` is a share of the time since its first message."""

    kind: str
    room: str | None
    unit: str | None
    events: int
    per_day: float | None
    lowest: float | None
    highest: float | None
    words: dict[str, int]
    unavailable: float | None
    first: str | None
    last: str | None
    doubt: Doubt | None


@dataclass(frozen=True)
class Finding:
    """`text` continues a sentence that starts with the sensor's name. `was` is a renamed sensor's old name."""

    problem: Problem
    sensor: str
    start: str
    end: str | None
    text: str
    was: str | None = None


@dataclass(frozen=True)
class Predecessor:
    """It acted before this `share` of a light's turn-ons, which is `lift` times as often as before any moment."""

    sensor: str
    share: float
    lift: float
    lead_seconds: float


@dataclass(frozen=True)
class Light:
    """`predecessors` is None in a home with too many lights and sensors to pair them all."""

    turn_ons: int
    by_automation: int
    predecessors: list[Predecessor] | None


@dataclass(frozen=True, repr=False)
class Inspection:
    """What a log holds. `start` and `end` leave out the `strays`, which the summary's span includes."""

    summary: Summary
    start: str | None
    end: str | None
    gaps: list[Gap]
    strays: list[Strays]
    sensors: dict[str, Sensor]
    labels: dict[str, Sensor]
    lights: dict[str, Light]
    findings: list[Finding]

    def to_dict(self) -> dict[str, Any]:
        """All of it, with the summary's keys at the top level."""
        own = asdict(self)
        del own["summary"]
        summary = self.summary.to_dict()
        return {key: value for key, value in summary.items() if key not in ("events_out", "mean_ap")} | own

    def __repr__(self) -> str:
        events, sensors, findings = self.summary.events_in, len(self.sensors), len(self.findings)
        return f"Inspection({events:,} events, {sensors:,} sensors, {findings:,} findings)"
