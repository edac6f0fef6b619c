"""Time zones, as they are named after a time of day. Offsets and abbreviations come from the tz database."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from pytest_voiceeval.language.english.roles import is_noun
from pytest_voiceeval.language.english.tokens import Tokens, tokenize

#: What people call each zone. Of two that share an abbreviation the earlier has it: CST is Chicago's, IST is India's.
_NAMES = {
    "America/New_York": "eastern, et, east coast",
    "America/Chicago": "central, ct",
    "America/Denver": "mountain, mt",
    "America/Los_Angeles": "pacific, pt, west coast",
    "America/Phoenix": "arizona",
    "America/Anchorage": "alaska",
    "Pacific/Honolulu": "hawaii",
    "America/Halifax": "atlantic",
    "America/St_Johns": "newfoundland",
    "Europe/London": "uk, british",
    "Asia/Kolkata": "india, indian",
    "Europe/Dublin": "irish",
    "Europe/Lisbon": "western european",
    "Europe/Paris": "central european",
    "Europe/Athens": "eastern european",
    "Europe/Moscow": "moscow",
    "Africa/Lagos": "west africa",
    "Africa/Nairobi": "east africa",
    "Africa/Johannesburg": "south africa, south african",
    "Asia/Karachi": "pakistan",
    "Asia/Shanghai": "china, beijing",
    "Asia/Hong_Kong": "hong kong",
    "Asia/Singapore": "singapore, sgt",
    "Asia/Dubai": "gulf, gst",
    "Asia/Tokyo": "japan",
    "Asia/Seoul": "korea",
    "America/Sao_Paulo": "brasilia, brt",
    "Australia/Sydney": "australian eastern, aet",
    "Australia/Adelaide": "australian central",
    "Australia/Perth": "australian western",
    "Pacific/Auckland": "new zealand",
}
#: These and the abbreviations are a zone without the word "time". "7 PM, Indian" is a dinner.
_ALONE = ("eastern", "central", "mountain", "pacific")
_REGIONS = {name.partition("/")[0].lower() for name in _NAMES}
_OFFSET = re.compile(r"([+\u2212-])(\d\d?):?(\d\d)?$")
_LONGEST_NAME = 4
#: The year whose rules give each abbreviation its offset.
_YEAR = 2025


class Zone(NamedTuple):
    """A fixed `offset` in minutes east of UTC, or the IANA `name` of a zone whose offset depends on the date."""

    offset: int | None = None
    name: str = ""


def offset_of_now(now: str) -> int | None:
    """The minutes east of UTC of a scenario's `now`, such as "2026-03-17 10:45 CDT". None if it names no zone."""
    tokens = tokenize(now)
    for index in range(1, len(tokens) + 1):
        if zone := zone_after(tokens, index)[0]:
            clock = next((token.text for token in tokens if token.kind == "clock"), "12")
            hour = int(re.split(r"\D", clock)[0]) + 12 * any(token.text == "pm" for token in tokens)
            moment = datetime.fromisoformat(now[:10]).replace(hour=min(hour, 23))
            return offset_in(zone.name, moment) if zone.name else zone.offset
    return None


def offset_in(zone: str, local: datetime) -> int:
    """The minutes east of UTC of an IANA zone, when its clocks show this date and time."""
    return (local.replace(tzinfo=ZoneInfo(zone)).utcoffset() or timedelta()) // timedelta(minutes=1)


def zone_after(tokens: Tokens, index: int) -> tuple[Zone | None, int]:
    """The zone of the time that ends before this token, and the index after the zone's name."""
    previous, token = tokens.at(index - 1), tokens.at(index)
    if previous.kind == "clock" and (previous.text.endswith("z") or _OFFSET.search(previous.text)):
        return Zone(_minutes(previous.text)), index
    if token.gap == "stop" and "." not in previous.raw:  # The stop of "p.m." may end no sentence.
        return None, index
    if token.kind == "offset":
        return Zone(_minutes(token.text)), index + 1
    sign, hours = tokens.at(index + 1).text, tokens.at(index + 2).whole
    if token.text in ("utc", "gmt") and sign in ("plus", "minus") and 0 <= hours <= 14:
        return Zone(60 * hours * (1 if sign == "plus" else -1)), index + 3
    start = index + (token.text == "in")
    for after in range(min(len(tokens), start + _LONGEST_NAME), start, -1):
        words = [part.text for part in tokens[start:after] if part.text != "underscore"]
        is_explicit = words[-1:] == ["time"] or (len(words) > 1 and words[0] in _REGIONS)
        zone = _named().get("".join(words)) or (_cities().get("".join(words)) if is_explicit else None)
        if zone and (is_explicit or (start == index and _is_whole_name(tokens, start, after))):
            return zone, after
    return None, index


def _is_whole_name(tokens: Tokens, start: int, after: int) -> bool:
    """Whether the words are not the start of something else, as in "3 PM, Central Station" or "5 PM west of here"."""
    following = tokens.at(after)
    goes_on = following.close and (is_noun(tokens, after) or following.text == "of")
    return tokens[start].raw.isupper() or not goes_on


def _minutes(written: str) -> int:
    found = _OFFSET.search(written)
    return (int(found[2]) * 60 + int(found[3] or 0)) * (1 if found[1] == "+" else -1) if found else 0


@cache
def _named() -> dict[str, Zone]:
    """Each name and abbreviation, in lower case and without spaces."""
    zones = dict.fromkeys(("utc", "gmt", "zulu", "greenwichmeantime", "coordinateduniversaltime"), Zone(0))
    for zone, names in _NAMES.items():
        seasons = [datetime(_YEAR, month, 15, tzinfo=ZoneInfo(zone)) for month in (1, 7)]
        offsets = [offset_in(zone, season) for season in seasons]
        for season, offset in zip(seasons, offsets, strict=True):
            if (abbreviation := str(season.tzname()).lower()).isalpha():
                zones.setdefault(abbreviation, Zone(offset))
        for name in names.replace(" ", "").split(","):
            zones[f"{name}time"] = Zone(name=zone)
            if name in _ALONE or len(name) <= 3:
                zones[name] = Zone(name=zone)
            for ending in ("", "time"):
                zones[f"{name}standard{ending}"] = Zone(min(offsets))
                zones[f"{name}daylight{ending}"] = zones[f"{name}summer{ending}"] = Zone(max(offsets))
    return zones


@cache
def _cities() -> dict[str, Zone]:
    """The keys for "Chicago time" and "America/Chicago"."""
    zones = {}
    for name in sorted(available_timezones()):
        region, _, city = re.sub("[_-]", "", name.lower()).partition("/")
        if region in _REGIONS:
            zones[f"{city}time"] = zones[region + city] = Zone(name=name)
    return zones
