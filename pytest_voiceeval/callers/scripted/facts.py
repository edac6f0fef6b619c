"""What the caller knows. A fact's kind, told from its key and its value, decides how it is said."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from pytest_voiceeval import spoken
from pytest_voiceeval.callers.scripted.concepts import HEADS, concept_set, concepts
from pytest_voiceeval.callers.scripted.days import say_date, say_time
from pytest_voiceeval.callers.scripted.words import SMALL_WORDS

Kind = Literal["name", "date", "time", "phone", "email", "address", "code", "amount", "count", "flag", "text"]

#: Words for the caller themselves.
ROLES = concept_set("customer caller client owner guest patient passenger holder contact member user account party")
#: A fact with one of these is about things as they stand, and no answer to "What would you like?".
AS_IT_STANDS = concept_set("original originally current currently old existing scheduled booked previous")
#: Words of a key that say nothing about which fact it is.
_PADDING = concept_set(
    "preference preferred desired requested target new choice count total usd detail info information type kind method "
    "home special restriction requirement full"
)
_HEAD_OF_KIND = {
    "code": "number",
    "phone": "phone",
    "email": "email",
    "date": "date",
    "time": "time",
    "amount": "amount",
}
_NUMBERED = frozenset(("number", "zip", "pin", "card", "ssn", "lastfour", "cvv", "account", "extension"))
_WITH_A_YEAR = frozenset(("birth", "expiry"))


@dataclass(eq=False)
class Fact:
    """One thing that the caller knows. It counts how often it has been said, to say it more clearly each time."""

    label: str
    choices: list[str]
    """Its value, or its values in order of preference."""
    kind: Kind
    key: frozenset[str]
    """The concepts that pick it out."""
    head: str | None
    """What kind of thing an agent would ask for to get it: a number, a name, a date."""
    stands: bool = False
    given: int = 0
    corrected: int = 0

    @property
    def value(self) -> str:
        return self.choices[0]

    @property
    def qualifiers(self) -> frozenset[str]:
        return self.key - {self.head}

    @property
    def date(self) -> datetime.date | None:
        try:
            return datetime.date.fromisoformat(self.value) if "-" in self.value else None
        except ValueError:
            return None

    @property
    def is_personal_date(self) -> bool:
        return bool(self.key & _WITH_A_YEAR)

    def say(self, *, spelled: bool = False, wish: bool = False, choice: str = "") -> str:
        """The fact as a sentence. From the second time a name is spelled, and a code's letters become NATO words.

        Args:
            wish: The agent asked what the caller would like.
            choice: The one of a ranked choice to say.
        """
        self.given += 1
        label, value = self.label, choice or self.value
        if self.kind == "code":
            return f"My {label} is {_spell(value, self.given - 1)}."
        if self.kind == "phone":
            return f"My {label} is {_say_phone(value)}."
        if self.kind in ("name", "email") and (spelled or self.given > 1):
            failures = max(0, self.given - 2)
            if self.kind == "email":
                user, _, host = value.partition("@")
                return f"It's {value}. That's {_spell(user, failures)}, at {host.replace('.', ' dot ')}."
            return " ".join(f"{part}, spelled {_spell(part, failures)}." for part in value.split())
        if date := self.date:
            value = say_date(date, with_year=self.is_personal_date)
        if self.kind == "flag":
            return f"{value.capitalize()}."
        if self.kind == "count":
            value = f"{int(value):,}" if len(value) > 4 else value
            if label.endswith("s") and " of " not in label:
                return f"{value} {label.removesuffix('s') if value == '1' else label}."
        if self.kind in ("name", "email", "address", "count") or self.is_personal_date:
            return f"My {label} is {value}."
        if self.kind == "time" and re.fullmatch(r"\d\d:\d\d", value):
            value = say_time(value)
        if self.date or self.kind in ("amount", "time"):
            return f"The {label} is {value}."
        if self.kind == "text" and value.isalpha():
            return self._say_word(value, wish or len(self.choices) > 1, spelled, ranked=not choice)
        text = ", or else ".join(self.choices[:2]) if not choice else value
        return text[:1].upper() + text[1:] + ("" if text.endswith((".", "!", "?")) else ".")

    def _say_word(self, value: str, wish: bool, spelled: bool, *, ranked: bool) -> str:
        """STT often mishears a word on its own, so it is given a sentence."""
        if spelled:
            return f"{value}, spelled {spoken.spell(value)}."
        if not wish or not value.islower():
            return f"The {self.label} is {value}."
        noun = re.sub(r" ?\b(?:preferred|preference|type|choice)\b ?", "", self.label)
        fallback = f", or else {self.choices[1]}" if ranked and self.choices[1:] else ""
        return f"I'd like {'an' if value[0] in 'aeiou' else 'a'} {f'{value} {noun}'.strip()}{fallback}."


def read_facts(knows: dict[str, Any], vocabulary: spoken.Vocabulary) -> list[Fact]:
    """The facts of `knows`, and the forms of the caller's name that follow from them."""
    facts = [_fact(path, choices, vocabulary) for path, choices in _flatten(knows, ()) if all(choices)]
    own = {f.head: f.value for f in reversed(facts) if f.kind == "name" and f.qualifiers <= ROLES}
    first, _, last = own.get("name", "").rpartition(" ")
    first, last = own.get("forename", first), own.get("surname", last)
    implied = {
        ("name", "name"): f"{first} {last}".strip(),
        ("forename", "first name"): first,
        ("surname", "last name"): last,
    }
    return facts + [
        _fact((label,), [value], vocabulary) for (head, label), value in implied.items() if value and head not in own
    ]


def _fact(path: tuple[str, ...], choices: list[str], vocabulary: spoken.Vocabulary) -> Fact:
    named = [word for word in concepts(" ".join(path), vocabulary) if word not in SMALL_WORDS]
    key = frozenset(named) - _PADDING - AS_IT_STANDS - {"dates"} or frozenset(named)
    head = next((word for word in reversed(named) if word in HEADS), None)
    kind = _kind(choices[0], key, head, vocabulary)
    label = path[-1] if len(path) > 1 and (len(path[0].split()) > 1 or " " in path[-1]) else " ".join(path)
    label = re.sub(r"^(?:your|my) ", "", label)
    head = head or _HEAD_OF_KIND.get(kind) or ("address" if kind == "address" else None)
    return Fact(label, choices, kind, key, head, stands=bool(AS_IT_STANDS.intersection(named)))


def _kind(value: str, key: frozenset[str], head: str | None, vocabulary: spoken.Vocabulary) -> Kind:
    digits = re.fullmatch(r"\+?\(?\d[\d ().-]+\d", value)
    values = spoken.entities(value)
    whole = values[0].kind if len(values) == 1 and values[0].text == value else None
    if re.fullmatch(r"\S+@\S+\.\w+", value):
        return "email"
    if re.fullmatch(r"\d{4}-\d\d-\d\d", value) or (whole == "date" and head in ("date", None)):
        return "date"
    if digits and (head == "phone" or (head is None and re.fullmatch(r"\+.{9,}|\(?\d{3}\D+\d{3}\D\d{4}", value))):
        return "phone"
    if value in ("yes", "no"):
        return "flag"
    if whole in ("time", "amount") and head != "number":
        return "time" if whole == "time" else "amount"
    if head == "amount" and digits:
        return "amount"
    mixed = re.search(r"\d", value) and re.search("[A-Za-z]", value)
    token = re.fullmatch(r"#?[\w-]{4,}", value) and (mixed or (value.isupper() and key & _NUMBERED))
    postal = head == "zip" and re.search(r"\d", value)
    if token or postal or (digits and key & _NUMBERED) or vocabulary.code_name(value):
        return "code"
    if head in ("name", "surname", "forename"):
        return "name"
    if head == "address":
        return "address"
    return "count" if value.isdecimal() else "text"


def _spell(value: str, failures: int) -> str:
    """Letters at first. Then NATO words, in two ways by turns, since the same sound would be misheard the same way."""
    if failures % 2 or not failures:
        return spoken.spell(value, nato=failures > 0)
    words = spoken.spell(value, nato=True).split(", ")
    return ", ".join(f"{word[0]} as in {word}" if word[0].isupper() else word for word in words)


def _say_phone(value: str) -> str:
    """Digit by digit, with a pause after each group."""
    groups = re.findall(r"\+?\d+", value)
    if len(groups) == 1:
        groups = re.findall(r"^\+?\d{1,3}?(?=(?:\d{3})+\d{4}$)|\d{3}(?=(?:\d{3})*\d{4}$)|\d+", groups[0])
    return ", ".join(spoken.spell(group).replace(",", "") for group in groups)


def _flatten(knows: dict[str, Any], path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    for key, value in knows.items():
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", str(key)).lower().strip()
        # A key may go on to say when to use it: "email if asked".
        here = (*path, re.sub(r" (?:if|when|unless) .*", "", words))
        if isinstance(value, list) and value and isinstance(value[0], dict):
            yield from _flatten(value[0], here)
        elif isinstance(value, dict) and value and all("choice" in str(rank) for rank in value):
            yield here, [_as_text(choice) for choice in value.values()]
        elif isinstance(value, dict):
            yield from _flatten(value, here)
        else:
            yield here, [_as_text(value)]


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return " and ".join(map(_as_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value).strip()
