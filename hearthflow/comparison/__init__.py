"""Models side by side on one log. `driver` chooses the task, which `light_runs` or `rooms` then runs and scores."""

from hearthflow.comparison.driver import evaluate
from hearthflow.comparison.result import Comparison

__all__ = ["Comparison", "evaluate"]
