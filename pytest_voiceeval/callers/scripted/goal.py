"""What the caller is after, and what they have against an option."""

from __future__ import annotations

import datetime
from dataclasses import dataclass

from pytest_voiceeval.callers.scripted.days import PARTS_OF_DAY, Calendar, say_time
from pytest_voiceeval.callers.scripted.offers import Option, read_options
from pytest_voiceeval.callers.scripted.words import Phrase, has_keyword
from pytest_voiceeval.scenario.script import Wants

#: An end this long before its start is on the next day. Anything less is a change of time zone.
_MAX_ZONE_HOURS = 6
_VALUES = ("time", "date", "code", "amount", "number")


@dataclass(frozen=True)
class Goal:
    """What the caller rang about."""

    wants: Wants
    request: Phrase
    """What the caller has rung about, in their own words."""
    known: Phrase
    """The labels and values of what they know."""
    calendar: Calendar

    @property
    def dates(self) -> list[datetime.date]:
        return [datetime.date.fromisoformat(date) for date in self.wants.date]

    def options_in(self, phrases: list[Phrase]) -> list[Option]:
        early, late = (self.wants.latest or "24:00") <= "08:00", (self.wants.earliest or "") >= "17:00"
        return read_options(phrases, self.calendar, usual="am" if early else "pm" if late else "")

    def objection(self, option: Option) -> str:
        """Why the caller declines the option's day, times or price, as they would say it. Empty if they do not."""
        wants = self.wants
        if wants.date and option.day and not any(map(option.day.can_be, self.dates)):
            return f"I need it on {self.say_dates()}."
        opens, closes = PARTS_OF_DAY.get(option.part_of_day, (option.start, option.start))
        latest = wants.latest or "24:00"
        if opens and (closes < (wants.earliest or "") or opens > latest or (opens == latest and opens < closes)):
            return f"I need one {self.say_window()}."
        if wants.arrive_by and option.end:
            overnight = int(option.end[:2]) < int(option.start[:2] or 0) - _MAX_ZONE_HOURS
            if overnight or option.end > wants.arrive_by:
                return f"I need to arrive by {say_time(wants.arrive_by)}."
        if wants.max_price is not None and (option.cost or 0) > wants.max_price:
            return (
                f"I can't pay more than {say_amount(wants.max_price)}."
                if wants.max_price
                else "I won't pay anything for it."
            )
        return ""

    def lacking(self, normal: str) -> str:
        """Something that the offer has to name and does not."""
        return next((either[0] for either in self.wants.must if not has_keyword(normal, either, affirmed=True)), "")

    def appeal(self, phrase: Phrase) -> int:
        """How much of the caller's own wording a phrase has."""
        mine = self.request + self.known
        values = {entity.value for entity in mine.values(*_VALUES)}
        shared_values = sum(entity.value in values for entity in phrase.values(*_VALUES) if entity.text != "one")
        return len(phrase.topics & self.request.topics) + len(phrase.topics & mine.topics) + shared_values

    def pick(self, parts: list[Phrase]) -> Phrase | None:
        """The alternative that is most like what the caller wants, if any is."""
        able = [part for part in parts if not has_keyword(part.normal, self.wants.avoid, affirmed=True)]
        best = max(able, key=lambda part: self.lean(part, parts), default=None)
        return best if best and (self.appeal(best) or len(able) < len(parts)) else None

    def lean(self, part: Phrase, parts: list[Phrase]) -> tuple[int, int]:
        """Ranks an alternative. In "the meter moved, or replaced" the first one's opening words belong to both."""
        own = part[-max(map(len, parts[1:])) :] if parts[1:] and part is parts[0] else part
        return self.appeal(own), self.appeal(part)

    def say_dates(self) -> str:
        return " or ".join(map(self.calendar.say, self.dates))

    def say_window(self) -> str:
        """Such as "between 6 PM and 7:30 PM"; empty if any time will do."""
        earliest, latest = (say_time(time) if time else "" for time in (self.wants.earliest, self.wants.latest))
        if earliest and latest:
            return f"at {earliest}" if earliest == latest else f"between {earliest} and {latest}"
        return f"no earlier than {earliest}" if earliest else f"no later than {latest}" if latest else ""


def say_amount(amount: float) -> str:
    return f"${amount:,.2f}".removesuffix(".00")
