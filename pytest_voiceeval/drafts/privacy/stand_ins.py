"""A stand-in for each personal value. It has the same shape, so a bot that checks the shape takes it."""

from __future__ import annotations

import datetime
import math
import random
import string
from collections.abc import Callable, Collection, Iterator
from itertools import chain, count

import phonenumbers

from pytest_voiceeval.drafts.privacy.found import WORDS, Found, Kind, digit_forms, passes_luhn
from pytest_voiceeval.drafts.privacy.lexicon import lexicon

# After so many, a stand-in may equal another value: there are only so many of three digits.
_TRIES = 50
# Digits at the end of a phone number that are the same with and without its country's code, and that are read back.
_NATIONAL, _READ_BACK = 10, 4


class StandIns:
    """They depend on the order and the shape of the real values, and on nothing else in them."""

    def __init__(self, found: Found, words_in_use: Collection[str]) -> None:
        self._found, self._random, self._in_use = found, random.Random(0), words_in_use
        self._taken = set(found.kinds)
        self._endings: dict[str, str] = {}
        self._beginnings: dict[str, str] = {}
        self._pools = [self._unused(pool) for pool in (*lexicon().pools, lexicon().towns)]
        self._ranks = [{name.lower(): rank for rank, name in enumerate(pool)} for pool in lexicon().pools]
        self._areas = [area for area in range(201, 800) if _is_area_code(area)] if Kind.PHONE in found.keys else []
        self.of: dict[str, str] = {}
        """By the real value's characters. An email address's is written out."""
        self.births = {date: self._birth(date) for date in found.births}
        for real, made in self.births.items():
            for form, other in zip(digit_forms(real), digit_forms(made), strict=True):
                self.of.update({form: other} if form in found.kinds and form not in self.of else {})
        later = [*found.misheard, *found.parts]
        # The longest first, since another may be its end.
        for value in sorted(found.kinds, key=lambda value: (value in later, -len(value) * value.isdecimal())):
            if value not in self.of:
                self.of[value] = made_up = self._make(value, found.kinds[value])
                self._taken.add(made_up)

    def _make(self, value: str, kind: Kind) -> str:
        if (source := self._found.misheard.get(value)) in self.of:
            return self.of[str(source)]
        if value in self._found.parts and (whole := self._found.parts[value])[0] in self.of:
            return self.of[whole[0]][whole[1] : whole[1] + len(value)]
        if kind is Kind.EMAIL:
            return f"{next(self._pools[2])}@example.com"
        if kind in WORDS and value.isalpha():
            pool = min((2, 0, 1), key=lambda index: self._ranks[index].get(value, math.inf))
            return next(self._pools[3 if kind is Kind.PLACE else pool])
        if ending := self._endings.get(value[-_NATIONAL:]):
            is_the_same = kind is not Kind.CARD and value[:-_NATIONAL] + ending not in self._taken
            if is_the_same:
                return value[:-_NATIONAL] + ending
        # A caller who corrects the end of a number says only that.
        start = self._beginnings.get(value[:-_READ_BACK], "") if kind is not Kind.CARD else ""
        made = self._free(value, lambda: start + self._shaped(value, kind)[len(start) :])
        if value.isdecimal() and len(value) > _NATIONAL - 2:
            self._beginnings.setdefault(value[:-_READ_BACK], made[:-_READ_BACK])
        if value.isdecimal():
            for length in range(_READ_BACK, min(len(value), _NATIONAL) + 1):
                self._endings.setdefault(value[-length:], made[-length:])
        return made

    def _shaped(self, value: str, kind: Kind) -> str:
        if kind is Kind.PHONE and len(value.removeprefix("1")) == _NATIONAL and value[0] != "0":
            # These are kept for fiction.
            return f"{value[:-_NATIONAL]}{self._random.choice(self._areas)}55501{self._random.randrange(100):02}"
        if kind is Kind.PHONE:
            return value[:-8] + self._scrambled(value[-8:])
        if kind is Kind.CARD:  # The first digits tell the brand.
            start = value[:2] + self._scrambled(value[2:-1])
            return next(start + digit for digit in string.digits if passes_luhn(start + digit))
        if kind is Kind.EXPIRY:
            return f"{self._random.randint(1, 12):02}{value[2:-2]}{int(value[-2:]) + 1}"
        return f"9{self._scrambled(value[1:])}" if kind is Kind.SSN else self._scrambled(value)  # None begins with 9.

    def _scrambled(self, value: str) -> str:
        letters = "abcdef" if len(value) > 7 and set(value) <= set(string.hexdigits) else "bcdfghjkmnpqrstvwxz"
        alphabets = (letters if char.isalpha() else string.digits[not place :] for place, char in enumerate(value))
        return "".join(map(self._random.choice, alphabets))

    def _free(self, real: str, make: Callable[[], str]) -> str:
        tries = (made for made in iter(make, None) if made != real)
        return next(made for number, made in enumerate(tries) if made not in self._taken or number > _TRIES)

    def _birth(self, real: datetime.date) -> datetime.date:
        """In the same year, since a policy may turn on age, and with as many digits."""

        def make() -> str:
            month = self._random.choice(range(1, 10) if real.month < 10 else range(10, 13))
            day = self._random.choice(range(1, 10) if real.day < 10 else range(10, 13 if real.day < 13 else 29))
            return f"{real.year}{month:02}{day:02}"

        self._taken.add(made := self._free(f"{real:%Y%m%d}", make))
        return datetime.date.fromisoformat(made)

    def _unused(self, pool: list[str]) -> Iterator[str]:
        """Names that are not in the call, and have none of its names inside them. Invented ones follow."""

        def invented(number: int) -> str:
            syllables = range(3 + number // 20_000)
            return "".join(self._random.choice("bdklmnprstv") + self._random.choice("aeio") for _ in syllables) + "n"

        for name in map(str.lower, chain(pool, map(invented, count()))):
            parts = (name[start:end] for start in range(len(name)) for end in range(start + 3, len(name) + 1))
            if name not in self._taken and name not in self._in_use and self._found.kinds.keys().isdisjoint(parts):
                self._taken.add(name)
                yield name


def _is_area_code(area: int) -> bool:
    return phonenumbers.is_valid_number_for_region(phonenumbers.parse(f"+1{area}2345678"), "US")
