"""What the baseline can make out in a caller's words."""

from __future__ import annotations

import datetime
import re
from typing import Literal

from pytest_voiceeval.language import Language, language_of
from pytest_voiceeval.language.english.codes import heard_codes
from pytest_voiceeval.language.lexicon import DEFAULT

Intent = Literal["person", "standby", "cancel", "keep", "change", "voucher"]

#: For all but dates, which are read as in the call's region.
ENGLISH = language_of(DEFAULT)
#: The first that matches wins.
_INTENTS: dict[Intent, str] = {
    "person": r"supervisor|manager|(?:live|human) agent|a (?:real )?(?:person|human)"
    r"|medical|military|death|passed away",
    "standby": r"stand ?by",
    "cancel": r"(?:to|please|and|you|just|^) ?cancel|refund",
    "keep": r"keep my (?:trip|original)|stay(?:ing)? on|wait",
    # A recogniser that does not know "rebook" writes "rebuke".
    "change": r"re ?b(?:oo|u)c?k\w*|(?<!time )(?<!schedule )change|move|switch|push|missed|(?:get|put) (?:me )?on"
    r"|(?:another|different|earlier|later|next|1st) (?:flight|1|seat)",
    "voucher": r"vouchers?|compensat\w+",
}
_PARTS_OF_DAY = {"morning": "09:00", "mid": "12:00", "afternoon": "15:00", "evening": "19:00"}
#: A recogniser seldom gets "aisle" on its own.
_SEATS = {"window": "window", "aisle": "a?isle|ile|ill(?! take| have)", "middle": "middle"}
_NAME_CUE = re.compile(r"\b(?:last ?names?|surname|name)\b(?:'s| is\b)?", re.IGNORECASE)
_CODE_LENGTH = 6


def intent(text: str) -> Intent | None:
    words = ENGLISH.normalize(text)
    return next((name for name, pattern in _INTENTS.items() if re.search(rf"\b(?:{pattern})\b", words)), None)


def codes(text: str) -> list[str]:
    return [code for code in heard_codes(text, _CODE_LENGTH) if len(code) == _CODE_LENGTH]


def last_names(text: str, *, asked: bool = False) -> list[str]:
    """Guesses, best first. Unless the name alone was asked for, it has to be announced."""
    _, *announced = _NAME_CUE.split(text)
    if not (announced or asked):
        return []
    said = announced[-1] if announced else text
    whole, *spelling = re.split(r"\bspel\w+", said, flags=re.IGNORECASE)
    spelled = [name for name in heard_codes(spelling[-1] if spelling else said) if name.isalpha()]
    words = re.findall(r"[^\W\d_][\w'-]+", re.split(r"(?<=\w)[.,]", whole)[0])[:2]
    plain = [*words, "".join(words)]
    guesses = [*spelled[:1], *plain[:1], *spelled[1:]] if asked else [*plain, *spelled]
    return list(dict.fromkeys(guess.title() for guess in guesses if guess))


def new_date(text: str, today: datetime.date, booked: list[str], language: Language) -> str | None:
    """The day that the caller wants to fly. A day that they are booked on counts only if they name no other."""
    named = []
    for entity in language.entities(text):
        if entity.kind == "date":
            has_passed = entity.value < f"{today:%m-%d}"
            year = entity.year or (today.year + 1 if has_passed else today.year)
            named.append(f"{year}-{entity.value}")
    for word in re.findall(r"\b(?:today|tomorrow)\b", text.lower()):
        named.append(str(today + datetime.timedelta(1 if word == "tomorrow" else 0)))
    return next((date for date in named if date not in booked), named[-1] if named else None)


def times(text: str) -> list[tuple[str, ...]]:
    """The readings of each time at which the caller may want to leave. Deadlines and the time to move from are not."""
    named = [
        entity.readings
        for entity in ENGLISH.entities(text)
        if entity.kind == "time" and not re.search(r"\b(?:by|from(?: the)?)\W*$", text[: entity.start].lower())
    ]
    rough = [time for part, time in _PARTS_OF_DAY.items() if re.search(rf"\b{part}(?!dle)", text.lower())]
    return named if named or not rough else [(rough[-1],)]


def seats(text: str) -> list[str]:
    """The kinds of seat that the caller names, in their order."""
    words = ENGLISH.normalize(text)
    found = {kind: match.start() for kind, name in _SEATS.items() if (match := re.search(rf"\b(?:{name})s?\b", words))}
    return sorted(found, key=found.__getitem__)


def means_the_return(text: str) -> bool:
    return bool(re.search(r"\b(?:change|move|cancel)(?: only| just)? (?:my|the) return\b", ENGLISH.normalize(text)))
