"""What the caller knows: finding the fact that a question asks for, saying it, and checking a read-back.

A key and a question are both reduced to concepts, so that `confirmation_number` and "your booking reference" meet.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rapidfuzz import fuzz

from pytest_voiceeval import spoken
from pytest_voiceeval.callers.scripted.turn import SMALL_WORDS, Turn, has_keyword
from pytest_voiceeval.spoken.vocabulary import MONTHS, word_set

_PEOPLE = r"(?:people|persons?|guests?|diners?|adults?)"
#: Applied in order to normalised text.
_SYNONYMS = [
    (re.compile(rf"\b(?:{phrases})\b"), concept)
    for phrases, concept in (
        (r"(?:zip|postal|post) ?code", "zip"),
        (
            r"(?:(?:tele)?phone|mobile|cell|call ?back|contact)(?: number)?|number (?:to|where)(?: \w+){0,2} reach",
            "phone",
        ),
        (r"e ?mail(?: address)?", "email"),
        (r"(?:confirmation|booking|reservation|reference|record) (?:number|reference|locator|id|code)", "code"),
        (r"confirmation(?! email)|reference|pnr", "code"),
        (r"id|identifier", "number"),
        (r"surname|family name", "last name"),
        (r"given name|1st name", "first name"),
        (r"1st and last names?|who am i speaking|whos calling|who is calling", "name"),
        (r"date of birth|birth ?date|birthday|dob|born", "birth"),
        (r"(?:party|table) (?:of|for) (\d+)(?![\d ]*(?:[ap]m|oclock))", r"\1 party"),
        (rf"(?:party|group) size|(?:number of |how many )?{_PEOPLE}|how many(?= (?:in|will|are|of you)|$)", "party"),
        (r"window or (?:an )?aisle|aisle or (?:a )?window|seating|sit", "seat"),
        (r"baggage|luggage|suitcases?", "bag"),
        (r"allerg\w+|diet\w*", "dietary"),
        (r"why", "reason"),
        (r"day", "date"),
        (r"^when", "date time"),
        (r"max", "maximum"),
        (r"budget|spend", "maximum cost"),
    )
]
#: Words of a key that a question need not have.
_OPTIONAL = word_set(
    "passenger customer booking asked eventually provided preference preferred desired requested target new choice "
    "checked count total usd detail travel home special restriction requirement 1st"
)
#: A fact with one of these is about things as they stand, and no answer to "What would you like?".
_AS_IT_STANDS = word_set("original current currently old existing scheduled booked")
#: Too common to tell on their own which fact is meant.
_VAGUE = word_set("flight number date time")
_NUMBERED = word_set("code number phone zip pin card digit")
#: How alike (0 to 100) a code must be to the caller's to be a wrong read-back of it, and not another code.
_LIKENESS = 60


def concepts(words: str) -> list[str]:
    for pattern, concept in _SYNONYMS:
        words = pattern.sub(concept, words)
    return [
        word if word.endswith("ss") else word.removesuffix("s") for word in words.split() if word not in SMALL_WORDS
    ]


@dataclass
class Fact:
    label: str
    value: str
    given: int = 0
    """How often it has been said."""

    def __post_init__(self) -> None:
        self.concepts = set(concepts(spoken.normalize(self.label)))
        self.needed = (self.concepts - _OPTIONAL - _AS_IT_STANDS) or self.concepts

    @property
    def is_name(self) -> bool:
        return "name" in self.concepts and not self.is_code

    @property
    def is_code(self) -> bool:
        value = self.value
        if re.fullmatch(r"\+?[\d ()-]{3,}", value):
            return bool(self.concepts & _NUMBERED)
        mixed = re.search(r"\d", value) and re.search("[A-Za-z]", value) and not re.fullmatch(r"\d+[ap]m", value)
        return bool(re.fullmatch(r"#?[\w-]{4,}", value) and (mixed or (value.isupper() and self.concepts & _NUMBERED)))

    @property
    def first_choice(self) -> str:
        return self.value.partition(", or else")[0]

    def say(self, *, spelled: bool = False) -> str:
        """The fact as a sentence, more clearly each time: a name is spelled, and letters become NATO words."""
        self.given += 1
        clarity = max(self.given, 2 if spelled and not self.is_code else 1)
        label = re.sub(r"^(?:passenger|your|booking(?= \w+ )) | if .*", "", self.label.lower())
        if self.is_code:
            return f"My {label} is {_spell(self.value, clarity - 1)}."
        if (self.is_name or "email" in self.concepts) and clarity > 1:
            parts = self.value.split()
            return " ".join(f"{part}, spelled {_spell(part, clarity - 2)}." for part in parts)
        # A word on its own is easily misheard: "Aisle" comes out as "Bye, all".
        if self.needed == {"seat"} and self.first_choice in ("window", "aisle", "middle"):
            kind = self.first_choice
            return f"I'd like {'an' if kind == 'aisle' else 'a'} {kind} seat{self.value.removeprefix(kind)}."
        if self.is_name or self.concepts & {"email", "birth", "address"} or (clarity > 1 and " " not in self.value):
            return f"My {label} is {self.value}."
        return self.value[:1].upper() + self.value[1:] + ("" if self.value.endswith((".", "!", "?")) else ".")

    def misread_in(self, turn: Turn) -> bool:
        """Whether the agent says something that is meant to be this fact, and is not."""
        if self.value.isdigit() and not self.is_code:
            said = re.findall(rf"\b(\d+) (?:checked )?(?:{'|'.join(self.needed)})\b", " ".join(concepts(turn.words)))
            return bool(said) and self.value not in said and not self.concepts & _VAGUE
        if not self.given or spoken.mentions(turn.text, self.value):
            return False
        wanted = re.sub(r"[\W_]", "", self.value).upper()
        if self.is_code:
            heard = spoken.heard_codes(turn.text, len(wanted))
            # Our own ears err too. After two corrections, a reading that may be right is taken to be.
            if wanted in (heard if self.given > 2 else heard[:1]):
                return False
            return any(len(code) > 3 and fuzz.ratio(code, wanted) >= _LIKENESS for code in heard[:1])
        if self.is_name and self.given < 3 and turn.asking("check"):
            heard = [*spoken.heard_codes(turn.text)[:1], *re.findall(r"\b[A-Z][a-z]+\b", turn.text)]
            heard = [word for word in heard if word.lower() not in SMALL_WORDS]
            likeness = [fuzz.ratio(word.upper(), part) for word in heard for part in self.value.upper().split()]
            return _LIKENESS < max(likeness, default=0) < 100
        return False


class Facts:
    def __init__(self, knows: dict[str, Any]) -> None:
        self.all = [Fact(label, value) for label, value in _flatten(knows) if value]
        names = {" ".join(sorted(fact.needed)): fact.value for fact in self.all if fact.is_name}
        whole = names.get("name") or names.get("full name") or ""
        first, _, last = whole.rpartition(" ")
        first, last = names.get("first name", first), names.get("last name", last)
        implied = {"name": whole or f"{first} {last}".strip(), "first name": first, "last name": last}
        self.all += [Fact(label, value) for label, value in implied.items() if value and label not in names]

    def asked_for(self, question: str) -> list[Fact]:
        """The facts whose keys a question names in full, in the order in which it names them."""
        asked = concepts(question)
        named = set(asked) | ({"number"} if "code" in asked else set())
        fitting = [fact for fact in self._eligible(named) if fact.needed <= named]
        chosen: list[Fact] = []
        for fact in sorted(fitting, key=lambda fact: (-len(fact.needed), -len(fact.concepts & named))):
            if not fact.needed <= {concept for other in chosen for concept in other.needed}:
                chosen.append(fact)
        return sorted(chosen, key=lambda f: min((asked.index(c) for c in f.needed if c in asked), default=0))

    def with_value_in(self, question: str) -> list[Fact]:
        return [
            fact for fact in self._eligible(set()) if not fact.is_name and has_keyword(question, [fact.first_choice])
        ]

    def nearest(self, question: str) -> Fact | None:
        """The fact whose key or value a question comes closest to naming."""
        named = set(concepts(question))

        def closeness(fact: Fact) -> float:
            shared = (fact.needed | set(concepts(spoken.normalize(fact.value)))) & named
            return len(shared) / len(fact.needed) if shared - _VAGUE or len(shared) > 1 else 0

        best = max(self._eligible(named), key=closeness, default=None)
        return best if best and closeness(best) >= 1 / 2 else None

    def _eligible(self, named: set[str]) -> list[Fact]:
        standing = bool(named & _AS_IT_STANDS)
        facts = [fact for fact in self.all if fact.needed and (standing or not fact.concepts & _AS_IT_STANDS)]
        return sorted(facts, key=lambda fact: not fact.concepts & _AS_IT_STANDS)


def _spell(value: str, failures: int) -> str:
    """Letters at first. Then NATO words, in two ways by turns, since the same sound would be misheard the same way."""
    if failures % 2 or not failures:
        return spoken.spell(value, nato=failures > 0)
    words = spoken.spell(value, nato=True).split(", ")
    return ", ".join(f"{word[0]} as in {word}" if word[0].isupper() else word for word in words)


def say_date(date: str, *, with_year: bool = False) -> str:
    year, month, day = map(int, date.split("-"))
    return f"{MONTHS[month - 1]} {day}" + (f", {year}" if with_year else "")


def _flatten(knows: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in knows.items():
        label = f"{prefix} {re.sub(r'[(].*[)]', '', str(key)).replace('_', ' ')}".strip()
        if isinstance(value, list) and value and isinstance(value[0], dict):
            yield from _flatten(value[0], label)
        elif isinstance(value, dict) and value and all("choice" in str(rank) for rank in value):
            first, *others = map(str, value.values())
            yield label, f"{first}, or else {others[0]}" if others else first
        elif isinstance(value, dict):
            yield from _flatten(value, label)
        else:
            yield label, _as_said(value, label)


def _as_said(value: Any, label: str) -> str:
    if isinstance(value, list):
        return " and ".join(_as_said(item, label) for item in value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = "" if value is None else str(value)
    if re.fullmatch(r"\d{4}-(?:0[1-9]|1[0-2])-\d\d", text):
        return say_date(text, with_year=bool(re.search("birth|dob|expir", label.lower())))
    return text
