"""Finds a date that is given as a row of numbers, in any order that people use and however the row is cut up."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import groupby

#: A time and a decimal are single pieces, so that "$39.84" is not 3/9/84.
_PIECE = re.compile(r"\d+:\d+|(?<![\d.,])\d+[.,]\d\d?(?![.,]? ?\d)|\d+|[^\W\d_]+")
_WRITTEN = re.compile(r"(\d\d?)[-. ](\d\d?)[-. ](\d{4})|(\d{4})[/. ](\d\d?)[/. ](\d\d?)")
#: Fewer digits than this, as in 3984, are often in some other number by chance.
_DISTINCT = 6
_MAX_PIECES = 8


def as_iso_dates(value: str) -> list[str]:
    """The dates that a value such as "09-03-1984" or "1984/03/09" can be. There are none for any other value."""
    if not (found := _WRITTEN.fullmatch(value.strip())):
        return []
    one, two, three = (int(part) for part in found.groups() if part)
    orders = [(one, two, three)] if found[4] else [(three, one, two), (three, two, one)]
    return [f"{year}-{month:02}-{day:02}" for year, month, day in orders if 0 < month <= 12 and 0 < day <= 31]


def has_date(text: str, date: str, year: str, months: Mapping[str, int], fillers: Collection[str]) -> bool:
    """Whether a text gives a date's day, month and year in a row.

    Args:
        text: With its numbers in digits.
        date: As MM-DD.
        year: Two digits or four. Any year will do if it is empty.
        months: The number of each month's name, in lower case.
        fillers: The words that may stand between the parts.
    """
    month, day = (int(part) for part in date.split("-"))
    m, d, y = f"(?:0?{month}|<{month}>)", f"0?{day}", f"(?:{year[:-2] or '19|20'})?{year[-2:] or '[0-9]{2}'}"
    orders = [(m, d, y), (d, m, y), (y, m, d)]
    # Without a year, only a leading zero tells a date from any other number.
    padded = [form for form in (f"{month:02}{day:02}", f"{day:02}{month:02}") if form.startswith("0")]
    for row in _rows(text, months, fillers):
        if "".join(row) in padded:
            return True
        for first in range(len(row)):
            for after in range(first + 1, min(len(row), first + _MAX_PIECES) + 1):
                if any(_is_date(row[first:after], order, is_whole=after - first == len(row)) for order in orders):
                    return True
    return False


def _rows(text: str, months: Mapping[str, int], fillers: Collection[str]) -> Iterator[list[str]]:
    """Each unbroken row of numbers and months. March is "<3>"."""
    words = (word for word in _PIECE.findall(text.lower()) if word not in fillers)
    pieces = (f"<{months[word]}>" if word in months else word if word.isdecimal() else "" for word in words)
    return (list(row) for is_row, row in groupby(pieces, bool) if is_row)


def _is_date(pieces: list[str], order: tuple[str, str, str], *, is_whole: bool) -> bool:
    if len(pieces) == 3 and all(len(piece) <= 2 and piece != "0" for piece in pieces[:2]):
        return all(map(re.fullmatch, order, pieces))  # 11/2/84 is not 1/12/84.
    digits = "".join(pieces)
    is_distinct = len(digits) >= _DISTINCT or (is_whole and len(pieces) > 1)
    return is_distinct and re.fullmatch("".join(order), digits) is not None
