"""Days that are named loosely: by their month, by how far off they are, or by another day."""

from __future__ import annotations

import datetime
from collections.abc import Iterator

from pytest_voiceeval.language.english.listen import normalize
from pytest_voiceeval.language.english.roles import PREPOSITIONS, RANGE_WORDS
from pytest_voiceeval.language.english.values import PARTS_OF_DAY
from pytest_voiceeval.language.english.words import MONTHS

# Each unit in days, and by how many a count of them may be off.
_UNITS = {"day": (1, 0), "week": (7, 4), "month": (30, 20)}
_MONTHS = {name.lower(): number for number, name in enumerate(MONTHS, 1)}
_STEPS = {"after", "before", "later", "earlier"}


def rules_out(text: str, date: datetime.date, today: datetime.date | None) -> bool:
    """Whether some words name a stretch of time, such as "in April" or "in three weeks", and none that has a date."""
    fits = list(_fits(text, date, today))
    return bool(fits) and not any(fits)


def steps_aside(text: str) -> bool:
    """Whether some words name a day by another, as "the day after" and "the next morning" do."""
    return any(
        (word.removesuffix("s") in _UNITS and after in _STEPS)
        or (word in ("day", *PARTS_OF_DAY) and before in ("next", "following", "previous"))
        or (before, word) == ("following", "week")
        for _, before, word, after in _windows(text)
    )


def _fits(text: str, date: datetime.date, today: datetime.date | None) -> Iterator[bool]:
    for lead, before, word, after in _windows(text):
        unit = word.removesuffix("s")
        if word in _MONTHS and before in PREPOSITIONS | RANGE_WORDS | {"early", "late"} and not after.isdecimal():
            yield date.month == _MONTHS[word]
        elif today and (before, word) == ("next", "month"):
            yield date.month == today.month % 12 + 1
        elif today and unit in _UNITS and (lead == "in" or after == "out") and (before.isdecimal() or before == "a"):
            length, leeway = _UNITS[unit]
            yield abs((date - today).days - length * int(before.replace("a", "1")[:4])) <= leeway


def _windows(text: str) -> Iterator[tuple[str, str, str, str]]:
    """Each word, with the two before it and the one after."""
    words = ["", "", *normalize(text).split(), ""]
    return zip(words, words[1:], words[2:], words[3:], strict=False)
