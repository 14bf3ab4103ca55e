"""Judges each sensor by its own habits: is it stuck, silent, new, or another under a new name?"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hearthflow.arrays import Array
from hearthflow.engine.kinds import MEASURES
from hearthflow.engine.sensors import Sensors
from hearthflow.engine.times import DAY, HOUR, SECOND, WEEK
from hearthflow.inspection.findings import Finding, Problem
from hearthflow.inspection.pauses import HABIT
from hearthflow.inspection.spells import Spells
from hearthflow.inspection.survey import Survey
from hearthflow.inspection.timeline import Timeline
from hearthflow.inspection.unit_steps import unit_step
from hearthflow.inspection.wording import duration, minute, percent, reading

_ENOUGH_SPELLS = 10
_LOWEST_RANK = 12  # Well within the spells that are kept, as some of those owe their length to a gap.
_FAR_LONGER = 10
# Lamps are left on, windows open and batteries full for any length of time, with no fault.
_SHORTEST_STUCK = {"motion": 2 * HOUR, "binary": 2 * HOUR, "door": DAY} | {
    kind: 6 * HOUR for kind in MEASURES if kind != "battery"
}
_RESTS_AT_ZERO = ("illuminance", "power", "sound", "number")
_SHORTEST_SILENCE, _BEYOND_LONGEST = 6 * HOUR, 1.5
_SHORTEST_LIFE = 12 * HOUR  # A few messages on one evening show no rhythm.
_RENAME_SLACK, _RENAME_SILENCES = HOUR, 2
_MOSTLY = 0.5


class _Habit(NamedTuple):
    """A sensor's longest spells in order, with their lengths less the log's gaps, and a length that is normal."""

    spells: Array
    lengths: Array
    usual: int
    is_known: bool


class Faults:
    """`silent` and `new` hold codes. Labels are never judged."""

    def __init__(self, survey: Survey, timeline: Timeline, sensors: Sensors) -> None:
        self._survey, self._timeline, self._heard = survey, timeline, timeline.heard
        self._names, self._kinds, self._iso = sensors.names, sensors.kinds, timeline.iso
        self._judged = sorted(
            (code for code in self._heard if self._kinds[code] != "label"), key=self._names.__getitem__
        )
        self._silences = {code: self._habit(survey.silences, code) for code in self._judged}
        self.silent = [code for code in self._judged if self._is_absent(code, self._heard[code].last, timeline.end)]
        self.new = [code for code in self._judged if self._is_absent(code, timeline.start, self._heard[code].first)]

    def findings(self) -> list[Finding]:
        checks = (self._stuck, self._changed_unit, self._unavailable)
        return [
            *(finding for check in checks for code in self._judged if (finding := check(code))),
            *map(self._silent, self.silent),
            *map(self._new, self.new),
            *self._renames(),
        ]

    def _habit(self, all_spells: Spells, code: int) -> _Habit:
        timeline, heard, spells = self._timeline, self._heard[code], all_spells.longest(code)
        spells = spells[(spells["start"] >= timeline.start) & (spells["end"] <= timeline.end)]
        lengths = timeline.recorded(spells["start"], spells["end"])
        order, count = np.argsort(-lengths, kind="stable"), all_spells.count(code)
        # What comes about once a week is normal. A rarely used sensor has too few spells to go that far down.
        weeks = int(timeline.recorded(heard.first, heard.last)) // WEEK
        rank = min(max(HABIT, min(weeks, count // _ENOUGH_SPELLS, _LOWEST_RANK)), len(spells))
        return _Habit(
            spells[order], lengths[order], int(lengths[order[rank - 1]]) if rank else 0, count >= _ENOUGH_SPELLS
        )

    def _is_absent(self, code: int, start: int, end: int) -> bool:
        habit, heard, absence = self._silences[code], self._heard[code], int(self._timeline.recorded(start, end))
        longest = int(habit.lengths.max(initial=0))
        # What only people trigger may well rest for a day.
        if absence <= (_SHORTEST_SILENCE if self._kinds[code] in MEASURES else DAY):
            return False
        if habit.is_known:  # The second limit keeps one earlier dropout from excusing every later one.
            return absence > min(_BEYOND_LONGEST * longest, _FAR_LONGER * habit.usual)
        return heard.last - heard.first >= _SHORTEST_LIFE and absence > _FAR_LONGER * longest

    def _stuck(self, code: int) -> Finding | None:
        kind = self._kinds[code]
        if kind not in _SHORTEST_STUCK or not (habit := self._habit(self._survey.holds, code)).is_known:
            return None
        stuck = habit.lengths >= max(_SHORTEST_STUCK[kind], _FAR_LONGER * habit.usual)
        if kind in _RESTS_AT_ZERO:
            stuck &= habit.spells["value"] != 0
        if kind in MEASURES and code in self.silent:  # Its last reading only seems to go on.
            stuck &= habit.spells["start"] < self._heard[code].last
        if not stuck.any():
            return None
        (start, end, _, value), length = habit.spells[stuck][0].tolist(), habit.lengths[stuck][0]
        state = f"at {reading(value)}" if kind in MEASURES else "open" if kind == "door" else "on"
        text = f"stayed {state} for {_length(length)} from {minute(self._iso(start))}; "
        text += f"a long spell is normally {_length(habit.usual)}."
        silences = self._silences[code]
        within = (silences.spells["start"] >= start) & (silences.spells["end"] <= end)
        if kind in MEASURES and silences.lengths[within].sum() > _MOSTLY * length:
            text += " It hardly sent then, and may have been offline."
        if stuck.sum() > 1:
            text += f" There are {stuck.sum()} such spells."
        return self._finding("stuck", code, start, end, text)

    def _changed_unit(self, code: int) -> Finding | None:
        step = unit_step(self._survey.levels, code, self._kinds[code])
        if step is None:
            return None
        back = "" if step.end is None else f", and back at {minute(self._iso(step.end))}"
        text = (
            f"went from about {step.before:.3g} to about {step.after:.3g} at {minute(self._iso(step.start))}{back}. "
            f"Its unit may have changed {step.change}."
        )
        return self._finding("unit", code, step.start, step.end, text)

    def _unavailable(self, code: int) -> Finding | None:
        heard = self._heard[code]
        if heard.unavailable <= _MOSTLY * heard.watched:
            return None
        text = f"was unavailable {percent(heard.unavailable / heard.watched)} of the time."
        return self._finding("unavailable", code, heard.first, None, text)

    def _silent(self, code: int) -> Finding:
        last, end = self._heard[code].last, self._timeline.end
        text = (
            f"has sent nothing since {minute(self._iso(last))}, {_length(end - last)} before the log ends; "
            f"a long silence is normally {_length(self._silences[code].usual)}."
        )
        return self._finding("silent", code, last, None, text)

    def _new(self, code: int) -> Finding:
        first = self._heard[code].first
        text = f"first appears at {minute(self._iso(first))}, {_length(first - self._timeline.start)} into the log."
        return self._finding("new", code, first, None, text)

    def _renames(self) -> Iterator[Finding]:
        """Each sensor is in one pair at most. When many are renamed at once, the words that names share decide."""
        words = {code: set(re.findall(r"[^\W_]+", self._names[code].lower())) for code in (*self.silent, *self.new)}
        firsts, pairs = np.array([self._heard[code].first for code in self.new], np.int64), []
        for old in self.silent:
            waits = self._timeline.recorded(self._heard[old].last, firsts)
            in_time = (waits >= -_RENAME_SLACK) & (
                waits <= _RENAME_SLACK + _RENAME_SILENCES * self._silences[old].usual
            )
            pairs += [
                (-len(words[old] & words[new]), abs(wait), self._names[old], self._names[new], old, new)
                for new, wait in zip(np.array(self.new)[in_time].tolist(), waits[in_time].tolist(), strict=True)
                if self._kinds[new] == self._kinds[old]
                and not self._names[new].startswith(f"{self._names[old]} [")
                and self._heard[old].first < self._heard[new].first
            ]
        olds, news = set(), set()
        for *_, old, new in sorted(pairs):
            if old not in olds and new not in news:
                olds.add(old)
                news.add(new)
                text = f"starts as {self._names[old]!r} stops, and may be the same device."
                yield Finding(
                    "renamed", self._names[new], self._iso(self._heard[new].first), None, text, self._names[old]
                )

    def _finding(self, problem: Problem, code: int, start: int, end: int | None, text: str) -> Finding:
        return Finding(problem, self._names[code], self._iso(start), None if end is None else self._iso(end), text)


def _length(micros: int) -> str:
    return duration(micros / SECOND)
