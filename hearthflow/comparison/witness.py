"""How a report sees more of a comparison than its figures."""

from collections.abc import Sequence
from pathlib import Path

from hearthflow.comparison.lights.plan import LightPlan
from hearthflow.comparison.passes import Passes
from hearthflow.comparison.recording import Recording
from hearthflow.comparison.result import Comparison
from hearthflow.evaluation.room_report import Target


class Witness:
    """This one looks away. Models come in the order in which they were given; a recording lasts only for the call."""

    def open(self, inputs: Sequence[Path]) -> None:
        """Before any log is read."""

    def see_lights(self, model: str, plan: LightPlan, run: Recording) -> None: ...

    def see_room(self, name: str, target: Target, passes: Passes, run: Recording) -> None: ...

    def conclude(self, passes: Passes, result: Comparison) -> None:
        """While the logs can still be read."""
