"""The limit on the silence that an operator fills."""

from datetime import timedelta

import numpy as np

from hearthflow.arrays import Array
from hearthflow.engine.context import Context
from hearthflow.errors import LogError, SettingError

MAX_FILLED_STEPS = 10_000_000


def refuse_endless_gaps(next_step: int, times: Array, every: int, ctx: Context) -> None:
    """Refuse, before any of it is filled, a gap between the next step, some events and the clock."""
    longest = (MAX_FILLED_STEPS + 1) * every
    if ctx.clock - min([next_step, *times[:1].tolist()]) < longest:
        return
    times = np.r_[next_step, times, ctx.clock]
    gaps = np.diff(times)
    if gaps.max() >= longest:
        start, end = (ctx.home.zone.to_datetime(int(times[gaps.argmax() + side])) for side in (0, 1))
        raise LogError(
            f"filling the gap from {start} to {end} takes more than {MAX_FILLED_STEPS:,} steps, which is "
            "the limit. If one of those dates is wrong, leave it out with --from or --until"
        )


def refuse_endless_span(name: str, span: timedelta, every: timedelta) -> None:
    """Refuse a parameter that would fill too many steps after a sensor's last message."""
    if span // every > MAX_FILLED_STEPS:
        raise SettingError(f"{name} is more than {MAX_FILLED_STEPS:,} times every, which is the limit.")
