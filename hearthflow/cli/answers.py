"""A report's first section, as text. It is taken from the page, so that the two can never disagree."""

from html.parser import HTMLParser
from pathlib import Path

from hearthflow.cli.display import plain_console
from hearthflow.cli.tables import TEXT, say, show_table

_SECTION = '<section id="answers">'
_PARTS_OF_THE_PAGE = ("href", "#outages"), ("href", "#each-sensor")


def show_answers(report: Path) -> None:
    _Printer().feed(report.read_text(encoding="utf-8").partition(_SECTION)[2].partition("</section>")[0])


class _Printer(HTMLParser):
    """Headings, paragraphs, lists and tables. Figures are left out."""

    def __init__(self) -> None:
        super().__init__()
        self._console, self._text = plain_console(), ""
        self._rows: list[list[str]] = []
        self._is_aside = False  # One follows a cell's own text, as a light's room does.

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("h3", "p", "li", "td", "th"):
            self._text = ""
        self._text += " " * (tag == "br")
        self._is_aside = tag == "span" and ("class", "soft") in attrs and bool(self._rows and self._text.strip())
        self._text += "report's " * any(own in attrs for own in _PARTS_OF_THE_PAGE)
        self._rows += [[]] * (tag == "tr")

    def handle_data(self, data: str) -> None:
        self._text += f"({data})" if self._is_aside else data * (data != "Get it")

    def handle_endtag(self, tag: str) -> None:
        text, self._is_aside = " ".join(self._text.split()), False
        if tag in ("td", "th"):
            self._rows[-1].append(text)
        elif tag == "table":
            (headings, *rows), self._rows = self._rows, []
            cells = [dict(zip(headings, row, strict=False)) for row in rows]
            show_table(self._console, "", headings, cells, {own: (own, TEXT) for own in headings})
        elif tag in ("h3", "p", "li"):
            say(self._console, {"h3": f"\n{text.upper()}", "li": f"- {text}"}.get(tag, text))
