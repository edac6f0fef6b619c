"""A text as a row of terms, in which "setenta y cinco euros" and "75 €" are the same."""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from pytest_voiceeval.language.entity import Kind
from pytest_voiceeval.language.folding import fold
from pytest_voiceeval.language.foreign.digits import NUMBER, Digits, number
from pytest_voiceeval.language.foreign.times import Times
from pytest_voiceeval.language.foreign.units import SYMBOLS, currency_words, dollars, unit_words

_ORDINAL = r"(?:\.?[ºª°]|\.|er|ere|eme|o)?"
_PIECE = re.compile(r"[^\W_]+|[.,;:?!]|\S")


class ForeignTerm(NamedTuple):
    """A word, or a value in its canonical form. A punctuation mark has no value."""

    kind: Kind | None
    value: str
    detail: str = ""
    """An amount's currency, a number's unit or a date's year."""
    times: tuple[str, ...] = ()
    """The times of day that it is, or may be."""
    is_negative: bool = False
    is_count: bool = False
    """A noun follows it."""


class Terms:
    """Reads one language's texts, and compares their terms."""

    def __init__(self, digits: Digits, *, day_first: bool) -> None:
        self._digits, self._day_first = digits, day_first
        lexicon, any_of, names = digits.lexicon, digits.any_of, digits.locale.months["format"]
        self.months = {fold(name): month for width in ("abbreviated", "wide") for month, name in names[width].items()}
        self._currencies, self._units, self.dollars = currency_words(digits), unit_words(digits), dollars(digits)
        joiner, cents, month = f"(?:{any_of(lexicon.joiners)} )", any_of(lexicon.cents), any_of(self.months)
        currency, unit = any_of(self._currencies), any_of(self._units)
        other = rf"(?:{currency}|{unit}|{cents}|{joiner}?{month})"
        self._times = Times(digits, other)
        self._date = re.compile(
            r"(?P<iso>\d{4}-\d\d-\d\d)T?"
            r"|(?P<slashed>\d\d?/\d\d?(?:/\d{4}|/\d\d)?|\d\d?[.-]\d\d?[.-]\d{4}|\d\d?\.\d\d?\.(?= (?-i:[a-z])))(?!\d)"
            rf"|(?P<day>\d\d?){_ORDINAL} {joiner}?(?P<month>{month})(?:[.,]? {joiner}?(?P<year>\d{{4}})\b)?",
            re.IGNORECASE,
        )
        bare_cents = rf"\d\d(?![\dºª]|[.,:]\d| ?{other}|{digits.counted})|\d(?= ?(?:[.,;?!](?!\d)|$))"
        self._amount = re.compile(
            rf"(?P<symbol>{any_of([*SYMBOLS, *lexicon.currencies])}) ?(?P<priced>{NUMBER})(?: (?P<named>{currency}))?"
            rf"|(?P<whole>{NUMBER})(?: ?|(?<=000) (?:{joiner}|\w'))(?P<currency>{currency})"
            rf"(?: {joiner}?(?P<cents>\d\d?(?= {cents})|{bare_cents})(?: {cents})?)?"
            rf"|(?P<split>\d+) {any_of(lexicon.before_cents)} (?P<rest>\d\d)(?: (?P<last>{currency})|(?=[.,;?!]|$))"
            rf"|(?P<only_cents>\d\d?) {cents}",
            re.IGNORECASE,
        )
        self._number = re.compile(
            rf"(?P<number>{NUMBER})(?: ?(?P<unit>{unit})(?! {currency})|(?![a-z\d])[ºª]?)"
            rf"(?=(?P<noun>{digits.counted})?)",
            re.IGNORECASE,
        )
        self._minus = re.compile(rf"(?:(?<![\w.,])(?<!\d )-|(?<!\d )\b{any_of(lexicon.minus)} )$", re.IGNORECASE)
        self._not_minus = re.compile(rf"\b{any_of(lexicon.not_minus)} $", re.IGNORECASE)
        self._below_zero = re.compile(f" {any_of(lexicon.below_zero)}", re.IGNORECASE)

    def read(self, text: str) -> list[ForeignTerm]:
        """The terms of a text, in order."""
        return list(self._scan(self._digits.write(text)))

    def same(self, wanted: ForeignTerm, found: ForeignTerm) -> bool:
        """Whether a term of a text is the one that is looked for. Signs are not compared."""
        if wanted.kind == "number" and found.kind == "date":
            return wanted.value == found.detail
        if set(wanted.times) & set(found.times):
            return True
        if wanted.kind == "time" or wanted.value != found.value:
            return False
        if wanted.kind == "amount" and found.kind == "number":
            return not (found.detail or found.is_count or found.times)
        if wanted.kind != found.kind:
            return (wanted.kind, found.kind, wanted.detail) == ("number", "amount", "")
        if not wanted.detail or not found.detail:
            return not wanted.detail or wanted.kind != "number"
        details = {wanted.detail, found.detail}
        if wanted.kind == "date":
            return wanted.detail.endswith(found.detail) or found.detail.endswith(wanted.detail)
        alike = [{"$", code} for code in self.dollars] + [{"degree", "celsius"}, {"degree", "fahrenheit"}]
        return len(details) == 1 or details in alike

    def _scan(self, text: str) -> Iterator[ForeignTerm]:
        position = 0
        while piece := _PIECE.search(text, position):
            if found := self._value(text, piece.start()):
                term, position = found
                yield term
                continue
            position = piece.end()
            if piece[0][0].isalnum() or piece[0] in ".,;:?!":
                yield ForeignTerm(None, fold(piece[0]))

    def _value(self, text: str, start: int) -> tuple[ForeignTerm, int] | None:
        if (found := self._date.match(text, start)) and (term := self._as_date(found)):
            return term, found.end()
        time = self._times.at(text, start)
        if time and time.is_sure:
            return ForeignTerm("time", time.readings[0], times=time.readings), time.end
        if found := self._amount.match(text, start):
            term = self._as_amount(found)
        elif found := self._number.match(text, start):
            unit = self._units[found["unit"].lower()] if found["unit"] else ""
            term = ForeignTerm(
                "number", number(found["number"]), unit, time.readings if time else (), False, bool(found["noun"])
            )
        else:
            return None
        before, below = text[max(0, start - 20) : start], self._below_zero.match(text, found.end())
        is_negative = bool(below or (self._minus.search(before) and not self._not_minus.search(before)))
        return term._replace(is_negative=is_negative), (below or found).end()

    def _as_date(self, found: re.Match[str]) -> ForeignTerm | None:
        if found["iso"]:
            year, month, day = found["iso"].split("-")
        elif found["slashed"]:
            day, month, year = [*re.split("[/.-]", found["slashed"]), ""][:3]
            day, month = (day, month) if self._day_first else (month, day)
        else:
            day, month, year = found["day"], str(self.months.get(fold(found["month"]), 0)), found["year"] or ""
        is_real = 0 < int(month) <= 12 and 0 < int(day) <= 31
        return ForeignTerm("date", f"{int(month):02}-{int(day):02}", year) if is_real else None

    def _as_amount(self, found: re.Match[str]) -> ForeignTerm:
        whole = number(found["priced"] or found["whole"] or found["split"] or "0")
        amount = Decimal(whole) + Decimal(found["cents"] or found["rest"] or found["only_cents"] or 0) / 100
        currency = found["named"] or found["symbol"] or found["currency"] or found["last"] or ""
        return ForeignTerm("amount", f"{amount.normalize():f}", self._currencies.get(currency.lower(), ""))
