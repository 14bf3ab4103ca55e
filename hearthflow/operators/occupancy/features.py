"""The columns of the default's features. Each is about -6 to 6, and 0 where its sensor is missing."""

from itertools import accumulate

import numpy as np

from hearthflow.arrays import Array
from hearthflow.compiled import inlined
from hearthflow.operators.occupancy.columns import READINGS
from hearthflow.operators.occupancy.meanings import ROOM_KINDS

SENSED = "co2", "temperature", "humidity", "illuminance", "sound", "power"
EACH = 23  # Features of a reading.
_BLOCKS = {
    **dict.fromkeys(SENSED, EACH),
    "motion": 7,
    "presence": 4,
    "door": 6,
    "window": 2,
    "light": 4,
    "media": 3,
    "touch": 2,
    "neighbours": 7,
    "room": len(ROOM_KINDS) + 2,
    # The first network sees all of the above. The second sees its answer and the next two blocks as well.
    "so_far": 5 + len(SENSED) + 1,
    "rhythm": 9,
    # Only the models that learn from labels see these.
    "estimate": 1,
    "clock": 5,
    "levels": READINGS,
}
BLOCKS = {name: slice(end - size, end) for (name, size), end in zip(_BLOCKS.items(), accumulate(_BLOCKS.values()))}  # noqa: B905
MOTION, PRESENCE, DOOR, WINDOW, LIGHT, MEDIA, TOUCH, NEIGHBOURS, ROOM, SO_FAR, RHYTHM, ESTIMATE, CLOCK, LEVELS = (
    block.start for block in list(BLOCKS.values())[len(SENSED) :]
)
WIDTH = LEVELS + READINGS
LIMIT = 6.0

# Within a reading's block, and within others: the columns that other code looks at.
IS_THERE, ABOVE_FLOOR, SHARE_OF_TOP, ABOVE_USUAL, ABOVE_HOUR, TRENDS = range(6)
PEAK, JITTER, STEP, TOP, NOISE, LEVEL, ABOVE_BASE, SOURCE, AIR_CHANGE = 10, 11, 13, 14, 15, 16, 17, 18, 22
IS_ON, SEALED, HANDOVER = 1, DOOR + 4, NEIGHBOURS + 1
NEWNESS, CO2_PERIOD = SO_FAR - 2, SO_FAR - 1
WEEKDAY, IS_WEEKEND = CLOCK + 3, CLOCK + 4


@inlined
def squashed(ratio: float) -> float:
    """Much like a logarithm with a sign, at a fraction of the cost."""
    return float(np.copysign(min(2 * np.sqrt(np.sqrt(1 + abs(ratio))) - 2, LIMIT), ratio))


@inlined
def fading(seconds: float, half: float) -> float:
    return half / (half + seconds)


@inlined
def is_sensed(features: Array) -> bool:
    """Whether any sensor that could show a person is working."""
    found = features[MOTION] + features[PRESENCE] + features[LIGHT] + features[MEDIA] + features[TOUCH + 1]
    for sort in range(len(SENSED)):
        found += features[sort * EACH]
    return bool(found > 0)
