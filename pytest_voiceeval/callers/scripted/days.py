"""Days and hours as people name them: "next Tuesday", "the 18th", "tomorrow at 2"."""

from __future__ import annotations

import datetime
import re
from dataclasses import dataclass, field, replace
from typing import Literal

from pytest_voiceeval.callers.scripted.clauses import WEEKDAY
from pytest_voiceeval.callers.scripted.words import Phrase, read
from pytest_voiceeval.language.english.words import MONTHS, WEEKDAYS, word_set
from pytest_voiceeval.spoken import normalize

Half = Literal["am", "pm", ""]
PARTS_OF_DAY = {"morning": ("05:00", "11:59"), "afternoon": ("12:00", "16:59"), "evening": ("17:00", "23:59")}

_DAY = (
    rf"(?:a|one|2) weeks? (?:from|on) (?:{WEEKDAY}|today|tomorrow)"
    r"|(?:the )?day after tomorrow|today|tonight|this (?:morning|afternoon|evening)|tomorrow|yesterday"
    rf"|(?:this|next) week(?:end)?|(?:(?:this|next|last) (?:coming )?)?{WEEKDAY}s?(?: (?:of )?next week)?|DATE"
)
_ORDINAL = r"the (?:(?:twenty|thirty) )?\w+(?:st|nd|rd|th)"
_OFFSETS = {"after": 2, "tomorrow": 1, "yesterday": -1}
_BEFORE_AN_HOUR = word_set(
    "at around about between from or and to until till have do is the TIME DATE today tomorrow got"
)
_AFTER_AN_HOUR = word_set(
    "or and to until till on in with open available free TIME today tomorrow tonight this next work works would is "
    "does "
    "do shall should can which what if that then slot appointment sharp okay how want i we instead any you"
)


@dataclass(frozen=True)
class Day:
    """A day as it was named, which may leave several dates open."""

    words: str
    month_day: str = ""
    of_month: int = 0
    weekday: int | None = None
    dates: frozenset[datetime.date] = frozenset()

    def can_be(self, date: datetime.date) -> bool:
        if self.month_day:
            return self.month_day == f"{date:%m-%d}"
        same_weekday = self.weekday in (None, date.weekday())
        if self.of_month:
            return self.of_month == date.day and same_weekday
        return date in self.dates if self.dates else same_weekday


@dataclass
class Calendar:
    """Reads and says days by the scenario's `now`. It keeps the dates that either party has named."""

    today: datetime.date | None
    named: set[str] = field(default_factory=set)

    def note(self, text: str) -> None:
        self.named |= {entity.value for entity in read(text).values("date")}

    def days_in(self, phrase: Phrase) -> dict[int, Day]:
        """Each day, by the index of its first token. "Tuesday, June 16" is one."""
        days: dict[int, Day] = {}
        last, end = -1, -1
        for first, after in phrase.spans(f"{_DAY}|{_ORDINAL}"):
            part = phrase[first:after]
            day = self._ordinal(phrase, first, after) if part.has(f"^{_ORDINAL}$") else self._day(part)
            if day and first == end and not days[last].month_day and (day.month_day or day.of_month):
                days[last] = replace(day, words=f"{days[last].words} {day.words}", weekday=days[last].weekday)
            elif day and first == end and day.weekday is not None and phrase.word(first - 1) == "week":
                week = days.pop(last).dates
                last, days[first] = first, replace(day, dates=frozenset(d for d in week if d.weekday() == day.weekday))
            elif day and not (first == end and day.weekday is not None and days[last].weekday is None):
                last, days[first] = first, day
            end = after if day else end
        return days

    def say(self, date: datetime.date) -> str:
        near = self.today and 0 <= (date - self.today).days < 14
        return f"{WEEKDAYS[date.weekday()]}, {say_date(date)}" if near else say_date(date)

    def _ordinal(self, phrase: Phrase, first: int, after: int) -> Day | None:
        """The 18th, but not "the second option"."""
        rank = re.fullmatch(r"(?:the )?(\d+)(?:st|nd|rd|th)", normalize(phrase[first:after].text))
        ends = phrase.tokens[after - 1].mark or phrase.word(after) in _AFTER_AN_HOUR | {"", "at"}
        dated = rank and (int(rank[1]) > 3 or re.fullmatch(f"{WEEKDAY}|on", phrase.word(first - 1)))
        return Day(f"the {rank[0].split()[-1]}", of_month=int(rank[1])) if rank and ends and dated else None

    def _day(self, part: Phrase) -> Day:
        words = part.text.rstrip(",.?:")
        if dates := part.values("date"):
            return Day(words, month_day=dates[0].value)
        weekday = next((index for index, name in enumerate(WEEKDAYS) if name.lower() in part.words), None)
        if self.today is None:
            return Day(words, weekday=weekday)
        today = self.today
        if part.has("weeks? (?:from|on)"):
            shift = datetime.timedelta(weeks=2 if part.word(0) == "2" else 1)
            return Day(words, weekday=weekday, dates=frozenset(date + shift for date in self._day(part[3:]).dates))
        to_monday = 7 - today.weekday()
        if weekday is not None:
            coming = (weekday - today.weekday()) % 7
            if part.has("next week"):
                offsets = [to_monday + weekday]
            elif part.has("next"):  # People differ on whether it is the coming one or that of next week.
                offsets = [coming or 7, to_monday + weekday]
            elif part.has("last"):
                offsets = [coming - 7]
            else:  # Once a date has been named, its weekday means that date.
                later = range(coming, 366, 7) if not part.has("this") else ()
                offsets = [coming, coming or 7, *(n for n in later if f"{_add(today, n):%m-%d}" in self.named)]
        elif part.has("week|weekend"):
            start = to_monday if part.has("next") else to_monday - 7
            offsets = list(range(start + (5 if part.has("weekend") else 0), start + 7))
        else:
            offsets = [next((days for word, days in _OFFSETS.items() if part.has(word)), 0)]
        return Day(words, weekday=weekday, dates=frozenset(_add(today, offset) for offset in offsets))


def _add(date: datetime.date, days: int) -> datetime.date:
    return date + datetime.timedelta(days)


def time_at(phrase: Phrase, index: int, *, usual: Half) -> str | None:
    """The time of day that a token names, as HH:MM.

    Without AM or PM it goes by a part of the day that is named beside it, then by `usual`, then by working hours.
    """
    token = phrase.tokens[index]
    if token.entity is None:
        return None
    readings = [reading for reading in token.entity.readings if re.fullmatch(r"\d\d:\d\d", reading)]
    if token.entity.kind == "number":
        if not _stands_as_an_hour(phrase, index):
            return None
        if re.fullmatch(r"\d{1,4}", token.entity.value) and 1 <= (hour := int(token.entity.value)) <= 12:
            readings = [f"{hour % 12:02}:00", f"{hour % 12 + 12}:00"]
    elif token.entity.kind != "time":
        return None
    if len(readings) < 2:
        return readings[0] if readings else None
    early, late = min(readings), max(readings)
    half = half_of_day(phrase[max(0, index - 2) : index + 4]) or usual or ("pm" if early < "07:00" else "am")
    return late if half == "pm" else early


def half_of_day(phrase: Phrase) -> Half:
    """The half of the day that a phrase speaks of, if only one."""
    early, late = phrase.has("(?<!good )morning"), phrase.has("tonight|dinner|(?<!good )(?:evening|afternoon)")
    return "" if early == late else "am" if early else "pm"


def _stands_as_an_hour(phrase: Phrase, index: int) -> bool:
    """Whether a bare number is placed as "2" is in "Tuesday at 2 or 4", and counts nothing."""
    token, before, after = phrase.tokens[index], phrase.word(index - 1), phrase.word(index + 1)
    if token.word == "one" and (before not in ("at", "between", "from", "until") and phrase.word(index - 2) != "TIME"):
        return False
    if before in ("have", "got") and token.mark in (".", ":"):  # "I have three."
        return False
    in_a_list = before.isdigit() and index > 1 and _stands_as_an_hour(phrase, index - 1)
    led = before in _BEFORE_AN_HOUR or bool(re.fullmatch(WEEKDAY, before)) or in_a_list
    ends = token.mark or not after or after in _AFTER_AN_HOUR or after.isdigit() or re.fullmatch(WEEKDAY, after)
    return led and bool(ends)


def say_date(date: datetime.date, *, with_year: bool = False) -> str:
    return f"{MONTHS[date.month - 1]} {date.day}" + (f", {date.year}" if with_year else "")


def say_time(time: str) -> str:
    hour, minute = map(int, time.split(":"))
    return f"{hour % 12 or 12}{f':{minute:02}' if minute else ''} {'AM' if hour < 12 else 'PM'}"
