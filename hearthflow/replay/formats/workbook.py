"""Spreadsheets. A sheet is read as the CSV that it would be saved as, so that titles and the rest are found alike."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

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
            sheets = {
                f"{name}, sheet {own!r}" if len(names) > 1 else name: book.get_sheet_by_name(
                    own, load_merged_cells=False
                )
                for own in names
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
    rows = iter(sheet.iter_rows() if sheet.height else [])
    while block := list(islice(rows, _ROWS_PER_BLOCK)):
        text = io.StringIO()
        csv.writer(text).writerows([_cell(cell) if type(cell) is float else cell for cell in row] for row in block)
        yield text.getvalue().encode()


def _cell(number: float) -> int | str:
    """A sheet holds sensor 12 as 12.0. And 1.234 gets a fourth decimal, so that it cannot pass for thousands."""
    if number.is_integer():
        return int(number)
    text = repr(number)
    return text if text[-4:-3] != "." or "e" in text else f"{text}0"
