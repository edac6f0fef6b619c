"""Matching and speaking in a language other than English.

text2num turns number words into digits, num2words does the reverse, and Babel has the months. A text is then a row of
terms, in which "setenta y cinco euros" and "75 €" are the same.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

import snowballstemmer
from anyascii import anyascii
from babel.dates import format_date, get_month_names
from num2words import num2words
from text_to_num import alpha2digit

from pytest_voiceeval.language.acts import Party
from pytest_voiceeval.language.base import Language
from pytest_voiceeval.language.english.speak import strip_markup
from pytest_voiceeval.language.entity import Entity, Kind, Sought, as_written
from pytest_voiceeval.language.folding import fold
from pytest_voiceeval.language.lexicon import Lexicon
from pytest_voiceeval.language.sentences import sentences

_SYMBOLS = {"R$": "BRL", "€": "EUR", "$": "USD", "£": "GBP"}
_SYMBOL = "|".join(map(re.escape, _SYMBOLS))
_NUMBER = r"\d{1,3}(?:[.,\u00a0\u202f]\d{3})+(?:[.,]\d\d?)?(?!\d)|\d+(?:[.,]\d+)?"
_ORDINAL = r"(?:\.?[ºª°]|\.|er|ere|eme|o)?"
# A denial reaches this many terms on.
_DENIES = 3
_SHORTEST_CODE = 3


class Term(NamedTuple):
    """A word, or a value in its canonical form. `detail` is an amount's currency or a date's year."""

    kind: Kind | None
    value: str
    detail: str = ""


class Generic(Language):
    """Keeps a language's words, and the pattern of its terms."""

    def __init__(self, language: Lexicon) -> None:
        super().__init__(language)
        self._names = dict(get_month_names("wide", locale=self.code))
        self._months = {fold(name): number for number, name in self._names.items()}
        self._units = {fold(word): code for code, words in language.currencies.items() for word in words} | _SYMBOLS
        joiner, unit, month = _any_of(language.joiners), _any_of(self._units), _any_of(self._months)
        self._term = re.compile(
            r"(?P<iso>\d{4}-\d\d-\d\d)"
            r"|(?P<slashed>\d\d?/\d\d?(?:/\d{4}|/\d\d)?|\d\d?\.\d\d?\.\d{4})(?!\d)"
            rf"|(?P<day>\d\d?){_ORDINAL} (?:{joiner} )?(?P<month>{month})\b(?:,? (?:{joiner} )?(?P<year>\d{{4}})\b)?"
            rf"|(?P<hour>\d\d?)(?::| ?{_any_of(language.hours)}(?![a-z]) ?(?:{joiner} )?)(?P<minute>(?<=:)\d\d|\d\d\b|)"
            rf"|(?P<symbol>{_SYMBOL}) ?(?P<priced>{_NUMBER})"
            rf"|(?P<whole>{_NUMBER}) ?(?P<unit>{unit})(?![a-z])"
            rf"(?: (?:{joiner} )?(?P<cents>\d\d?)(?: {_any_of(language.cents)}\b|(?= ?(?:[.,;?!](?!\d)|$))))?"
            rf"|(?P<number>{_NUMBER})(?![a-z])|(?P<word>[^\W_]+)|(?P<stop>[.,;:?!])",
            re.IGNORECASE,
        )
        known = language.name.lower() in snowballstemmer.algorithms()
        self._stemmer: Any = snowballstemmer.stemmer(language.name.lower()) if known else None

    @property
    def reads_numbers(self) -> bool:
        """Whether a number is found when it is written in words."""
        with suppress(ValueError, NotImplementedError):
            return "75" in alpha2digit(num2words(75, lang=self.code), self.code)
        return False

    def normalize(self, text: str) -> str:
        return " ".join(term.value for term in self._read(text) if term.value)

    def entities(self, text: str) -> list[Entity]:
        """They have no place in the text, and their `text` is a form that `mentions` reads."""
        written = {"date": lambda term: f"{int(term.value[3:])} {self._names[int(term.value[:2])]}"}
        values = (term for term in self._read(text) if term.kind)
        return [
            Entity(t.kind or "number", t.value, written[t.kind](t) if t.kind == "date" else t.value, 0, 0)
            for t in values
        ]

    def mentions(self, text: str, value: Sought) -> bool:
        return bool(self._places(self._read(text), as_written(value)))

    def states(self, text: str, value: Sought) -> bool:
        value = as_written(value)
        terms, denials = self._read(text), {fold(word) for word in self.lexicon.denials}
        if denials & {term.value for term in self._read(value)}:
            denials = set()
        for first in self._places(terms, value):
            clause = " ".join(term.value or "|" for term in terms[max(0, first - _DENIES) : first]).rpartition("|")[2]
            if not denials & set(clause.split()):
                return True
        return False

    def leaks(self, text: str, value: Sought) -> bool:
        if self.mentions(text, value):
            return True
        wanted, found = (self.normalize(part).split() for part in (as_written(value), text))
        if "".join(wanted).isdigit():
            runs = re.findall(r"\d+", "".join(word if word.isdigit() else " " for word in found))
            return len(digits := "".join(wanted)) > _SHORTEST_CODE and any(digits in run for run in runs)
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
        stated = " ".join(sentence for sentence in sentences(text) if not sentence.endswith("?"))
        return _has(stated, self.lexicon.yes) and not _has(text, self.lexicon.no)

    def is_farewell(self, text: str, party: Party) -> bool:
        return _has(text, self.lexicon.farewell) and not text.rstrip().endswith("?")

    def asks_for_person(self, text: str) -> bool:
        return _has(text, self.lexicon.person)

    def to_speech(self, text: str) -> str:
        """Amounts, dates and times in words. A voice of the language reads other digits well enough."""

        def say(match: re.Match[str]) -> str:
            term = next(self._terms(match))
            with suppress(NotImplementedError, KeyError, ValueError):
                if term.kind == "amount":
                    return self._say_amount(term)
                if term.kind == "date":
                    return self._say_date(term)
            return match[0]

        written = rf"\d{{4}}-\d\d-\d\d|\d\d?/\d\d?/\d{{4}}|(?:{_SYMBOL}) ?(?:{_NUMBER})|(?:{_NUMBER}) ?(?:{_SYMBOL})"
        return re.sub(
            written, lambda found: self._term.sub(say, found[0], count=1), " ".join(strip_markup(text).split())
        )

    def _say_amount(self, term: Term) -> str:
        whole, cents = divmod(round(Decimal(term.value) * 100), 100)
        words = [num2words(whole, lang=self.code), self.lexicon.currencies[term.detail][-1]]
        return " ".join(words + ([num2words(cents, lang=self.code), *self.lexicon.cents[-1:]] if cents else []))

    def _say_date(self, term: Term) -> str:
        day = date(int(term.detail or 2000), int(term.value[:2]), int(term.value[3:]))
        return str(format_date(day, "long", locale=self.code))

    def _read(self, text: str) -> list[Term]:
        with suppress(ValueError):  # text2num lacks the language.
            text = alpha2digit(text, self.code, threshold=0)
        text = re.sub(rf"(?<=\d) {_any_of(self.lexicon.point)} (?=\d)", ",", _plain(text), flags=re.IGNORECASE)
        return [term for match in self._term.finditer(text) for term in self._terms(match)]

    def _terms(self, match: re.Match[str]) -> Iterator[Term]:
        part = match.groupdict()
        if part["iso"] or part["slashed"] or part["month"]:
            if part["iso"]:
                year, month, day = part["iso"].split("-")
            elif part["slashed"]:
                day, month, year = [*re.split("[/.]", part["slashed"]), ""][:3]
                day, month = (day, month) if self.day_first else (month, day)
            else:
                day, month, year = part["day"], str(self._months[fold(part["month"])]), part["year"] or ""
            if 0 < int(month) <= 12 and 0 < int(day) <= 31:
                yield Term("date", f"{int(month):02}-{int(day):02}", year)
            else:
                yield from (Term("number", digits) for digits in re.findall(r"\d+", match[0]))
        elif part["hour"]:
            yield Term("time", f"{int(part['hour']):02}:{part['minute'] or '00'}")
        elif number := part["priced"] or part["whole"]:
            unit = part["symbol"] or part["unit"]
            amount = Decimal(_number(number)) + Decimal(part["cents"] or 0) / 100
            yield Term("amount", f"{amount.normalize():f}", self._units.get(unit.upper()) or self._units[fold(unit)])
        elif part["number"]:
            yield Term("number", _number(part["number"]))
        else:
            yield Term(None, fold(part["word"] or ""))

    def _places(self, terms: list[Term], value: str) -> list[int]:
        wanted = [term for term in self._read(value) if term.value]
        said = [(index, term) for index, term in enumerate(terms) if term.value]
        code = fold(value) if " " not in value.strip() and len(fold(value)) >= _SHORTEST_CODE else None
        is_whole = code is not None and all(t.kind is None or t.value.isdigit() for t in wanted)
        places = []
        for start, (index, _) in enumerate(said):
            run = [term for _, term in said[start : start + len(wanted)]]
            spelled = ""
            for _, term in said[start : start + len(code or "")] if is_whole else ():
                if (spelled := spelled + term.value) == code:
                    break
            if (wanted and len(run) == len(wanted) and all(map(_same, wanted, run))) or spelled == code:
                places.append(index)
        return places


def _same(wanted: Term, found: Term) -> bool:
    if wanted.kind == "number" and found.kind == "date":
        return wanted.value == found.detail
    if wanted.kind == "time" and found.kind in ("time", "number"):  # "A las cuatro" is also 16:00.
        hour, _, minute = found.value.partition(":")
        hours = [int(hour), int(hour) + 12] if hour.isdigit() else []
        return wanted.value in [f"{hour:02}:{minute or '00'}" for hour in hours]
    alike = wanted.kind == found.kind or {wanted.kind, found.kind} == {"number", "amount"}
    return alike and wanted.value == found.value and (wanted.detail.endswith(found.detail) or not wanted.detail)


def _number(written: str) -> str:
    """A last group of other than three digits is the fraction, whichever sign is before it."""
    groups = re.split(r"\D", written)
    fraction = groups.pop() if len(groups) > 1 and (len(groups[-1]) != 3 or groups[0] == "0") else ""
    return f"{''.join(groups)}.{fraction.rstrip('0')}".removesuffix(".")


def _plain(text: str) -> str:
    """Without accents, and with the signs that a term can hold."""
    return re.sub(r"[^\x00-\x7f€£ºª°\u00a0\u202f]", lambda letter: anyascii(letter[0]), text)


def _any_of(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(sorted((re.escape(_plain(word)) for word in words), key=len, reverse=True)) or '(?!)'})"


def _has(text: str, phrases: list[str]) -> bool:
    return re.search(rf"\b{_any_of(phrases)}\b", _plain(text), re.IGNORECASE) is not None
