"""Replacing names, phone numbers, emails and birth dates with made-up ones, the same everywhere.

They are found by the keys that they stand under in tool calls and rows, and by how people introduce them in speech.
"""

from __future__ import annotations

import datetime
import json
import random
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import phonenumbers

from pytest_voiceeval.drafts.logs import LogEntry
from pytest_voiceeval.language.english import listen, personal
from pytest_voiceeval.language.english.words import NATO_LETTERS

_SHORTEST_PHONE = 7


class Disguise:
    """Keeps each real value's made-up one."""

    def __init__(self, events: list[LogEntry], seed: Any) -> None:
        self._random = random.Random(0)
        self._all = json.dumps([[(e.text, e.args, e.result) for e in events], seed], default=str).lower()
        self._data = json.dumps([[(e.args, e.result) for e in events], seed], default=str).lower()
        self._names: dict[str, str] = {}
        self._phones: dict[str, str] = {}
        self._emails: dict[str, str] = {}
        self._births: dict[datetime.date, datetime.date] = {}
        for data in (seed, *(part for event in events for part in (event.args, event.result))):
            self._find_in_data(data, "", "")
        asked = ""
        for event in events:
            if not event.is_tool:
                self._find_in_speech(event, asked if event.who == "caller" else "")
                asked = event.text if event.who == "agent" else ""

    def __call__(self, data: Any, *, is_speech: bool = False) -> Any:
        if isinstance(data, dict):
            return {self._key(key): self(value) for key, value in data.items()}
        if isinstance(data, list):
            return [self(item) for item in data]
        if isinstance(data, int) and str(data)[-10:] in self._phones:
            return int(self._text(str(data), is_speech=False))
        return self._text(data, is_speech=is_speech or " " in data) if isinstance(data, str) else data

    def _key(self, key: str) -> str:
        """A field's name stays, though it may be someone's too, such as `price`."""
        return key if re.fullmatch("[a-z_]+", key) else self._text(key, is_speech=False)

    def _find_in_data(self, data: Any, key: str, around: str) -> None:
        if isinstance(data, dict):
            for name, value in data.items():
                self._find_in_data(value, personal.meant_key(name, data, (key, around)), key or "-")
        elif isinstance(data, list):
            for item in data:
                self._find_in_data(item, key, around)
        elif isinstance(data, str | int):
            text = str(data)
            if personal.holds_a_name(key) and not re.search(r"[\d@]", text):
                self._add_names(text, is_first=personal.holds_a_first_name(key))
            if personal.is_about_birth(key):
                self._add_births(text)
            written = _written_phones(text) if " " in text else []
            self._add_phones([text] if personal.holds_a_phone(key) else written)

    def _find_in_speech(self, event: LogEntry, asked: str) -> None:
        text = event.text
        for words in personal.introduced_names(text, with_own=event.who == "caller"):
            self._add_guesses(words, text)
        if words := personal.answered_name(asked, text):
            self._add_guesses(words, text)
        if personal.is_about_birth(f"{asked} {text}"):
            self._add_births(text)
        self._add_phones(_written_phones(text))
        if personal.is_about_a_phone(f"{asked} {text}"):
            self._add_phones(re.findall(r"\d{7,}", re.sub(r"(?<=\d) (?=\d)", "", listen.normalize(text))))

    def _add_guesses(self, words: list[str], text: str) -> None:
        """Words that stand where a name would, but for a tool's own values, a date, and the letters of a code."""
        dates = " ".join(entity.text for entity in listen.entities(text) if entity.kind == "date")
        letters = [word for word in re.findall(r"\w+", text) if word.lower() in NATO_LETTERS]
        spared = {*dates.split(), *(letters if len(letters) > 2 else ())}
        self._add_names(" ".join(w for w in words if f'"{w.lower()}"' not in self._data and w not in spared))

    def _add_names(self, text: str, *, is_first: bool = False) -> None:
        words = [word for word in re.findall(r"[^\W\d_][\w'\u2019]+", text) if personal.may_be_a_name(word)]
        for place, word in enumerate(words):
            if word.lower() not in self._names:
                self._names[word.lower()] = self._new_name(is_first or (place == 0 and len(words) > 1))

    def _new_name(self, is_first: bool) -> str:
        """One that is not in the call, and stands for no other."""
        unused: list[str] = []
        for names in personal.made_up_names(first=is_first):
            if unused := [name for name in names if name not in self._names.values() and name.lower() not in self._all]:
                break
        return self._random.choice(unused)

    def _add_phones(self, numbers: Iterable[str]) -> None:
        for digits in (re.sub(r"\D", "", number)[-10:] for number in numbers):
            if len(digits) >= _SHORTEST_PHONE:  # 555-01xx is kept for fiction.
                self._phones.setdefault(
                    digits, f"{202 + len(self._phones) // 100}55501{len(self._phones) % 100:02}"[-len(digits) :]
                )

    def _add_births(self, text: str) -> None:
        for entity in listen.entities(text):
            with suppress(ValueError):
                if entity.kind == "date" and entity.year:  # The year stays, since a policy may turn on age.
                    real = datetime.date(entity.year, *map(int, entity.value.split("-")))
                    month = (real.month + self._random.randint(0, 10)) % 12 + 1
                    self._births.setdefault(real, real.replace(month=month, day=self._random.randint(13, 28)))

    def _text(self, text: str, *, is_speech: bool) -> str:
        text = personal.replace_emails(text, self._email)
        for real, made in self._phones.items():
            pattern = r"[ ().-]{0,3}".join(real)
            text = re.sub(rf"{pattern}(?!\d)", lambda found, new=made: _in_shape_of(found[0], new), text)  # type: ignore[misc]
            tokens = listen.read(text)[0] if is_speech else []
            for first, after in reversed(listen.places(text, real)[:1] if is_speech else []):
                text = f"{text[: tokens[first].start]}{made}{text[tokens[after - 1].end :]}"
        for entity in reversed(listen.entities(text) if self._births and re.search(r"\d| ", text) else []):
            for born, new in self._births.items():
                if entity.value == f"{born:%m-%d}" and entity.year in (born.year, None):
                    written = f"{new:%B} {new.day}" + (f", {new.year}" if entity.year else "")
                    written = f"{new:%m/%d/%Y}" if "/" in entity.text else written
                    written = new.isoformat() if entity.text == born.isoformat() else written
                    text = text[: entity.start] + written + text[entity.end :]
        for real, made in self._names.items():
            spelled = r"[ ,.-]{1,3}".join(map(re.escape, real))
            pattern = rf"(?<![^\W\d_])(?:{re.escape(real)}|(?P<spelled>{spelled}))(?![^\W\d_])"
            text = re.sub(pattern, lambda found, new=made: _cased(found, new, is_speech), text, flags=re.IGNORECASE)  # type: ignore[misc]
        return text

    def _email(self, real: str) -> str:
        return self._emails.setdefault(real, f"person{len(self._emails) + 1}@example.com")


def _written_phones(text: str) -> Iterator[str]:
    for match in phonenumbers.PhoneNumberMatcher(text, "US", phonenumbers.Leniency.POSSIBLE):
        if len(re.sub(r"\D", "", match.raw_string)) >= 10 and not re.search(r"\d{4}-\d\d-\d\d", match.raw_string):
            yield match.raw_string


def _in_shape_of(written: str, digits: str) -> str:
    supply = iter(digits)
    return re.sub(r"\d", lambda _: next(supply), written)


def _cased(found: re.Match[str], made: str, is_speech: bool) -> str:
    """In a sentence, "will" and "may" in lower case are no names, unless they are part of an id."""
    if found["spelled"]:
        return "-".join(made.upper())
    around = found.string[max(0, found.start() - 1) : found.end() + 1]
    if found[0].islower():
        is_a_word = is_speech and found.string != found.string.lower() and not re.search(r"[_\d]", around)
        return found[0] if is_a_word and len(found[0]) <= 5 else made.lower()
    return made.upper() if found[0].isupper() else made
