"""What a log holds. `survey` gathers figures in one pass, and `assembly` turns them into findings."""

from hearthflow.inspection.assembly import findings_of, inspect
from hearthflow.inspection.findings import Inspection
from hearthflow.inspection.survey import Survey

__all__ = ["Inspection", "Survey", "findings_of", "inspect"]
