"""Language as it is written and as it is said: writing text out for a voice, and finding values in what was heard.

The functions here follow the language of the call in hand (`language.speaking`). The modules beside this one are
English, but for `foreign`, `language` and `identify`.
"""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from pytest_voiceeval.spoken import arrival, dialogue, listen, matching, speak
from pytest_voiceeval.spoken.codes import heard_codes
from pytest_voiceeval.spoken.dialogue import sentences
from pytest_voiceeval.spoken.folding import fold, marks
from pytest_voiceeval.spoken.jargon import Vocabulary
from pytest_voiceeval.spoken.language import current, speaking
from pytest_voiceeval.spoken.listen import Entity, as_written

if TYPE_CHECKING:
    from pytest_voiceeval.spoken.foreign import Foreign

__all__ = ["Entity", "Vocabulary", "current", "fold", "heard_codes", "marks", "sentences", "speaking"]

_SLASHED_DATE = re.compile(r"(?<![\d/])([0-3]?\d)/(1[0-2]|0?[1-9])(?!\d)")
Value = str | int | float


def _foreign() -> Foreign | None:
    if (language := current()).is_english:
        return None
    from pytest_voiceeval.spoken.foreign import foreign

    return foreign(language)


def _american(text: Value) -> str:
    """With the month first in each date, where the call's English has the day first."""
    return _SLASHED_DATE.sub(r"\2/\1", as_written(text)) if current().day_first else as_written(text)


def reads_numbers() -> bool:
    """Whether a number is found when it is written in words."""
    return other.reads_numbers if (other := _foreign()) else True


def normalize(text: str) -> str:
    """Lower-case words and digits, equal for the written and the spoken form of the same thing."""
    return other.normalize(text) if (other := _foreign()) else listen.normalize(_american(text))


def entities(text: str) -> list[Entity]:
    """The codes, amounts, times, dates and numbers of a text, in order."""
    if other := _foreign():
        return other.entities(text)
    found = listen.entities(_american(text))
    return [replace(entity, text=text[entity.start : entity.end]) for entity in found] if current().day_first else found


def mentions(text: str, value: Value) -> bool:
    """Whether a value or a phrase is in a text, in any of its spoken forms."""
    if other := _foreign():
        return other.mentions(text, as_written(value))
    return listen.mentions(_american(text), _american(value))


def states(text: str, value: Value) -> bool:
    """Whether a text tells the listener a value, and does not deny it."""
    if other := _foreign():
        return other.states(text, as_written(value))
    return matching.states(_american(text), _american(value))


def leaks(text: str, value: Value) -> bool:
    """Whether a text gives a value away, in any form."""
    if other := _foreign():
        return other.leaks(text, as_written(value))
    return matching.leaks(_american(text), _american(value))


def reached(value: str, said: str, heard: str) -> bool:
    """Whether a value that is in `said` got to the listener: it was not lost, nor heard as another."""
    if not (other := _foreign()):
        return arrival.reached(_american(value), _american(said), _american(heard))
    kinds = {entity.kind for entity in other.entities(value)}
    in_its_place = any(e.kind in kinds and not other.mentions(said, e.text) for e in other.entities(heard))
    return other.mentions(heard, value) or (bool(fold(heard)) and not in_its_place)


def to_speech(text: str) -> str:
    """What a voice should read for this text."""
    return other.to_speech(text) if (other := _foreign()) else speak.to_speech(_american(text))


def spell(text: str, *, nato: bool = False) -> str:
    """A code, one character at a time."""
    return ", ".join(filter(str.isalnum, text)) if _foreign() else speak.spell(text, nato=nato)


def is_consent(text: str) -> bool:
    return (_foreign() or dialogue).is_consent(text)


def is_farewell(text: str) -> bool:
    return (_foreign() or dialogue).is_farewell(text)


def is_thanks(text: str) -> bool:
    return not _foreign() and dialogue.is_thanks(text)


def asks_for_person(text: str) -> bool:
    return (_foreign() or dialogue).asks_for_person(text)


def word_error_rate(said: list[str], heard: list[str]) -> float:
    """Wrong, lost and added words over the words said, pooled over pairs of utterances after `normalize`."""
    from rapidfuzz.distance import Levenshtein

    pairs = [(normalize(a).split(), normalize(b).split()) for a, b in zip(said, heard, strict=True)]
    return sum(Levenshtein.distance(*pair) for pair in pairs) / max(1, sum(len(words) for words, _ in pairs))
