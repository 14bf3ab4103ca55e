"""Tables for the page. A paper's figure is text, as it was printed there, and ours is a number."""


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *([*map(_cell, row)] for row in rows)]
    assert {len(line) for line in lines} == {len(headings)}
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def picked(row, *keys):
    return [row.get(key) for key in keys]


def printed(figures, count):
    """A paper's row, or dashes where it has none."""
    return figures.split() if figures else [None] * count


def interval(row, key):
    low, high = picked(row, f"{key}_low", f"{key}_high")
    return None if low is None else f"{low:.3f} to {high:.3f}"


def _cell(value):
    return (
        "-"
        if value is None
        else value
        if isinstance(value, str)
        else f"{value:,}"
        if isinstance(value, int)
        else f"{value:.3f}"
    )
