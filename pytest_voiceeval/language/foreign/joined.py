"""Finds a word that no space sets off: in a compound, or in a script that is written without spaces."""

from __future__ import annotations

import re
import unicodedata

from anyascii import anyascii

from pytest_voiceeval.language.folding import fold

#: Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese, and Korean, whose particles join the word before.
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af]")
#: The languages that join nouns, articles or prepositions to a word.
_COMPOUNDING = frozenset(("af", "ar", "da", "de", "et", "fi", "he", "hu", "is", "nb", "nl", "nn", "no", "sv", "tr"))
#: A shorter word than this is inside many others by chance.
_DISTINCT = 5
_SHORTEST_PART = 3


def is_unspaced(text: str) -> bool:
    return _UNSPACED.search(text) is not None


def before_each(text: str, value: str) -> list[str]:
    """For each place where the value's characters stand in the text, the part of its clause that comes before."""
    text, wanted = (unicodedata.normalize("NFKC", part).casefold() for part in (text, value))
    pattern = r"\W*".join(map(re.escape, filter(str.isalnum, wanted))) or "(?!)"
    return [re.split("[.,;:!?。、]", text[: found.start()])[-1] for found in re.finditer(pattern, text)]


def in_compound(text: str, value: str, code: str) -> bool:
    """Whether a word is part of a longer one, in a language that joins words.

    A short word counts only at either end of a noun, which German shows by a capital: "Herzklinik", not "herzlich".
    """
    wanted = fold(value)
    if code not in _COMPOUNDING or len(wanted) < _SHORTEST_PART:
        return False
    if len(wanted) >= _DISTINCT or not any(letter.isupper() or letter.islower() for letter in value):
        return any(wanted in fold(word) for word in text.split())
    words = re.findall(r"(?<=[\w,] )[A-Z]\w+" if code == "de" else r"\w+", anyascii(text))
    longer = (word.lower() for word in words if len(word) > len(wanted) + _SHORTEST_PART)
    return any(word.startswith(wanted) or word.endswith(wanted) for word in longer)
