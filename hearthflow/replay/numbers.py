"""Numbers as people write them: with a decimal comma, with marks between thousands, or with a unit."""

import re
from collections.abc import Iterable

from hearthflow.decoders.readings import UndecodableError
from hearthflow.engine.messages import number_in
from hearthflow.engine.units import standard_spelling

_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([ .,'\u2019\xa0\u202f])\d{3}(\1\d{3})*(?:(?!\1)([.,])\d+)?")
_DECIMAL = re.compile(r"[-+]?\d*([.,])\d+([eE][-+]?\d+)?")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_WITH_UNIT = re.compile(r"([-+\d][-+\d.,' ]*?)(\s*)([^\d\s.,].*)")
_LONGEST = 64
_LOOKALIKES = str.maketrans("\u2212\uff0d\uff0e\uff0c", "--.,")
SETTLE_DECIMALS = "may mark decimals or thousands; say which is the decimal mark with --decimal point or comma"


def read_quantity(text: str, decimal_mark: str | None) -> tuple[float, str | None] | None:
    """A number and its unit, if the text is that.

    >>> read_quantity("1.234,5", None), read_quantity("1,250", "."), read_quantity("21,5 °C", None)
    ((1234.5, None), (1250.0, None), (21.5, '°C'))
    """
    if text[:1].isalpha() or len(text) > _LONGEST:
        return None
    digits, unit = _without_unit(text.strip().translate(_LOOKALIKES))
    either_way, grouped = _EITHER_WAY.fullmatch(digits), _GROUPED.fullmatch(digits)
    if either_way and either_way[1] == "," and decimal_mark is None:
        raise UndecodableError(f"the comma in {text!r} {SETTLE_DECIMALS}")
    # Without more evidence, 192.168.100.200 and 255,128,100 are no numbers.
    if grouped and (grouped[3] or grouped[1] not in ".," or decimal_mark not in (None, grouped[1])):
        digits = digits.replace(grouped[1], "")
    number = number_in(digits.replace(",", ".") if _DECIMAL.fullmatch(digits) else digits)
    return None if number is None else (number, unit)


def shown_decimal_marks(texts: Iterable[str]) -> tuple[set[str], dict[str, str]]:
    """The marks that some number proves to be decimal, and an example for each that could be either."""
    proven, open_marks = set(), {}
    for text in texts:
        digits, _ = _without_unit(text[:_LONGEST])
        if found := _EITHER_WAY.fullmatch(digits):
            open_marks[found[1]] = text
        elif found := _DECIMAL.fullmatch(digits):
            proven.add(found[1])
        elif (found := _GROUPED.fullmatch(digits)) and found[3]:
            proven.add(found[3])
    return proven, open_marks


def _without_unit(text: str) -> tuple[str, str | None]:
    found = _WITH_UNIT.fullmatch(text)
    # 4K and 3d are words, unlike 60W.
    if found and standard_spelling(found[3]) and (found[2] or len(found[3]) > 1 or found[3] in "%WV"):
        return found[1], found[3]
    return text, None
