"""A home's results, on topics below its own prefix."""

import json
import re
from urllib.parse import quote

from hearthflow.decoders.own import OWN
from hearthflow.engine.batch import Batch
from hearthflow.engine.engine import Step
from hearthflow.live.mqtt.feed import MqttFeed
from hearthflow.live.ports import Host, Position
from hearthflow.operators.lights import SUGGEST

_UNFIT = re.compile(r"[+#%\x00-\x1f\x7f-\x9f\ufdd0-\ufdef\ufffe\uffff]")  # A broker cuts off whoever sends these.


class Publishing:
    """Each is retained, but for a suggestion, which is only of use at once. It uses the feed's connection."""

    name = "publishing"

    def __init__(self, feed: MqttFeed) -> None:
        self._feed, self._connections = feed, 0  # How many the feed had made when all was last sent.

    def open(self, position: Position, host: Host) -> None:
        self._host = host

    def write(self, step: Step, is_live: bool) -> None:
        if not is_live:
            self._connections = 0
            return
        if self._connections != self._feed.connections:  # Many results are emitted only when they change.
            self._connections = self._feed.connections
            self._publish(self._host.latest(), suggestions=False)
        self._publish(step.outputs, suggestions=True)

    def position(self) -> Position:
        return None

    def close(self) -> None:
        """The last values stay, each with its time."""

    def _publish(self, outputs: Batch, suggestions: bool) -> None:
        for event in self._host.home.events(outputs) if len(outputs) else ():
            is_suggestion = event.sensor.endswith(SUGGEST)
            if event.kind in ("result", "feature") and event.vector is None and (suggestions or not is_suggestion):
                value = event.value if event.has_value else None
                payload = json.dumps({"time": event.time.isoformat(), "value": value, "message": event.word})
                name = _UNFIT.sub(lambda found: quote(found[0]), event.sensor)
                self._feed.publish(f"{OWN}/{name}", payload, retain=not is_suggestion)
