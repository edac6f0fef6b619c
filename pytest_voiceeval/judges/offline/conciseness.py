"""Conciseness by rule: can a listener, who cannot skim or look back, take in each turn?"""

from __future__ import annotations

from collections.abc import Iterator

from pytest_voiceeval.judges.findings import Finding
from pytest_voiceeval.language import Language
from pytest_voiceeval.record.turns import Turn

#: In spoken words, of which a voice says about 160 a minute: 25 seconds is long, and over a minute is a speech.
LONG, TOO_LONG = 65, 175
#: More times, amounts and codes than this cannot be held in mind.
DENSE = 8
#: A dense turn is past following once it also runs to 40 seconds.
TOO_LONG_IF_DENSE = 110


def find_wordiness(turns: list[Turn], language: Language) -> Iterator[Finding]:
    for turn in turns:
        words = len(language.to_speech(turn.text).split())
        values = sum(entity.kind in ("time", "amount", "code") for entity in language.entities(turn.text))
        if values > DENSE:
            text = f"{values} times, amounts and codes in one turn of {words} words"
            yield Finding("too_dense", text, turn, major=words > TOO_LONG_IF_DENSE)
        elif words > LONG:
            yield Finding("too_long", f"{words} words in one turn", turn, major=words > TOO_LONG)
