"""Dates that go by the day of the run: `<today>`, `<today+3>` and `<next monday>`."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from pytest_voiceeval.language.english import listen
from pytest_voiceeval.language.english.days import days_in
from pytest_voiceeval.language.english.words import WEEKDAYS
from pytest_voiceeval.tooldb.paths import Address

#: A scenario is filled in for this day too, so that its digests are the same whenever it is run.
ANY_DAY = datetime.date(2099, 1, 7)
_PLACEHOLDER = re.compile(r"<(?:today|tomorrow|yesterday|next (\w+))([^<>]*)>", re.IGNORECASE)
_SHIFT = re.compile(r" ?(?:([+-]) ?(\d{1,5}))?")
_DATE = re.compile(r"(?<!\d)\d{4}-(?:0[1-9]|1[0-2])-[0-3]\d(?!\d)")
# A date that is further off than this, such as a birthday, does not go by the day of the run.
_FAR = datetime.timedelta(400)
_WEEKDAYS = [name.lower() for name in WEEKDAYS]
FIX = "write <today>, <today+3>, <today-1> or <next monday>"


class BadDate(ValueError):
    """A placeholder that names no day."""

    def __init__(self, placeholder: str, address: Address, problem: str = "is no date") -> None:
        super().__init__(f"{placeholder} {problem}")
        self.address = address


def may_have_dates(content: bytes) -> bool:
    return any(start in content.lower() for start in (b"<today", b"<tomorrow", b"<yesterday", b"<next "))


def filled(data: Any, today: datetime.date, at: Address = ()) -> Any:
    """A copy with an ISO date for each placeholder, in keys too. Raises `BadDate`."""
    if isinstance(data, dict):
        _refuse_clashes([key for key in data if isinstance(key, str) and "<" in key], at)
        return {filled(key, today, (*at, key)): filled(value, today, (*at, key)) for key, value in data.items()}
    if isinstance(data, list):
        return [filled(item, today, (*at, index)) for index, item in enumerate(data)]
    if isinstance(data, str) and "<" in data:
        return _PLACEHOLDER.sub(lambda found: str(_day(found, today, at) or found[0]), data)
    return data


def _refuse_clashes(keys: list[str], at: Address) -> None:
    """Two keys that are one date on some day of the week would be one row on that day."""
    for day in (ANY_DAY + datetime.timedelta(ahead) for ahead in range(7 if keys[1:] else 0)):
        first: dict[str, str] = {}
        for key in keys:
            if (other := first.setdefault(filled(key, day, (*at, key)), key)) != key:
                raise BadDate(key, (*at, key), f"is the same key as {other} on a {day:%A}, so count both from one day")


def placeholders(text: str, today: datetime.date) -> Iterator[tuple[str, datetime.date]]:
    """Those in a text, each with its day."""
    return ((found[0].lower(), day) for found in _PLACEHOLDER.finditer(text) if (day := _day(found, today, ())))


def floated(text: str, written: list[str], today: datetime.date) -> str:
    """A text with a placeholder for each date that follows from the day of the run.

    Args:
        written: What the user wrote, with what bears most on the outcome first. A date that stands there stays.

    Raises `ValueError` for a date that two placeholders stand for today, and not on other days.
    """
    known = [dict(placeholders(part, today)) for part in written]
    said = dict(placeholders(" ".join(_in_words(_PLACEHOLDER.sub("", written[0]))), today)) if any(known) else {}
    in_words = [one for one in listen.entities(written[0]) if one.kind == "date"] if any(known) else []

    def placeholder(found: re.Match[str]) -> str:
        day = datetime.date.fromisoformat(found[0])
        parts = (known[0], said, *known[1:])
        same = next(filter(None, ([name for name in part if part[name] == day] for part in parts)), [])
        if len({_anchor(name) for name in same}) > 1:
            raise ValueError(f"{day} may be {' or '.join(same)}")
        is_named = any(one.value == f"{day:%m-%d}" and one.year in (None, day.year) for one in in_words)
        if same or is_named or abs(day - today) > _FAR or any(found[0] in part for part in written):
            return same[0] if same else found[0]
        names = next(filter(None, known))
        if len(anchors := sorted({_anchor(name) for name in names})) > 1:
            raise ValueError(f"{day} may be counted from {' or '.join(anchors)}")
        shift = (day - _of(anchor := anchors[0], today)).days
        return f"{anchor[:-1]}{shift:+}>" if shift else anchor

    return _DATE.sub(placeholder, text) if any(known) else text


def _in_words(text: str) -> Iterator[str]:
    """A placeholder for each day that a text names by the day of the run, such as "tomorrow" or "on Monday"."""
    for _, _, day in days_in(text):
        later = 7 * day.weeks_later
        if day.days_ahead is not None:
            yield f"<today{day.days_ahead + later:+}>".replace("+0>", ">")
        elif day.weekday is not None and not (day.month_day or day.of_month):
            yield from (f"<next {_WEEKDAYS[day.weekday]}{later + week:+}>".replace("+0>", ">") for week in (0, 7))


def _of(placeholder: str, today: datetime.date) -> datetime.date:
    return next(placeholders(placeholder, today))[1]


def _anchor(placeholder: str) -> str:
    return _SHIFT.sub(lambda shift: "" if shift[1] else shift[0], placeholder)


def _day(found: re.Match[str], today: datetime.date, at: Address) -> datetime.date | None:
    """None for such as `<next step>`, which is not meant for a date."""
    weekday, shift = (found[1] or "").lower(), _SHIFT.fullmatch(found[2])
    if weekday and weekday not in ("week", "month") and not get_close_matches(weekday, _WEEKDAYS, 1, 0.65):
        return None
    if not shift or not (weekday or found[0].lower().startswith("<today")) or (weekday and weekday not in _WEEKDAYS):
        raise BadDate(found[0], at)
    ahead = (_WEEKDAYS.index(weekday) - today.weekday() - 1) % 7 + 1 if weekday else 0
    return today + datetime.timedelta(ahead + int(f"{shift[1] or '+'}{shift[2] or 0}"))
