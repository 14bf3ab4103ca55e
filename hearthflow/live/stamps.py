"""Which stamps to believe, and how to bring a feed's times onto the stream's clock."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from hearthflow.engine.times import BEFORE_ALL, DAY, MINUTE
from hearthflow.engine.zone import Zone, local_to_utc
from hearthflow.errors import SettingError
from hearthflow.live.folder import log
from hearthflow.live.inlets import Delivery, QueueInlet
from hearthflow.live.state import State
from hearthflow.live.wall import machine_zone

LEAP = 10 * MINUTE
UNSET = 365 * DAY  # A device that has not yet been told the time counts from 1970.
_LOOK_AHEAD = 2000


def is_absurd(stamp: int, reached: int, latest: int, following: Iterable[int | None]) -> bool:
    """`reached` is where the stream stands, and `latest` what the wall clock allows.

    A leap ahead is a gap in the log, unless the next stamp returns from it.
    """
    if stamp < UNSET or BEFORE_ALL < reached <= latest < stamp:
        return True
    if stamp <= reached + LEAP:
        return False
    after = next_stamp(stamp, following)
    if after is None:
        return stamp > latest
    return reached - LEAP <= after < stamp - LEAP and (reached > BEFORE_ALL or stamp > latest)


def next_stamp(stamp: int, following: Iterable[int | None]) -> int | None:
    """One line may hold many readings."""
    return next((own for own in islice(following, _LOOK_AHEAD) if own and UNSET <= own != stamp), None)


class LocalClock:
    """The first reading settles the home's local clock, unless `tz` or the state folder has."""

    def __init__(self, state: State, tz: str | None) -> None:
        self._state, self._tz = state, tz
        self._warned: set[str] = set()

    def settle(self, inlet: QueueInlet, delivery: Delivery, told: str | None) -> None:
        """`told` is the zone that some feed has named."""
        ledger = self._state.ledger
        if ledger.as_written is None:
            if told is None and delivery.as_written:
                self._state.note({"as_written": True})
            elif told is None and delivery.offsets:
                self._state.note({"as_written": False})
            else:
                zone = Zone(told or machine_zone()).name
                if told is None:
                    log.info(f"The home is taken to be in this machine's time zone, {zone}. Give --tz if it is not.")
                self._state.note({"zone": zone, "as_written": False})
        if ledger.zone is None and not ledger.as_written:
            for start, offset in delivery.offsets:
                if not ledger.offsets or (offset != ledger.offsets[-1][1] and start > ledger.offsets[-1][0]):
                    self._state.note({"offsets": [*ledger.offsets, [start, offset]]})
        if inlet.zone_name not in (None, ledger.zone) and not (self._tz or ledger.as_written):
            mismatch = f"{inlet.name} is in {inlet.zone_name}, but the state is not. Give --tz {inlet.zone_name}."
            # A History export is in UTC. Every time of day would be wrong, and only a new start can mend that.
            if ledger.zone is None and ledger.last_event > BEFORE_ALL and inlet.zone_name != "UTC":
                raise SettingError(mismatch)
            self._warn(mismatch)

    def times(self, inlet: QueueInlet, delivery: Delivery, arrival: int) -> list[int]:
        """Each reading's stamp, or else its arrival."""
        times = [arrival if own.time is None else int(own.time) for own in delivery.readings]
        if not times or delivery.as_written == bool(self._state.ledger.as_written):
            return times
        if delivery.as_written:
            zone = self._state.home.zone
            return [int(local_to_utc(zone.starts, zone.offsets, time, BEFORE_ALL, False)) for time in times]
        name = self._tz or inlet.zone_name or machine_zone()
        self._warn(
            f"The state's times are local and have no zone, so those of {inlet.name} are written as in {name}. "
            "To follow clock changes exactly, replay the state folder into a new one with --tz."
        )
        return (times + Zone(name).offsets_at(np.array(times))).tolist()  # type: ignore[no-any-return]

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning(message)
