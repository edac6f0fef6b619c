"""Which words are ordinary English, by pyspellchecker's counts, and which are names, by Faker's lists."""

from __future__ import annotations

import importlib
import pkgutil
import re
from collections.abc import Iterator
from functools import cache

from pytest_voiceeval.errors import require
from pytest_voiceeval.language.folding import fold

# The counts of "brown" and "bill" are over the first, and those of "will" and "the" over the second.
_COMMON, _EVERYDAY = 9_000, 500_000
_PREFIXES = ("re", "un", "non", "pre")


class Lexicon:
    """Words are in lower case. Names are folded."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = require("spellchecker", "draft").SpellChecker().word_frequency.dictionary
        self._counts = {fold(word): count for word, count in self._counts.items() if not word.isascii()} | self._counts
        people = require("faker.providers.person", "draft")
        self._names = set[str]()
        for locale in (module.name for module in pkgutil.iter_modules(people.__path__)):
            names = set(map(fold, _names_in(locale)))
            is_english = locale in ("en_US", "en_GB", "en_IE", "en_NZ")
            self._names |= names if is_english else {name for name in names if not self.is_common(name)}
        american = importlib.import_module("faker.providers.person.en_US").Provider
        self.pools: list[list[str]] = [
            [name for name in sorted(weights, key=weights.get, reverse=True) if not self.is_common(name.lower())]
            for weights in (american.first_names_female, american.first_names_male, american.last_names)
        ]
        """Women's names, men's and surnames, the plainest first."""
        self._given, self._surnames = (set(map(fold, names)) for names in (american.first_names, american.last_names))
        self.states = set(map(fold, importlib.import_module("faker.providers.address.en_US").Provider.states))
        mail = (importlib.import_module(f"faker.providers.internet.{one}").Provider for one in ("en_US", "en_GB"))
        self.mail_providers = {domain.partition(".")[0] for one in mail for domain in one.free_email_domains}
        self._adjectives = set(
            importlib.import_module("faker.providers.lorem.en_US").Provider.parts_of_speech["adjective"]
        )
        coordinates = importlib.import_module("faker.providers.geo").Provider.land_coords
        self.towns = sorted({town for _, _, town, country, _ in coordinates if country == "US" and town.isalpha()})

    def knows(self, word: str) -> bool:
        return self._count(word) > 0

    def is_common(self, word: str) -> bool:
        return self._count(word) >= _COMMON

    def is_everyday(self, word: str) -> bool:
        return self._count(word) >= _EVERYDAY

    def is_name(self, word: str) -> bool:
        return fold(word) in self._names

    def is_full_name(self, first: str, last: str) -> bool:
        return first in self._given and last in self._surnames

    def describes(self, word: str) -> bool:
        """Whether a word is likely to be an adjective or a participle."""
        is_built = any(word.startswith(one) and self.is_common(word[len(one) :]) for one in (*_PREFIXES, "in"))
        return word in self._adjectives or is_built or word.endswith(("ed", "ing", "ly", "id"))

    def is_compound(self, word: str) -> bool:
        """Such as "voicemail" and "rebook"."""
        cuts = ((word[:cut], word[cut:]) for cut in range(2, min(len(word) - 1, 15)))
        return any(
            (self.knows(end) and start in _PREFIXES) or all(map(self.is_common, (start, end))) for start, end in cuts
        )

    def _count(self, word: str) -> int:
        return self._counts.get(word.replace("\u2019", "'"), 0)


@cache
def lexicon() -> Lexicon:
    """Raises `SetupError` without the extra."""
    return Lexicon()


def _names_in(locale: str) -> Iterator[str]:
    provider = importlib.import_module(f"faker.providers.person.{locale}").Provider
    for key, names in vars(provider).items():
        if "_names" in key and isinstance(names, tuple | list | dict):
            latin = (name for name in names if isinstance(name, str) and name and max(name) < "\u1f00")
            yield from (part for name in latin if not re.search("[\u0370-\u1dff]", name) for part in name.split())
