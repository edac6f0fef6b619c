"""Telling a time that a bot read from its clock, in any usual form, from one that somebody chose."""

from __future__ import annotations

import re
import time
import warnings
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any

from pytest_voiceeval.language.english import fields, writing
from pytest_voiceeval.tooldb.compare import is_number

#: A placeholder without its brackets: the present, or a time counted from it.
NOW = r"now(?:[+-]\d{1,6}[dhm])?"
_UNITS = {"d": 86400, "h": 3600, "m": 60}
# How far the bot's clock, or the database's, may be from ours.
_SKEW = 120.0
_ZONE_STEP, _MAX_ZONE = 15 * 60, 14 * 3600
_OFFSET_STEPS, _MAX_OFFSET = (86400, 3600, 900, 300), 400 * 86400
_SOON = 2 * 3600
_UNIX_EPOCH_AS_JULIAN_DAY = 2440587.5


class Present:
    """The time of one call. Keeps when it began, and the scenario's `now`, which the bot may take for the present."""

    def __init__(self, told: str | None) -> None:
        self._started, self._told = time.time(), _parse(told) if told and ":" in told else None

    def fills(self, placeholder: str, value: Any, field: object = "") -> bool:
        """Whether a value is the time that `now` or `now+10m` stands for. `field` is its name."""
        offset = int(placeholder[3:-1]) * _UNITS[placeholder[-1]] if placeholder[3:] else 0
        if (days := _days(value)) and not offset % _UNITS["d"]:
            told = {(self._told + timedelta(seconds=offset)).date()} if self._told else set()
            return not days.isdisjoint(self._today(offset) | told)
        if any(self._during(moment - offset, _SKEW) for moment in _moments(value)):
            return True
        if offset:
            return False
        moment, is_past = _parse_time(value), fields.notes_the_past(field)
        on_the_clock = [moment.replace(tzinfo=UTC).timestamp()] if moment else []
        # The bot's clock, or the scenario's, may be in any zone. Only a field that notes the past is sure to show it.
        zones = range(-_MAX_ZONE, _MAX_ZONE + 1, _ZONE_STEP) if is_past else [0]
        if self._told:
            starts = [self._told.replace(tzinfo=UTC).timestamp() + zone for zone in zones]
            starts += [self._told.timestamp()] if self._told.tzinfo else []
            lasted = time.time() - self._started + _SKEW
            if any(0 <= at - start <= lasted for at in (*on_the_clock, *_moments(value)) for start in starts):
                return True
        has_no_zone = moment is not None and moment.tzinfo is None
        return has_no_zone and any(self._during(on_the_clock[0] + zone, 2) for zone in zones)

    def placeholder(self, value: Any, field: object = "") -> str | None:
        """`now` for a moment of the call, and such as `now+10m` for a time that has that moment's seconds."""
        if days := _days(value):
            if days & self._today():
                return "now"
            ahead = (min(days) - date.fromtimestamp(self._started)).days
            # An expiry is counted from today. Any other date, a caller may have chosen.
            return f"now+{ahead}d" if ahead > 0 and len(days) == 1 and fields.names_an_expiry(field) else None
        if self.fills("now", value, field):
            # On the scenario's clock, a whole minute is the same in every call, and may have been chosen.
            moments = _moments(value)
            is_fixed = moments and moments[0] % 60 == 0 and not any(self._during(moment, _SKEW) for moment in moments)
            return None if is_fixed and self._told else "now"
        is_a_time = _parse_time(value) is not None or fields.names_a_time(field)
        moments = [moment for moment in _moments(value) if moment % 60] if is_a_time else []
        for step, moment in ((step, moment) for step in _OFFSET_STEPS for moment in moments):
            offset = int((moment - self._started + 1) // step * step)
            if abs(offset) <= _MAX_OFFSET and self._during(moment - offset, 1):
                return _counted(offset)
        # With no seconds, only an odd minute shows that it was counted, as "ready at 5:09" is.
        for moment in (moment for moment in _moments(value) if is_a_time and not moment % 60 and moment % 300):
            offset = round((moment - self._started) / 300) * 300
            if 0 < offset <= _SOON and self._during(moment - offset, 60):
                return _counted(offset)
        return None

    def _today(self, offset: float = 0) -> set[date]:
        moments = (self._started + offset, time.time() + offset)
        return {datetime.fromtimestamp(at, zone).date() for at in moments for zone in (UTC, None)}

    def _during(self, moment: float, slack: float) -> bool:
        return self._started - slack <= moment <= time.time() + slack


def _counted(seconds: int) -> str:
    unit = next(unit for unit, length in _UNITS.items() if seconds % length == 0)
    return f"now{seconds // _UNITS[unit]:+}{unit}"


def is_bare_clock(value: Any) -> bool:
    """Whether a value is a time of day with no date and no seconds, as a chosen one often is."""
    return isinstance(value, str) and writing.is_clock(value) and not re.search(r"\d:\d\d:", value)


def _days(value: Any) -> set[date]:
    """The days that a date with no time could be: 03/04/2026 is either of two."""
    if not (isinstance(value, str) and writing.is_date(value)):
        return set()
    orders = (False,) if re.match(r"\d{4}", value) else (False, True)
    return {moment.date() for day_first in orders if (moment := _parse(value, day_first=day_first))}


def _moments(value: Any) -> list[float]:
    """The Unix times that a value could be: a number in any unit, or text with no zone in UTC or in ours."""
    if isinstance(value, dict):  # As Firestore, Protocol Buffers and MongoDB write one in JSON.
        parts = {str(key).lstrip("_$"): part for key, part in value.items()}
        is_a_time = len(parts.keys() - {"nanos", "nanoseconds"}) == 1
        return _moments(parts.get("seconds") or parts.get("date") or parts.get("numberLong")) if is_a_time else []
    if isinstance(value, str) and re.fullmatch(r"\d{10,19}(\.\d+)?", value):
        value = float(value)
    if is_number(value) and abs(value) < 1e20:
        return [*(value / 1000**power for power in range(4)), (value - _UNIX_EPOCH_AS_JULIAN_DAY) * 86400]
    if (moment := _parse_time(value)) is None:
        return []
    readings = [moment]
    if writing.is_clock(value):  # The day may have turned, or be another in its zone.
        readings += [moment + timedelta(days) for days in (-1, 1)]
    elif re.match(r"\d\d?[-/.]", value):
        readings += filter(None, [_parse(value, day_first=True)])
    return [at.timestamp() for one in readings for at in (one.replace(tzinfo=one.tzinfo or UTC), one)]


def _parse_time(value: Any) -> datetime | None:
    """Text that has a time of day."""
    return _parse(value) if isinstance(value, str) and len(value) <= 80 and re.search(r"\d:\d\d", value) else None


def _parse(text: str, *, day_first: bool = False) -> datetime | None:
    from dateutil import parser

    # JavaScript and Go write the zone's name beside its offset. dateutil would read `GMT-0500` as POSIX does.
    text = re.sub(r"(?:GMT)?([+-]\d{4}) [(A-Z].*$|GMT([+-]\d{4})$", r"\1\2", text)
    with suppress(ValueError, OverflowError), warnings.catch_warnings(action="ignore"):  # Of a zone's name.
        moment = parser.parse(text, dayfirst=day_first)
        moment.timestamp()
        return moment
    return None
