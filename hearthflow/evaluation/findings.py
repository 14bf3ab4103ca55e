"""The tables that operators offer through a method `findings(home)`: rules, adaptations and the like."""

import math
from collections.abc import Iterable

import numpy as np

from hearthflow.engine.home import Home
from hearthflow.engine.operator import Operator
from hearthflow.errors import OperatorError, explain

Cell = str | float | int | None
Findings = dict[str, list[dict[str, Cell]]]


def gather_findings(operators: Iterable[Operator], home: Home) -> Findings:
    """Tables of one name are joined. Every cell is fit for JSON."""
    tables: Findings = {}
    for operator in operators:
        if not callable(findings := getattr(operator, "findings", None)):
            continue
        try:
            for name, rows in findings(home).items():
                tables.setdefault(name, []).extend({key: _plain(cell) for key, cell in row.items()} for row in rows)
        except Exception as error:
            raise OperatorError(f"The findings of {type(operator).__name__} failed: {explain(error)}") from error
    return tables


def _plain(cell: object) -> Cell:
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else None
    return cell if cell is None or isinstance(cell, int) else str(cell)
