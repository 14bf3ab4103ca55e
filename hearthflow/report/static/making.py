"""Gathers what a replay or an evaluation shows, and writes it as one HTML file."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

from hearthflow.comparison import Comparison, evaluate
from hearthflow.replay.replay import PathName, Replay, chosen_pipeline, read_moment
from hearthflow.replay.result import Result
from hearthflow.replay.sinks import ending_of, output_path
from hearthflow.report.static.draft import Draft
from hearthflow.report.static.following import Follower

if TYPE_CHECKING:
    from hearthflow.engine.pipeline import Part
    from hearthflow.replay.replay import Given


class Report:
    """The HTML file `out`, which appears only once it is whole. The page has a `title`, or else the logs' names.

    ```python
    Report("report.html").replay(Replay("home.txt"))
    ```
    """

    def __init__(self, out: PathName, title: str | None = None) -> None:
        ending_of(out, (".html", ".htm"))
        self.path, self._title = output_path(out), title

    def replay(
        self,
        history: "Replay | Given",
        pipeline: "Part | PathName" = "auto",
        out: PathName | None = None,
        *,
        split: datetime | date | str | None = None,
        **settings: Any,
    ) -> Result:
        """Do `history.run`, and report on its predictions as `evaluate` would score them."""
        history = history if isinstance(history, Replay) else Replay(history)
        chosen = chosen_pipeline(pipeline, settings.pop("model", None))
        with self._drafting() as draft:
            draft.open([*history.inputs, *chosen.files])
            follower = Follower(draft, history, chosen.pipeline, read_moment(split), settings)
            return history.run(chosen, out, onlookers=[*settings.pop("onlookers", ()), follower], **settings)

    def evaluate(self, *logs: "Given | list[Given]", **settings: Any) -> Comparison:
        """Do `evaluate`, and report on its first model, with the others beside it."""
        with self._drafting() as draft:
            return evaluate(*logs, witness=draft, **settings)

    @contextmanager
    def _drafting(self) -> Iterator[Draft]:
        with ExitStack() as stack:
            yield Draft(self.path, self._title, stack)
