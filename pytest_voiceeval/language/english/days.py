"""Days as people name them: "next Tuesday", "the 18th", "tomorrow", "Friday, June 16"."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from pytest_voiceeval.language.english.listen import read
from pytest_voiceeval.language.english.quantities import Term
from pytest_voiceeval.language.english.tokens import Tokens
from pytest_voiceeval.language.english.topics import SMALL_WORDS
from pytest_voiceeval.language.english.words import WEEKDAYS
from pytest_voiceeval.language.reading import Day

_NAMES = [name.lower() for name in WEEKDAYS]
_AHEAD = {"yesterday": -1, "tomorrow": 1, "after": 2}
_WEEKS = {"last": -1, "this": 0, "next": 1}
# Over a text's words, in which DATE stands for a month and its day, and NTH for a day of the month alone.
_DAY = re.compile(
    r"\b(?=\w)(?:(?P<later>a|\d) weeks? (?:from|on) )?"
    r"(?:(?P<near>(?:the )?day after tomorrow|today|tonight|tomorrow|yesterday"
    r"|this (?:morning|afternoon|evening))\b ?)?"
    r"(?:(?P<lead>this|next|last) (?:coming )?(?P<week>week(?:end)?\b ?(?:on )?)?)?"
    rf"(?:(?P<weekday>{'|'.join(_NAMES)})s?\b ?(?:(?:of )?(?P<trail>this|next) week\b ?)?)?"
    r"(?P<date>DATE|(?:the )?NTH)?"
)


def days_in(text: str) -> Iterator[tuple[int, int, Day]]:
    """Each day, with the characters at which it starts and ends."""
    tokens, terms = read(text)
    line = " ".join(_word(tokens, term) for term in terms)
    for match in _DAY.finditer(line):
        if any(match.group("near", "week", "weekday", "date")):
            first = line.count(" ", 0, match.start())
            last = terms[first + len(match[0].split()) - 1]
            yield tokens[terms[first].first].start, tokens[last.after - 1].end, _day(match, last)


def _word(tokens: Tokens, term: Term) -> str:
    if term.kind == "date":
        return "DATE"
    return "NTH" if _is_day_of_month(tokens, term.first) else term.normal.replace(" ", "_") or "_"


def _is_day_of_month(tokens: Tokens, index: int) -> bool:
    """The 18th, but not "the second option" or "5th Avenue"."""
    token, before, after = tokens[index], tokens.at(index - 1), tokens.at(index + 1)
    if token.kind != "ordinal" or not 1 <= int(token.text) <= 31 or (after.close and after.text not in SMALL_WORDS):
        return False
    is_dated = before.text in _NAMES or tokens.at(index - 2).text in (*_NAMES, "on") or after.text == "of"
    return is_dated or (before.text in ("the", "on") and (int(token.text) > 3 or token.raw[0].isdigit()))


def _day(match: re.Match[str], last: Term) -> Day:
    day = Day(weekday=_NAMES.index(match["weekday"]) if match["weekday"] else None)
    if match["date"] == "DATE":
        return replace(day, month_day=last.value, year=last.year)
    if match["date"]:
        return replace(day, of_month=int(last.value[:-2]))
    day = replace(day, weeks_later=int(match["later"].replace("a", "1")) if match["later"] else 0)
    if match["near"]:
        return replace(day, days_ahead=max((_AHEAD.get(word, 0) for word in match["near"].split()), key=abs))
    week = _WEEKS.get(match["trail"] or match["lead"])
    # People differ on whether "next Friday" is the coming one or that of next week.
    is_coming = not (match["week"] or match["trail"] or match["lead"] == "last")
    weeks = () if week is None else (-1, 0) if week < 0 and not match["week"] else (week,)
    return replace(day, weeks_ahead=weeks, is_coming=is_coming, is_weekend="end" in (match["week"] or ""))
