"""Tells which language a text is in."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

from pytest_voiceeval.language.english.words import word_set

# No other language has many of these, so most English needs no model.
_ENGLISH = word_set("the you your our are to and of for that it with have can will what thank please this sorry be not")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff]")
_MIN_WORDS = 5
_SURE = 0.99


def other_language(text: str, language: str) -> str | None:
    """The ISO 639-1 code of a text's language, if it surely is not `language`."""
    words = [word for word in re.findall(r"[^\W\d_]+", text) if len(word) > 1 and not word.isupper()]
    has_spaces = len(_UNSPACED.findall(text)) < 2 * _MIN_WORDS
    plain = [word for word in words if not word[0].isupper()]  # Names are of every language.
    if (has_spaces and len(set(plain)) < _MIN_WORDS) or not words:
        return None
    if language == "en" and sum(word.lower() in _ENGLISH for word in words) >= len(words) / 12:
        return None
    ranked = dict(_identifier().rank(" ".join(words)))
    found = max(ranked, key=ranked.__getitem__)
    return str(found) if ranked.get(language, 1) < 1 - _SURE else None


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
