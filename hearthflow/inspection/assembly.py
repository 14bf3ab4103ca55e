"""From a log to its `Inspection`."""

from collections import Counter
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from hearthflow.engine.home import Home
from hearthflow.engine.times import DAY, SECOND
from hearthflow.inspection.corrections import Corrections
from hearthflow.inspection.doubts import doubt_of
from hearthflow.inspection.faults import Faults
from hearthflow.inspection.findings import Gap, Inspection, Light, Sensor, Strays
from hearthflow.inspection.survey import Survey
from hearthflow.inspection.timeline import Timeline
from hearthflow.replay.replay import Progress, Replay
from hearthflow.replay.summary import Summary

if TYPE_CHECKING:
    from hearthflow.replay.replay import Given


def inspect(
    *logs: "Given | list[Given]", progress: Progress = lambda phase, done, total: None, **settings: Any
) -> Inspection:
    """Say what these logs hold. The `settings` are those of `Replay`."""
    history = Replay(*logs, **settings)
    result = history.run(Survey(), keep=False, progress=progress)
    (survey,) = result.operators
    assert isinstance(survey, Survey)
    return findings_of(survey, result.summary, result.home, Corrections(history.home_file).stated_kinds())


def findings_of(survey: Survey, summary: Summary, home: Home, stated: Collection[str] = ()) -> Inspection:
    """What a survey shows once its log has been run. The kinds of the `stated` sensors are not doubted."""
    survey.close()  # The stream of a state folder has no end of its own.
    timeline, sensors, turn_ons = Timeline(survey, home.zone), home.sensors, summary.turn_ons
    faults, iso = Faults(survey, timeline, sensors), timeline.iso
    new, silent = set(faults.new), set(faults.silent)
    events: Counter[int] = Counter()
    for era in survey.eras:
        events.update(dict(era.heard[["code", "events"]].tolist()))

    def per_day(code: int) -> float | None:
        heard = timeline.heard[code]
        start, end = heard.first if code in new else timeline.start, heard.last if code in silent else timeline.end
        recorded = int(timeline.recorded(start, end))
        return heard.events * DAY / recorded if recorded else None

    def describe(code: int) -> Sensor:
        name, kind = sensors.names[code], sensors.kinds[code]
        heard, figures = timeline.heard.get(code), survey.readings.figures(code)
        return Sensor(
            kind=kind,
            room=sensors.rooms[code],
            unit=sensors.units[code],
            events=events[code],
            per_day=per_day(code) if heard else None,
            lowest=figures.lowest if figures.numbers else None,
            highest=figures.highest if figures.numbers else None,
            words=survey.readings.words(code, home.messages),
            unavailable=heard.unavailable / heard.watched if heard and heard.watched else None,
            first=iso(heard.first) if heard else None,
            last=iso(heard.last) if heard else None,
            doubt=None if name in stated else doubt_of(name, kind, figures, turn_ons.get(name, 0)),
        )

    def light(name: str) -> Light:
        code, precedence = sensors.code(name), survey.precedence
        predecessors = precedence.predecessors(code, sensors.names, survey.clock.running)
        return Light(turn_ons[name], precedence.by_machine(code), predecessors)

    described = {sensors.names[code]: describe(code) for code in sorted(events, key=sensors.names.__getitem__)}
    return Inspection(
        summary=summary,
        start=iso(timeline.start) if events else None,
        end=iso(timeline.end) if events else None,
        gaps=[Gap(iso(start), iso(end), (end - start) / SECOND) for start, end in timeline.gaps],
        strays=[
            Strays(iso(era.start), iso(era.end), era.events, sorted(sensors.names[code] for code in era.heard["code"]))
            for era in timeline.strays
        ],
        sensors={name: sensor for name, sensor in described.items() if sensor.kind != "label"},
        labels={name: sensor for name, sensor in described.items() if sensor.kind == "label"},
        lights={name: light(name) for name in turn_ons},
        findings=faults.findings(),
    )
