"""Times of day: "las 4 y media de la tarde", "16 heures moins le quart", "5 vor halb 8"."""

from __future__ import annotations

import re
from typing import NamedTuple

from pytest_voiceeval.language.foreign.digits import Digits

_HOUR = r"(?:2[0-4]|[01]?\d)(?!\d)"
#: The first of the twelve hours that each part of the day can mean.
_STARTS = {"morning": 0, "noon": 10, "afternoon": 12, "evening": 13, "night": 18, "midnight": 18}
_NAMED_HOURS = {"noon": 12, "midnight": 0}


class Time(NamedTuple):
    """A time that ends at `end`. It has two `readings` if nothing tells the half of the day."""

    readings: tuple[str, ...]
    end: int
    is_sure: bool
    """It can be nothing else. "Las 4" may be a count, and "16 heures" a duration."""


class Times:
    """Reads the time at a place in a text that `Digits` wrote. `unit` matches what makes a number a quantity."""

    def __init__(self, digits: Digits, unit: str) -> None:
        clock, any_of = digits.lexicon.clock, digits.any_of
        self._fractions = {digits.key(word): minutes for word, minutes in clock.fractions.items()}
        self._toward = {digits.key(word): minutes - 60 for word, minutes in clock.toward.items()}
        self._named = {digits.key(word): hour for name, hour in _NAMED_HOURS.items() for word in getattr(clock, name)}
        self._parts = {phrase: start for phrase, start in _day_parts(digits).items() if phrase not in self._named}
        at, hours, part = any_of(clock.at), any_of(digits.lexicon.hours), any_of(self._parts)
        month = any_of(digits.locale.months["format"]["wide"].values())
        fraction, minute_word = any_of(self._fractions), f"(?: ?{any_of(clock.minutes)})"
        minutes = rf"[0-5]?\d(?![\dºª]|[.,:/]\d)(?={minute_word}|(?! ?{hours}| ?{unit}|{digits.counted}))"
        self._time = re.compile(
            rf"(?:(?P<lead>{fraction}|[12]?[05]|[12]?\d(?={minute_word})){minute_word}? "
            rf"(?:(?P<before>{any_of(clock.before)})|{any_of(clock.after)}) )?"
            rf"(?:(?P<toward>{any_of(self._toward)}) )?"
            rf"(?:(?P<named>{any_of(self._named)})|(?P<hour>{_HOUR})"
            rf"(?:(?P<mark>[:.])(?P<minute>[0-5]\d)(?::[0-5]\d)?(?!\d))?(?![ºª/]|[.,-]\d\d?[.-]\d|[.,]\d))"
            rf"(?P<hours> ?{hours})?"
            rf"(?(minute)|(?: (?:(?P<to>{any_of(clock.to)})|{any_of(clock.past)}) "
            rf"(?P<linked>{fraction}|{minutes}){minute_word}?"
            rf"|(?(hours) ?| (?=\d\d))(?P<unlinked>{minutes}){minute_word}?)?)"
            rf"(?: ?(?P<part>{part}))?",
            re.IGNORECASE,
        )
        self._cue = re.compile(rf"(?:\b(?P<part>{part}),? )?\b(?:{at} ){{1,2}}$", re.IGNORECASE)
        self._weak_cue = re.compile(rf"(?:^|[.,;:?!] ?|\b(?:{digits.weekday}|{month}) )$", re.IGNORECASE)
        self._listed = re.compile(f" {any_of(clock.listed)} ", re.IGNORECASE)
        self._opens_range = re.compile(rf" {at} \d", re.IGNORECASE)
        self._quantity = re.compile(rf" ?{unit}|{digits.counted}", re.IGNORECASE)
        self._a_count = re.compile(rf"\b{any_of(word.split()[0] for word in clock.before)} $", re.IGNORECASE)
        self._durations = {digits.key(word) for word in clock.durations}

    def at(self, text: str, start: int) -> Time | None:
        """The time that starts here, if one does."""
        found = self._time.match(text, start)
        if not found or (found["named"] and text[start - 1 : start] == "-"):  # "après-midi"
            return None
        before = text[max(0, start - 40) : start]
        cue = self._cue.search(before)
        if found["before"] and found["lead"].isdecimal() and self._a_count.search(before):  # "para 10 para las 5"
            return None
        part = found["part"] or (cue and cue["part"])
        tail, hour_word = found["linked"] or found["unlinked"], (found["hours"] or "").strip().lower()
        is_marked = any((found["named"], found["toward"], found["lead"], found["mark"] == ":", found["part"]))
        is_quantity = not (hour_word or found["named"] or found["part"] or tail or found["mark"] == ":")
        if is_quantity and self._quantity.match(text, found.end()):
            return None
        link = self._listed.match(text, found.end())
        following = link and self._time.match(text, link.end())
        if following and following["hour"] and found["hour"] and (following["part"] or following["hours"]):
            # "De 4 a 6 de la tarde" makes an hour of the 4, in the same part of the day.
            shared = following["part"] if int(found["hour"]) < int(following["hour"]) else None
            if following["part"] or following["hours"].strip().lower() not in self._durations:
                return Time(self._readings(found, part or shared), found.end(), is_marked or bool(tail))
        if hour_word:
            is_sure = is_marked or bool(cue or tail or found["minute"]) or hour_word not in self._durations
            is_possible = self._weak_cue.search(before) or self._opens_range.match(text, found.end())
        else:
            is_sure, is_possible = is_marked or bool(cue and (tail or part)), cue
        return Time(self._readings(found, part), found.end(), is_sure) if is_sure or is_possible else None

    def _readings(self, found: re.Match[str], part: str | None) -> tuple[str, ...]:
        hour = self._named[found["named"].lower()] if found["named"] else int(found["hour"])
        minutes = int(found["minute"] or found["unlinked"] or 0) + self._toward.get((found["toward"] or "").lower(), 0)
        minutes += self._minutes(found["lead"]) * (-1 if found["before"] else 1)
        minutes += self._minutes(found["linked"]) * (-1 if found["to"] else 1)
        times = [hour * 60 + minutes]
        if not found["named"] and 1 <= hour <= 12:
            if part:
                start = self._parts[part.lower()]
                times = [(start + (hour - start) % 12) * 60 + minutes]
                times += [times[0] + 12 * 60] if hour == 12 and start == 0 else []
            elif not found["hour"].startswith("0"):
                times.append(times[0] + 12 * 60)
        return tuple(f"{time // 60 % 24:02}:{time % 60:02}" for time in times)

    def _minutes(self, written: str | None) -> int:
        return self._fractions.get(written.lower()) or int(written) if written else 0


def _day_parts(digits: Digits) -> dict[str, int]:
    """Each phrase for a part of the day, from Babel and the language's file, and the first hour that it can mean."""
    forms = digits.locale.day_periods["format"]
    periods = [*forms["wide"].items(), *forms["abbreviated"].items()]
    own = {str(name): phrases for name, phrases in digits.lexicon.clock.parts.items()}
    parts = {"am": 0, "a.m.": 0, "a. m.": 0, "pm": 12, "p.m.": 12, "p. m.": 12}
    for name, start in _STARTS.items():
        phrases = [*own.get(name, ())]
        phrases += [phrase for period, phrase in periods if period.rstrip("12") == name]
        for phrase in phrases:
            parts.setdefault(digits.key(phrase), start)
    return parts
