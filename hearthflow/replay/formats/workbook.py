"""Spreadsheets. A sheet is read as the CSV that it would be saved as, so that titles and the rest are found alike."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from hearthflow.replay.formats.text import open_text
from hearthflow.replay.options import ReadOptions
from hearthflow.replay.parsed import NotALogError, Source

_ROWS_PER_BLOCK = 20_000


def workbook_sources(name: str, path: Path, room: str, options: ReadOptions) -> Iterator[Source]:
    """Every sheet that holds a log. If several do, each is a room of the sheet's name."""
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = [own.name for own in book.sheets_metadata if own.typ == SheetTypeEnum.WorkSheet]
            labels = {f"{name}, sheet {own!r}" if len(names) > 1 else name: own for own in names}
            sheets = {
                label: book.get_sheet_by_name(own, load_merged_cells=not name.endswith(".ods"))
                for label, own in labels.items()
            }
    except CalamineError as error:
        raise NotALogError(f"Cannot read {name} as a workbook: {error}.") from error
    logs, skipped = [], []
    for label, sheet in sheets.items():
        try:
            logs.append(open_text(label, _as_csv(sheet), room, options))
        except NotALogError as error:
            skipped += [str(error)] if sheet.height or len(sheets) == 1 else []
    if not logs:
        raise NotALogError("\n".join(skipped) or f"{name} is empty.")
    if len(logs) > 1:
        logs = [open_text(own.name, _as_csv(sheets[own.name]), sheets[own.name].name, options) for own in logs]
    yield logs[0]._replace(notes=[*(f"Skipped: {cause}" for cause in skipped), *logs[0].notes])
    yield from logs[1:]


def _as_csv(sheet: CalamineSheet) -> Iterator[bytes]:
    rows = _filled_down(sheet) if sheet.height else iter([])
    while block := list(islice(rows, _ROWS_PER_BLOCK)):
        text = io.StringIO()
        csv.writer(text).writerows([_cell(cell) if type(cell) is float else cell for cell in row] for row in block)
        yield text.getvalue().encode()


def _filled_down(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """Cells that are merged down a column, such as a room's name, count for each of their rows."""
    left = sheet.start[1] if sheet.start else 0
    merged = defaultdict(list)
    for (top, column), (bottom, right) in sheet.merged_cell_ranges or []:
        if column == right and 0 <= column - left < sheet.width:
            for number in range(top + 1, min(bottom + 1, sheet.total_height + 1)):
                merged[number].append(column - left)
    above: list[Any] = []
    for number, row in enumerate(sheet.iter_rows()):
        for column in merged.get(number, ()):
            row[column] = above[column]
        yield (above := row)


def _cell(number: float) -> int | str:
    """A sheet holds sensor 12 as 12.0. And 1.234 gets a fourth decimal, so that it cannot pass for thousands."""
    if number.is_integer():
        return int(number)
    text = repr(number)
    return text if text[-4:-3] != "." or "e" in text else f"{text}0"
