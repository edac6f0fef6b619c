"""All that is known of words: writing text out for a voice, finding values in what was heard, and reading its meaning.

A call's `Language` is passed to whatever needs it. English has code and a model of its own, in `english/`. Any other
language is `generic.py` with one file of words.
"""

from __future__ import annotations

from functools import cache

from pytest_voiceeval.language.base import Language
from pytest_voiceeval.language.lexicon import load_lexicon

__all__ = ["Language", "language_of"]


@cache
def language_of(tag: str) -> Language:
    lexicon = load_lexicon(tag)
    if tag.partition("-")[0] == "en":
        from pytest_voiceeval.language.english.language import English

        return English(lexicon)
    from pytest_voiceeval.language.generic import Generic

    return Generic(lexicon)
