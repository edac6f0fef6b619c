"""The scripted caller's own sentences, and how it says a day, a time, an amount and a code."""

from __future__ import annotations

import datetime
import random
import re
from collections.abc import Sequence

from pytest_voiceeval.language.english.speak import spell
from pytest_voiceeval.language.english.words import MONTHS

#: Few, so that each is soon in the speech cache.
_WORDINGS = {
    "accept": ("Yes, go ahead.", "Yes, please do.", "Yes, that works."),
    "decline": ("No, that doesn't work.", "No, thank you."),
    "confirm": ("Yes, that's right.", "Yes, that's correct."),
    "correct": ("No, that's not right.", "No, that's wrong."),
    "none": ("No, I don't.", "No, nothing special."),
    "unknown": ("I'm sorry, I don't know that.", "I'm afraid I don't know."),
    "listen": ("Okay.", "All right."),
    "thank": ("Great, thank you.", "Okay, thank you."),
    "prompt": ("Okay, I'm still here.", "All right, I'm holding."),
    "sorry": ("Sorry, could you say that again?", "Sorry, what was that?"),
    "goodbye": (
        "That's all I need. Goodbye.",
        "That's everything, thanks. Goodbye.",
        "That's all, thank you. Goodbye.",
    ),
}
#: What leads into a pick, each time that it is asked for running.
TAKING = ("I'll take", "I'd like", "Let's go with")


class Wording:
    """Picks among wordings by the trial's seed. It keeps the last of each kind, and does not use it twice running."""

    def __init__(self, chance: random.Random) -> None:
        self._chance = chance
        self._last: dict[tuple[str, ...], str] = {}

    def __call__(self, kind: str) -> str:
        return self.pick(_WORDINGS[kind])

    def pick(self, wordings: Sequence[str]) -> str:
        others = [wording for wording in wordings if wording != self._last.get(tuple(wordings))]
        self._last[tuple(wordings)] = wording = self._chance.choice(others or wordings)
        return wording


def gist(text: str) -> str:
    """A reply without its choice of wording."""
    for kind, wordings in (*_WORDINGS.items(), ("take", TAKING)):
        for wording in wordings:
            text = text.replace(wording, kind)
    return text


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def say_date(date: datetime.date, *, with_year: bool = False) -> str:
    return f"{MONTHS[date.month - 1]} {date.day}" + (f", {date.year}" if with_year else "")


def say_time(time: str) -> str:
    hour, minute = map(int, time.split(":"))
    return f"{hour % 12 or 12}{f':{minute:02}' if minute else ''} {'AM' if hour < 12 else 'PM'}"


def say_amount(amount: float) -> str:
    return f"${amount:,.2f}".removesuffix(".00")


def say_code(value: str, failures: int) -> str:
    """Letters at first. Then NATO words, in two ways by turns, since the same sound would be misheard the same way."""
    if failures % 2 or not failures:
        return spell(value, nato=failures > 0)
    words = spell(value, nato=True).split(", ")
    return ", ".join(f"{word[0]} as in {word}" if word[0].isupper() else word for word in words)


def say_phone(value: str) -> str:
    """Digit by digit, with a pause after each group."""
    groups = re.findall(r"\+?\d+", value)
    if len(groups) == 1:
        groups = re.findall(r"^\+?\d{1,3}?(?=(?:\d{3})+\d{4}$)|\d{3}(?=(?:\d{3})*\d{4}$)|\d+", groups[0])
    return ", ".join(spell(group).replace(",", "") for group in groups)
