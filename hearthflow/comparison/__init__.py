"""Models side by side on one log.

`driver` chooses the task. `lights` and `rooms` each have a `plan` of what is scored, `runs` that take one model through
it, and the tables of a `result`. Each model leaves an `outcome`, and outcomes are ranked in one way for both.
"""

from hearthflow.comparison.driver import evaluate
from hearthflow.comparison.result import Comparison

__all__ = ["Comparison", "evaluate"]
