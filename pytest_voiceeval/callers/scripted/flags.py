"""Holds a read-back against the caller's yes-or-no facts."""

from __future__ import annotations

import re

from pytest_voiceeval.callers.scripted.echoes import MAX_CORRECTIONS
from pytest_voiceeval.callers.scripted.facts import Fact
from pytest_voiceeval.language.english.matching import DENIALS
from pytest_voiceeval.language.english.topics import SMALL_WORDS, topics
from pytest_voiceeval.language.reading import Clause, Reading


def misread_flags(turn: Reading, clauses: list[Clause], facts: list[Fact]) -> list[Fact]:
    """The facts that some clauses name by the words of their keys, and affirm where they are false, or the reverse."""
    flags = (fact for fact in facts if fact.kind == "flag" and fact.corrected < MAX_CORRECTIONS)
    return [fact for fact in flags if any(_as_stated(turn, one, fact) is (not fact.is_true) for one in clauses)]


def is_named(clause: Clause, fact: Fact) -> bool:
    key = _key(fact)
    return bool(key) and key <= topics(clause.text)


def _as_stated(turn: Reading, clause: Clause, fact: Fact) -> bool | None:
    """None if the clause does not name the fact, or if its key is itself a denial."""
    if not is_named(clause, fact) or DENIALS.intersection(fact.label.split()):
        return None
    words = list(re.finditer(r"\w+", clause.text.lower()))
    own = [index for index, word in enumerate(words) if topics(word[0]) & _key(fact)]
    if not own:
        return None
    before, after = words[: own[0]][-1:], words[own[-1] + 1 :][:1]
    is_denied = any(word[0] in DENIALS for word in before) or any(word[0] in ("no", "none") for word in after)
    start, end = clause.start + words[own[0]].start(), clause.start + words[own[0]].end()
    return not is_denied and turn.denial(start, end) < 1 / 2


def _key(fact: Fact) -> frozenset[str]:
    return topics(fact.label) - SMALL_WORDS
