"""A custom operator with a timer: hearthflow replay LOG --pipeline examples/left_open.toml --out -"""

from datetime import timedelta

import hearthflow as hf


class LeftOpen(hf.Operator):
    """Report a door that stays open."""

    after: timedelta = timedelta(minutes=10)

    def on_event(self, event: hf.Event, ctx: hf.Context) -> None:
        if event.kind != "door":
            return
        if event.value:
            ctx.set_timer(event.sensor, event.time + self.after)
        else:
            ctx.cancel_timer(event.sensor)

    def on_timer(self, key: str, ctx: hf.Context) -> None:
        ctx.emit(f"{key}/left_open", 1)
