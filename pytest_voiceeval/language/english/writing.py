"""How dates, times and sentences are written in files and databases. `listen.py` finds those that are spoken."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from pytest_voiceeval.language.english.words import MONTH_NUMBERS, MONTHS, WEEKDAYS

_RANK = r"(?:st|nd|rd|th)?"
_DAY = rf"\d\d?{_RANK}"

# As programs write them.
_WEEKDAY, _MONTH = (
    rf"(?:{'|'.join(names)})\b\.?"
    for names in ([*WEEKDAYS, *(day[:3] for day in WEEKDAYS)], [month.title() for month in MONTH_NUMBERS])
)
_DATE = (
    rf"(?:{_WEEKDAY},? )?(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{{4}}|\d\d)"
    rf"|(?:{_MONTH} +{_DAY}|{_DAY}[ -](?:of )?{_MONTH})(?:,?[ -]\d{{4}})?)"
)
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:\s?[AaPp][Mm])?(?:Z| ?(?:GMT|UTC)?[+-]\d\d:?\d\d| (?:GMT|UTC))?"
_TIME = rf"(?<![\w:])(?:{_DATE}(?:(?:T|,? (?:at )?){_CLOCK}(?: \d{{4}})?)?|{_CLOCK}(?: on {_DATE})?)(?!\w)"

# As people type them: in any case, and with a month cut to any length.
_TYPED_MONTH = rf"(?:{'|'.join(month[:3] for month in MONTHS)})[a-z]*\.?"
_TYPED_DAY = rf"(?:{_TYPED_MONTH} {_DAY}|{_DAY} {_TYPED_MONTH})"


def is_date(text: str) -> bool:
    """Whether a text is a date with no time, in a form that programs write."""
    return re.fullmatch(_DATE, text) is not None


def is_clock(text: str) -> bool:
    """Whether a text is a time of day with no date."""
    return re.fullmatch(_CLOCK, text) is not None


def replace_times(text: str, replace: Callable[[str], str], *, also: str) -> str:
    """The text with `replace` applied to each date or time, and to each other part that matches the pattern `also`."""
    return re.sub(f"{_TIME}|{also}", lambda found: replace(found[0]), text)


def match_around_times(parts: Sequence[str | None], text: str) -> re.Match[str] | None:
    """Match a whole text against a series of patterns. None is a group that takes a time, or failing that anything."""
    return re.fullmatch("".join(f"({_TIME}|.+)" if part is None else part for part in parts), text, re.DOTALL)


def is_typed_date(text: str) -> bool:
    """Whether a text is a date with its month in letters, such as "Friday, March 20th, 2026"."""
    return re.fullmatch(rf"(?:[a-z]+day, )?{_TYPED_DAY}(?:, \d{{4}})?", text, re.IGNORECASE) is not None


def is_day_then_year(first: str, second: str) -> bool:
    """Whether one text ends with a day such as "March 20", and the next begins with a year."""
    return bool(re.match(r"(?:19|20)\d\d\b", second) and re.search(rf"\b{_TYPED_DAY}\Z", first, re.IGNORECASE))


def figures(text: str) -> list[tuple[str, int, int]]:
    """The digits of each figure, with where it starts and ends. It includes an ordinal's ending, as in "22nd"."""
    return [(found[1], *found.span()) for found in re.finditer(rf"(\d+){_RANK}", text)]


def runs_on(first: str, second: str) -> bool:
    """Whether a sentence that begins in one text goes on in the next."""
    begun = first[:1].isupper() and first[-1] not in ".?!"
    return begun and (second[:1].islower() or bool(re.match(r"I\b.*[.?!]$", second)))
