"""Whether a speaker agrees, closes the call or asks for a person, by the phrases of a language's file.

Where the words leave doubt, the answer is no.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

from anyascii import anyascii

from pytest_voiceeval.language.foreign.joined import is_unspaced
from pytest_voiceeval.language.lexicon import Lexicon

_CLAUSE = re.compile(r"([^.,;:!?¿¡…\u2013\u2014。、؟،]+)(?=[^.!?¿。؟]*([?؟])|)")


def is_consent(text: str, words: Lexicon) -> bool:
    """Whether a yes stands by itself, with nothing that holds it back. Accents count: "si" is not "sí"."""
    clauses = [(_without(clause, words.courtesy), is_question) for clause, is_question in _clauses(text)]
    if any(_holds_back(clause, words) for clause, _ in clauses):
        return False
    stated = [clause for clause, is_question in clauses if clause and not is_question]
    is_firm = any(_opens_with(clause, words.firm_yes) for clause in stated)
    if clauses and clauses[-1][1]:  # "Sí. ¿Cuánto cuesta?" has not agreed yet; "Sí, hágalo. ¿Cuándo llega?" has.
        return is_firm and len(" ".join(stated).split()) > 1
    return is_firm or (bool(stated) and not _without(stated[0], [*words.yes, *words.firm_yes]))


def is_farewell(text: str, words: Lexicon) -> bool:
    return _has(text, words.farewell) and not text.rstrip().endswith("?")


def asks_for_person(text: str, words: Lexicon) -> bool:
    """Whether a clause names a person as someone to reach, and does not deny it."""
    for clause, _ in _clauses(text):
        said = _plain(_without(clause, words.courtesy))
        if found := re.search(_any_of(map(_plain, words.person)), said):
            before, after = said[: found.start()].split(), said[found.end() :].split()
            is_wish = not words.reach or _has(said, words.reach) or (len(before) <= 1 and not after)
            if is_wish and not _has(" ".join(before + after[:1]), words.denials):
                return True
    return False


def _holds_back(clause: str, words: Lexicon) -> bool:
    """Whether a clause refuses, puts off or sets a condition. The "no" in a phrase of `yes` does none of these."""
    rest = _without(clause, [phrase for phrase in words.yes if _has(phrase, words.no)])
    condition = _without(clause, [*words.yes, *words.firm_yes])
    return _has(rest, words.no) or (" " in condition and _opens_with(condition, words.ifs))


def _clauses(text: str) -> list[tuple[str, bool]]:
    """Each clause in lower case, and whether it is part of a question."""
    return [(found[1].strip(), bool(found[2])) for found in _CLAUSE.finditer(_lower(text)) if found[1].strip()]


def _lower(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")


def _plain(text: str) -> str:
    return _lower(text) if is_unspaced(text) else anyascii(_lower(text)).lower()


def _any_of(phrases: Iterable[str]) -> str:
    ordered = sorted(filter(None, map(_lower, phrases)), key=len, reverse=True)
    return "|".join(re.escape(p) if is_unspaced(p) else rf"\b{re.escape(p)}(?!\w)" for p in ordered) or "(?!)"


def _has(text: str, phrases: list[str]) -> bool:
    """Whether one of the phrases is in the text, with its accents or without."""
    return re.search(_any_of(map(_plain, phrases)), _plain(text)) is not None


def _opens_with(clause: str, phrases: list[str]) -> bool:
    return re.match(_any_of(phrases), clause) is not None


def _without(clause: str, phrases: list[str]) -> str:
    return " ".join(re.sub(_any_of(phrases), " ", clause).split())
