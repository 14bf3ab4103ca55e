"""Models side by side on one log. `driver` runs them, and a task, such as `lights`, says what is true and scores."""

from hearthflow.comparison.driver import evaluate
from hearthflow.comparison.result import Comparison

__all__ = ["Comparison", "evaluate"]
