"""Matching and speaking in a language other than English.

text2num turns number words into digits, num2words does the reverse, and Babel has the months, units, currencies and
parts of the day. The parsers in `foreign/` join these with the words of the language's file.
"""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date
from decimal import Decimal
from itertools import accumulate
from typing import Any

import Stemmer
from babel.dates import format_date
from num2words import num2words
from text_to_num import alpha2digit

from pytest_voiceeval.language.acts import Party
from pytest_voiceeval.language.base import Language
from pytest_voiceeval.language.dates import as_iso_dates, has_date
from pytest_voiceeval.language.english.speak import strip_markup
from pytest_voiceeval.language.entity import Entity, Sought, as_written
from pytest_voiceeval.language.folding import fold
from pytest_voiceeval.language.foreign import dialogue
from pytest_voiceeval.language.foreign.digits import NUMBER, Digits
from pytest_voiceeval.language.foreign.joined import before_each, in_compound, is_unspaced
from pytest_voiceeval.language.foreign.terms import ForeignTerm, Terms
from pytest_voiceeval.language.foreign.units import SYMBOLS
from pytest_voiceeval.language.lexicon import Lexicon

_SYMBOL = "|".join(map(re.escape, SYMBOLS))
_SUM = rf"\d{{1,3}}(?:[ \u00a0\u202f]\d{{3}})+(?:[.,]\d\d?)?(?!\d)|{NUMBER}"
_TO_SAY = re.compile(rf"\d{{4}}-\d\d-\d\d|\d\d?/\d\d?/\d{{4}}|(?:{_SYMBOL}) ?(?:{_SUM})|(?:{_SUM}) ?(?:{_SYMBOL})")
# A denial reaches this many terms on, or this many characters in a script without spaces.
_DENIES = 3
_SHORTEST_CODE = 3


class Generic(Language):
    """Any language but English."""

    def __init__(self, language: Lexicon) -> None:
        super().__init__(language)
        self._digits = Digits(language)
        self._terms = Terms(self._digits, day_first=self.day_first)
        known = language.name.lower() in Stemmer.algorithms()
        self._stemmer: Any = Stemmer.Stemmer(language.name.lower()) if known else None

    @property
    def reads_numbers(self) -> bool:
        """Whether a number is found when it is written in words."""
        with suppress(ValueError, NotImplementedError):
            return "75" in alpha2digit(num2words(75, lang=self.code), self.code)
        return False

    def why_unreadable(self, value: Sought) -> str:
        written, clock = as_written(value), self.lexicon.clock
        terms, file = self._terms.read(written), f"voiceeval-languages/{self.code}.toml"
        if re.search(r"\d", written) and not self.reads_numbers:
            return f"numbers cannot be read in {self.name}"
        if any(term.kind == "time" for term in terms) and not (clock.fractions or clock.toward):
            return f"times cannot be read in {self.name}; add a [clock] table to {file}"
        if any(term.is_negative for term in terms) and not self.lexicon.minus:
            return f"signs cannot be read in {self.name}; add `minus` to {file}"
        return ""

    def normalize(self, text: str) -> str:
        parts = ((t.value, t.detail if t.kind == "number" else "") for t in self._terms.read(text))
        return " ".join(word for pair in parts for word in pair if word)

    def entities(self, text: str) -> list[Entity]:
        """They have no place in the text, and their `text` is a form that `mentions` reads."""
        found = []
        for term in self._terms.read(text):
            if term.kind == "date":
                written = f"{int(term.value[3:])} {self._digits.locale.months['format']['wide'][int(term.value[:2])]}"
                found.append(Entity("date", term.value, written, 0, 0, year=_year(term)))
            elif term.kind:
                others = tuple(time for time in term.times if time != term.value)
                written = term.value.removeprefix("0") if term.kind == "time" and others else term.value
                found.append(Entity(term.kind, term.value, written, 0, 0, others))
        return found

    def mentions(self, text: str, value: Sought) -> bool:
        value = as_written(value)
        return bool(before_each(text, value) if is_unspaced(value) else self._places(self._terms.read(text), value))

    def states(self, text: str, value: Sought) -> bool:
        value = as_written(value)
        if is_unspaced(value):
            words = [word for word in self.lexicon.denials if word not in value]
            return any(all(word not in part[-_DENIES:] for word in words) for part in before_each(text, value))
        terms, wanted = self._terms.read(text), self._terms.read(value)
        denials = {fold(word) for word in self.lexicon.denials}
        if denials & {term.value for term in wanted}:
            denials = set()
        for first in self._places(terms, value):
            clause = " ".join(term.value or "|" for term in terms[max(0, first - _DENIES) : first]).rpartition("|")[2]
            same_sign = all(a.is_negative == b.is_negative for a, b in zip(wanted, terms[first:], strict=False))
            if same_sign and not denials & set(clause.split()):
                return True
        return False

    def leaks(self, text: str, value: Sought) -> bool:
        value = as_written(value)
        if self.mentions(text, value):
            return True
        terms = self._terms.read(value)
        if len(terms) == 1 and terms[0].kind == "date":
            fillers = {*map(fold, self.lexicon.joiners), "º", "ª", "er"}
            return has_date(self._digits.write(text), terms[0].value, terms[0].detail, self._terms.months, fillers)
        if any(self.leaks(text, date) for date in as_iso_dates(value)):
            return True
        wanted, found = (self.normalize(part).split() for part in (value, text))
        if "".join(wanted).isdigit():
            runs = re.findall(r"\d+", "".join(word if word.isdigit() else " " for word in found))
            return len(digits := "".join(wanted)) > _SHORTEST_CODE and any(digits in run for run in runs)
        if not any(term.kind for term in terms) and in_compound(text, value, self.code):
            return True
        if self._stemmer:
            wanted, found = self._stemmer.stemWords(wanted), self._stemmer.stemWords(found)
        return bool(wanted) and f" {' '.join(wanted)} " in f" {' '.join(found)} "

    def reached(self, value: str, said: str, heard: str) -> bool:
        kinds = {entity.kind for entity in self.entities(value)}
        in_its_place = any(e.kind in kinds and not self.mentions(said, e.text) for e in self.entities(heard))
        return self.mentions(heard, value) or (bool(fold(heard)) and not in_its_place)

    def spell(self, text: str, *, nato: bool = False) -> str:
        return ", ".join(filter(str.isalnum, text))

    def is_consent(self, text: str) -> bool:
        return dialogue.is_consent(text, self.lexicon)

    def is_farewell(self, text: str, party: Party) -> bool:
        return dialogue.is_farewell(text, self.lexicon)

    def asks_for_person(self, text: str) -> bool:
        return dialogue.asks_for_person(text, self.lexicon)

    def to_speech(self, text: str) -> str:
        """Amounts and dates in words. A voice of the language reads other digits well enough."""
        return _TO_SAY.sub(self._say, " ".join(strip_markup(text).split()))

    def _say(self, written: re.Match[str]) -> str:
        term = self._terms.read(written[0])[0]
        with suppress(NotImplementedError, KeyError, ValueError):
            if term.kind == "amount":
                return self._say_amount(term)
            if term.kind == "date":
                return self._say_date(term)
        return written[0]

    def _say_amount(self, term: ForeignTerm) -> str:
        whole, cents = divmod(round(Decimal(term.value) * 100), 100)
        known = [code for code in self._terms.dollars if code in self.lexicon.currencies]
        currency = known[0] if term.detail == "$" and known else term.detail
        words = [num2words(whole, lang=self.code), self.lexicon.currencies[currency][-1]]
        return " ".join(words + ([num2words(cents, lang=self.code), *self.lexicon.cents[-1:]] if cents else []))

    def _say_date(self, term: ForeignTerm) -> str:
        day = date(int(term.detail or 2000), int(term.value[:2]), int(term.value[3:]))
        return str(format_date(day, "long", locale=self.code))

    def _places(self, terms: list[ForeignTerm], value: str) -> list[int]:
        """The index of the first term of each match. A code or a word may be cut up: "A, B, 7, 4", "Herz-Klinik"."""
        wanted = [term for term in self._terms.read(value) if term.value]
        if re.fullmatch(r"\d\d:\d\d", value):  # Written as a 24-hour clock writes it, "10:30" is in the morning.
            wanted = [term._replace(times=term.times[:1]) for term in wanted]
        said = [(index, term) for index, term in enumerate(terms) if term.value]
        is_whole = all(term.kind is None or (term.value.isdigit() and not term.detail) for term in wanted)
        code = "".join(term.value for term in wanted) if is_whole else ""
        places = []
        for start, (index, _) in enumerate(said):
            run = [term for _, term in said[start : start + len(wanted)]]
            pieces = accumulate(term.value for _, term in said[start : start + len(code)])
            is_spelled = len(code) >= _SHORTEST_CODE and code in pieces
            if is_spelled or (wanted and len(run) == len(wanted) and all(map(self._terms.same, wanted, run))):
                places.append(index)
        return places


def _year(date: ForeignTerm) -> int | None:
    return int(date.detail) if len(date.detail) == 4 else None
