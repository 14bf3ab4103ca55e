"""Merges the feeds by time, gives each reading its place on the one clock, and says how far that clock may go."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

from hearthflow.decoders.readings import UndecodableError
from hearthflow.engine.batch import Origin
from hearthflow.engine.messages import meaning
from hearthflow.engine.times import BEFORE_ALL, HOUR, MINUTE, SECOND
from hearthflow.live import wall
from hearthflow.live.folder import log
from hearthflow.live.inlets import Delivery, QueueInlet
from hearthflow.live.naming import Naming
from hearthflow.live.overlap import Overlap
from hearthflow.live.stamps import LEAP, UNSET, LocalClock, is_absurd
from hearthflow.live.state import State
from hearthflow.replay.archive.segments import Entry, Facts, Record

_ROUND = 8192
_ANY_ZONE = 15 * HOUR  # No local clock is further from UTC.
_IN_FLIGHT = SECOND // 4  # Heartbeats lag by this, so that they do not overtake an event on its way.


@dataclass
class Round:
    """What is archived and run in one piece. It `is_live` after `history_ends`, if no more is to come."""

    is_live: bool = False
    entries: list[Entry] = field(default_factory=list)
    facts: Facts = field(default_factory=dict)
    acknowledgements: list[Callable[[], None]] = field(default_factory=list)
    clock: int = BEFORE_ALL
    history_ends: int = BEFORE_ALL
    is_full: bool = False

    @property
    def record(self) -> Record:
        return Record(self.clock, self.entries, self.facts)


class Intake:
    """`own` is the inlet for what sinks send back. `restamped` counts late and absurd stamps."""

    def __init__(
        self, state: State, inlets: Sequence[QueueInlet], own: QueueInlet, tz: str | None, labels: Collection[str]
    ) -> None:
        self.restamped = self.set_aside = self.duplicates = 0
        self._state, self._inlets, self._own, ledger = state, inlets, own, state.ledger
        self._naming, self._local_clock = Naming(ledger, labels), LocalClock(state, tz)
        self._heard: dict[str, int] = {}  # This round's additions to the ledger's.
        self._overlaps = {inlet.name: Overlap(ledger) for inlet in inlets if inlet.name not in ledger.joined}
        for inlet in inlets:
            inlet.reached = ledger.reached.get(inlet.name, BEFORE_ALL)
        self._history_ends = ledger.last_event + 1  # Some answers come a microsecond after their event.
        arrived = None if ledger.lag is None else ledger.last_event + ledger.lag * SECOND
        self._wall = wall.Wall(arrived or BEFORE_ALL)
        # Heartbeats count from here: an event time, and the wall's. Only a home in real time lived on while stopped.
        self._anchor: tuple[int, int | None] = max(ledger.clock, self._before_lateness(ledger.last_event)), None
        offset = wall.machine_offset() if ledger.as_written else 0
        if arrived is not None and abs(arrived + offset - ledger.last_event) < MINUTE:
            self._anchor = self._before_lateness(ledger.last_event), arrived

    @property
    def is_in_real_time(self) -> bool:
        return abs(self._state.clock - wall.system_time()) < _ANY_ZONE

    def round(self, *, is_last: bool = False) -> Round:
        """The last takes all that is queued, and lets nothing wait for a stamp that might still overtake it."""
        now, ticks, self._heard = self._wall.now(), wall.ticks(), {}
        # Looked at before the queues, as a feed may deliver history and catch up meanwhile.
        awaited = [inlet for inlet in self._inlets if inlet.is_awaited(ticks)]
        beats = any(inlet.is_live and not inlet.has_ended for inlet in self._inlets)
        taken = Round()
        while behind := [inlet for inlet in self._inlets if inlet.queue or (inlet in awaited and not is_last)]:
            inlet = min(behind, key=lambda inlet: (inlet.reached, not inlet.queue))
            taken.is_full = len(taken.entries) + len(taken.acknowledgements) >= _ROUND
            if not is_last and (taken.is_full or not inlet.queue or self._awaits_next_stamp(inlet, ticks)):
                break
            self._admit(inlet, inlet.take(), taken)
        if holding := [*behind, *awaited]:
            taken.clock = min(inlet.reached - inlet.lateness for inlet in holding)
        elif is_last:
            have_ended = all(inlet.has_ended for inlet in self._inlets)
            taken.clock = max(self._anchor[0], *(inlet.reached + have_ended for inlet in self._inlets))
        else:
            taken.clock = self._heartbeat(now) if beats else self._anchor[0]
        taken.clock = max(taken.clock if taken.clock > UNSET else BEFORE_ALL, self._state.clock)
        while self._own.queue and (taken.clock > BEFORE_ALL or (beats and not holding)):
            self._own.reached = taken.clock
            self._admit(self._own, self._own.take(), taken)
            taken.clock = max(taken.clock, self._own.reached + (not holding))
        open_ones = [inlet for inlet in self._inlets if not inlet.has_ended] or self._inlets
        taken.is_live, taken.history_ends = all(inlet.is_live for inlet in open_ones), self._history_ends
        return taken

    def _heartbeat(self, now: int) -> int:
        time, since = self._anchor
        if time < UNSET:
            return BEFORE_ALL
        self._anchor = time, since = time, now if since is None else since
        return time + max(now - since - _IN_FLIGHT, 0)

    def _before_lateness(self, time: int) -> int:
        return time - max(inlet.lateness for inlet in self._inlets)

    def _awaits_next_stamp(self, inlet: QueueInlet, ticks: int) -> bool:
        """Whether the queue ends in a leap ahead, which only the next stamp can show to be true or false."""
        delivery = inlet.queue[0]
        if (
            len(inlet.queue) > 1
            or not delivery.readings
            or inlet.has_ended
            or ticks > delivery.arrived + inlet.lateness
        ):
            return False
        last = delivery.readings[-1].time
        if last is None:
            return False
        before = (own.time for own in reversed(delivery.readings) if own.time and UNSET <= own.time != last)
        return last > max(next(before, inlet.reached), inlet.reached, self._state.clock) + LEAP

    def _admit(self, inlet: QueueInlet, delivery: Delivery, taken: Round) -> None:
        if delivery.rename:
            self._naming.rename(*delivery.rename, taken.facts)
        if delivery.readings:
            self._local_clock.settle(inlet, delivery, next(filter(None, (own.zone_name for own in self._inlets)), None))
            self._place(inlet, delivery, taken)
            if not delivery.is_live:
                self._history_ends = max(self._history_ends, inlet.reached + 1, self._state.clock + 1)
        if delivery.position is not None:
            taken.facts.setdefault("positions", {})[inlet.name] = delivery.position
        if delivery.acknowledge:
            taken.acknowledgements.append(delivery.acknowledge)

    def _place(self, inlet: QueueInlet, delivery: Delivery, taken: Round) -> None:
        ledger, clock, facts, before = self._state.ledger, self._state.clock, taken.facts, inlet.reached
        arrival = self._wall.at(delivery.arrived)
        latest = max(arrival, wall.system_time()) + (_ANY_ZONE if ledger.as_written else MINUTE)
        is_own = inlet is self._own and inlet.reached > BEFORE_ALL
        times = (
            [inlet.reached] * len(delivery.readings) if is_own else self._local_clock.times(inlet, delivery, arrival)
        )
        for row, (reading, stamp) in enumerate(zip(delivery.readings, times, strict=True)):
            try:
                sender, message = self._naming.read(reading.sender, reading.message, facts)
            except UndecodableError as error:
                inlet.reject(f"{reading.sender.name} {reading.message}", str(error))
                continue
            origin, reached = int(reading.origin), max(inlet.reached, clock)
            if reading.time is None:
                time = stamp = max(stamp, reached)
            elif self._is_known(inlet, delivery, stamp, sender.name, message, facts):
                continue
            elif not UNSET <= stamp <= min(reached + LEAP, latest) and is_absurd(
                stamp, reached, latest, _following(times, row, inlet)
            ):
                time = (
                    reached if reached > BEFORE_ALL else next((own for own in times if UNSET < own < latest), arrival)
                )
                self._count_restamped(inlet, sender.name, "an absurd")
            elif stamp < max(clock, inlet.reached - inlet.lateness):
                time = reached
                if stamp < time - SECOND:
                    self._count_restamped(inlet, sender.name, "a late")
                if stamp < self._heard.get(sender.name, ledger.heard.get(sender.name, BEFORE_ALL)):
                    self.set_aside += 1
                    facts.setdefault("aside", []).append([stamp, sender.name, message])
                    continue
                if not delivery.is_live and stamp < time - LEAP:  # A gap's history, in one instant, is no activity.
                    origin = int(Origin.SNAPSHOT)
            else:
                time = stamp
            if time == stamp:
                inlet.reached = max(inlet.reached, time)
            else:
                facts.setdefault("stamps", []).append([len(taken.entries), stamp])
            heard = self._heard.get(sender.name) or ledger.heard.get(sender.name, BEFORE_ALL)
            self._heard[sender.name] = max(heard, min(time, stamp))
            if ledger.expected.get(sender.name) and self._was_expected(sender.name, message, time, origin, facts):
                origin = int(Origin.HEARTHFLOW)
            taken.entries.append(Entry(time, sender, message, origin))
        if taken.entries and inlet.reached == BEFORE_ALL == clock:  # Nothing but absurd stamps so far.
            inlet.reached = taken.entries[-1].time
        if inlet.reached > before:
            self._move_anchor(inlet, delivery, arrival, facts)

    def _move_anchor(self, inlet: QueueInlet, delivery: Delivery, arrival: int, facts: Facts) -> None:
        is_stamped = delivery.readings[-1].time is not None
        if is_stamped:
            facts.setdefault("reached", {})[inlet.name] = inlet.reached
        # An instant is over at once if nothing can overtake it, and what waits for its end need wait no longer.
        time = inlet.reached - inlet.lateness if is_stamped and inlet.lateness else inlet.reached + 1
        if time >= self._anchor[0]:
            # A hub's recent history shows how much time has passed since. A file may be written at any pace.
            is_recent = not (delivery.is_live or inlet.lateness) and 0 <= arrival - inlet.reached < _ANY_ZONE
            arrival = inlet.reached if is_recent else arrival
            self._anchor = time, arrival if delivery.is_live or is_recent else None
            lag, known = round((arrival - inlet.reached) / SECOND), self._state.ledger.lag
            if known is None or abs(lag - known) > 1:
                facts["lag"] = lag

    def _is_known(
        self, inlet: QueueInlet, delivery: Delivery, stamp: int, sensor: str, message: float | str, facts: Facts
    ) -> bool:
        """A new feed's history may begin with what a replay or another feed has brought."""
        overlap = self._overlaps.get(inlet.name)
        if overlap is None:
            return False
        if (not delivery.is_live or stamp == overlap.end) and overlap.covers(stamp, sensor, message):
            self.duplicates += 1
            return True
        if stamp > overlap.end:
            del self._overlaps[inlet.name]
            if delivery.position is not None:
                facts["joined"] = [*facts.get("joined", self._state.ledger.joined), inlet.name]
        return False

    def _was_expected(self, light: str, message: float | str, time: int, origin: int, facts: Facts) -> bool:
        on, until = facts.get("expected", {}).get(light, self._state.ledger.expected[light]) or (None, BEFORE_ALL)
        value = meaning(message)[1] if isinstance(message, str) else message
        matches = time <= until and value == value and (value > 0) == on and origin != Origin.SNAPSHOT
        if matches or time > until:
            facts.setdefault("expected", {})[light] = None
        return bool(matches)

    def _count_restamped(self, inlet: QueueInlet, sensor: str, sort: str) -> None:
        self.restamped += 1
        if str(self.restamped).rstrip("0") == "1":
            log.warning(f"{sensor!r} in {inlet.name} has {sort} stamp, which is not used ({self.restamped:,} so far).")


def _following(times: list[int], row: int, inlet: QueueInlet) -> Iterator[int | None]:
    queued = inlet.queue[0].readings if inlet.queue else ()
    return chain(map(times.__getitem__, range(row + 1, len(times))), (own.time for own in queued))
