"""A custom operator with state: hearthflow replay LOG --pipeline examples/wasted_light.toml --out -"""

from datetime import time

import hearthflow as hf


class WastedLight(hf.Operator):
    """Emit `LIGHT/wasted_hours` once a day: how long the light burned in an empty room.

    A room is empty while all its motion sensors are off, so put `hold` before this. One that is unavailable
    leaves it open whether anyone is there.

    - `at`: the time of the report.
    """

    at: time = time(0, 0)

    rooms = {}  # By light.
    lit = {}  # By light.
    still = {}  # By room, then by motion sensor.
    wasted = {}  # Microseconds, by light.
    counted_until = None

    def on_event(self, event: hf.Event, ctx: hf.Context) -> None:
        if event.room is None or event.kind not in ("light", "motion"):
            return
        if self.counted_until is None:
            ctx.set_timer("report", self.at)
        self.count(ctx.clock)
        if event.kind == "light":
            self.rooms[event.sensor], self.lit[event.sensor] = event.room, bool(event.value)
            self.wasted.setdefault(event.sensor, 0)
        else:
            self.still.setdefault(event.room, {})[event.sensor] = event.value == 0

    def on_timer(self, key: str, ctx: hf.Context) -> None:
        self.on_finish(ctx)
        ctx.set_timer(key, self.at)

    def on_finish(self, ctx: hf.Context) -> None:
        self.count(ctx.clock)
        for light, wasted in self.wasted.items():
            ctx.emit(f"{light}/wasted_hours", wasted / 3.6e9, room=self.rooms[light])
        self.wasted = dict.fromkeys(self.wasted, 0)

    def count(self, now: int) -> None:
        for light, room in self.rooms.items():
            if self.lit[light] and room in self.still and all(self.still[room].values()):
                self.wasted[light] += now - self.counted_until
        self.counted_until = now
