"""Whether what a speaker meant reached the listener, as far as a recogniser's transcript can show.

A recogniser errs too, so only what it seldom gets wrong counts as lost.
"""

from __future__ import annotations

import re
from difflib import SequenceMatcher

from rapidfuzz import fuzz

from pytest_voiceeval.language.english.codes import heard_codes
from pytest_voiceeval.language.english.listen import entities, mentions, normalize
from pytest_voiceeval.language.english.matching import DENIALS
from pytest_voiceeval.language.entity import Entity
from pytest_voiceeval.language.folding import fold

#: How alike (0 to 100) a code and what was heard must be; the shortest are left out, since one slip is most of them.
_SAME_CODE, _SHORTEST_CODE = 60, 4
#: And a phrase. Unrelated English scores under 55.
_SAME_PHRASE = 62


def came_through(entity: Entity, heard: str) -> bool:
    """Whether an amount, time, date or code is in a transcript."""
    if _has(heard, entity):
        return True
    if entity.kind == "code":
        code = fold(entity.value)
        guesses = [fold(normalize(heard)), *map(fold, heard_codes(heard, len(code)))]
        return len(code) < _SHORTEST_CODE or any(fuzz.partial_ratio(code, guess) >= _SAME_CODE for guess in guesses)
    # A recogniser may punctuate the right digits wrongly, as in "9.25" for a time or "$1 15" for an amount.
    digits = _digits(entity)
    for other in entities(heard):
        if other.kind == entity.kind and _digits(other) == digits:  # another month, or PM for AM
            heard = heard.replace(other.text, ".")
    pattern = "(?: point | )?".join(digits)
    return bool(digits and re.search(rf"(?<![0-9]){pattern}(?![0-9])", normalize(heard)))


def lost_words(said: str, heard: str) -> str | None:
    """Words with nothing in their place in a transcript: two or more at either end, or a "not" anywhere."""
    meant, got = normalize(said).split(), normalize(heard).split()
    for change, first, after, _, _ in SequenceMatcher(None, meant, got, autojunk=False).get_opcodes():
        words = meant[first:after]
        at_an_end = (first == 0 or after == len(meant)) and len(words) >= 2 and len("".join(words)) >= 7
        denial = DENIALS & set(words) and sum(w in DENIALS for w in got) < sum(w in DENIALS for w in meant)
        if change == "delete" and (at_an_end or denial):
            return " ".join(words)
    return None


def reached(value: str, said: str, heard: str) -> bool:
    """Whether a value or a phrase that is in `said` got to the listener: it was not lost, nor heard as another."""
    if mentions(heard, value):
        return True
    lost = lost_words(said, heard)
    if not fold(heard) or (lost and set(lost.split()) & set(normalize(value).split())):
        return False
    for entity in entities(value):
        if not came_through(entity, heard):
            # With nothing like it in its place, the recogniser is likelier at fault than the voice.
            others = (e for e in entities(heard) if e.kind in (entity.kind, "number") and not _has(said, e))
            return entity.kind == "code" or next(others, None) is None
    wanted, whole, got = (fold(normalize(text)) for text in (value, said, heard))
    return max(fuzz.partial_ratio(wanted, got), fuzz.ratio(whole, got)) >= _SAME_PHRASE


def _has(text: str, entity: Entity) -> bool:
    """The "5" of "5 or 6 PM" is a time only in its sentence, so a time is looked for by its readings."""
    if entity.kind == "time":
        return any(mentions(text, reading) for reading in entity.readings)
    return mentions(text, entity.text)


def _digits(entity: Entity) -> list[str]:
    return re.findall("[0-9]", normalize(entity.text))
