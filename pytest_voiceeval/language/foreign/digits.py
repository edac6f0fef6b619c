"""A text with its numbers in digits and no accents, which is what the parsers of other languages read."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal

from anyascii import anyascii
from babel import Locale
from text_to_num import alpha2digit

from pytest_voiceeval.language.lexicon import Lexicon

NUMBER = r"\d{1,3}(?:[.,]\d{3})+(?:[.,]\d\d?)?(?!\d)|\d+(?:[.,]\d+)?"
_SPACED_THOUSANDS = re.compile(r"(?<![\d.,:/-])(?<!\d )[1-9]\d{0,2}(?:[ \u00a0\u202f]\d{3})+(?! ?\d)")
_SCALED = re.compile(r"(?<![\d.,])(\d{1,3}(?:[.,]\d\d?)?) (1(?:000)+)(?![.,]?\d)")


class Digits:
    """Rewrites a text, and makes patterns of the language's phrases that match what it writes."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon, self.locale = lexicon, Locale.parse(lexicon.tag, sep="-")
        self._spellings = {word.lower(): usual for word, usual in lexicon.spellings.items()}
        self._point = re.compile(rf"(?<=\d) {self.any_of(lexicon.point)} (?=\d)", re.IGNORECASE)
        self.weekday = self.any_of(self.locale.days["format"]["wide"].values())
        #: Matches, after a number, a plural or a word with a capital: the thing that the number counts.
        self.counted = rf" (?!{self.weekday}|\w*{self.any_of(lexicon.not_nouns)})(?-i:[A-Z][a-z]{{3,}}|[a-z]{{3,}}s)\b"

    def write(self, text: str) -> str:
        """Turns "veintiún mil doscientos" and "21 200" into "21200"."""
        text = _SPACED_THOUSANDS.sub(lambda found: "".join(found[0].split()), text)
        text = _SCALED.sub(
            lambda found: f"{(Decimal(number(found[1])) * int(found[2])).normalize():f}", self._plain(text)
        )
        return self._point.sub(",", text)

    def key(self, phrase: str) -> str:
        """A phrase as `write` has it, in lower case."""
        return self._plain(phrase).lower()

    def any_of(self, phrases: Iterable[str]) -> str:
        """A pattern for these phrases, none of them as the start of a longer word."""
        keys = sorted({self.key(phrase) for phrase in phrases} - {""}, key=lambda key: (-len(key), key))
        ended = (
            re.escape(key) + ("(?![a-z'])" if key[-1].isalpha() else r"(?!\d)" * key[-1].isdigit()) for key in keys
        )
        return f"(?:{'|'.join(ended) or '(?!)'})"

    def _plain(self, text: str) -> str:
        text = re.sub(r"\w+", lambda word: self._spellings.get(word[0].lower(), word[0]), " ".join(text.split()))
        with suppress(ValueError):  # text2num lacks the language.
            text = alpha2digit(text, self.locale.language, threshold=0)
        return re.sub(r"[^\x00-\x7f€£ºª°]", lambda letter: anyascii(letter[0]), text)


def number(written: str) -> str:
    """A number in canonical form. A last group of other than three digits is the fraction, after either sign."""
    groups = re.split(r"\D", written)
    fraction = groups.pop() if len(groups) > 1 and (len(groups[-1]) != 3 or groups[0] == "0") else ""
    return f"{''.join(groups)}.{fraction.rstrip('0')}".removesuffix(".")
