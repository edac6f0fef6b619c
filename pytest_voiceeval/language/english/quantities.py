"""Amounts and dates among tokens, however they were written or said."""

import re
from typing import NamedTuple

from pytest_voiceeval.language.english.roles import BEFORE_TIME
from pytest_voiceeval.language.english.tokens import Tokens
from pytest_voiceeval.language.english.words import CURRENCIES, MONTH_NUMBERS, MONTHS, word_set
from pytest_voiceeval.language.entity import Kind, plain_number


class Term(NamedTuple):
    """What the tokens from ``first`` up to ``after`` mean. A plain word has no kind."""

    kind: Kind | None
    value: str
    normal: str
    first: int
    after: int
    alternatives: tuple[str, ...] = ()
    year: int | None = None
    unit: str = ""
    """An amount's currency."""
    offset: int | None = None
    zone: str = ""


_UNITS = {
    **dict.fromkeys(("dollar", "dollars", "buck", "bucks", "usd"), "dollar"),
    **dict.fromkeys(("euro", "euros", "eur"), "euro"),
    **dict.fromkeys(("rupee", "rupees", "inr"), "rupee"),
    **dict.fromkeys(("yen", "jpy"), "yen"),
    "gbp": "pound",  # "fifty pounds" is as often a weight, so it stays a number
}
_CENTS = word_set("cent cents pence")
_AFTER_CENTS = word_set("a an per each for including plus total altogether")
#: A year of two digits up to this one is of this century.
_LAST_SHORT_YEAR = 40
#: Month names that are also everyday words count only with a capital or after one of these.
_DATE_CUES = BEFORE_TIME | {"on", "of", "is"}


def quantity_at(tokens: Tokens, index: int) -> Term | None:
    """The amount or date that starts at this token, if one does."""
    return _amount(tokens, index) or _date(tokens, index)


def _amount(tokens: Tokens, first: int) -> Term | None:
    token, following = tokens[first], tokens.at(first + 1)
    if token.text in ("usd", "eur", "gbp") and following.kind == "number" and following.close:
        return _with_cents(tokens, first, first + 2, following.text, _UNITS[token.text])
    if token.kind == "currency" and following.kind == "number":
        after = first + 2 + (tokens.at(first + 2).text in _UNITS and tokens.at(first + 2).close)
        return _with_cents(tokens, first, after, following.text, CURRENCIES[token.text][0])
    if token.kind != "number" or not following.close:
        return None
    if following.kind == "currency" and not (tokens.at(first + 2).kind == "number" and tokens.at(first + 2).close):
        return _money(token.text, CURRENCIES[following.text][0], first, first + 2)
    if following.text in ("us", "american") and tokens.at(first + 2).text in _UNITS:
        return _with_cents(tokens, first, first + 3, token.text, _UNITS[tokens[first + 2].text])
    if following.text in ("pound", "pounds"):
        with_pence = _with_cents(tokens, first, first + 2, token.text, "pound")
        return with_pence if with_pence.after > first + 2 else None
    if following.text in _UNITS:
        return _with_cents(tokens, first, first + 2, token.text, _UNITS[following.text])
    if following.text in _CENTS and 0 <= token.whole < 100:
        return _money(f"0.{token.whole:02}", "pound" if following.text == "pence" else "dollar", first, first + 2)
    if (
        0 < token.whole < 100
        and following.whole >= 10
        and following.raw.isalpha()
        and tokens.says(first + 2, "dollars")
    ):
        return _with_cents(tokens, first, first + 3, token.text + following.text, "dollar")  # "one fifteen dollars"
    return None


def _with_cents(tokens: Tokens, first: int, after: int, value: str, unit: str) -> Term:
    index = after + tokens.says(after, "and")
    cents = tokens.at(index)
    fraction = tokens.at(index + 1).text
    if "." not in value and index > after and cents.kind == "currency" and re.fullmatch(r"0\.[0-9]{1,2}", fraction):
        return _money(value + fraction[1:], unit, first, index + 2)  # a recogniser writes "$534 and $0.80"
    if "." not in value and 0 <= cents.whole < 100:
        if tokens.at(index + 1).text in _CENTS:
            return _money(f"{value}.{cents.whole:02}", unit, first, index + 2)
        ends = not tokens.at(index + 1).close or tokens.at(index + 1).text in _AFTER_CENTS
        if index == after and cents.close and cents.whole >= 10 and ends:
            return _money(f"{value}.{cents.whole}", unit, first, index + 1)  # "seventy-five dollars fifty."
    return _money(value, unit, first, after)


def _money(value: str, unit: str, first: int, after: int) -> Term:
    whole, _, fraction = plain_number(value).partition(".")
    parts = [f"{whole} {unit if whole == '1' else unit + 's'}"] if whole != "0" or not fraction else []
    if fraction:
        parts.append(f"{fraction.ljust(2, '0').lstrip('0')} cents")
    return Term("amount", plain_number(value), " ".join(parts), first, after, unit=unit)


def _date(tokens: Tokens, first: int) -> Term | None:
    token = tokens[first]
    if token.kind == "date":
        numbers = [int(part) for part in re.findall("[0-9]+", token.text)]
        month, day, written = (*numbers[1:], numbers[0]) if "-" in token.text else (*numbers, 0)[:3]
        if len(numbers) == 3 and written < 100:
            written += 1900 if written > _LAST_SHORT_YEAR else 2000
        return _day_of_month(month, day, written or None, first, first + 1)
    if month := _month(tokens, first):
        index = first + 1 + tokens.says(first + 1, "the")
        index += tokens.at(index).text in ("oh", "0") and 0 < tokens.at(index + 1).whole < 10  # "March oh nine"
        abbreviated = token.text != MONTHS[month - 1].lower()
        if (day := _day(tokens, index)) and (tokens[index].close or abbreviated) and not _spelling(tokens, index):
            year, after = _year(tokens, index + 1)
            return _day_of_month(month, day, year or None, first, after)
    elif day := _day(tokens, first):
        index = first + 3 if tokens.says(first + 1, "day", "of") else first + 1 + tokens.says(first + 1, "of")
        if (month := _month(tokens, index)) and tokens[index].close and not _spelling(tokens, index, first):
            year, after = _year(tokens, index + 1)
            if year or not (_day(tokens, index + 1) and tokens[index + 1].close):
                return _day_of_month(month, day, year or None, first, after)
    return None


def _spelling(tokens: Tokens, index: int, day_index: int | None = None) -> bool:
    """Whether "November" is here the letter N: beside a lone digit that is said as a word."""
    day, month = (tokens[index], tokens[index - 1]) if day_index is None else (tokens[day_index], tokens[index])
    return month.text == "november" and 0 <= day.whole < 10 and day.raw.isalpha()


def _day_of_month(month: int, day: int, year: int | None, first: int, after: int) -> Term | None:
    if not (1 <= month <= 12 and 1 <= day <= 31):
        return None
    normal = f"{MONTHS[month - 1].lower()} {day} {year or ''}".rstrip()
    return Term("date", f"{month:02}-{day:02}", normal, first, after, year=year)


def _month(tokens: Tokens, index: int) -> int:
    token = tokens.at(index)
    if token.text in ("may", "mar") and token.raw.islower() and tokens.at(index - 1).text not in _DATE_CUES:
        return MONTH_NUMBERS[token.text] if _day(tokens, index + 1) > 2 or tokens.at(index - 1).kind == "end" else 0
    return MONTH_NUMBERS.get(token.text, 0)


def _day(tokens: Tokens, index: int) -> int:
    token = tokens.at(index)
    day = int(token.text) if token.kind == "ordinal" else token.whole
    return day if 1 <= day <= 31 else 0


def _year(tokens: Tokens, index: int) -> tuple[int, int]:
    """The year said here ("2026", "twenty twenty-six", "nineteen oh five") or 0, and the index after it."""
    token = tokens.at(index)
    if token.gap != "stop":
        if 1900 <= token.whole < 2100:
            return token.whole, index + 1
        rest, after = two_digits(tokens, index + 1)
        if token.whole in (19, 20) and after > index + 1:
            return token.whole * 100 + rest, after
    return 0, index


def two_digits(tokens: Tokens, index: int) -> tuple[int, int]:
    """The minutes of a time or the end of a year ("thirty", "oh five", "05"), and the index after them."""
    token, following = tokens.at(index), tokens.at(index + 1)
    if token.close and token.whole >= 0 and len(token.text) == 2:
        return token.whole, index + 1
    if token.close and token.text in ("oh", "o", "0") and 0 < following.whole < 10 and following.close:
        return following.whole, index + 2
    return 0, index
