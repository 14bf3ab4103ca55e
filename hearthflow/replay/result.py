"""What a replay gives back."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hearthflow.engine.batch import Batch
from hearthflow.engine.event import Event
from hearthflow.engine.home import Home
from hearthflow.engine.operator import Operator
from hearthflow.errors import HearthflowError
from hearthflow.replay.summary import Summary

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Result:
    """A replay's summary and output, and its operators in their final state."""

    summary: Summary
    home: Home
    operators: list[Operator]
    _outputs: list[Batch] | None

    def to_pandas(self) -> "pd.DataFrame":
        """The columns time, sensor, value and message."""
        from hearthflow.replay.sinks.columns import text_table

        frame: pd.DataFrame = text_table(self._kept(), self.home).to_pandas()
        return frame

    def events(self) -> Iterator[Event]:
        """The output, with each sensor's kind and room as they were known in the end."""
        return (event for batch in self._kept() for event in self.home.events(batch))

    def __repr__(self) -> str:
        summary = self.summary
        return f"Result({summary.events_in:,} events in, {summary.events_out:,} out, {summary.rejected:,} rejected)"

    def _kept(self) -> list[Batch]:
        if self._outputs is None:
            raise HearthflowError("This run did not keep its output in memory. Run it with keep=True.")
        return self._outputs


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a replay. `summary` covers what had run. If that is `interrupted`, no output file was written."""

    def __init__(self, summary: Summary) -> None:
        self.summary = summary
