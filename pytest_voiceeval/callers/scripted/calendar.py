"""Days, by the scenario's `now`."""

from __future__ import annotations

import datetime
from dataclasses import dataclass

from pytest_voiceeval.callers.scripted.wording import say_date
from pytest_voiceeval.language.english.words import WEEKDAYS
from pytest_voiceeval.language.reading import Reading, Value


@dataclass
class Calendar:
    """Keeps the dates that either party has named, since a weekday alone may then mean one of them."""

    today: datetime.date | None
    named: frozenset[str] = frozenset()

    def note(self, turn: Reading) -> None:
        self.named |= {value.day.month_day for value in turn.values("day") if value.day}

    def can_be(self, value: Value, date: datetime.date) -> bool:
        return value.day is not None and value.day.can_be(date, self.today, self.named)

    def say(self, date: datetime.date) -> str:
        near = self.today and 0 <= (date - self.today).days < 14
        return f"{WEEKDAYS[date.weekday()]}, {say_date(date)}" if near else say_date(date)
