"""One time of day among tokens, however it was written, said or recognised."""

from __future__ import annotations

import re
from typing import NamedTuple

from pytest_voiceeval.language.english.quantities import two_digits
from pytest_voiceeval.language.english.roles import follows_time_word, may_be_time
from pytest_voiceeval.language.english.tokens import Token, Tokens

HALF_DAY, DAY = 12 * 60, 24 * 60
_NAMED_HOURS = {"noon": 12, "midday": 12, "midnight": 0}
#: The first of the twelve hours that each part of the day can mean.
_DAY_PARTS = {"am": 0, "morning": 0, "pm": 12, "afternoon": 12, "evening": 12, "night": 17, "tonight": 17}
_DAY_PARTS |= {"noon": 12, "midday": 12, "midnight": 0}
_DIRECTIONS = {"past": 1, "after": 1, "to": -1, "till": -1, "til": -1, "before": -1}
_FRACTIONS = {"half": 30, "quarter": 15}


class Clock(NamedTuple):
    """Tokens that can be read as a time of day."""

    minutes: int
    """Since midnight. Unless `has_half`, it may as well be twelve hours later."""
    has_half: bool
    is_sure: bool
    """It is a time whatever stands beside it: "7 PM" and "7:00" are, and "7" is not."""
    first: int
    after: int


def clock_at(tokens: Tokens, first: int) -> Clock | None:
    """The time that the tokens from here on are, or could be."""
    token = tokens.at(first)
    if token.text in _NAMED_HOURS:
        return Clock(_NAMED_HOURS[token.text] * 60, True, True, first, first + 1)
    if token.kind == "word" and token.text not in _FRACTIONS:
        return None
    if token.kind == "clock":
        hour, minute = (int(part) for part in re.findall("[0-9]+", token.text)[:2])
        is_iso = "-" in tokens.at(first - 1).text or bool(re.search("[z+-]", token.text))
        return _finish(tokens, first, first + 1, hour, minute, is_sure=True, is_24_hour=is_iso or token.text[0] == "0")
    if token.kind == "mixed" and (found := re.fullmatch(r"(1[0-2]|0?[1-9])([0-5]\d)([ap])m", token.text)):
        minutes = int(found[1]) % 12 * 60 + int(found[2]) + HALF_DAY * (found[3] == "p")
        return Clock(minutes, True, True, first, first + 1)
    if relative := _from_the_hour(tokens, first):
        return relative
    if digits := _without_colon(token):
        return _finish(tokens, first, first + 1, *digits, is_sure=False, is_24_hour=token.raw[0] == "0")
    if not 1 <= token.whole <= 23:
        return None
    minute, after = _minutes(tokens, first)
    has_minutes = after > first + 1 and tokens[first + 1].close
    is_sure = has_minutes and tokens.at(first - 1).text == "at" and token.raw.isalpha()
    if is_sure or token.whole <= 12 or tokens.says(after, "oclock"):
        return _finish(tokens, first, after, token.whole, minute, is_sure=is_sure)
    return None


def readings(clock: Clock) -> tuple[str, ...]:
    """As HH:MM: one time, or two if the half of the day is unknown."""
    times = [clock.minutes] if clock.has_half else [clock.minutes, (clock.minutes + HALF_DAY) % DAY]
    return tuple(f"{minutes // 60:02}:{minutes % 60:02}" for minutes in times)


def misheard_times(tokens: Tokens, first: int) -> tuple[str, ...]:
    """The times that a number or a code may be a recogniser's way of writing: "9.30", "930", "9, 30" or "60m"."""
    token = tokens[first]
    if slip := re.fullmatch(r"(1[0-2]|[1-9])(0?)m", token.text):  # "Six PM" sounds like "sixty M".
        clock = Clock(int(slip[1]) % 12 * 60 + HALF_DAY * bool(slip[2]), True, False, first, first + 1)
        return readings(clock) if follows_time_word(tokens, first) and may_be_time(tokens, first, first + 1) else ()
    found = clock_at(tokens, first) if token.raw[0].isdecimal() else None
    if not found or (found.after == first + 1 and not _without_colon(token)):
        return ()
    previous, following = tokens.at(first - 1), tokens.at(found.after)
    in_a_row = (previous.kind == "number" and token.close) or (following.kind == "number" and following.close)
    # "200" is two hundred and "2026" a year, far more often than either is a time.
    is_unlikely = token.whole % 100 == 0 or (token.whole >= 1300 and previous.text != "at")
    return () if in_a_row or is_unlikely or not may_be_time(tokens, first, found.after) else readings(found)


def _without_colon(token: Token) -> tuple[int, int] | None:
    found = re.fullmatch(r"(2[0-3]|1\d|0?[1-9])\.?([0-5]\d)", token.raw) if token.kind == "number" else None
    is_as_written = found and float(token.text) == float(token.raw)  # not "1.25 million"
    return (int(found[1]), int(found[2])) if found and is_as_written else None


def _minutes(tokens: Tokens, first: int) -> tuple[int, int]:
    """The minutes after the hour at this token, and the index after them."""
    hour, following = tokens[first].whole, tokens.at(first + 1)
    if (
        following.gap == "comma"
        and len(following.text) == 2
        and (12 < following.whole < 60 or following.text[0] == "0")
    ):
        return following.whole, first + 2  # A recogniser writes "8, 25".
    minute, after = two_digits(tokens, first + 1)
    if hour < minute <= 12 and after == first + 2:
        # The 10 is an hour in "7 8 9 10 PM", "9 10 or 11 PM" and "9-10 PM".
        previous, next_hour = tokens.at(first - 1), tokens.at(after + (tokens.at(after).text == "or")).whole
        after_hour = 0 < previous.whole < hour and tokens[first].close
        if after_hour or minute < next_hour <= 12 or (following.gap == "hyphen" and following.raw.isdecimal()):
            return 0, first + 1
    return (minute, after) if minute < 60 else (0, first + 1)


def _from_the_hour(tokens: Tokens, first: int) -> Clock | None:
    """Reads "twenty past four", "quarter to one" and "half nine". "Ten to twelve" is left as a range."""
    token, before = tokens.at(first), tokens.at(first - 1).text
    if token.text == "half" and 1 <= tokens.at(first + 1).whole <= 12 and tokens[first + 1].close and before != "a":
        clock = _finish(tokens, first, first + 2, tokens[first + 1].whole, 30, is_sure=True)
        return clock if clock and (clock.has_half or may_be_time(tokens, first, clock.after)) else None
    is_counted = tokens.says(first + 1, "minutes")
    link, index = tokens.at(first + 1 + is_counted).text, first + 2 + is_counted
    minutes, hour = (
        _FRACTIONS.get(token.text, token.whole),
        _NAMED_HOURS.get(tokens.at(index).text, tokens.at(index).whole),
    )
    if link not in _DIRECTIONS or not (1 <= minutes <= 30 and 0 <= hour <= 12) or tokens[index].text == "0":
        return None
    if link != "past" and token.text not in _FRACTIONS:
        cues = ("at", "for", "is", "its") if token.raw.isalpha() and link == "to" else ("at",)
        is_range = before in ("from", "open", "between") or (minutes < hour and link != "after" and not is_counted)
        if is_range or minutes == 30 or not ((is_counted and link == "to") or (minutes % 5 == 0 and before in cues)):
            return None
    if tokens[index].text in _NAMED_HOURS:
        clock = clock_at(tokens, index)
    else:
        minute, after = two_digits(tokens, index + 1)
        clock = _finish(tokens, first, after, hour, minute, is_sure=True)
    return clock and clock._replace(minutes=(clock.minutes + minutes * _DIRECTIONS[link]) % DAY, first=first)


def _finish(
    tokens: Tokens, first: int, after: int, hour: int, minute: int, *, is_sure: bool, is_24_hour: bool = False
) -> Clock | None:
    """Adds what follows the digits: "o'clock", and AM, PM or a part of the day."""
    if tokens.says(after, "oclock"):
        is_sure, after = True, after + 1
    part, end = _day_part(tokens, after)
    if minute > 59:
        return None
    is_a_count = end > after == first + 1 and not is_sure and tokens.at(first - 1).text in ("for", "of")
    if not part or (is_a_count and part in ("tonight", "evening") and hour < 5 and not minute):  # "for two tonight"
        return Clock(hour * 60 + minute, is_24_hour or not 1 <= hour <= 12, is_sure, first, after)
    if 1 <= hour <= 12:
        hour = (_DAY_PARTS[part] + (hour - _DAY_PARTS[part]) % 12) % 24
    elif not is_sure and (hour - _DAY_PARTS[part]) % 24 >= 12:
        return None
    return Clock(hour * 60 + minute, True, True, first, end)


def _day_part(tokens: Tokens, index: int) -> tuple[str, int]:
    token = tokens.at(index)
    if token.kind == "meridiem" and (token.gap != "stop" or token.start == tokens.at(index - 1).end + 1):
        return token.text, index + 1
    for lead in (("in", "the"), ("this",), ("at",), ()):
        part = tokens.at(index + len(lead)).text
        stands_alone = part in ("am", "tonight", *_NAMED_HOURS)
        if part in _DAY_PARTS and stands_alone != bool(lead) and tokens.says(index, *lead, part):
            return part, index + len(lead) + 1
    before, letter, following = tokens.at(index - 2), tokens.at(index + 1), tokens.at(index + 2)
    spelled_on = (len(before.text) == 1 and before.raw.isupper()) or (len(following.text) == 1 and following.close)
    if token.text in ("a", "p") and token.close and letter.text == "m" and not spelled_on:
        is_dotted = letter.raw == "m" and letter.start == token.end + 2 and letter.gap == "stop"  # "p. m."
        if letter.close or is_dotted:
            return token.text + "m", index + 2
    return "", index
