"""The sensor registry."""

import numpy as np

from hearthflow.arrays import Array, grown
from hearthflow.compiled import inlined, kernel
from hearthflow.engine.batch import Batch
from hearthflow.engine.kinds import ACTIVITY, KINDS, MEASURES, TWO_STATE, guess_kind, guess_room, with_unit
from hearthflow.engine.messages import NUMBER, Messages, Sent
from hearthflow.engine.state import Stateful
from hearthflow.errors import LogError

MAX_SENSORS = 100_000

# The bits of `Sensors.roles`: what kernels need to know of a kind.
IS_TWO_STATE, IS_ACTIVITY, IS_LIGHT, IS_ILLUMINANCE, IS_AMBIENT = 1, 2, 4, 8, 16
_ROLES = {
    IS_TWO_STATE: TWO_STATE,
    IS_ACTIVITY: ACTIVITY,
    IS_LIGHT: ("light",),
    IS_ILLUMINANCE: ("illuminance",),
    IS_AMBIENT: set(MEASURES) - {"illuminance", "battery"},
}
_ROLES_OF_KIND = {kind: sum(role for role, kinds in _ROLES.items() if kind in kinds) for kind in KINDS}
_SORTS = [Sent(bits) for bits in range(2 * max(Sent))]
_ZERO_ONE, _HUNDRED, _NUMBER = int(Sent.ZERO_ONE), int(Sent.HUNDRED), int(Sent.NUMBER)
_SCAN_ROWS = 512
_ROOM_AT_FIRST = 128


class Sensors(Stateful):
    """Gives each sensor a code, which indexes `names`, `kinds`, `rooms`, `units` and `roles`.

    Codes are handed out as a log is parsed, so their order and number mean nothing. A kind that nobody
    has stated is revised as the sensor's messages pass through the engine. `revisions` lists the codes
    whose description was made or changed, in that order, so that operators need not look at every sensor again.
    """

    def __init__(self) -> None:
        self.names: list[str] = []
        self.kinds: list[str] = []
        self.rooms: list[str | None] = []
        self.units: list[str | None] = []
        self.roles = np.zeros(_ROOM_AT_FIRST, np.uint8)
        self.revisions: list[int] = []
        self._codes: dict[str, int] = {}
        self._types: list[str | None] = []
        self._stated: list[bool] = []
        self._sent = np.zeros(_ROOM_AT_FIRST, np.uint8)

    def __len__(self) -> int:
        return len(self.names)

    def code(self, name: str, kind: str | None = None, room: str | None = None, unit: str | None = None) -> int:
        """The sensor's code. The description counts only for a sensor that has not appeared yet."""
        code = self._codes.get(name)
        if code is None:
            code = self._add(name)
        if (kind or room or unit) and self._types[code] is None and not self._stated[code]:
            self.kinds[code], self._stated[code] = kind or self.kinds[code], kind is not None
            self.rooms[code], self.units[code] = self.rooms[code] or room, self.units[code] or unit
            self._revise(code)
        return code

    def find(self, name: str, otherwise: int) -> int:
        """The sensor's code, without adding it."""
        return self._codes.get(name, otherwise)

    def describe(self, name: str, sensor_type: str = "", room: str | None = None, unit: str | None = None) -> int:
        """The code of a sensor in a log. What the log says fills in what is not yet known."""
        code = self.code(name)
        if self._types[code] is None or sensor_type or room or unit:
            self.units[code] = self.units[code] or unit
            self._types[code] = self._types[code] or sensor_type
            self.rooms[code] = self.rooms[code] or room or guess_room(self.names[code])
            self._revise(code)
        return code

    def is_numeric(self, code: int) -> bool:
        """Whether it measures something. One that has only said 0 or 1, and has no telling name, may yet."""
        undecided = self.kinds[code] in ("binary", "unknown") and not self._stated[code]
        return self.kinds[code] in MEASURES or (undecided and not self._sent[code] & Sent.ON_OFF)

    def type_of(self, code: int) -> str:
        """What the log calls the sensor's type, such as a device class."""
        return self._types[code] or ""

    def set_kind(self, code: int, kind: str) -> None:
        """State a sensor's kind anew. Like any revision, it must fall between batches."""
        self.kinds[code], self._stated[code] = kind, True
        self._revise(code)

    def alias(self, other_name: str, name: str) -> None:
        self._codes[other_name] = self.code(name)

    def next_new_sort(self, batch: Batch, messages: Messages, start: int) -> int:
        """The first row from `start` whose message is of a sort that its sensor has not sent before."""
        return _first_new_sort(batch.sensor, batch.message, batch.value, messages.sorts, self._sent, start)

    def learn(self, batch: Batch, messages: Messages, row: int) -> None:
        code, message = int(batch.sensor[row]), batch.message[row]
        self._sent[code] |= messages.sorts[message] | _sort_of_number(message, batch.value[row])
        self._revise(code)
        # No light sensor jumps between exactly off and full, so a later 60 is a dimmer's.
        self._stated[code] |= self.kinds[code] == "light" and bool(self._sent[code] == _ZERO_ONE | _HUNDRED)

    def _add(self, name: str) -> int:
        if not isinstance(name, str) or not name:
            raise TypeError(f"a sensor's name must be text, not {name!r}")
        code = len(self.names)
        if code >= MAX_SENSORS:
            raise too_many_sensors(name)
        self._codes[name] = code
        self.names.append(name)
        self.kinds.append("unknown")
        self.rooms.append(None)
        self.units.append(None)
        self._types.append(None)
        self._stated.append(False)
        self.roles, self._sent = grown(self.roles, code + 1), grown(self._sent, code + 1)
        self._revise(code)
        return code

    def _revise(self, code: int) -> None:
        if not self._stated[code]:
            sensor_type = with_unit(self._types[code] or "", self.units[code])
            self.kinds[code] = guess_kind(self.names[code], sensor_type, _SORTS[self._sent.item(code)])
        self.roles[code] = _ROLES_OF_KIND.get(self.kinds[code], 0)
        self.revisions.append(code)


def too_many_sensors(name: str) -> LogError:
    return LogError(
        f"More than {MAX_SENSORS:,} sensors, which is the limit; the last is {name!r}. "
        "If that is no sensor's name, name the right column with --sensor-column."
    )


@inlined
def _sort_of_number(message: int, value: float) -> int:
    zero_one, hundred = (value == 0) | (value == 1), value == 100
    numeric = _ZERO_ONE * zero_one + _HUNDRED * hundred + _NUMBER * (not (zero_one | hundred))
    return numeric * ((message == NUMBER) & (value == value))


@kernel
def _first_new_sort(sensor: Array, message: Array, value: Array, sorts: Array, sent: Array, start: int) -> int:
    """A block at a time, with no branch: the arithmetic can then use SIMD, and the look-ups overlap."""
    own = np.empty(_SCAN_ROWS, np.uint8)
    for first in range(start, len(sensor), _SCAN_ROWS):
        end = first + _SCAN_ROWS
        codes, words, numbers = sensor[first:end], message[first:end], value[first:end]
        any_word = new = 0
        for row in range(len(codes)):
            own[row] = _sort_of_number(words[row], numbers[row])
            any_word |= words[row] != NUMBER
        for row in range(len(codes) * any_word):
            own[row] |= sorts[np.uint32(words[row])]
        for row in range(len(codes)):
            new |= own[row] & ~sent[np.uint32(codes[row])]
        for row in range(len(codes) * (new != 0)):
            if own[row] & ~sent[np.uint32(codes[row])]:
                return first + row
    return len(sensor)
