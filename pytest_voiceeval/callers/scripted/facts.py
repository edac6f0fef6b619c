"""What the caller knows. A fact's kind, told from its key and its value, decides how it is said."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pytest_voiceeval.callers.scripted.wording import say_code, say_date, say_phone, say_time
from pytest_voiceeval.language.english import keys
from pytest_voiceeval.language.english.model.heads import phrase
from pytest_voiceeval.language.english.speak import spell
from pytest_voiceeval.language.vocabulary import Vocabulary

#: These say who is calling. An agent that asks for one wants that first, whatever else it offers.
IDENTIFYING = ("code", "name", "phone", "email")


@dataclass(eq=False)
class Fact:
    """One thing that the caller knows. It counts how often it has been said, to say it otherwise each time."""

    label: str
    choices: list[str]
    """Its value, or its values in order of preference."""
    kind: keys.FactKind
    context: str = ""
    """The keys above its own that the label leaves out."""
    given: int = 0
    corrected: int = 0
    denied: set[str] = field(default_factory=set)
    """The values that were surely a wrong read-back of it."""

    @property
    def value(self) -> str:
        return self.choices[0]

    @property
    def phrase(self) -> str:
        """As the reader is asked about it."""
        return phrase(f"{self.context} {self.label}", self.value)

    @property
    def stands(self) -> bool:
        """Whether it is so already, and is no wish of the caller's."""
        return keys.is_standing(f"{self.context} {self.label}") or keys.needs_year(self.label)

    @property
    def is_true(self) -> bool:
        return self.value.lower() in ("yes", "true")

    @property
    def name_part(self) -> str | None:
        return keys.own_name_part(self.label) if self.kind == "name" else None

    @property
    def date(self) -> datetime.date | None:
        with suppress(ValueError):
            return datetime.date.fromisoformat(self.value) if "-" in self.value else None
        return None

    def say(self, *, spelled: bool = False, as_wish: bool = False, choice: str = "") -> str:
        """The fact as a sentence. From the second time a name is spelled, and a code's letters become NATO words.

        Args:
            as_wish: The agent asked what the caller would like.
            choice: The one of a ranked choice to say.
        """
        self.given += 1
        label, value = self.label, choice or self.value
        if self.kind == "code":
            return f"My {label} is {say_code(value, self.given - 1)}."
        if self.kind == "flag":
            return "Yes." if self.is_true else "No."
        if self.kind in ("name", "email") and (spelled or self.given > 1):
            return self._spelled(max(0, self.given - 2))
        if self.kind == "text" and not value.isalpha():
            text = choice or ", or else ".join(self.choices[:2])
            text = text[:1].upper() + text[1:] + ("" if text.endswith((".", "!", "?")) else ".")
            return text if self.given % 2 else f"As I said: {text}"
        if self.kind == "text" and spelled:
            return f"{value}, spelled {spell(value)}."
        if self.kind == "text" and value.islower() and (as_wish or self.choices[1:]) and self.given % 2:
            # STT often mishears a word on its own, so it is given a sentence.
            fallback = f", or else {self.choices[1]}" if self.choices[1:] and not choice else ""
            wish = f"{value} {keys.wished_thing(label)}".strip()
            return f"I'd like {'an' if value[0] in 'aeiou' else 'a'} {wish}{fallback}."
        return self._plainly(self._in_words(value))

    def _spelled(self, failures: int) -> str:
        if self.kind == "email":
            user, _, host = self.value.partition("@")
            return f"It's {self.value}. That's {say_code(user, failures)}, at {host.replace('.', ' dot ')}."
        return " ".join(f"{part}, spelled {say_code(part, failures)}." for part in self.value.split())

    def _in_words(self, value: str) -> str:
        if date := self.date:
            return say_date(date, with_year=keys.needs_year(self.label))
        if self.kind == "time" and re.fullmatch(r"\d\d:\d\d", value):
            return say_time(value)
        if self.kind == "count" and len(value) > 4:
            return f"{int(value):,}"
        return say_phone(value) if self.kind == "phone" else value

    def _plainly(self, value: str) -> str:
        label = self.label
        if self.given % 2 == 0:
            return f"For the {label}, it's {value}."
        if self.kind == "count" and label.endswith("s") and " of " not in label:
            return f"{value} {label.removesuffix('s') if value == '1' else label}."
        is_mine = self.kind in ("name", "email", "address", "count", "phone") or keys.needs_year(label)
        return f"{'My' if is_mine else 'The'} {label} is {value}."


def read_facts(knows: dict[str, Any], vocabulary: Vocabulary) -> list[Fact]:
    """The facts of `knows`, and the forms of the caller's name that follow from them."""
    facts = [_fact(path, choices, vocabulary) for path, choices in _flatten(knows, ()) if all(choices)]
    own = {fact.name_part: fact.value for fact in reversed(facts)}
    first, _, last = own.get("whole", "").rpartition(" ")
    first, last = own.get("first", first), own.get("last", last)
    implied = {
        ("whole", "name"): f"{first} {last}".strip(),
        ("first", "first name"): first,
        ("last", "last name"): last,
    }
    return facts + [
        Fact(label, [value], "name") for (part, label), value in implied.items() if value and part not in own
    ]


def further_values(knows: dict[str, Any]) -> list[str]:
    """The values of a list's later entries, such as a return trip's. The caller gives the first, and denies none."""
    lists = (value for value in knows.values() if isinstance(value, list) and value and isinstance(value[0], dict))
    later = (entry for entries in lists for entry in entries[1:] if isinstance(entry, dict))
    return [choice for entry in later for _, choices in _flatten(entry, ()) for choice in choices]


def _fact(path: tuple[str, ...], choices: list[str], vocabulary: Vocabulary) -> Fact:
    label = path[-1] if len(path) > 1 and (" " in path[0] or " " in path[-1]) else " ".join(path)
    kind = keys.kind_of(label, choices[0])
    kind = "code" if kind in ("text", "count") and vocabulary.code_name(choices[0]) else kind
    return Fact(label, choices, kind, " ".join(path).removesuffix(label).strip())


def _flatten(knows: dict[str, Any], path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    for key, value in knows.items():
        here = (*path, keys.label_of(str(key)))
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
